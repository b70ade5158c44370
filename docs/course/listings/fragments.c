/* Pieces of servers, for slides. They are compiled, and not run. */
#include "server.h"

#include <sys/epoll.h>

enum { WAIT_MS = 500 };

/* The rest of such a server. */
extern int epoll, listener, done_pipe[2];
extern int subscribers[], subscriber_count;
void serve(int client);
void reply(int client);
void query_database(int client);
void watch(int operation, int fd, unsigned events);
void keep_for_later(int client, const char *bytes, ssize_t count);
void bind_and_listen(int fd);
void run_loop(int own_listener);
long now_ms(void);
int ms_until(long end_ms);

struct timer {
    int client;
    long end_ms;
};
void heap_add(int client, long end_ms);
void heap_remove_first(void);
struct timer *heap_first(void);
void serve_events(struct epoll_event *events, int count);

/* On another thread, which may sleep. */
void *slow_job(void *argument)
{
    int client = (int)(long)argument;
    query_database(client);
    if (write(done_pipe[1], &client, sizeof client) < 0)
        err(1, "write");
    return NULL;
}

/* In the loop, when epoll reports the pipe. */
void job_done(void)
{
    int client;
    if (read(done_pipe[0], &client, sizeof client) > 0)
        reply(client);
}

/* Eight threads run this. A ninth client waits in the queue. */
void *pool_thread(void *unused)
{
    for (;;) {
        int client = accept(listener, NULL, NULL);
        serve(client);
        close(client);
    }
    return unused;
}

void wait_in_a_thread(int client)
{
    usleep(1000 * WAIT_MS); /* its stack remembers the request */
    reply(client);
}

void wait_in_a_loop(int client)
{
    heap_add(client, now_ms() + WAIT_MS); /* and go on */
}

void turn_with_timers(void)
{
    struct epoll_event events[64];
    struct timer *first = heap_first();
    int timeout = first ? ms_until(first->end_ms) : -1;
    serve_events(events, epoll_wait(epoll, events, 64, timeout));

    while ((first = heap_first()) && first->end_ms <= now_ms()) {
        reply(first->client);
        heap_remove_first();
    }
}

/* By level: ask for room only while bytes are unsent. */
void by_level(int client, bool owes)
{
    watch(EPOLL_CTL_MOD, client, owes ? EPOLLOUT : EPOLLIN);
}

/* By edge: ask for both, once. */
void by_edge(int client)
{
    watch(EPOLL_CTL_ADD, client, EPOLLIN | EPOLLOUT | EPOLLET);
}

int close_with_a_copy(int client)
{
    watch(EPOLL_CTL_ADD, client, EPOLLIN);
    int copy = dup(client); /* fork makes one too */
    close(client);

    struct epoll_event event;
    int ready = epoll_wait(epoll, &event, 1, 0); /* 0, or 1? */
    close(copy);
    return ready;
}

ssize_t read_a_file(const char *path, char bytes[4096])
{
    int file = open(path, O_RDONLY | O_NONBLOCK);
    watch(EPOLL_CTL_ADD, file, EPOLLIN);     /* will this work? */
    ssize_t count = read(file, bytes, 4096); /* can this sleep? */
    close(file);
    return count;
}

void loop_on_each_core(int cores)
{
    for (int i = 0; i < cores; i++) {
        if (fork() != 0)
            continue;
        int own = socket(AF_INET, SOCK_STREAM, 0);
        int yes = 1;
        setsockopt(own, SOL_SOCKET, SO_REUSEPORT, &yes, sizeof yes);
        bind_and_listen(own); /* all at the same port */
        run_loop(own);
    }
}

/* Each thread has its own instance, and all have one listener. */
int own_instance(bool exclusive)
{
    int own = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    if (exclusive)
        event.events |= EPOLLEXCLUSIVE;
    epoll_ctl(own, EPOLL_CTL_ADD, listener, &event);
    return own;
}

void process_for_each_client(void)
{
    for (;;) {
        int client = accept(listener, NULL, NULL);
        if (fork() == 0) {
            serve(client);
            exit(0);
        }
        close(client);
    }
}

void broadcast(const char *bytes, ssize_t count)
{
    for (int i = 0; i < subscriber_count; i++) {
        int client = subscribers[i];
        ssize_t sent = send(client, bytes, count, 0);
        if (sent < 0)
            sent = 0;
        if (sent < count) /* a blocking send would sleep here */
            keep_for_later(client, bytes + sent, count - sent);
    }
}
