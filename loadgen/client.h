/* One connection: it writes a message, judges every byte that comes back, and reports faults. */
#pragma once

#include "loadgen/message.h"
#include "loadgen/tally.h"
#include "loadgen/wire.h"

struct client {
    struct wire wire; /* first, so that an event's wire is its client */
    struct reply_reader reader;
    const struct message *message;
    uint64_t due_ns; /* while replies are awaited; otherwise, since when it has been free */
    uint64_t lag_ns;
    unsigned awaited; /* replies */
    bool active, proven, broken;
};

/* What one read meant. */
struct news {
    struct client *client;
    unsigned completed, failed; /* replies; after a fault, all that were awaited have failed */
    bool from_c10k;             /* the bytes hold our Server header; looked for until proven */
};

void client_init_all(const struct address *server, struct tally *tally);

/* Connects first if need be. Returns false, with the client broken, if that fails at once. */
bool client_request(struct client *client, const struct message *message);

/* Takes the next event of the last wire_wait. */
bool client_next(struct news *news);

/* Counts a fault, keeps the first message of its kind, and closes the connection for good. */
__attribute__((format(printf, 3, 4))) void client_fault(struct client *client, enum fault fault,
                                                        const char *format, ...);
