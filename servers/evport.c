/*
 * Event ports, of Solaris and illumos: "tell me once when this socket is ready".
 *
 * The kernel remembers  each association until it fires, and then forgets the socket. So several
 *                       threads can share a port, and no two get the same connection.
 * A wake-up costs       a look at the ready sockets only, and a call to associate each one again.
 * It breaks             when a handler blocks, and when a path forgets to associate: that
 *                       connection is never heard from again.
 */
#include "servers/common/server.h"

#include <poll.h>
#include <port.h>

static const struct server_model model = {
    "One loop on an event port, associating after each event."};

static int port;

static int associate(int fd, enum conn_want want)
{
    return port_associate(port, PORT_SOURCE_FD, fd, want == CONN_READ ? POLLIN : POLLOUT, NULL);
}

static void watch(struct conn *conn)
{
    if (conn->want == CONN_WAIT)
        return;
    if (conn->want == CONN_CLOSE || associate(conn->fd, conn->want) < 0)
        conn_close(conn);
}

static void accept_clients(int listener)
{
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;)
        watch(conn_open(fd));
    server_must(associate(listener, CONN_READ), "port_associate"); /* it was forgotten too */
}

static void serve(struct conn *conn)
{
    char input[CONN_READ_BYTES];
    if (conn->want == CONN_READ)
        conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
    bool room = true; /* there nearly always is, so write before asking */
    for (int i = 0; i < CONN_BUDGET && room && conn->want == CONN_WRITE; i++)
        room = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)));

    watch(conn); /* every time, even if it wants the same as before */
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits();
    port = server_must(port_create(), "port_create");
    int listener = listener_open(SOCK_NONBLOCK);
    server_must(associate(listener, CONN_READ), "port_associate");
    listener_announce();

    for (;;) {
        port_event_t events[SERVER_BATCH];
        uint_t ready = 1; /* going in, how many to wait for */
        /* The timeout is -1, or the time until a /wait ends or idle clients are looked for. */
        if (port_getn(port, events, SERVER_BATCH, &ready, timers_expire_as_timespec()) < 0 &&
            errno != ETIME) /* a timeout can bring events too */
            ready = 0;
        for (uint_t i = 0; i < ready; i++) {
            if ((int)events[i].portev_object == listener)
                accept_clients(listener);
            else
                serve(conn_of((int)events[i].portev_object));
        }
        for (struct conn *conn; (conn = conn_next_woken());) /* by a timer or a publish */
            serve(conn);
    }
}
