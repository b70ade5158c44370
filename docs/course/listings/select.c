/* One thread that sleeps in select. */
#include "server.h"

#include <sys/select.h>

static fd_set watched; /* 1,024 bits: one for each descriptor */
static int highest;

static void watch(int fd)
{
    if (fd < 0 || fd >= FD_SETSIZE) { /* it has no bit */
        close(fd);
        return;
    }
    set_nonblocking(fd);
    FD_SET(fd, &watched);
    if (fd > highest)
        highest = fd;
}

/* Returns false when the client must be closed. */
static bool serve(int client)
{
    char bytes[4096];
    ssize_t count = recv(client, bytes, sizeof bytes, 0);
    if (count < 0 && errno == EAGAIN)
        return true; /* not now */
    if (count <= 0)
        return false; /* the end of the file, or an error */
    handle(bytes, count);
    return send(client, bytes, count, 0) == count;
}

int main(int argc, char **argv)
{
    int listener = start(argc, argv);
    watch(listener);
    for (;;) {
        fd_set ready = watched; /* select overwrites it */
        select(highest + 1, &ready, NULL, NULL, NULL);
        for (int fd = 0; fd <= highest; fd++) {
            if (!FD_ISSET(fd, &ready))
                continue;
            if (fd == listener) {
                watch(accept(listener, NULL, NULL));
            } else if (!serve(fd)) {
                FD_CLR(fd, &watched);
                close(fd);
            }
        }
    }
}
