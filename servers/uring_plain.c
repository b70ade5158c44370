/*
 * io_uring at its plainest: ask for the I/O itself, and be told when it is done. Needs Linux 6.1.
 *
 * The kernel remembers  one pending operation for each connection. A read takes a buffer from a
 *                       shared ring only when data arrives, so an idle connection holds none.
 * A wake-up costs       one system call for the whole batch: it submits all that the last turn
 *                       asked for, and collects all that has finished.
 * It breaks             when a handler blocks, and where policy forbids io_uring, as Docker's does.
 */
#include "servers/ring/ring.h"

static size_t buffer_count = SERVER_BATCH;

static const struct server_model model = {
    "One loop on io_uring, with one operation at a time for each connection.",
    {{"buffers", "N", "the buffers that all reads share; default 512", &buffer_count},
     STEPS_OF_PLAIN},
};

enum { ACCEPTED = -1, TIMER = -2, LIMIT = -3 }; /* any other completion has its descriptor */

/* Connections whose read found no buffer. To ask again at once would only fail again. */
static int *parked;
static size_t pushed, popped;

static void proceed(struct conn *conn)
{
    if (conn->want == CONN_READ) {
        struct io_uring_sqe *sqe = ring_queue(conn->fd);
        io_uring_prep_recv(sqe, conn->fd, NULL, CONN_READ_BYTES, 0);
        sqe->flags |= IOSQE_BUFFER_SELECT;
        sqe->buf_group = RING_BUFFER_GROUP;
        sqe->ioprio |= IORING_RECVSEND_POLL_FIRST; /* the next request is rarely there yet */
        if (conn_wait_ends_ns(conn))
            ring_limit(sqe, conn_wait_ends_ns(conn), LIMIT);
    } else if (conn->want == CONN_WAIT) {
        ring_timeout(conn->fd, conn_wait_ends_ns(conn), conn->fd);
    } else if (conn->want == CONN_WRITE) {
        io_uring_prep_send(ring_queue(conn->fd), conn->fd, conn->output, conn->output_bytes, 0);
    } else {
        conn_close(conn);
    }
}

static void serve(struct conn *conn, const struct io_uring_cqe *cqe)
{
    if (conn->want == CONN_READ && cqe->res == -ENOBUFS) {
        parked[pushed++ % server_descriptor_limit] = conn->fd;
        return;
    }
    if (conn->want == CONN_WAIT || (cqe->res == -ECANCELED && conn_wait_ends_ns(conn)))
        conn_resume(conn); /* its /wait is over */
    else if (conn->want == CONN_READ)
        conn_received(conn, ring_buffer(cqe), cqe->res);
    else
        conn_sent(conn, cqe->res);
    ring_give_buffer_back(cqe);
    proceed(conn);
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_time_waits_with(NULL, NULL); /* proceed sets the timer of a /wait */
    ring_set_up(buffer_count);
    parked = descriptors_table(server_descriptor_limit, sizeof *parked);
    ring_accept(listener_open(0), ACCEPTED);
    ring_sweep(TIMER);
    listener_announce();

    for (;;) {
        io_uring_enter(ring.enter_ring_fd, ring_publish(), 1, ring_wait_flags, NULL);
        counters_add(COUNT_SYSCALLS, 1); /* liburing enters the kernel without the C library */
        int events = 0;
        for (struct io_uring_cqe *cqe; io_uring_peek_cqe(&ring, &cqe) == 0;) {
            int fd = (int)cqe->user_data;
            events += fd < 0 ? fd == ACCEPTED : conn_of(fd)->want == CONN_READ; /* not sends */
            if (fd >= 0)
                serve(conn_of(fd), cqe);
            else if (fd == TIMER)
                ring_sweep(TIMER);
            else if (fd == ACCEPTED && (fd = ring_accepted(cqe)) >= 0)
                proceed(conn_open(fd));
            io_uring_cqe_seen(&ring, cqe);
        }
        if (events > 0)
            counters_wakeup(events);
        for (size_t i = 0; i < buffer_count && popped < pushed; i++) /* every buffer is back */
            proceed(conn_of(parked[popped++ % server_descriptor_limit]));
    }
}
