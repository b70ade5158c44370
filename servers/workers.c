/*
 * Several processes with an epoll loop each, as nginx has.
 *
 * The kernel remembers  one epoll instance for each worker. A connection stays with its worker.
 * A wake-up costs       what epoll's does. For a new client it depends on --accept:
 *                         shared     all workers watch one listener, and all wake: the herd
 *                         exclusive  EPOLLEXCLUSIVE wakes one, usually the same one
 *                         reuseport  a listener each; the kernel picks by a hash of the addresses
 * It breaks             when a handler blocks, but only for that worker's connections.
 */
#include "servers/common/server.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/wait.h>

enum { SHARED, EXCLUSIVE, REUSEPORT };
enum { ALL, ONE };
static size_t worker_count, accept_mode = REUSEPORT, takes = ALL;

static const struct server_model model = {
    "Several processes with an epoll loop each, as nginx has.",
    {{"workers", "N", "default one for each usable CPU, and at least 2", &worker_count},
     {"accept", "shared|exclusive|reuseport", "how clients are shared out; default reuseport",
      &accept_mode},
     {"take", "all|one", "how many waiting clients a wake-up accepts; default all", &takes}},
};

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
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;) {
        watch(EPOLL_CTL_ADD, fd, conn_open(fd)->want);
        if (takes == ONE) /* and leaves the others to whoever is free next */
            break;
    }
}

static void serve(struct conn *conn, enum conn_want watched)
{
    char input[CONN_READ_BYTES];
    if (conn->want == CONN_READ)
        conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
    else if (conn->want == CONN_WAIT) /* it asked for no event, so this is a reset */
        conn->want = CONN_CLOSE;
    bool room = true; /* there nearly always is, so write before asking */
    for (int i = 0; i < CONN_BUDGET && room && conn->want == CONN_WRITE; i++)
        room = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)));

    if (conn->want == CONN_CLOSE)
        conn_close(conn);
    else if (conn->want != watched) /* whatever is still unread will be reported again */
        watch(EPOLL_CTL_MOD, conn->fd, conn->want);
}

static _Noreturn void work(int listener)
{
    counters_note_worker();
    epoll = server_must(epoll_create1(0), "epoll_create1"); /* after fork, or all would share it */
    struct epoll_event clients = {.events = EPOLLIN, .data.fd = listener};
    if (accept_mode == EXCLUSIVE)
        clients.events |= EPOLLEXCLUSIVE;
    server_must(epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &clients), "epoll_ctl");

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
        for (struct conn *conn; (conn = conn_next_woken());) /* by a timer */
            serve(conn, conn->watched);
    }
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_time_waits();
    cpu_set_t cpus;
    server_must(sched_getaffinity(0, sizeof cpus, &cpus), "sched_getaffinity");
    if (worker_count == 0)
        worker_count = CPU_COUNT(&cpus) > 2 ? CPU_COUNT(&cpus) : 2;

    int shared = accept_mode == REUSEPORT ? -1 : listener_open(SOCK_NONBLOCK);
    for (size_t i = 0; i < worker_count; i++) {
        int listener = accept_mode == REUSEPORT ? listener_open_reuseport() : shared;
        if (server_must(server_fork(), "fork") == 0)
            work(listener);
        if (listener != shared)
            close(listener);
    }
    listener_announce();

    int status; /* a lost worker takes its connections with it: stop, so that nobody misses it */
    pid_t worker = wait(&status);
    if (status != 0)
        errx(EXIT_FAILURE, "worker %d died", worker);
}
