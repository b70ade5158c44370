/*
 * io_uring with the least work for each request. Read uring_plain.c first. Needs Linux 6.1.
 *
 * The kernel remembers  one multishot receive for each connection: asked for once, it completes
 *                       whenever data arrives. So we must cancel it to apply back-pressure.
 * A wake-up costs       one system call, which sends the last replies and waits for the next
 *                       requests. A reply that fits in the socket makes no completion.
 * It breaks             when a handler blocks, and where policy forbids io_uring, as Docker's does.
 */
#include "servers/ring/ring.h"

static size_t buffer_count = SERVER_BATCH;

static const struct server_model model = {
    "One loop on io_uring: multishot receives, and sends with no completion.",
    {{"buffers", "N", "the buffers that all reads share; default 512", &buffer_count},
     STEPS_OF_TUNED},
};

enum operation { OTHER = RING_NO_TAG, ACCEPT, RECEIVE, SEND, TIMER, WAIT };
#define TAG(operation, fd) ((uint64_t)(fd) << 8 | (operation))

static struct pending {
    enum { NO_RECEIVE, RECEIVING, PARKED } receive;
    enum { NO_SEND, SENDING, SENDING_SILENTLY } send;
    bool listed, registered;
} * pending; /* indexed by descriptor */

static int *to_do; /* the connections that need a look before the next wait */
static size_t to_do_count;

static void list(int fd)
{
    if (!pending[fd].listed)
        to_do[to_do_count++] = fd;
    pending[fd].listed = true;
}

static void start_receiving(int fd)
{
    struct io_uring_sqe *sqe = ring_queue(TAG(RECEIVE, fd));
    io_uring_prep_recv_multishot(sqe, fd, NULL, 0, 0);
    sqe->flags |= IOSQE_BUFFER_SELECT;
    sqe->buf_group = RING_BUFFER_GROUP;
    pending[fd].receive = RECEIVING;
}

/* With DONTWAIT a send is over when it has been submitted. WAITALL makes a short one report. */
static void start_sending(struct conn *conn, bool silently)
{
    struct pending *own = &pending[conn->fd];
    if (silently && !own->registered) /* the connection stays, so it is worth a slot */
        own->registered = ring_register_file(&conn->fd);
    struct io_uring_sqe *sqe = ring_queue(TAG(SEND, conn->fd));
    io_uring_prep_send(sqe, conn->fd, conn->output, conn->output_bytes,
                       silently ? MSG_DONTWAIT | MSG_WAITALL : 0);
    if (silently)
        sqe->flags |= IOSQE_CQE_SKIP_SUCCESS | (own->registered ? IOSQE_FIXED_FILE : 0);
    own->send = silently ? SENDING_SILENTLY : SENDING;
}

static void received(struct conn *conn, const struct io_uring_cqe *cqe)
{
    struct pending *own = &pending[conn->fd];
    if (!(cqe->flags & IORING_CQE_F_MORE))
        own->receive = cqe->res == -ENOBUFS ? PARKED : NO_RECEIVE;
    if (conn->want == CONN_READ && cqe->res != -ENOBUFS && cqe->res != -ECANCELED) {
        conn_received(conn, ring_buffer(cqe), cqe->res);
    } else if (conn->want != CONN_CLOSE && cqe->res > 0) { /* an end of file will come again */
        if (conn_received_early(conn, ring_buffer(cqe), cqe->res) > CONN_READ_BYTES)
            io_uring_prep_cancel64(ring_queue(OTHER), cqe->user_data, 0);
    }
    ring_give_buffer_back(cqe);
    list(conn->fd);
}

static void sent(struct conn *conn, int result)
{
    pending[conn->fd].send = NO_SEND;
    if (conn_sent(conn, result))
        list(conn->fd);
    else /* the socket is full: this time the kernel waits for room */
        start_sending(conn, false);
}

