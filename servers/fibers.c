/*
 * Fibers: a blocking-style handler for each connection, on a small stack, over one epoll loop.
 * Virtual threads and goroutines work this way.
 *
 * The kernel remembers  every watched socket, and one thread. The stacks are our own memory.
 * A wake-up costs       what edge-triggered epoll's does, a read that ends in EAGAIN, and a
 *                       switch to the fiber and back. swapcontext makes that a system call.
 * It breaks             when a fiber computes, or blocks in a call that cannot park.
 */
#include "servers/common/server.h"
#include "servers/common/waits.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>

static size_t stack_bytes = 64 << 10;

static const struct server_model model = {
    "Blocking-style handlers on small stacks over epoll, as virtual threads are.",
    {{"stack", "SIZE", "each fiber's stack; default 64K", &stack_bytes}},
};

static struct fiber {
    ucontext_t context;
    int budget;  /* of reads and writes, before it must let others run */
    char *stack; /* kept for the next connection that gets this descriptor */
} * fibers;
static ucontext_t loop;
static int epoll;

static void switch_to(ucontext_t *next, ucontext_t *current)
{
    counters_add(COUNT_SYSCALLS, 1); /* rt_sigprocmask */
    swapcontext(current, next);
}

static void park(int fd)
{
    switch_to(&loop, &fibers[fd].context);
    fibers[fd].budget = CONN_BUDGET;
}

/* An edge will resume the connection's fiber. */
static int watch(int operation, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.fd = fd};
    return epoll_ctl(epoll, operation, fd, &event);
}

/* /wait parks this fiber alone. /sleep blocks the thread, as a database driver would. */
static void block(struct conn *conn)
{
    if (conn_wait_ns(conn))
        waits_start(conn->fd, clock_now_ns() + conn_wait_ns(conn));
    else
        conn_block(conn);
    while (waits_has(conn->fd))
        park(conn->fd);
    conn_resume(conn);
}

static void share_the_thread(int fd)
{
    if (fibers[fd].budget-- == 0) {
        watch(EPOLL_CTL_MOD, fd); /* a fresh edge, at the back of the ready list */
        park(fd);
    }
}

/* recv and send as they look to a fiber: where a thread would sleep in the kernel, it parks. */
static ssize_t fiber_recv(int fd, char *bytes, size_t length)
{
    ssize_t result;
    for (share_the_thread(fd); (result = or_errno(recv(fd, bytes, length, 0))) == -EAGAIN;)
        park(fd);
    return result;
}

static ssize_t fiber_send(int fd, const char *bytes, size_t length)
{
    ssize_t result;
    for (share_the_thread(fd); (result = or_errno(send(fd, bytes, length, 0))) == -EAGAIN;)
        park(fd);
    return result;
}

/* The handler of threads.c. It never sees EAGAIN, or the loop. */
static void serve(int fd)
{
    struct conn *conn = conn_open(fd);
    static char input[CONN_READ_BYTES]; /* shared: no fiber parks between reading and parsing */
    while (conn->want != CONN_CLOSE) {
        if (conn->want == CONN_READ)
            conn_received(conn, input, fiber_recv(fd, input, sizeof input)); /* parks here */
        else if (conn->want == CONN_WRITE)
            conn_sent(conn, fiber_send(fd, conn->output, conn->output_bytes));
        else
            block(conn);
    }
    conn_close(conn);
}

static char *map_stack(void)
{
    size_t guard = (size_t)getpagesize(); /* an overflow faults here, not in a neighbour's stack */
    char *low = mmap(NULL, guard + stack_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (low != MAP_FAILED && mprotect(low + guard, stack_bytes, PROT_READ | PROT_WRITE) == 0)
        return low + guard;
    if (low != MAP_FAILED)
        munmap(low, guard + stack_bytes);
    return NULL;
}

static void spawn(int fd)
{
    struct fiber *fiber = &fibers[fd];
    if (!fiber->stack)
        fiber->stack = map_stack();
    if (!fiber->stack || watch(EPOLL_CTL_ADD, fd) < 0) {
        listener_refuse(fd, "starting a fiber", errno);
        return;
    }
    fiber->budget = CONN_BUDGET;
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = stack_bytes};
    fiber->context.uc_link = &loop; /* where it goes when serve returns */
    makecontext(&fiber->context, (void (*)(void))serve, 1, fd);
    switch_to(&fiber->context, &loop);
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_defer_blocking();
    fibers = descriptors_table(server_descriptor_limit, sizeof *fibers);
    epoll = server_must(epoll_create1(0), "epoll_create1");
    int listener = listener_open(SOCK_NONBLOCK);
    struct epoll_event clients = {.events = EPOLLIN, .data.fd = listener};
    server_must(epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &clients), "epoll_ctl");
    listener_announce();

    for (;;) {
        struct epoll_event events[SERVER_BATCH];
        /* The timeout is -1, or the time until a /wait ends or idle clients are looked for. */
        int ready = epoll_wait(epoll, events, SERVER_BATCH, timers_expire());
        for (int i = 0; i < ready; i++) {
            int fd = events[i].data.fd;
            if (fd == listener)
                while ((fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0)
                    spawn(fd);
            else
                switch_to(&fibers[fd].context, &loop);
        }
        for (int fd; (fd = waits_next_over()) >= 0;)
            switch_to(&fibers[fd].context, &loop);
    }
}
