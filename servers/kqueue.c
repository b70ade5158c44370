/*
 * kqueue, of FreeBSD and macOS: one call both changes what is watched and waits.
 *
 * The kernel remembers  a filter for each socket and direction, and a list of those that are ready.
 * A wake-up costs       a look at the ready filters only. A change of interest costs no call of its
 *                       own, as it does with epoll_ctl: it goes in with the next wait.
 * It breaks             when a handler blocks: every connection waits behind it.
 */
#include "servers/common/server.h"

#include <sys/event.h>
#include <sys/param.h>

enum { LEVEL, CLEAR };
static size_t trigger = LEVEL;

static const struct server_model model = {
    "One loop on kqueue, with its changes batched into the wait.",
    {{"trigger", "level|clear", "clear is EV_CLEAR, which is like EPOLLET; default level",
      &trigger}},
};

static struct kevent *changes;
static int change_count;

static void change(int fd, short filter, bool wanted)
{
    int state = trigger == CLEAR ? EV_CLEAR : wanted ? EV_ENABLE : EV_DISABLE;
    struct kevent *next = &changes[change_count++];
    EV_SET(next, fd, filter, EV_ADD | state, 0, 0, NULL);
}

static void watch(int fd, enum conn_want want)
{
    change(fd, EVFILT_READ, want == CONN_READ);
    change(fd, EVFILT_WRITE, want == CONN_WRITE);
}

static void accept_clients(int listener)
{
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;)
        watch(fd, conn_open(fd)->want);
}

static void serve(struct conn *conn, enum conn_want watched)
{
    char input[CONN_READ_BYTES];
    int budget = CONN_BUDGET;
    for (bool more = true; more && budget > 0; budget--) {
        if (conn->want == CONN_CLOSE || conn->want == CONN_WAIT)
            break;
        if (conn->want == CONN_READ)
            more = conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
        else /* with EV_CLEAR nobody will remind us, so then we go on to read until EAGAIN */
            more = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0))) &&
                   (conn->want == CONN_WRITE || trigger == CLEAR);
    }

    if (conn->want == CONN_CLOSE)
        conn_close(conn); /* which deletes its filters */
    else if (trigger == CLEAR ? budget == 0 : conn->want != watched)
        watch(conn->fd, conn->want); /* adding a filter again makes the kernel look again */
}

static void handle(const struct kevent *event)
{
    struct conn *conn = conn_of((int)event->ident);
    if (conn->want == CONN_CLOSE) /* closed since: it can have an event for each filter */
        return;
    if (event->flags & EV_ERROR) /* one of our changes has failed */
        conn_close(conn);
    else
        serve(conn, conn->want);
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits();
    /* In one turn a socket can be accepted, served for each filter, and woken. */
    changes = descriptors_table(server_descriptor_limit, 8 * sizeof *changes);
    struct kevent *events =
        descriptors_table(server_descriptor_limit + SERVER_BATCH, 8 * sizeof *events);
    int queue = server_must(kqueue(), "kqueue");
    int listener = listener_open(SOCK_NONBLOCK);
    EV_SET(changes, listener, EVFILT_READ, EV_ADD, 0, 0, NULL);
    server_must(kevent(queue, changes, 1, NULL, 0, NULL), "kevent");
    listener_announce();

    for (;;) {
        int room = MAX(SERVER_BATCH, change_count); /* every change may come back as an error */
        /* The timeout is -1, or the time until a /wait ends or idle clients are looked for. */
        int ready = kevent(queue, changes, change_count, events, room, timers_expire_as_timespec());
        change_count = 0;
        for (int i = 0; i < ready; i++) {
            if ((int)events[i].ident == listener)
                accept_clients(listener);
            else
                handle(&events[i]);
        }
        for (struct conn *conn; (conn = conn_next_woken());) /* by a timer or a publish */
            serve(conn, conn->watched);
    }
}
