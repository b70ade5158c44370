#include "servers/ring/ring.h"

#include "os/linux/buffer_ring.h"

#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>

#ifndef IORING_FEAT_NO_IOWAIT /* before liburing 2.10 */
#define IORING_FEAT_NO_IOWAIT (1U << 17)
#define IORING_ENTER_NO_IOWAIT (1U << 7)
#endif

enum { MAX_BUFFERS = 2 * SERVER_BATCH, MAX_FILES = 1 << 20 };

struct io_uring ring;
unsigned ring_wait_flags = IORING_ENTER_GETEVENTS;
static struct io_uring_buf_ring *free_buffers;
static char buffers[MAX_BUFFERS][CONN_READ_BYTES];
static int listening, file_slots;
static struct __kernel_timespec *deadlines; /* by descriptor; the kernel reads one at the submit */

static void provide_buffer(unsigned id)
{
    io_uring_buf_ring_add(free_buffers, buffers[id], CONN_READ_BYTES, id, MAX_BUFFERS - 1, 0);
    io_uring_buf_ring_advance(free_buffers, 1);
}

static const char *remedy_for(int error)
{
    bool has_seccomp_filter = prctl(PR_GET_SECCOMP) > 0;
    if ((error == EPERM || error == ENOSYS) && has_seccomp_filter)
        return "In a container, allow it with --security-opt seccomp=unconfined.";
    if (error == EPERM)
        return "Check kernel.io_uring_disabled.";
    if (error == ENOMEM)
        return "Raise the limit on locked memory (ulimit -l).";
    return "It needs Linux 6.1 or later, built with io_uring.";
}

void ring_set_up(size_t buffer_count)
{
    if (buffer_count > MAX_BUFFERS)
        errx(EXIT_USAGE, "--buffers cannot be %zu. Give at most %d.", buffer_count, MAX_BUFFERS);
    int result =
        io_uring_queue_init(2 * SERVER_BATCH, &ring, steps_setup_flags() | IORING_SETUP_SUBMIT_ALL);
    if (result < 0)
        errx(EXIT_UNSUPPORTED, "the kernel refuses io_uring: %s. %s", strerror(-result),
             remedy_for(-result));
    free_buffers = descriptors_table(MAX_BUFFERS, sizeof(struct io_uring_buf));
    result = buffer_ring_register(&ring, free_buffers, MAX_BUFFERS, RING_BUFFER_GROUP);
    if (result < 0)
        errx(EXIT_UNSUPPORTED, "the kernel has io_uring, but refuses its ring of buffers: %s. %s",
             strerror(-result), result == -ENOMEM ? remedy_for(ENOMEM) : "Try another kernel.");
    if (io_uring_register_ring_fd(&ring) == 1) /* spares each call a look-up */
        ring_wait_flags |= IORING_ENTER_REGISTERED_RING;
    if (steps_have(STEP_POLLING))
        ring_wait_flags |= IORING_ENTER_SQ_WAKEUP;
    if (ring.features & IORING_FEAT_NO_IOWAIT)
        ring_wait_flags |= IORING_ENTER_NO_IOWAIT;
    deadlines = descriptors_table(server_descriptor_limit, sizeof *deadlines);
    /* A fixed cost: pay it now, not as clients arrive. */
    memset(buffers, 0, buffer_count * CONN_READ_BYTES);
    for (unsigned id = 0; id < buffer_count; id++)
        provide_buffer(id);
}

unsigned ring_publish(void)
{
    if (!steps_have(STEP_BUFFERS))
        steps_give_own_buffers(&ring);
    ring.sq.sqe_head = ring.sq.sqe_tail;
    io_uring_smp_store_release(ring.sq.ktail, ring.sq.sqe_tail);
    return io_uring_sq_ready(&ring);
}

