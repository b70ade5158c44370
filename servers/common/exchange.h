/* The buffers of a connection that is in the middle of something. Private to common/. */
#pragma once

#include "protocol/request.h"
#include "servers/common/conn.h"
#include "servers/common/push.h"

/* The most output that is gathered for one write. */
enum { EXCHANGE_OUTPUT_BYTES = 16 * 1024 };

/* It grows on demand, so a thread that serves small replies holds little memory. */
struct buffer {
    char *bytes;
    size_t capacity;
};

struct exchange {
    struct request_parser parser;
    struct request request; /* parsed and not yet answered, or ROUTE_INCOMPLETE */
    const char *unparsed;   /* pipelined bytes that wait their turn */
    size_t unparsed_bytes;
    const char *body;              /* of a long reply; NULL for the pattern */
    size_t body_offset, body_left; /* what remains of it */
    size_t discarded_bytes;
    uint64_t wait_ends_ns;        /* 0 unless a timer runs for its request */
    bool input_ended;             /* during a wait */
    bool began_early;             /* the first byte of the next reply has been sent */
    struct push_message *message; /* the one that a poll is answered with */
    struct websocket *websocket;  /* while a message is on its way in */
    bool closing;                 /* the last reply has been made */
    bool lingering;               /* and the peer may still be sending */
    struct buffer output, input;
    struct exchange *next_spare;
};

/* Each thread recycles its own exchanges, so a request takes no lock and allocates nothing. */
struct exchange *exchange_take(void);
void exchange_release(struct conn *conn); /* if it has one */

/* These, and exchange_take, return false or NULL if memory has run out. */
bool buffer_grow(struct buffer *buffer, size_t bytes);

static inline bool buffer_reserve(struct buffer *buffer, size_t bytes)
{
    return bytes <= buffer->capacity || buffer_grow(buffer, bytes);
}

/* Copies what is unparsed into the exchange's own memory, with `more` after it. */
bool exchange_keep_input(struct exchange *exchange, const char *more, size_t more_bytes);
