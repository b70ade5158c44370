/* Each send leaves at once, and the wait is timed to the nanosecond. */
#include "loadgen/wire_backend.h"

#include "os/clock.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

enum { BATCH = 256, READ_BYTES = 256 * 1024 };

static int epoll;
static struct epoll_event events[BATCH];
static int event_count, next_event;

/* epoll_wait counts in milliseconds and adds slack. A timerfd does neither. */
static int timer;
static uint64_t timer_deadline_ns;

static bool init(void)
{
    epoll = epoll_create1(0);
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    return epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &(struct epoll_event){EPOLLIN}) == 0;
}

static int watch(struct wire *wire, int operation)
{
    struct epoll_event event = {EPOLLIN | (wire->wants_room ? EPOLLOUT : 0), {.ptr = wire}};
    return epoll_ctl(epoll, operation, wire->fd, &event);
}

static int add(struct wire *wire)
{
    return watch(wire, EPOLL_CTL_ADD) < 0 ? -errno : 0;
}

static void flush(struct wire *wire)
{
    ssize_t sent = send(wire->fd, wire->unsent, wire->unsent_bytes, MSG_NOSIGNAL);
    if (sent >= 0) {
        wire->unsent += sent;
        wire->unsent_bytes -= (size_t)sent;
    } else if (errno != EAGAIN) {
        wire->send_error = errno; /* send has taken the socket's error: keep it for the read */
        wire->unsent_bytes = 0;
    }
    if (wire->wants_room != (wire->unsent_bytes > 0)) {
        wire->wants_room = !wire->wants_room;
        watch(wire, EPOLL_CTL_MOD);
    }
}

static void wait_for_events(uint64_t deadline_ns)
{
    if (deadline_ns && deadline_ns != timer_deadline_ns) {
        struct itimerspec when = {.it_value = clock_timespec(deadline_ns)};
        timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL); /* also clears the last expiry */
        timer_deadline_ns = deadline_ns;
    }
    event_count = epoll_wait(epoll, events, BATCH, deadline_ns ? -1 : 0);
    next_event = 0;
}

static bool next(struct wire_event *event)
{
    static char input[READ_BYTES];
    while (next_event < event_count) {
        uint32_t flags = events[next_event].events;
        struct wire *wire = events[next_event++].data.ptr;
        if (!wire || wire->fd < 0)
            continue; /* the timer, or closed since the wait */
        if (flags & EPOLLOUT && wire->unsent_bytes)
            flush(wire);
        if (flags == EPOLLOUT)
            continue;
        ssize_t result = recv(wire->fd, input, sizeof input, 0);
        if (result < 0 && errno == EAGAIN)
            continue;
        if (result <= 0 && wire->send_error)
            result = -wire->send_error;
        else if (result < 0)
            result = -errno;
        *event = (struct wire_event){wire, input, result};
        return true;
    }
    return false;
}

const struct wire_backend wire_epoll = {"epoll", init, add, flush, wait_for_events, next};
