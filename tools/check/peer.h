/*
 * A client connection for the checks. Every wait is bounded. A function that returns false has
 * written down why, with the last bytes that went each way.
 */
#pragma once

#include "os/address.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { PEER_ANY_BODY = -1, PEER_HELLO = -2, PEER_NO_BODY = -3 }; /* or the N of /bytes/N */

struct peer {
    int fd;
    const char *queued; /* goes out while we wait for replies */
    size_t queued_bytes;
    size_t start, end; /* of the unread input */
    bool has_ended;    /* a read met its close, or a reset */
    char input[16 * 1024];
    char sent[200], received[200]; /* excerpts, with escapes */
};

struct evidence {
    char problem[200], sent[200], received[200];
    int connect_error;    /* if the problem is that a client could not connect */
    const char *unjudged; /* why a check that has not failed cannot be said to pass; or NULL */
};

extern struct evidence peer_evidence;

/* `max_wait_ns` bounds each wait for a byte. `round_trip` is the protocol's, from below. */
void peer_configure(const struct address *address, const char *host, uint64_t max_wait_ns,
                    bool (*round_trip)(struct peer *));
bool http_round_trip(struct peer *peer);
bool echo_round_trip(struct peer *peer);
bool chat_round_trip(struct peer *peer);

/* Starts a check: no wait goes beyond `limit_ns` from now. The end closes all its peers. */
void peer_begin_check(uint64_t limit_ns);
void peer_end_check(void);

/* Gives a check that has made progress its whole time again. */
void peer_renew_limit(void);

/* NULL if the server refuses. The functions below take that NULL and return false. */
struct peer *peer_open(void);
void peer_reset(struct peer *peer);

/*
 * With small segments and a small window. Loopback's 64 KiB segments give the server megabytes of
 * send buffer, in which its writes hardly ever come up short. With those of an Ethernet, the write
 * of the rest never does.
 */
struct peer *peer_open_narrow(void);

/* A request, in memory that lasts until the check ends. `extra` holds whole header lines. */
char *peer_request(const char *method, const char *target, const char *extra);
char *peer_allocate(size_t bytes);

/* peer_queue returns at once, and `text` must last. The others return when all has gone. */
bool peer_queue(struct peer *peer, const char *text, size_t length);
bool peer_flush(struct peer *peer);
bool peer_send(struct peer *peer, const char *text);

/* The next reply must have one of the two statuses, and that body. */
bool peer_expect(struct peer *peer, int status, int other_status, long body);
bool peer_expect_continue(struct peer *peer);
bool peer_expect_end(struct peer *peer);

/* Takes from 1 to `most` bytes, which are valid until the next read. NULL if none come. */
const char *peer_read(struct peer *peer, size_t most, size_t *length);

bool peer_expect_bytes(struct peer *peer, const char *bytes, size_t length);
bool peer_echoes(struct peer *peer, const char *bytes, size_t length);

/* Makes sure of some unread input. Returns its length, 0 at end of file, or a negative errno. */
ssize_t peer_fill(struct peer *peer);
const char *peer_ending(ssize_t result); /* that, in words */
void peer_excerpt(char text[static 200], const char *bytes, size_t length);

/* GET / on this connection, or a line of its own, with the right answer. */
bool peer_round_trip(struct peer *peer);

__attribute__((format(printf, 2, 3))) bool peer_fail(const struct peer *peer, const char *format,
                                                     ...);

/* Puts words in front of the problem that has been written down. Returns false. */
__attribute__((format(printf, 1, 2))) bool peer_explain(const char *format, ...);
