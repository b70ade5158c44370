/* The two ways in which transport.c moves bytes. */
#pragma once

#include "loadgen/net/transport.h"

struct transport_backend {
    const char *name;
    bool (*init)(void);
    int (*add)(struct transport *transport);
    void (*send)(struct transport *transport); /* its unsent bytes */
    void (*wait)(uint64_t deadline_ns);
    bool (*next)(struct transport_event *event);
    void (*before_close)(struct transport *transport, bool reset); /* may be NULL */
    void (*prepare)(int fd); /* allocates what `add` will need for it; may be NULL */
};

extern const struct transport_backend transport_epoll, transport_uring;
