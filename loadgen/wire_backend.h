/* The two ways in which wire.c moves bytes. */
#pragma once

#include "loadgen/wire.h"

struct wire_backend {
    const char *name;
    bool (*init)(void);
    int (*add)(struct wire *wire);
    void (*send)(struct wire *wire); /* its unsent bytes */
    void (*wait)(uint64_t deadline_ns);
    bool (*next)(struct wire_event *event);
    void (*before_close)(struct wire *wire); /* may be NULL */
};

extern const struct wire_backend wire_epoll, wire_uring;
