#include "servers/common/conn.h"

#include "os/clock.h"
#include "os/descriptors.h"
#include "os/system.h"
#include "protocol/pattern.h"
#include "protocol/reply.h"
#include "servers/common/counters.h"
#include "servers/common/stream.h"
#include "servers/common/timers.h"
#include "servers/common/waits.h"
#include "servers/common/work.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

/* How much a peer may send after its last reply before it is cut off. */
enum { LINGER_BYTES = 1024 * 1024 };

static struct conn *conns; /* indexed by descriptor */
static bool blocking_deferred, waits_allowed, waits_timed;
static void (*start_timer)(int fd, uint64_t ends_ns), (*stop_timer)(int fd);

void conn_init(size_t descriptor_limit)
{
    conns = descriptors_table(descriptor_limit, sizeof *conns);
    push_init(descriptor_limit);
    waits_init(descriptor_limit);
}

struct conn *conn_of(int fd)
{
    return &conns[fd];
}

struct conn *conn_open(int fd)
{
    counters_add(COUNT_CONNECTIONS, 1);
    counters_add(COUNT_ACCEPTED, 1);
    /* The slot may have been another thread's. This pairs with the store in conn_forget. */
    (void)__atomic_load_n(&conns[fd].want, __ATOMIC_ACQUIRE);
    conns[fd] = (struct conn){.fd = fd, .want = CONN_READ};
    timers_restart(fd);
    return &conns[fd];
}

void conn_forget(struct conn *conn)
{
    if (stop_timer && conn_wait_ends_ns(conn))
        stop_timer(conn->fd);
    stream_end(conn);
    exchange_release(conn);
    timers_stop(conn->fd);
    __atomic_store_n(&conn->want, CONN_CLOSE, __ATOMIC_RELEASE);
    counters_add(COUNT_CONNECTIONS, -1);
}

void conn_close(struct conn *conn)
{
    int fd = conn->fd;
    conn_forget(conn);
    system_close(fd); /* last: from here on, another thread may be given this descriptor's slot */
}

void conn_defer_blocking(void)
{
    blocking_deferred = waits_allowed = true;
}

void conn_allow_waits(void)
{
    waits_allowed = true;
}

void conn_time_waits_with(void (*start)(int fd, uint64_t ends_ns), void (*stop)(int fd))
{
    waits_allowed = waits_timed = true;
    start_timer = start;
    stop_timer = stop;
}

void conn_time_waits(void)
{
    conn_time_waits_with(waits_start, waits_stop);
}

uint64_t conn_wait_ends_ns(const struct conn *conn)
{
    return conn->exchange ? conn->exchange->wait_ends_ns : 0;
}

void conn_allow_push(void)
{
    stream_allow_push();
}

uint64_t conn_wait_ns(const struct conn *conn)
{
    const struct request *request = &conn->exchange->request;
    return request->route == ROUTE_WAIT ? request->amount * NS_PER_US : 0;
}

void conn_block(const struct conn *conn)
{
    const struct request *request = &conn->exchange->request;
    if (request->route == ROUTE_SLEEP || request->route == ROUTE_WAIT)
        work_sleep(request->amount);
    else if (request->route == ROUTE_SPIN)
        work_spin(request->amount);
    else
        work_compute(request->amount);
}

/* Memory has run out, so the connection ends as soon as the model is done with its output. */
static void give_up(struct exchange *exchange)
{
    exchange->closing = true;
    exchange->unparsed_bytes = 0;
    exchange->request.route = ROUTE_INCOMPLETE;
}

/* The next PATTERN_SLICE_BYTES of a long reply: the request's body, a message or the pattern. */
static const char *body_at(const struct exchange *exchange, size_t offset)
{
    return exchange->body ? exchange->body + offset : pattern_at(offset);
}

