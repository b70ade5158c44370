#include "loadgen/wire.h"

#include "os/clock.h"

#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { BATCH = 256, READ_BYTES = 256 * 1024 };

static int epoll;
static struct epoll_event events[BATCH];
static int event_count, next_event;

/* epoll_wait counts in milliseconds and adds slack. A timerfd does neither. */
static int timer;
static uint64_t timer_deadline_ns;

void wire_init(void)
{
    epoll = epoll_create1(0);
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    if (epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &(struct epoll_event){EPOLLIN}) < 0)
        err(EXIT_FAILURE, "cannot set up epoll and a timer");
}

static int watch(struct wire *wire, int operation)
{
    struct epoll_event event = {EPOLLIN | (wire->wants_room ? EPOLLOUT : 0), {.ptr = wire}};
    return epoll_ctl(epoll, operation, wire->fd, &event);
}

int wire_adopt(struct wire *wire, int fd)
{
    *wire = (struct wire){.fd = fd};
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* Set now, so that even a generator that is killed leaves nothing in TIME_WAIT. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    int error = watch(wire, EPOLL_CTL_ADD) < 0 ? errno : 0;
    if (error)
        wire_close(wire);
    return -error;
}

int wire_connect(struct wire *wire, const struct address *address)
{
    int fd = socket(address->storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    if (connect(fd, (const struct sockaddr *)&address->storage, address->length) < 0 &&
        errno != EINPROGRESS) {
        int error = errno;
        close(fd);
        return -error;
    }
    return wire_adopt(wire, fd); /* until the handshake is done, send says EAGAIN */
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

void wire_send(struct wire *wire, const char *bytes, size_t length)
{
    wire->unsent = bytes;
    wire->unsent_bytes = length;
    flush(wire);
}

void wire_wait(uint64_t deadline_ns)
{
    if (deadline_ns && deadline_ns != timer_deadline_ns) {
        struct itimerspec when = {.it_value = clock_timespec(deadline_ns)};
        timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL); /* also clears the last expiry */
        timer_deadline_ns = deadline_ns;
    }
    event_count = epoll_wait(epoll, events, BATCH, deadline_ns ? -1 : 0);
    next_event = 0;
}

bool wire_next(struct wire_event *event)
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

void wire_close(struct wire *wire)
{
    if (wire->fd >= 0)
        close(wire->fd);
    wire->fd = -1;
}
