/* epoll.c, but it keeps what a slow reader's socket will not take. */
#include "server.h"

#include <sys/epoll.h>

enum { MAX_FD = 20000 };

/* What a thread would keep on its stack. */
struct client {
    char bytes[4096];
    ssize_t count; /* how many it holds */
    ssize_t sent;  /* how many of those have gone */
};

static int epoll;
static struct client clients[MAX_FD];

static void watch(int operation, int fd, unsigned events)
{
    struct epoll_event event = {.events = events, .data.fd = fd};
    epoll_ctl(epoll, operation, fd, &event);
}

static void accept_clients(int listener)
{
    int client;
    while ((client = accept(listener, NULL, NULL)) >= 0) {
        if (client >= MAX_FD)
            errx(1, "too many clients");
        clients[client].count = clients[client].sent = 0;
        set_nonblocking(client);
        watch(EPOLL_CTL_ADD, client, EPOLLIN);
    }
}

/* These three return false when the client must be closed. */
static bool send_rest(int fd, struct client *client)
{
    ssize_t count = send(fd, client->bytes + client->sent,
                         client->count - client->sent, 0);
    if (count < 0)
        return errno == EAGAIN;
    client->sent += count; /* perhaps only a part */
    return true;
}

static bool receive(int fd, struct client *client)
{
    ssize_t count = recv(fd, client->bytes, sizeof client->bytes, 0);
    if (count <= 0)
        return count < 0 && errno == EAGAIN;
    handle(client->bytes, count);
    client->count = count;
    client->sent = 0;
    return send_rest(fd, client);
}

static bool serve(int fd)
{
    struct client *client = &clients[fd];
    bool owed = client->sent < client->count;
    if (owed && !send_rest(fd, client))
        return false;
    if (!owed && !receive(fd, client))
        return false;
    bool owes = client->sent < client->count;
    if (owes != owed)
        watch(EPOLL_CTL_MOD, fd, owes ? EPOLLOUT : EPOLLIN);
    return true;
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
