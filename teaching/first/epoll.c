/*
 * A first event loop, whole: one thread on epoll. It answers every HTTP request with one reply.
 *
 *     cc -D_GNU_SOURCE epoll.c -o server && ./server 8080        curl 127.0.0.1:8080
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 64\r\n\r\n"
                            "Hello from c10k. Every server answers with these same 64 bytes.\n";

enum { MAX_FD = 65536 };

/* What a thread would keep on its stack, a loop must keep for each client. */
static struct client {
    int matched;
    int owed;    /* replies */
    size_t sent; /* of the first of them */
} clients[MAX_FD];
static int listener, epoll;
static bool full; /* of descriptors */

static void listen_on(const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        err(EXIT_FAILURE, "cannot listen on port %s", port);
}

/*
 * TCP is a stream: one read may hold half a request, or ten. A request ends with an empty line, and
 * `matched` remembers how much of that the last read ended in.
 */
static int count_requests(const char *bytes, ssize_t length, int *matched)
{
    static const char ending[] = "\r\n\r\n";
    int requests = 0;
    for (ssize_t i = 0; i < length; i++) {
        if (bytes[i] == ending[*matched])
            ++*matched;
        else
            *matched = bytes[i] == ending[0] ? 1 : 0;
        if (!ending[*matched]) {
            requests++;
            *matched = 0;
        }
    }
    return requests;
}

static void watch(int operation, int fd, uint32_t events)
{
    epoll_ctl(epoll, operation, fd, &(struct epoll_event){.events = events, .data.fd = fd});
}

static void accept_clients(void)
{
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
        if (fd >= MAX_FD) {
            close(fd);
            continue;
        }
        clients[fd] = (struct client){0};
        watch(EPOLL_CTL_ADD, fd, EPOLLIN); /* once: the kernel remembers it */
    }
    if (errno == EMFILE) { /* the listener would stay ready, and we would spin */
        watch(EPOLL_CTL_MOD, listener, 0);
        full = true;
    }
}

static void finish(int fd)
{
    close(fd); /* which takes it out of epoll */
    if (full)
        watch(EPOLL_CTL_MOD, listener, EPOLLIN);
    full = false;
}

/* No call here may sleep. EAGAIN means "not now". Returns false when the client has finished. */
static bool serve(int fd)
{
    struct client *client = &clients[fd];
    bool was_writing = client->owed > 0;
    if (!was_writing) {
        char bytes[4096];
        ssize_t length = recv(fd, bytes, sizeof bytes, 0);
        if (length <= 0) /* 0 is the end of the file */
            return length < 0 && errno == EAGAIN;
        client->owed = count_requests(bytes, length, &client->matched);
    }
    while (client->owed > 0) {
        ssize_t length = send(fd, reply + client->sent, sizeof reply - 1 - client->sent, 0);
        if (length < 0 && errno != EAGAIN)
            return false;
        if (length < 0)
            break;
        client->sent += length; /* it may take only a part */
        if (client->sent == sizeof reply - 1) {
            client->owed--;
            client->sent = 0;
        }
    }
    if ((client->owed > 0) != was_writing) /* while we owe replies we wait for room, not input */
        watch(EPOLL_CTL_MOD, fd, client->owed > 0 ? EPOLLOUT : EPOLLIN);
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(EXIT_FAILURE, "give a port");
    signal(SIGPIPE, SIG_IGN); /* or a write to a client that has gone would end the process */
    listen_on(argv[1]);
    epoll = epoll_create1(0);
    watch(EPOLL_CTL_ADD, listener, EPOLLIN);
    for (;;) {
        struct epoll_event events[64];
        int ready = epoll_wait(epoll, events, 64, -1);
        for (int i = 0; i < ready; i++) {
            int fd = events[i].data.fd;
            if (fd == listener)
                accept_clients();
            else if (!serve(fd))
                finish(fd);
        }
    }
}
