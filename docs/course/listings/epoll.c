/* One thread that sleeps in epoll_wait. */
#include "server.h"

#include <sys/epoll.h>

static int epoll;

static void watch(int operation, int fd, unsigned events)
{
    struct epoll_event event = {.events = events, .data.fd = fd};
    epoll_ctl(epoll, operation, fd, &event);
}

static void accept_clients(int listener)
{
    int client;
    while ((client = accept(listener, NULL, NULL)) >= 0) {
        set_nonblocking(client);
        watch(EPOLL_CTL_ADD, client, EPOLLIN);
    }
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
    set_nonblocking(listener);
    epoll = epoll_create1(0);
    watch(EPOLL_CTL_ADD, listener, EPOLLIN);

    for (;;) {
        struct epoll_event events[64];
        int ready = epoll_wait(epoll, events, 64, -1);
        for (int i = 0; i < ready; i++) {
            int fd = events[i].data.fd;
            if (fd == listener)
                accept_clients(listener);
            else if (!serve(fd))
                close(fd); /* which takes it out of epoll */
        }
    }
}
