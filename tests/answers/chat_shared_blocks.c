/* exercise: chat. Each client has a queue of blocks of lines, which all share. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static void die(const char *what)
{
    perror(what);
    exit(1);
}

static int try_later(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static int listen_on(int port)
{
    int on = 1, fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, SOMAXCONN))
        die("listen");
    return fd;
}

static int poller, listener, paused;

static void watch(int operation, int fd, unsigned events, void *owner)
{
    struct epoll_event event = {.events = events, .data.ptr = owner};
    if (epoll_ctl(poller, operation, fd, &event))
        die("epoll_ctl");
}

static void pause_accepting(int pause)
{
    if (paused != pause)
        watch(EPOLL_CTL_MOD, listener, pause ? 0 : EPOLLIN, &listener);
    paused = pause;
}

static int next_connection(void)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        pause_accepting(1);
    return fd;
}

static void start(int port)
{
    listener = listen_on(port);
    poller = epoll_create1(0);
    watch(EPOLL_CTL_ADD, listener, EPOLLIN, &listener);
}

enum { LONGEST_LINE = 1024, BEHIND_LIMIT = 2 << 20 };

struct block {
    size_t users, length;
    char bytes[];
};
struct entry {
    struct block *block;
    struct entry *next;
};
struct client {
    int fd, dead, ended;
    unsigned events;
    struct entry *first, *last;
    size_t offset, behind, half_length;
    char half[LONGEST_LINE];
    struct client *next;
};

static struct client *clients;
static int any_dead;

static void condemn(struct client *c)
{
    c->dead = any_dead = 1;
}

static void release(struct block *block)
{
    if (--block->users == 0)
        free(block);
}

static void pop(struct client *c)
{
    struct entry *entry = c->first;
    c->first = entry->next;
    c->offset = 0;
    release(entry->block);
    free(entry);
}

static void flush(struct client *c)
{
    while (c->first) {
        struct block *block = c->first->block;
        ssize_t sent =
            send(c->fd, block->bytes + c->offset, block->length - c->offset, MSG_NOSIGNAL);
        if (sent < 0) {
            if (!try_later())
                condemn(c);
            break;
        }
        c->behind -= sent;
        c->offset += sent;
        if (c->offset == block->length)
            pop(c);
    }
    if (c->ended && !c->first)
        condemn(c);
    unsigned wanted = (c->ended ? 0 : EPOLLIN) | (c->first ? EPOLLOUT : 0);
    if (wanted != c->events)
        watch(EPOLL_CTL_MOD, c->fd, c->events = wanted, c);
}

static void broadcast(const char *lines, size_t length)
{
    struct block *block = malloc(sizeof *block + length);
    block->users = 1;
    block->length = length;
    memcpy(block->bytes, lines, length);
    for (struct client *c = clients; c; c = c->next) {
        if (c->dead || c->ended)
            continue;
        struct entry *entry = malloc(sizeof *entry);
        *entry = (struct entry){block, NULL};
        block->users++;
        if (c->first)
            c->last->next = entry;
        else
            c->first = entry;
        c->last = entry;
        c->behind += length;
        if (c->first == entry)
            flush(c);
        if (c->behind > BEHIND_LIMIT)
            condemn(c);
    }
    release(block);
}

static void receive(struct client *c)
{
    char bytes[32768];
    memcpy(bytes, c->half, c->half_length);
    ssize_t got = recv(c->fd, bytes + c->half_length, sizeof bytes - c->half_length, 0);
    if (got < 0 && !try_later())
        condemn(c);
    if (got == 0) {
        c->ended = 1;
        flush(c);
    }
    if (got <= 0)
        return;
    size_t total = c->half_length + got;
    char *newline = memrchr(bytes, '\n', total);
    size_t whole = newline ? newline + 1 - bytes : 0;
    if (whole)
        broadcast(bytes, whole);
    c->half_length = total - whole;
    if (c->half_length >= LONGEST_LINE)
        condemn(c);
    else
        memcpy(c->half, bytes + whole, c->half_length);
}

static void remove_dead(void)
{
    for (struct client **link = &clients; *link;) {
        struct client *c = *link;
        if (!c->dead) {
            link = &c->next;
            continue;
        }
        *link = c->next;
        while (c->first)
            pop(c);
        close(c->fd);
        free(c);
    }
    any_dead = 0;
    pause_accepting(0);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    start((int)strtol(argv[1], NULL, 10));
    for (;;) {
        struct epoll_event ready[128];
        int count = epoll_wait(poller, ready, 128, -1);
        for (int i = 0; i < count; i++) {
            if (ready[i].data.ptr == &listener) {
                for (int fd; (fd = next_connection()) >= 0;) {
                    struct client *c = calloc(1, sizeof *c);
                    c->fd = fd;
                    c->next = clients;
                    clients = c;
                    watch(EPOLL_CTL_ADD, fd, c->events = EPOLLIN, c);
                }
                continue;
            }
            struct client *c = ready[i].data.ptr;
            if (!c->dead && (ready[i].events & EPOLLOUT))
                flush(c);
            if (!c->dead && (ready[i].events & ~EPOLLOUT))
                receive(c);
        }
        if (any_dead)
            remove_dead();
    }
}
