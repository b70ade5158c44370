/* The generator's sockets: writing, waiting and reading, with no idea what the bytes mean. */
#pragma once

#include "os/address.h"

#include <stddef.h>
#include <sys/types.h>

struct wire {
    int fd;             /* -1 when closed */
    uint8_t generation; /* counts closes, to tell an event of an earlier socket */
    bool wants_room;
    int send_error;
    const char *unsent;
    size_t unsent_bytes;
};

struct wire_event {
    struct wire *wire;
    const char *bytes; /* valid until the next call of wire_next */
    ssize_t result;    /* a count; 0 at end of file; or a negative errno */
};

/*
 * With `batched`, sends wait for the next wire_wait and go through io_uring, where the kernel
 * allows it. That costs less CPU, but a send no longer leaves when it is asked for.
 */
void wire_init(bool batched);
const char *wire_method(void);

/* Takes over a connected socket, or starts to connect. Both return 0 or a negative errno. */
int wire_adopt(struct wire *wire, int fd);
int wire_connect(struct wire *wire, const struct address *address);

/* Sends all of it, now or as room appears. An error shows up as an event. */
void wire_send(struct wire *wire, const char *bytes, size_t length);

/* Waits for events until `deadline_ns`; 0 means do not wait. Then take them all with wire_next. */
void wire_wait(uint64_t deadline_ns);
bool wire_next(struct wire_event *event);

/* Closes with a reset, so that no port is left in TIME_WAIT for the next trial. */
void wire_close(struct wire *wire);
