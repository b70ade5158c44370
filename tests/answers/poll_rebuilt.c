/* exercise: poll. It makes its array anew for each turn, waits in ppoll, and does one thing a turn.
 */
#include "servers/common/server.h"

#include <poll.h>

int main(int argc, char **argv)
{
    server_start(argc, argv, &(struct server_model){"Another poll server."});
    int listener = listener_open(SOCK_NONBLOCK), top = 0;
    struct pollfd *all = descriptors_table(server_descriptor_limit, sizeof *all);
    listener_announce();
    for (;;) {
        nfds_t count = 0;
        all[count++] = (struct pollfd){listener, POLLIN};
        for (int fd = 0; fd <= top; fd++)
            if (conn_of(fd)->want != CONN_CLOSE)
                all[count++] =
                    (struct pollfd){fd, conn_of(fd)->want == CONN_READ ? POLLIN : POLLOUT};
        timers_expire();
        ppoll(all, count, &(struct timespec){.tv_nsec = 250000000}, NULL);
        for (nfds_t i = 1; i < count; i++) {
            char input[1024];
            struct conn *conn = conn_of(all[i].fd);
            if (all[i].revents && conn->want == CONN_READ)
                conn_received(conn, input, or_errno(read(conn->fd, input, sizeof input)));
            else if (all[i].revents)
                conn_sent(conn, or_errno(write(conn->fd, conn->output, conn->output_bytes)));
            if (conn->want == CONN_CLOSE)
                conn_close(conn);
        }
        int fd = all[0].revents ? listener_accept(listener, SOCK_NONBLOCK) : -1;
        if (fd >= 0 && conn_open(fd)->fd > top)
            top = fd;
    }
}
