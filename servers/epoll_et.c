/*
 * epoll, edge-triggered: "something has changed on this socket", said once.
 *
 * The kernel remembers  every watched socket, and keeps a list of those that have changed.
 * A wake-up costs       a look at those sockets only. To know that a socket is empty, it stops at
 *                       a short read, as nginx does, or pays one more read to see EAGAIN.
 * It breaks             when a handler blocks, and when it stops early: nobody will remind it.
 */
#include "servers/common/server.h"

#include <sys/epoll.h>

enum { SHORT_READ, SEE_EAGAIN };
static size_t drain = SHORT_READ;

static const struct server_model model = {
    "One loop on epoll, edge-triggered.",
    {{"drain", "short-read|eagain", "what ends the reading; default short-read", &drain}},
};

static int epoll;

static void watch(int operation, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET,
                                .data.fd = fd};
    if (epoll_ctl(epoll, operation, fd, &event) < 0)
        conn_close(conn_of(fd)); /* the kernel has no memory left for it */
}

static void accept_clients(int listener)
{
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;)
        watch(EPOLL_CTL_ADD, conn_open(fd)->fd);
}

/* Returns whether the socket may hold more. */
static bool receive(struct conn *conn, uint32_t events)
{
    char input[CONN_READ_BYTES];
    ssize_t received = or_errno(recv(conn->fd, input, sizeof input, 0));
    bool more = conn_received(conn, input, received);
    /* A read also stops short before the end of the stream, and before an urgent byte. */
    if (drain == SHORT_READ && !(events & (EPOLLRDHUP | EPOLLPRI)))
        more = received == sizeof input;
    return more;
}

static void serve(struct conn *conn, uint32_t events)
{
    bool readable = events != EPOLLOUT, room = true;
    int budget = CONN_BUDGET;
    for (; budget > 0; budget--) {
        if (conn->want == CONN_READ && readable)
            readable = receive(conn, events);
        else if (conn->want == CONN_WRITE && room)
            room = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)));
        else
            break;
    }

    if (conn->want == CONN_CLOSE)
        conn_close(conn);
    else if (budget == 0) /* MOD makes a fresh edge, at the back of the ready list */
        watch(EPOLL_CTL_MOD, conn->fd);
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits();
    epoll = server_must(epoll_create1(0), "epoll_create1");
    int listener = listener_open(SOCK_NONBLOCK);
    struct epoll_event clients = {.events = EPOLLIN, .data.fd = listener};
    server_must(epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &clients), "epoll_ctl");
    listener_announce();

    for (;;) {
        struct epoll_event events[SERVER_BATCH];
        /* The timeout is -1, or the time until a /wait ends or idle clients are looked for. */
        int ready = epoll_wait(epoll, events, SERVER_BATCH, timers_expire());
        for (int i = 0; i < ready; i++) {
            if (events[i].data.fd == listener)
                accept_clients(listener);
            else
                serve(conn_of(events[i].data.fd), events[i].events);
        }
        for (struct conn *conn; (conn = conn_next_woken());) {  /* by a timer or a publish */
            bool has_missed_edges = conn->watched == CONN_WAIT; /* it had stopped reading */
            serve(conn, has_missed_edges ? EPOLLIN | EPOLLRDHUP : EPOLLOUT);
        }
    }
}
