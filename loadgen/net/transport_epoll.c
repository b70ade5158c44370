/* Each send leaves at once, and the wait is timed to the nanosecond. */
#include "loadgen/net/transport_backend.h"

#include "loadgen/net/tls.h"
#include "os/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>

enum { BATCH = 256, READ_BYTES = 256 * 1024 };

static int epoll;
static struct epoll_event events[BATCH];
static int event_count, next_event;

/* Slow readers are not watched for input. Each is read when it takes a step. */
static struct step {
    struct transport *transport;
    size_t bytes;
} steps[TRANSPORT_MAX_STEPS];
static int step_count;

/* epoll_wait counts in milliseconds and adds slack. A timerfd does neither. */
static int timer;
static uint64_t timer_deadline_ns;

static uint64_t bytes_moved;

uint64_t transport_bytes_moved(void)
{
    return bytes_moved;
}

static bool init(void)
{
    epoll = epoll_create1(0);
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    return epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &(struct epoll_event){EPOLLIN}) == 0;
}

static int watch(struct transport *transport, int operation)
{
    struct epoll_event event = {(transport->reads_slowly ? 0 : EPOLLIN) |
                                    (transport->wants_room ? EPOLLOUT : 0),
                                {.ptr = transport}};
    return epoll_ctl(epoll, operation, transport->fd, &event);
}

/* A socket that has not connected reports a hang-up. This one is passed over, and is the last. */
static void prepare(int fd)
{
    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLONESHOT});
}

static int add(struct transport *transport)
{
    if (watch(transport, EPOLL_CTL_ADD) == 0)
        return 0;
    return errno == EEXIST && watch(transport, EPOLL_CTL_MOD) == 0 ? 0 : -errno;
}

static ssize_t or_errno(ssize_t result)
{
    return result < 0 ? -errno : result;
}

static void send_some(struct transport *transport, size_t most)
{
    size_t length = MIN(transport->unsent_bytes, most);
    ssize_t sent = transport->tls ? tls_send(transport->tls, transport->unsent, length)
                   : length ? or_errno(send(transport->fd, transport->unsent, length, MSG_NOSIGNAL))
                            : 0;
    if (sent >= 0) {
        bytes_moved += (uint64_t)sent;
        transport->unsent += sent;
        transport->unsent_bytes -= (size_t)sent;
    } else if (sent != -EAGAIN && sent != -EINPROGRESS) {
        transport->send_error = (int)-sent; /* send has taken the socket's error: keep it */
        transport->unsent_bytes = 0;
    }
    bool wants_room = transport->unsent_bytes && sent != -EINPROGRESS && !transport->sends_slowly;
    if (transport->wants_room != wants_room) {
        transport->wants_room = wants_room;
        watch(transport, EPOLL_CTL_MOD);
    }
}

static void flush(struct transport *transport)
{
    send_some(transport, transport->sends_slowly ? 0 : SIZE_MAX);
}

void transport_slow_down(struct transport *transport, bool sends, bool reads)
{
    transport->sends_slowly = sends;
    transport->reads_slowly = reads;
    if (transport->fd >= 0)
        watch(transport, EPOLL_CTL_MOD);
}

void transport_step(struct transport *transport, size_t send_bytes, size_t read_bytes)
{
    if (transport->sends_slowly && transport->unsent_bytes)
        send_some(transport, send_bytes);
    if (transport->reads_slowly && read_bytes && step_count < TRANSPORT_MAX_STEPS)
        steps[step_count++] = (struct step){transport, read_bytes};
}

static void wait_for_events(uint64_t deadline_ns)
{
    if (deadline_ns && deadline_ns != timer_deadline_ns) {
        struct itimerspec when = {.it_value = clock_timespec(deadline_ns)};
        timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL); /* also clears the last expiry */
        timer_deadline_ns = deadline_ns;
    }
    event_count = epoll_wait(epoll, events, BATCH, deadline_ns && !step_count ? -1 : 0);
    next_event = 0;
}

static uint64_t unread_ns(int fd)
{
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    struct msghdr peek = {.msg_iov = &(struct iovec){&byte, 1},
                          .msg_iovlen = 1,
                          .msg_control = control,
                          .msg_controllen = sizeof control};
    if (recvmsg(fd, &peek, MSG_PEEK) <= 0 || !CMSG_FIRSTHDR(&peek))
        return 0;
    struct timespec came;
    memcpy(&came, CMSG_DATA(CMSG_FIRSTHDR(&peek)), sizeof came);
    uint64_t came_ns = (uint64_t)came.tv_sec * NS_PER_S + (uint64_t)came.tv_nsec;
    uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    return now_ns > came_ns ? now_ns - came_ns : 0;
}

static bool receive(struct transport *transport, size_t most, struct transport_event *event)
{
    static char input[READ_BYTES];
    size_t length = MIN(most, sizeof input);
    if (transport->tls && tls_in_handshake(transport->tls))
        flush(transport);
    uint64_t waited_ns = transport->timed ? unread_ns(transport->fd) : 0;
    ssize_t result = transport->tls ? tls_recv(transport->tls, input, length)
                                    : or_errno(recv(transport->fd, input, length, 0));
    if (result == -EAGAIN)
        return false;
    if (result <= 0 && transport->send_error)
        result = -transport->send_error;
    bytes_moved += (uint64_t)MAX(result, 0);
    *event = (struct transport_event){transport, input, result, waited_ns};
    return true;
}

static bool next(struct transport_event *event)
{
    while (next_event < event_count) {
        uint32_t flags = events[next_event].events;
        struct transport *transport = events[next_event++].data.ptr;
        if (!transport || transport->fd < 0)
            continue; /* the timer, not connected yet, or closed since the wait */
        if (flags & EPOLLOUT && transport->unsent_bytes)
            flush(transport);
        if (flags != EPOLLOUT && receive(transport, SIZE_MAX, event))
            return true;
    }
    while (step_count > 0) {
        struct step step = steps[--step_count];
        if (step.transport->fd >= 0 && receive(step.transport, step.bytes, event))
            return true;
    }
    return false;
}

const struct transport_backend transport_epoll = {
    "epoll", init, add, flush, wait_for_events, next, .prepare = prepare};
