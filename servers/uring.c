/*
 * io_uring: ask for the I/O itself, and be told when it is done. Needs Linux 6.1.
 *
 * The kernel remembers  one pending operation for each connection. A read takes a buffer from a
 *                       shared ring only when data arrives, so an idle connection holds none.
 * A wake-up costs       one system call for the whole batch: it submits all that the last turn
 *                       asked for, and collects all that has finished.
 * It breaks             when a handler blocks, and where policy forbids io_uring, as Docker's does.
 */
#include "servers/common/server.h"

#include <liburing.h>
#include <string.h>

static const struct server_model model = {"One loop on io_uring: completions, not readiness."};

enum { BUFFERS = 256, BUFFER_GROUP = 0 };
enum { ACCEPTED = -1, RESTED = -2 }; /* any other completion is tagged with its descriptor */

static struct io_uring ring;
static struct io_uring_buf_ring *free_buffers;
static char buffers[BUFFERS][CONN_READ_BYTES];

/* Queues an operation. Nothing reaches the kernel until the next submit. */
static struct io_uring_sqe *queue(int tag)
{
    struct io_uring_sqe *sqe;
    while (!(sqe = io_uring_get_sqe(&ring))) {
        io_uring_submit(&ring);
        counters_add(COUNT_SYSCALLS, 1);
    }
    io_uring_sqe_set_data64(sqe, tag);
    return sqe;
}

static void provide_buffer(unsigned id)
{
    io_uring_buf_ring_add(free_buffers, buffers[id], CONN_READ_BYTES, id, BUFFERS - 1, 0);
    io_uring_buf_ring_advance(free_buffers, 1);
}

static void proceed(struct conn *conn)
{
    if (conn->want == CONN_READ) {
        struct io_uring_sqe *sqe = queue(conn->fd);
        io_uring_prep_recv(sqe, conn->fd, NULL, CONN_READ_BYTES, 0);
        sqe->flags |= IOSQE_BUFFER_SELECT;
        sqe->buf_group = BUFFER_GROUP;
        sqe->ioprio |= IORING_RECVSEND_POLL_FIRST; /* the next request is rarely there yet */
    } else if (conn->want == CONN_WRITE) {
        io_uring_prep_send(queue(conn->fd), conn->fd, conn->output, conn->output_bytes, 0);
    } else {
        conn_close(conn);
    }
}

static void accept_client(const struct io_uring_cqe *cqe)
{
    static struct __kernel_timespec rest = {.tv_nsec = 50000000};
    if (cqe->res >= 0)
        proceed(conn_open(cqe->res));
    if (!(cqe->flags & IORING_CQE_F_MORE)) /* out of descriptors: asking again now would spin */
        io_uring_prep_timeout(queue(RESTED), &rest, 0, 0);
}

static void serve(struct conn *conn, const struct io_uring_cqe *cqe)
{
    unsigned id = cqe->flags >> IORING_CQE_BUFFER_SHIFT;
    if (conn->want == CONN_WRITE)
        conn_sent(conn, cqe->res);
    else if (cqe->res != -ENOBUFS) /* otherwise just ask again: this turn frees every buffer */
        conn_received(conn, buffers[id], cqe->res);
    if (cqe->flags & IORING_CQE_F_BUFFER)
        provide_buffer(id);
    proceed(conn);
}

static void set_up_ring(void)
{
    /* DEFER_TASKRUN: the kernel finishes our I/O when we wait, and never interrupts us for it. */
    int result = io_uring_queue_init(2 * SERVER_BATCH, &ring,
                                     IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    free_buffers = descriptors_table(BUFFERS, sizeof(struct io_uring_buf));
    struct io_uring_buf_reg group = {(uintptr_t)free_buffers, BUFFERS, BUFFER_GROUP};
    if (result == 0)
        result = io_uring_register_buf_ring(&ring, &group, 0);
    if (result < 0)
        errx(EXIT_UNSUPPORTED, "the kernel refuses io_uring: %s. %s", strerror(-result),
             result == -EPERM    ? "Check kernel.io_uring_disabled, and any seccomp profile."
             : result == -ENOMEM ? "Raise the limit on locked memory (ulimit -l)."
                                 : "It needs Linux 6.1 or later, built with io_uring.");
    memset(buffers, 0, sizeof buffers); /* a fixed cost: pay it now, not as clients arrive */
    for (unsigned id = 0; id < BUFFERS; id++)
        provide_buffer(id);
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    set_up_ring();
    int listener = listener_open(0);
    io_uring_prep_multishot_accept(queue(ACCEPTED), listener, NULL, NULL, 0);
    listener_announce();

    for (;;) {
        io_uring_submit_and_wait(&ring, 1);
        counters_add(COUNT_SYSCALLS, 1); /* liburing enters the kernel without the C library */
        struct io_uring_cqe *cqes[SERVER_BATCH];
        int done = (int)io_uring_peek_batch_cqe(&ring, cqes, SERVER_BATCH);
        counters_wakeup(done);
        for (int i = 0; i < done; i++) {
            int tag = (int)cqes[i]->user_data;
            if (tag == ACCEPTED)
                accept_client(cqes[i]);
            else if (tag == RESTED)
                io_uring_prep_multishot_accept(queue(ACCEPTED), listener, NULL, NULL, 0);
            else
                serve(conn_of(tag), cqes[i]);
        }
        io_uring_cq_advance(&ring, done);
    }
}