/* Appends the reply to the parsed request, with as much of a long body as fits. */
static void answer(struct conn *conn)
{
    struct exchange *exchange = conn->exchange;
    enum route route = exchange->request.route;
    size_t most = REPLY_MAX_BYTES +
                  (request_has_long_reply(&exchange->request) ? exchange->request.amount : 0);
    if (!buffer_reserve(&exchange->output, MIN(conn->output_bytes + most, EXCHANGE_OUTPUT_BYTES))) {
        give_up(exchange);
        return;
    }
    char *output = exchange->output.bytes, stats[REPLY_STATS_MAX_BYTES];
    counters_add(COUNT_REQUESTS, route != ROUTE_CONTINUE);
    timers_restart(conn->fd);
    if (route == ROUTE_STATS)
        counters_write_json(stats, sizeof stats);

    size_t body_bytes;
    conn->output = output;
    conn->output_bytes += reply_write(&exchange->request, route == ROUTE_STATS ? stats : NULL,
                                      output + conn->output_bytes, &body_bytes);
    if (body_bytes > 0) {
        exchange->body = route == ROUTE_BYTES  ? NULL
                         : route == ROUTE_ECHO ? exchange->parser.body.bytes
                                               : exchange->message->as[PUSH_PLAIN].bytes;
        size_t copied = MIN(body_bytes, EXCHANGE_OUTPUT_BYTES - conn->output_bytes);
        memcpy(output + conn->output_bytes, body_at(exchange, 0), copied);
        conn->output_bytes += copied;
        exchange->body_offset = copied;
        exchange->body_left = body_bytes - copied;
    }

    exchange->closing = !exchange->request.keep_alive;
    exchange->lingering =
        exchange->closing && (exchange->unparsed_bytes > 0 || route >= ROUTE_MALFORMED);
    exchange->request.route = ROUTE_INCOMPLETE;
}

/* Answers pipelined requests until the output is full, so that one write carries them all. */
static void answer_waiting_requests(struct conn *conn)
{
    struct exchange *exchange = conn->exchange;
    struct request *request = &exchange->request;
    while (!exchange->closing && !conn->stream &&
           conn->output_bytes + REPLY_MAX_BYTES <= EXCHANGE_OUTPUT_BYTES) {
        if (request->route == ROUTE_INCOMPLETE && exchange->unparsed_bytes > 0) {
            size_t used = request_parse(&exchange->parser, exchange->unparsed,
                                        exchange->unparsed_bytes, request);
            exchange->unparsed += used;
            exchange->unparsed_bytes -= used;
        }
        if (request->route == ROUTE_INCOMPLETE)
            return;
        if (request->route == ROUTE_WAIT && !waits_allowed)
            request->route = ROUTE_CANNOT_WAIT;
        if (request_is_push(request) && (conn->output_bytes > 0 || !stream_start(conn)))
            return;
        if (request_blocks(request)) {
            bool has_timer = waits_timed && request->route == ROUTE_WAIT;
            if (conn->output_bytes > 0 || blocking_deferred || has_timer)
                return; /* finished replies go out before anything blocks */
            conn_block(conn);
        }
        answer(conn);
    }
}

static void want_during_wait(struct conn *conn)
{
    const struct exchange *exchange = conn->exchange;
    bool has_room = exchange->unparsed_bytes < CONN_READ_BYTES;
    conn->want = has_room && !exchange->input_ended ? CONN_READ : CONN_WAIT;
}

static void begin_wait(struct conn *conn)
{
    conn->exchange->wait_ends_ns = clock_now_ns() + conn_wait_ns(conn);
    if (start_timer)
        start_timer(conn->fd, conn->exchange->wait_ends_ns);
    want_during_wait(conn);
}

/*
 * An end of file comes from a client that has left, and from one that has only finished sending.
 * The first byte of the reply tells them apart, since the first kind answers it with a reset. On
 * loopback that is here at once. A later one is seen by epoll and poll, or when the wait is over.
 */
static bool is_still_there(struct conn *conn)
{
    conn->exchange->input_ended = true;
    ssize_t sent = or_errno(send(conn->fd, "H", 1, MSG_DONTWAIT));
    conn->exchange->began_early = sent == 1;
    return sent == -EAGAIN || (sent == 1 && send(conn->fd, "", 0, MSG_DONTWAIT) == 0);
}

static void received_during_wait(struct conn *conn, const char *input, ssize_t result)
{
    bool goes_on = result > 0 ? exchange_keep_input(conn->exchange, input, (size_t)result)
                              : result == 0 && is_still_there(conn);
    if (goes_on)
        want_during_wait(conn);
    else
        conn->want = CONN_CLOSE;
}

/* Decides what the connection wants, now that it has nothing left to send. */
static void advance(struct conn *conn)
{
    if (conn->stream && stream_advance(conn))
        return;
    struct exchange *exchange = conn->exchange;
    if (exchange->body_left > 0) { /* the rest of a long body goes out with no copy */
        conn->output = body_at(exchange, exchange->body_offset);
        conn->output_bytes = MIN(exchange->body_left, PATTERN_SLICE_BYTES);
        exchange->body_offset += conn->output_bytes;
        exchange->body_left -= conn->output_bytes;
    } else {
        answer_waiting_requests(conn);
        if (conn->stream == STREAM_LONG_POLL) { /* it has begun to wait */
            if (stream_advance(conn))
                return;
            answer_waiting_requests(conn); /* another thread has published meanwhile */
        }
    }

    if (conn->output_bytes > 0) {
        conn->want = CONN_WRITE;
    } else if (exchange->lingering) {
        /* Closing with unread input sends a reset, which can destroy the reply on its way. */
        shutdown(conn->fd, SHUT_WR);
        conn->want = CONN_READ;
    } else if (exchange->closing) {
        conn->want = CONN_CLOSE;
    } else if (exchange->request.route != ROUTE_INCOMPLETE) {
        conn->want = CONN_BLOCK;
        timers_stop(conn->fd); /* the silence is ours */
        if (waits_timed)
            begin_wait(conn);
    } else {
        conn->want = exchange->input_ended ? CONN_CLOSE : CONN_READ;
        if (!exchange->parser.started)
            exchange_release(conn);
    }
}