void ring_submit_rest(void)
{
    while (ring_publish() > 0) {
        io_uring_submit(&ring);
        counters_add(COUNT_SYSCALLS, !steps_have(STEP_POLLING)); /* that thread needs no call */
    }
}

struct io_uring_sqe *ring_queue(uint64_t tag)
{
    if (io_uring_sq_space_left(&ring) < 2) /* a linked timeout must go in the same submit */
        ring_submit_rest();
    struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);
    io_uring_sqe_set_data64(sqe, tag);
    return sqe;
}

void ring_accept(int listener, uint64_t tag)
{
    listening = listener;
    io_uring_prep_multishot_accept(ring_queue(tag), listener, NULL, NULL, 0);
}

int ring_accepted(const struct io_uring_cqe *cqe)
{
    static struct __kernel_timespec rest = {.tv_nsec = 50000000};
    if (cqe->res < 0 && cqe->res != -ETIME) /* out of descriptors: asking again now would spin */
        io_uring_prep_timeout(ring_queue(cqe->user_data), &rest, 0, 0);
    else if (!(cqe->flags & IORING_CQE_F_MORE)) /* rested, or the completion queue was full */
        ring_accept(listening, cqe->user_data);
    return cqe->res >= 0 && listener_admit(cqe->res) ? cqe->res : -1;
}

static struct __kernel_timespec *deadline_of(int fd, uint64_t ends_ns)
{
    struct timespec end = clock_timespec(ends_ns);
    deadlines[fd] = (struct __kernel_timespec){end.tv_sec, end.tv_nsec};
    return &deadlines[fd];
}

void ring_timeout(int fd, uint64_t ends_ns, uint64_t tag)
{
    io_uring_prep_timeout(ring_queue(tag), deadline_of(fd, ends_ns), 0, IORING_TIMEOUT_ABS);
}

void ring_limit(struct io_uring_sqe *sqe, uint64_t ends_ns, uint64_t tag)
{
    sqe->flags |= IOSQE_IO_LINK;
    struct io_uring_sqe *limit = io_uring_get_sqe(&ring);
    io_uring_prep_link_timeout(limit, deadline_of(sqe->fd, ends_ns), IORING_TIMEOUT_ABS);
    io_uring_sqe_set_data64(limit, tag);
}

void ring_sweep(uint64_t tag)
{
    static struct __kernel_timespec interval;
    struct timespec length = clock_timespec((uint64_t)timers_interval_ms() * NS_PER_MS);
    interval = (struct __kernel_timespec){length.tv_sec, length.tv_nsec};
    timers_sweep();
    if (timers_interval_ms())
        io_uring_prep_timeout(ring_queue(tag), &interval, 0, 0);
}

void ring_set_up_files(void)
{
    int slots = MIN(server_descriptor_limit, MAX_FILES);
    if (steps_have(STEP_FILES))
        file_slots = io_uring_register_files_sparse(&ring, slots) == 0 ? slots : 0;
}

static void update_slot(int slot, int *fd)
{
    struct io_uring_sqe *sqe = ring_queue(RING_NO_TAG);
    io_uring_prep_files_update(sqe, fd, 1, slot);
    sqe->flags |= IOSQE_CQE_SKIP_SUCCESS;
}

bool ring_register_file(int *fd)
{
    if (*fd < file_slots)
        update_slot(*fd, fd);
    return *fd < file_slots;
}

void ring_unregister_file(int fd)
{
    static int none = -1;
    update_slot(fd, &none);
}

const char *ring_buffer(const struct io_uring_cqe *cqe)
{
    if (!steps_have(STEP_BUFFERS))
        return steps_own_buffer((int)cqe->user_data);
    return buffers[cqe->flags >> IORING_CQE_BUFFER_SHIFT];
}

void ring_give_buffer_back(const struct io_uring_cqe *cqe)
{
    if (cqe->flags & IORING_CQE_F_BUFFER)
        provide_buffer(cqe->flags >> IORING_CQE_BUFFER_SHIFT);
}
