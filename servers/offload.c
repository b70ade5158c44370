/*
 * One epoll loop that hands blocking work to a pool of threads, as Netty and libuv do.
 *
 * The kernel remembers  every watched socket, and an eventfd through which the pool wakes the loop.
 * A wake-up costs       what epoll's does. A blocking request adds two context switches.
 * It breaks             when the pool is full, and then only for other blocking requests.
 */
#include "servers/common/server.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

static size_t thread_count = 16;

static const struct server_model model = {
    "One epoll loop that hands blocking routes to a pool of threads.",
    {{"threads", "N", "the size of the pool; default 16", &thread_count}},
};

/* A connection is in at most one queue, so a ring with a slot for each descriptor never fills. */
static struct queue {
    int *fds;
    size_t pushed, popped;
} to_do, done;
static pthread_mutex_t queues_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t to_do_count;
static int done_count; /* an eventfd: a semaphore that epoll can wait for */
static int epoll;

static void push(struct queue *queue, const struct conn *conn)
{
    pthread_mutex_lock(&queues_lock);
    queue->fds[queue->pushed++ % server_descriptor_limit] = conn->fd;
    pthread_mutex_unlock(&queues_lock);
}

static struct conn *pop(struct queue *queue)
{
    pthread_mutex_lock(&queues_lock);
    int fd = queue->fds[queue->popped++ % server_descriptor_limit];
    pthread_mutex_unlock(&queues_lock);
    return conn_of(fd);
}

static void *work(void *unused)
{
    for (;;) {
        if (sem_wait(&to_do_count) < 0)
            continue;
        struct conn *conn = pop(&to_do);
        conn_block(conn);
        push(&done, conn);
        server_must((int)write(done_count, &(uint64_t){1}, sizeof(uint64_t)), "write");
    }
    return unused;
}

static void watch(int operation, int fd, enum conn_want want)
{
    struct epoll_event event = {.events = want == CONN_READ ? EPOLLIN : EPOLLOUT, .data.fd = fd};
    if (epoll_ctl(epoll, operation, fd, &event) < 0)
        conn_close(conn_of(fd)); /* the kernel has no memory left for it */
}

static void accept_clients(int listener)
{
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;)
        watch(EPOLL_CTL_ADD, fd, conn_open(fd)->want);
}

static void serve(struct conn *conn, enum conn_want watched)
{
    char input[CONN_READ_BYTES];
    if (conn->want == CONN_READ)
        conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
    bool room = true; /* there nearly always is, so write before asking */
    for (int i = 0; i < CONN_BUDGET && room && conn->want == CONN_WRITE; i++)
        room = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)));

    if (conn->want == CONN_CLOSE) {
        conn_close(conn);
    } else if (conn->want == CONN_BLOCK) { /* the pool owns it now: the loop must not see it */
        epoll_ctl(epoll, EPOLL_CTL_DEL, conn->fd, NULL);
        push(&to_do, conn);
        sem_post(&to_do_count);
    } else if (conn->want != watched) {
        watch(EPOLL_CTL_MOD, conn->fd, conn->want);
    }
}

static void collect_finished(void)
{
    uint64_t count;
    server_must((int)read(done_count, &count, sizeof count), "read");
    while (count-- > 0) {
        struct conn *conn = pop(&done);
        conn_resume(conn);
        watch(EPOLL_CTL_ADD, conn->fd, conn->want);
    }
}

static void start_pool(void)
{
    conn_defer_blocking();
    to_do.fds = descriptors_table(server_descriptor_limit, sizeof(int));
    done.fds = descriptors_table(server_descriptor_limit, sizeof(int));
    sem_init(&to_do_count, 0, 0);
    done_count = server_must(eventfd(0, 0), "eventfd");
    struct epoll_event finished = {.events = EPOLLIN, .data.fd = done_count};
    server_must(epoll_ctl(epoll, EPOLL_CTL_ADD, done_count, &finished), "epoll_ctl");
    for (size_t i = 0; i < thread_count; i++) {
        pthread_t thread;
        int error = pthread_create(&thread, NULL, work, NULL);
        if (error)
            errx(EXIT_USAGE, "cannot start thread %zu: %s. Lower --threads.", i, strerror(error));
    }
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    epoll = server_must(epoll_create1(0), "epoll_create1");
    int listener = listener_open(SOCK_NONBLOCK);
    struct epoll_event clients = {.events = EPOLLIN, .data.fd = listener};
    server_must(epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &clients), "epoll_ctl");
    start_pool();
    listener_announce();

    for (;;) {
        struct epoll_event events[SERVER_BATCH];
        /* The timeout is -1, or the time until idle clients are next looked for and closed. */
        int ready = epoll_wait(epoll, events, SERVER_BATCH, timers_expire());
        for (int i = 0; i < ready; i++) {
            if (events[i].data.fd == listener)
                accept_clients(listener);
            else if (events[i].data.fd == done_count)
                collect_finished();
            else
                serve(conn_of(events[i].data.fd), conn_of(events[i].data.fd)->want);
        }
        for (struct conn *conn; (conn = conn_next_woken());) /* by a publish */
            serve(conn, CONN_READ);
    }
}