void conn_resume(struct conn *conn)
{
    struct exchange *exchange = conn->exchange;
    exchange->wait_ends_ns = 0;
    conn->watched = conn->want;
    answer(conn);
    if (exchange->began_early && conn->output_bytes > 0) {
        conn->output++;
        conn->output_bytes--;
    }
    exchange->began_early = false;
    conn->want = conn->output_bytes > 0 ? CONN_WRITE : CONN_CLOSE;
}

bool conn_received(struct conn *conn, const char *input, ssize_t result)
{
    if (result == -EAGAIN || result == -EINTR)
        return result == -EINTR;
    if (result > 0 && !conn->exchange)
        stream_take_exchange(conn);

    struct exchange *exchange = conn->exchange;
    if (exchange && exchange->wait_ends_ns) {
        received_during_wait(conn, input, result);
    } else if (result <= 0 || !exchange) {
        /* Otherwise we read only when all is answered, so a half-close loses nothing. */
        conn->want = CONN_CLOSE;
    } else if (exchange->lingering) {
        exchange->discarded_bytes += (size_t)result;
        conn->want = exchange->discarded_bytes < LINGER_BYTES ? CONN_READ : CONN_CLOSE;
    } else if (conn->stream) {
        timers_restart(conn->fd);
        if (exchange_keep_input(exchange, input, (size_t)result))
            advance(conn);
        else
            conn->want = CONN_CLOSE;
    } else {
        exchange->unparsed = input;
        exchange->unparsed_bytes = (size_t)result;
        bool started = exchange->parser.started;
        advance(conn);
        /* A head gets one period from its first byte, however it trickles. A body may trickle. */
        if (conn->want == CONN_READ && conn->exchange && conn->stream != STREAM_LONG_POLL &&
            !exchange->wait_ends_ns && (!started || exchange->parser.head_done))
            timers_restart(conn->fd);
        /* `input` is the model's again once we return. */
        if (conn->exchange && exchange->unparsed_bytes && !exchange_keep_input(exchange, NULL, 0))
            give_up(exchange);
    }
    return true;
}

size_t conn_received_early(struct conn *conn, const char *input, size_t bytes)
{
    if (!stream_take_exchange(conn)) {
        system_end_connection(conn->fd, false);
        return 0;
    }
    struct exchange *exchange = conn->exchange;
    if (!exchange_keep_input(exchange, input, bytes))
        give_up(exchange);
    return exchange->unparsed_bytes;
}

bool conn_reads_next(const struct conn *conn)
{
    const struct exchange *exchange = conn->exchange;
    if (push_has_any_to_wake() || (conn->stream >= STREAM_EVENTS && push_has_message(conn->fd)))
        return false;
    return !exchange || (!exchange->body_left && !exchange->unparsed_bytes && !exchange->closing &&
                         exchange->request.route == ROUTE_INCOMPLETE);
}

/* One that is still writing needs no waking: it looks for the next message when it has done. */
struct conn *conn_next_woken(void)
{
    for (int fd; (fd = push_next_to_wake()) >= 0;) {
        if (conns[fd].want != CONN_READ)
            continue;
        conns[fd].watched = CONN_READ;
        advance(&conns[fd]);
        if (conns[fd].want != CONN_READ)
            return &conns[fd];
    }
    int fd = waits_next_over();
    if (fd >= 0)
        conn_resume(&conns[fd]);
    return fd >= 0 ? &conns[fd] : NULL;
}

void conn_await_message(struct conn *conn)
{
    if (conn->stream >= STREAM_EVENTS && conn->want == CONN_READ) {
        push_await(conn->fd);
        advance(conn);
    }
}

bool conn_sent(struct conn *conn, ssize_t result)
{
    if (result == -EAGAIN || result == -EINTR)
        return result == -EINTR;
    if (result < 0) {
        conn->want = CONN_CLOSE;
        return true;
    }
    conn->output += result;
    conn->output_bytes -= (uint32_t)result;
    if (conn->output_bytes > 0)
        return false;
    timers_restart(conn->fd);
    advance(conn);
    return true;
}
