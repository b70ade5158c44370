/* exercise: echo-timeouts. It keeps its clients in deadline order, and a timerfd wakes it. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

static void die(const char *what)
{
    perror(what);
    exit(1);
}

static int try_later(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static int listen_on(int port)
{
    int on = 1, fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, SOMAXCONN))
        die("listen");
    return fd;
}

static int poller, listener, paused;

static void watch(int operation, int fd, unsigned events, void *owner)
{
    struct epoll_event event = {.events = events, .data.ptr = owner};
    if (epoll_ctl(poller, operation, fd, &event))
        die("epoll_ctl");
}

static void pause_accepting(int pause)
{
    if (paused != pause)
        watch(EPOLL_CTL_MOD, listener, pause ? 0 : EPOLLIN, &listener);
    paused = pause;
}

static int next_connection(void)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        pause_accepting(1);
    return fd;
}

static void start(int port)
{
    listener = listen_on(port);
    poller = epoll_create1(0);
    watch(EPOLL_CTL_ADD, listener, EPOLLIN, &listener);
}

enum { HIGH_WATER = 256 * 1024 };

struct client {
    int fd, ended;
    unsigned events;
    char *unsent;
    size_t length;
    long long deadline;
    struct client *previous, *next;
};

static struct client queue = {.previous = &queue, .next = &queue};
static long long timeout;
static int timer, timer_armed;

static long long now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static void unlink_client(struct client *c)
{
    c->previous->next = c->next;
    c->next->previous = c->previous;
}

static void touch(struct client *c)
{
    if (c->next)
        unlink_client(c);
    c->deadline = now() + timeout;
    c->previous = queue.previous;
    c->next = &queue;
    c->previous->next = queue.previous = c;
}

static void drop(struct client *c)
{
    unlink_client(c);
    close(c->fd);
    free(c->unsent);
    free(c);
    pause_accepting(0);
}

static int serve(struct client *c, unsigned ready)
{
    if (ready & EPOLLERR)
        return 0;
    if (ready & EPOLLIN) {
        char bytes[32768];
        ssize_t got = recv(c->fd, bytes, sizeof bytes, 0);
        if (got < 0 && !try_later())
            return 0;
        if (got == 0)
            c->ended = 1;
        if (got > 0) {
            if (!(c->unsent = realloc(c->unsent, c->length + got)))
                die("realloc");
            memcpy(c->unsent + c->length, bytes, got);
            c->length += got;
            touch(c); /* it sent */
        }
    }
    if (c->length) {
        ssize_t sent = send(c->fd, c->unsent, c->length, MSG_NOSIGNAL);
        if (sent < 0 && !try_later())
            return 0;
        if (sent > 0)
            touch(c); /* it read */
        if (sent > 0)
            memmove(c->unsent, c->unsent + sent, c->length -= sent);
    }
    if (!c->length) {
        free(c->unsent);
        c->unsent = NULL;
        if (c->ended)
            return 0;
    }
    unsigned wanted = c->length ? EPOLLOUT : 0;
    if (!c->ended && c->length < HIGH_WATER)
        wanted |= EPOLLIN;
    if (wanted != c->events)
        watch(EPOLL_CTL_MOD, c->fd, c->events = wanted, c);
    return 1;
}

static void close_overdue(void)
{
    struct client *oldest = queue.next;
    while (oldest != &queue && oldest->deadline <= now()) {
        struct client *overdue = oldest;
        oldest = oldest->next;
        drop(overdue);
    }
    if (timer_armed || oldest == &queue)
        return;
    long long first = oldest->deadline;
    struct itimerspec when = {.it_value = {first / 1000000000, first % 1000000000}};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL);
    timer_armed = 1;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    start((int)strtol(argv[1], NULL, 10));
    timeout = strtoll(argv[2], NULL, 10) * 1000000;
    timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    watch(EPOLL_CTL_ADD, timer, EPOLLIN, &timer);
    for (;;) {
        struct epoll_event ready[128];
        int count = epoll_wait(poller, ready, 128, -1);
        for (int i = 0; i < count; i++) {
            void *owner = ready[i].data.ptr;
            if (owner == &timer) {
                unsigned long long ticks;
                if (read(timer, &ticks, sizeof ticks) > 0)
                    timer_armed = 0;
                continue;
            }
            if (owner != &listener) {
                if (!serve(owner, ready[i].events))
                    drop(owner);
                continue;
            }
            for (int fd; (fd = next_connection()) >= 0;) {
                struct client *c = calloc(1, sizeof *c);
                c->fd = fd;
                touch(c); /* it came */
                watch(EPOLL_CTL_ADD, fd, c->events = EPOLLIN, c);
            }
        }
        close_overdue();
    }
}
