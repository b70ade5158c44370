/*
 * select as the textbooks have it, with the C library's fd_set.
 *
 * The kernel remembers  nothing between calls.
 * A wake-up costs       a look at every watched descriptor, in the kernel and again here.
 * It breaks             at descriptor number 1,024, however few are open: FD_SET would write past
 *                       the end of the fd_set. The limit is the C library's, not the kernel's.
 */
#include "servers/common/server.h"

#include <sys/select.h>

static const struct server_model model = {"select with the textbook fd_set, which ends at 1,024."};

static fd_set want_read, want_write;
static int highest;

static void watch(int fd, enum conn_want want)
{
    FD_CLR(fd, &want_read);
    FD_CLR(fd, &want_write);
    if (want == CONN_READ || want == CONN_WRITE)
        FD_SET(fd, want == CONN_READ ? &want_read : &want_write);
    if (fd > highest)
        highest = fd;
    while (!FD_ISSET(highest, &want_read) && !FD_ISSET(highest, &want_write))
        highest--;
}

static void accept_clients(int listener)
{
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;) {
        if (fd < FD_SETSIZE)
            watch(fd, conn_open(fd)->want);
        else
            listener_refuse(fd, "FD_SET", ERANGE);
    }
}

static void serve(struct conn *conn)
{
    char input[CONN_READ_BYTES];
    if (conn->want == CONN_READ)
        conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
    bool room = true; /* there nearly always is, so write before asking */
    for (int i = 0; i < CONN_BUDGET && room && conn->want == CONN_WRITE; i++)
        room = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)));

    watch(conn->fd, conn->want);
    if (conn->want == CONN_CLOSE)
        conn_close(conn);
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits();
    int listener = listener_open(SOCK_NONBLOCK);
    watch(listener, CONN_READ);
    listener_announce();

    for (;;) {
        fd_set readable = want_read, writable = want_write; /* select overwrites its arguments */
        /* The timeout is -1, or the time until a /wait ends or idle clients are looked for. */
        int ready = select(highest + 1, &readable, &writable, NULL, timers_expire_for_select());
        for (int fd = 0; ready > 0; fd++) {
            if (!FD_ISSET(fd, &readable) && !FD_ISSET(fd, &writable))
                continue;
            ready--;
            if (fd == listener)
                accept_clients(listener);
            else
                serve(conn_of(fd));
        }
        for (struct conn *conn; (conn = conn_next_woken());) /* by a timer or a publish */
            serve(conn);
    }
}
