/*
 * Non-blocking reads over every connection, with no readiness call.
 *
 * The kernel remembers  nothing: it is never asked to wait.
 * A wake-up costs       nothing, for there is none. A pass costs a system call per connection.
 * It breaks             at once: it burns a whole core with no traffic at all, and a request waits
 *                       for the pass to come round.
 */
#include "servers/common/server.h"

static const struct server_model model = {"Non-blocking reads in a loop, with no readiness call."};

static int *watched;
static size_t watched_count;

static void accept_clients(int listener)
{
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;)
        watched[watched_count++] = conn_open(fd)->fd;
}

static void serve(size_t slot)
{
    struct conn *conn = conn_of(watched[slot]);
    char input[CONN_READ_BYTES];
    if (conn->want == CONN_READ)
        conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
    bool room = true; /* there nearly always is, so write before asking */
    for (int i = 0; i < CONN_BUDGET && room && conn->want == CONN_WRITE; i++)
        room = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)));

    if (conn->want == CONN_CLOSE) {
        watched[slot] = watched[--watched_count];
        conn_close(conn);
    }
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits();
    watched = descriptors_table(server_descriptor_limit, sizeof *watched);
    int listener = listener_open(SOCK_NONBLOCK);
    listener_announce();

    for (;;) {
        for (size_t slot = watched_count; slot-- > 0;) /* nearly every read says EAGAIN */
            serve(slot);
        while (conn_next_woken()) /* by a timer or a publish: the next pass will write to it */
            continue;
        accept_clients(listener);
        timers_expire();
    }
}
