/* The buffers of a connection that is in the middle of something. Private to conn.c. */
#pragma once

#include "protocol/request.h"
#include "servers/common/conn.h"

enum { EXCHANGE_OUTPUT_BYTES = 16 * 1024 };

/* A small request and its reply touch only the first few hundred bytes. */
struct exchange {
    struct exchange *next_spare;
    struct request_parser parser;
    struct request request; /* parsed and not yet answered, or ROUTE_INCOMPLETE */
    const char *unparsed;   /* pipelined bytes that wait their turn */
    size_t unparsed_bytes;
    size_t pattern_offset, pattern_left; /* what remains of a /bytes/N body */
    size_t discarded_bytes;
    bool closing;   /* the last reply has been made */
    bool lingering; /* and the peer may still be sending */
    char output[EXCHANGE_OUTPUT_BYTES];
    char input[CONN_READ_BYTES];
};

/* Exchanges are recycled, so a request allocates nothing. NULL if memory has run out. */
struct exchange *exchange_take(void);
void exchange_give_back(struct exchange *exchange);