static void start_timer(int fd, uint64_t ends_ns)
{
    ring_timeout(fd, ends_ns, TAG(WAIT, fd));
}

static void stop_timer(int fd)
{
    io_uring_prep_timeout_remove(ring_queue(OTHER), TAG(WAIT, fd), 0);
}

/* A timer that was stopped completes too, and by then its descriptor may be another client's. */
static void waited(struct conn *conn)
{
    uint64_t ends_ns = conn_wait_ends_ns(conn);
    if (ends_ns && ends_ns <= clock_now_ns() && conn->want != CONN_CLOSE) {
        conn_resume(conn);
        list(conn->fd);
    }
}

static void finish(struct conn *conn)
{
    if (pending[conn->fd].registered) {
        shutdown(conn->fd, SHUT_WR); /* Linux 6.1 keeps a slot's socket open for a second more */
        ring_unregister_file(conn->fd);
    }
    pending[conn->fd].registered = false;
    conn_close(conn);
}

/* Queues what each listed connection wants. Returns whether some still wait for a buffer. */
static bool proceed(void)
{
    size_t count = to_do_count, parked = 0;
    to_do_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct conn *conn = conn_of(to_do[i]);
        struct pending *own = &pending[conn->fd];
        if (own->send == SENDING_SILENTLY) /* in the last turn, and it has not complained */
            sent(conn, (int)conn->output_bytes);
        if (own->receive == PARKED && (conn->want != CONN_READ || parked++ < buffer_count))
            own->receive = NO_RECEIVE; /* one for each buffer: more would only fail again */

        if (conn->want == CONN_READ && own->receive == NO_RECEIVE)
            start_receiving(conn->fd);
        else if (conn->want == CONN_WRITE && own->send == NO_SEND)
            start_sending(conn, own->receive == RECEIVING && conn_reads_next(conn) &&
                                    steps_have(STEP_SKIPPED));
        else if (conn->want == CONN_CLOSE && own->receive == RECEIVING)
            shutdown(conn->fd, SHUT_RDWR); /* ends the receive, which keeps the socket open */
        else if (conn->want == CONN_CLOSE)
            finish(conn);

        own->listed = false;
        if (own->send == SENDING_SILENTLY || own->receive == PARKED)
            list(conn->fd);
    }
    return parked > buffer_count;
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits_with(start_timer, stop_timer);
    ring_set_up(buffer_count);
    ring_set_up_files();
    pending = descriptors_table(server_descriptor_limit, sizeof *pending);
    to_do = descriptors_table(server_descriptor_limit, sizeof *to_do);
    ring_accept(listener_open(0), ACCEPT);
    ring_sweep(TIMER);
    listener_announce();

    for (;;) {
        for (struct conn *conn; (conn = conn_next_woken());) /* by a publish */
            list(conn->fd);
        if (proceed())
            io_uring_submit_and_get_events(&ring);
        else
            io_uring_enter(ring.enter_ring_fd, ring_publish(), 1, ring_wait_flags, NULL);
        counters_add(COUNT_SYSCALLS, 1); /* liburing enters the kernel without the C library */
        ring_submit_rest();
        int events = 0;
        for (struct io_uring_cqe *cqe; io_uring_peek_cqe(&ring, &cqe) == 0;) {
            enum operation operation = cqe->user_data & 0xff;
            int fd = (int)(cqe->user_data >> 8);
            if (operation == RECEIVE)
                received(conn_of(fd), cqe);
            else if (operation == SEND)
                sent(conn_of(fd), cqe->res);
            else if (operation == ACCEPT && (fd = ring_accepted(cqe)) >= 0)
                list(conn_open(fd)->fd);
            else if (operation == WAIT)
                waited(conn_of(fd));
            else if (operation == TIMER)
                ring_sweep(TIMER);
            events += operation == RECEIVE || operation == ACCEPT;
            io_uring_cqe_seen(&ring, cqe);
        }
        if (events > 0)
            counters_wakeup(events);
    }
}
