/* The server's half of the protocol, outbound: a request in, the bytes of its reply out. */
#pragma once

#include "protocol/request.h"

/* The body of "/", and of /sleep, /wait, /spin and /compute. */
#define REPLY_HELLO "Hello from c10k. Every server answers with these same 64 bytes.\n"

/* The Server header, by which the generator knows that it may ask for /stats. */
#define REPLY_SERVER "c10k"

/* The header that tells a poller that the next message is there already. */
#define REPLY_MORE "More-Messages"

enum { REPLY_STATS_MAX_BYTES = 704, REPLY_MAX_BYTES = 896 };

/*
 * Writes at most REPLY_MAX_BYTES to `output` and returns how many. That is the whole reply, unless
 * `body_bytes` comes back above 0: then so many bytes of the pattern, echo or message must follow.
 * `stats` is the body for ROUTE_STATS.
 */
size_t reply_write(const struct request *request, const char *stats, char *output,
                   size_t *body_bytes);
