/* One thread that sleeps in poll. */
#include "server.h"

#include <poll.h>

enum { MAX_WATCHED = 20000 };

static struct pollfd watched[MAX_WATCHED]; /* the listener first */
static int watched_count;

static void watch(int fd)
{
    if (fd < 0 || watched_count == MAX_WATCHED) {
        close(fd);
        return;
    }
    set_nonblocking(fd);
    watched[watched_count].fd = fd;
    watched[watched_count].events = POLLIN;
    watched_count++;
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
        poll(watched, watched_count, -1);
        for (int i = watched_count - 1; i > 0; i--) {
            if (watched[i].revents && !serve(watched[i].fd)) {
                close(watched[i].fd);
                watched[i] = watched[--watched_count];
            }
        }
        if (watched[0].revents)
            watch(accept(listener, NULL, NULL));
    }
}
