/*
 * poll, with an array that is kept between turns.
 *
 * The kernel remembers  nothing between calls.
 * A wake-up costs       a look at every watched descriptor, in the kernel and again here. To sleep,
 *                       the kernel joins every socket's wait queue, and leaves them all on waking.
 * It breaks             with many idle connections: each request pays for all of them.
 */
#include "servers/common/server.h"

#include <poll.h>

static const struct server_model model = {"One loop that hands poll an array of every socket."};

static struct pollfd *watched;
static nfds_t watched_count, *slot_of; /* the second is indexed by descriptor */

static void watch(nfds_t slot, int fd, enum conn_want want)
{
    int events = want == CONN_READ ? POLLIN : want == CONN_WRITE ? POLLOUT : 0;
    watched[slot] = (struct pollfd){.fd = fd, .events = (short)events};
    slot_of[fd] = slot;
}

static void accept_clients(int listener)
{
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;)
        watch(watched_count++, fd, conn_open(fd)->want);
}

static void serve(struct conn *conn, nfds_t slot)
{
    char input[CONN_READ_BYTES];
    if (conn->want == CONN_READ)
        conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
    else if (conn->want == CONN_WAIT) /* it asked for no event, so this is a reset */
        conn->want = CONN_CLOSE;
    bool room = true; /* there nearly always is, so write before asking */
    for (int i = 0; i < CONN_BUDGET && room && conn->want == CONN_WRITE; i++)
        room = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)));

    if (conn->want == CONN_CLOSE) {
        watched[slot] = watched[--watched_count]; /* the last entry fills the hole */
        slot_of[watched[slot].fd] = slot;
        conn_close(conn);
    } else {
        watch(slot, conn->fd, conn->want);
    }
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits();
    watched = descriptors_table(server_descriptor_limit, sizeof *watched);
    slot_of = descriptors_table(server_descriptor_limit, sizeof *slot_of);
    int listener = listener_open(SOCK_NONBLOCK);
    watch(watched_count++, listener, CONN_READ);
    listener_announce();

    for (;;) {
        /* The timeout is -1, or the time until a /wait ends or idle clients are looked for. */
        int ready = poll(watched, watched_count, timers_expire());
        if (ready < 0 && errno == EINVAL) /* too many: macOS takes 10,240 */
            conn_close(conn_of(watched[--watched_count].fd));
        /* Backwards, so that the entry that fills a hole has had its turn already. */
        for (nfds_t slot = watched_count - 1; ready > 0; slot--) {
            if (!watched[slot].revents)
                continue;
            ready--;
            if (watched[slot].fd == listener)
                accept_clients(listener);
            else
                serve(conn_of(watched[slot].fd), slot);
        }
        for (struct conn *conn; (conn = conn_next_woken());) /* by a timer or a publish */
            serve(conn, slot_of[conn->fd]);
    }
}
