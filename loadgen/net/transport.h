/* The generator's sockets: writing, waiting and reading. */
#pragma once

#include "os/address.h"

#include <stddef.h>
#include <sys/types.h>

struct transport {
    int fd;             /* -1 when closed */
    uint8_t generation; /* counts closes, to tell an event of an earlier socket */
    bool wants_room : 1;
    bool timed : 1; /* set before it connects: its events tell how long their bytes lay unread */
    bool sends_slowly, reads_slowly; /* only as far as transport_step lets it */
    int send_error;
    int receive_buffer_bytes; /* above 0, it looks like the far end of a narrow link */
    struct tls *tls;
    const char *unsent;
    size_t unsent_bytes; /* always 0 when batched: the kernel has them all */
};

struct transport_event {
    struct transport *transport;
    const char *bytes;  /* valid until the next call of transport_next */
    ssize_t result;     /* a count; 0 at end of file; or a negative errno */
    uint64_t unread_ns; /* 0 unless the transport is timed, and the kernel has stamped the bytes */
};

/*
 * With `batched`, sends wait for the next transport_wait and go through io_uring, where the kernel
 * allows it. That costs less CPU, but a send no longer leaves when it is asked for.
 */
void transport_init(bool batched);
const char *transport_method(void);

/*
 * Makes the sockets for the next `count` connections now. What the kernel allocates while they
 * connect is then the server's end of them.
 */
void transport_make_sockets(const struct address *address, size_t count);

/* Takes over a connected socket, or starts to connect. Both return 0 or a negative errno. */
int transport_adopt(struct transport *transport, int fd);
int transport_connect(struct transport *transport, const struct address *address);

/* Sends all of it, now or as room appears. An error shows up as an event. */
void transport_send(struct transport *transport, const char *bytes, size_t length);

/* From now on it sends or reads only in steps. It needs the unbatched transport. */
void transport_slow_down(struct transport *transport, bool sends, bool reads);

/* Lets it send and read so much. At most TRANSPORT_MAX_STEPS calls between two waits. */
enum { TRANSPORT_MAX_STEPS = 64 };
void transport_step(struct transport *transport, size_t send_bytes, size_t read_bytes);

/* Waits for events until `deadline_ns`; 0 means do not wait. Then take them all with
 * transport_next. */
void transport_wait(uint64_t deadline_ns);
bool transport_next(struct transport_event *event);

/* All that the unbatched transport has sent and read so far. */
uint64_t transport_bytes_moved(void);

/* Closes with a reset, so that no port is left in TIME_WAIT for the next trial. */
void transport_close(struct transport *transport);

/* Sockets that are opened from now on close with a FIN instead. */
void transport_close_in_order(void);
