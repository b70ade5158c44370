/*
 * libev: the loop belongs to a library, which calls us back.
 *
 * The kernel remembers  what the backend makes it: select, poll, kqueue or level-triggered epoll.
 * A wake-up costs       what that backend costs, and a little bookkeeping.
 * It breaks             where the backend does, and when a callback blocks.
 */
#include "servers/common/server.h"

#include <ev.h>

static const unsigned backends[] = {EVBACKEND_SELECT, EVBACKEND_POLL, EVBACKEND_EPOLL,
                                    EVBACKEND_KQUEUE};
enum { EPOLL = 2, KQUEUE };
static size_t backend;

static const struct server_model model = {
    "Callbacks from libev, on select, poll, epoll or kqueue.",
    {{"backend", "select|poll|epoll|kqueue",
      "the call that it waits in; default epoll, or else kqueue", &backend}},
};

static ev_io *watchers; /* these two are indexed by descriptor */
static ev_timer *timers;

static void serve(struct ev_loop *loop, ev_io *watcher, int events);

static void watch(struct ev_loop *loop, int fd, enum conn_want want)
{
    ev_io_init(&watchers[fd], serve, fd, want == CONN_READ ? EV_READ : EV_WRITE);
    if (want != CONN_WAIT)
        ev_io_start(loop, &watchers[fd]);
}

static void accept_clients(struct ev_loop *loop, ev_io *listener, int events)
{
    (void)events;
    for (int fd; (fd = listener_accept(listener->fd, SOCK_NONBLOCK)) >= 0;)
        watch(loop, fd, conn_open(fd)->want);
}

static enum conn_want watched_by(const ev_io *watcher)
{
    if (!ev_is_active(watcher))
        return CONN_WAIT;
    return watcher->events & EV_READ ? CONN_READ : CONN_WRITE;
}

static void serve(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct conn *conn = conn_of(watcher->fd);
    enum conn_want watched = watched_by(watcher);
    char input[CONN_READ_BYTES];
    if (conn->want == CONN_READ)
        conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
    bool room = true; /* there nearly always is, so write before asking */
    for (int i = 0; i < CONN_BUDGET && room && conn->want == CONN_WRITE; i++)
        room = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)));

    if (conn->want == CONN_CLOSE || events & EV_ERROR) {
        ev_io_stop(loop, watcher);
        conn_close(conn);
    } else if (conn->want != watched) {
        ev_io_stop(loop, watcher);
        watch(loop, conn->fd, conn->want);
    }
}

static void serve_woken(struct ev_loop *loop, ev_prepare *before_wait, int events)
{
    (void)before_wait;
    for (struct conn *conn; (conn = conn_next_woken());) /* by a publish */
        serve(loop, &watchers[conn->fd], events);
}

static void waited(struct ev_loop *loop, ev_timer *timer, int events)
{
    conn_resume(conn_of((int)(timer - timers)));
    serve(loop, &watchers[timer - timers], events);
}

static void start_timer(int fd, uint64_t ends_ns)
{
    ev_now_update(EV_DEFAULT); /* or it would count from the start of this turn */
    ev_timer_init(&timers[fd], waited, (double)(int64_t)(ends_ns - clock_now_ns()) / NS_PER_S, 0);
    ev_timer_start(EV_DEFAULT, &timers[fd]);
}

static void stop_timer(int fd)
{
    ev_timer_stop(EV_DEFAULT, &timers[fd]);
}

static void sweep(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)timer, (void)events;
    timers_sweep();
}

int main(int argc, char **argv)
{
    backend = ev_supported_backends() & EVBACKEND_EPOLL ? EPOLL : KQUEUE;
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits_with(start_timer, stop_timer);
    watchers = descriptors_table(server_descriptor_limit, sizeof *watchers);
    timers = descriptors_table(server_descriptor_limit, sizeof *timers);
    /* Without EVFLAG_NOENV, LIBEV_FLAGS in the environment would overrule --backend. */
    struct ev_loop *loop = ev_default_loop(backends[backend] | EVFLAG_NOENV);
    if (!loop)
        errx(EXIT_UNSUPPORTED, "this libev cannot use that backend. Choose another --backend.");
    ev_io clients;
    ev_io_init(&clients, accept_clients, listener_open(SOCK_NONBLOCK), EV_READ);
    ev_io_start(loop, &clients);
    ev_prepare before_wait;
    ev_prepare_init(&before_wait, serve_woken);
    ev_prepare_start(loop, &before_wait);
    ev_timer timer;
    ev_timer_init(&timer, sweep, 0, timers_interval_ms() / 1e3);
    ev_timer_again(loop, &timer); /* starts it, unless the interval is 0 */
    listener_announce();

    ev_run(loop, 0);
}
