/*
 * A connection is a state machine that wants exactly one thing. The model does that I/O, however
 * it likes, and reports the result. While a reply is unsent the connection does not want to read,
 * and that is all there is to back-pressure.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Every model reads at most this much at once. */
enum { CONN_READ_BYTES = 4096 };

/* A loop reads and writes at most this often for one event, so that one peer cannot keep it. */
enum { CONN_BUDGET = 16 };

enum conn_want {
    CONN_CLOSE,
    CONN_READ,
    CONN_WRITE,
    CONN_BLOCK, /* only after conn_defer_blocking */
    CONN_WAIT,  /* nothing, until a timer runs out; only after conn_time_waits */
};

struct conn {
    int fd;
    enum conn_want want;
    const char *output; /* with CONN_WRITE: what to send. It stays put until conn_sent */
    uint32_t output_bytes;
    uint16_t watched;          /* what it wanted before it was woken or resumed */
    uint16_t stream;           /* private */
    struct exchange *exchange; /* private; NULL while idle, so an idle connection is 32 bytes */
};

/* A system call's result in the form that io_uring uses: a count, or a negative errno. */
static inline ssize_t or_errno(ssize_t result)
{
    return result < 0 ? -errno : result;
}

void conn_init(size_t descriptor_limit);

struct conn *conn_open(int fd);
struct conn *conn_of(int fd);

/* Reports the result of a read. Returns false if it was -EAGAIN. */
bool conn_received(struct conn *conn, const char *input, ssize_t result);

/* Reports the result of a write. Returns false if the socket is full: -EAGAIN, or a short write. */
bool conn_sent(struct conn *conn, ssize_t result);

/*
 * For a model whose kernel reads without being asked: keeps bytes that were not wanted yet.
 * Returns how many are kept. Back-pressure is then the model's job: it must stop the reads.
 */
size_t conn_received_early(struct conn *conn, const char *input, size_t bytes);

/* During CONN_WRITE: whether there is nothing to do after this output but wait for a request. */
bool conn_reads_next(const struct conn *conn);

/* Closes the descriptor, which also takes it out of any epoll instance. */
void conn_close(struct conn *conn);

/* The same, for a library that closes the descriptor itself. */
void conn_forget(struct conn *conn);

/* For a model with a thread for each connection: /wait holds up nobody else there. */
void conn_allow_waits(void);

/*
 * For a loop: /wait starts a timer. Meanwhile the connection still wants to read, which is how a
 * client's leaving is noticed. Only when there is no more to read, or no room for it, does it want
 * CONN_WAIT. conn_next_woken returns it when its time is over, and timers_expire allows for that.
 */
void conn_time_waits(void);

/*
 * The same with the timers of a library or a ring. When one runs out, the model calls conn_resume.
 * Both functions may be NULL, if the model goes by conn_wait_ends_ns, which is 0 with no wait.
 */
void conn_time_waits_with(void (*start)(int fd, uint64_t ends_ns), void (*stop)(int fd));
uint64_t conn_wait_ends_ns(const struct conn *conn);

/*
 * Push. A publish makes the waiting subscribers want to write, though no byte has come from them.
 * A model that calls conn_allow_push must notice that. A loop serves what conn_next_woken returns,
 * until NULL, before it waits again. A thread calls conn_await_message before each read: a
 * subscriber sleeps there, in poll, until it has a message to send or something to read.
 */
void conn_allow_push(void);
struct conn *conn_next_woken(void);
void conn_await_message(struct conn *conn);

/*
 * /sleep, /wait, /spin and /compute normally block inside conn_received or conn_sent. After
 * conn_defer_blocking the connection wants CONN_BLOCK instead, and the model calls conn_block, on
 * any thread, and then conn_resume. If conn_wait_ns is above 0, waiting that long will do in place
 * of conn_block.
 */
void conn_defer_blocking(void);
void conn_block(const struct conn *conn);
uint64_t conn_wait_ns(const struct conn *conn);
void conn_resume(struct conn *conn);
