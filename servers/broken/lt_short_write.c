/*
 * BROKEN ON PURPOSE: epoll_lt.c, but it takes a short write for a whole one.
 *
 * The symptom  Small replies are right. A large one loses bytes once the client reads slowly.
 * The cause    send takes only what fits in the socket's buffer, and returns how much that was.
 */
#include "servers/common/server.h"

#include <sys/epoll.h>

static const struct server_model model = {"One loop on epoll, level-triggered."};

static int epoll;

static void watch(int operation, int fd, enum conn_want want)
{
    uint32_t events = want == CONN_READ ? EPOLLIN : want == CONN_WRITE ? EPOLLOUT : 0;
    struct epoll_event event = {.events = events, .data.fd = fd};
    if (epoll_ctl(epoll, operation, fd, &event) < 0)
        conn_close(conn_of(fd)); /* the kernel has no memory left for it */
}

static void accept_clients(int listener)
{
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;)
        watch(EPOLL_CTL_ADD, fd, conn_open(fd)->want);
}

static void serve(struct conn *conn, enum conn_want watched)
{
    char input[CONN_READ_BYTES];
    if (conn->want == CONN_READ)
        conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
    else if (conn->want == CONN_WAIT) /* it asked for no event, so this is a reset */
        conn->want = CONN_CLOSE;
    bool writes = conn->want == CONN_WRITE; /* there is nearly always room, so do not ask first */
    ssize_t sent = writes ? or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)) : -EAGAIN;
    conn_sent(conn, sent < 0 ? sent : (ssize_t)conn->output_bytes);

    if (conn->want == CONN_CLOSE)
        conn_close(conn);
    else if (conn->want != watched) /* whatever is still unread will be reported again */
        watch(EPOLL_CTL_MOD, conn->fd, conn->want);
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
                serve(conn_of(events[i].data.fd), conn_of(events[i].data.fd)->want);
        }
        for (struct conn *conn; (conn = conn_next_woken());) /* by a timer or a publish */
            serve(conn, conn->watched);
    }
}
