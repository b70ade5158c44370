#include "servers/ring/steps.h"

#include "servers/common/server.h"

size_t steps_of_plain = STEP_BUFFERS, steps_of_tuned = STEP_FILES - STEP_MULTISHOT;
static char (*own_buffers)[CONN_READ_BYTES]; /* indexed by descriptor */

bool steps_have(enum step step)
{
    return step <= (step < STEP_MULTISHOT ? steps_of_plain : STEP_MULTISHOT + steps_of_tuned);
}

/* With DEFER_TASKRUN the kernel finishes our I/O when we wait, and never interrupts us for it. */
unsigned steps_setup_flags(void)
{
    if (steps_have(STEP_POLLING)) /* then its own thread does that */
        return IORING_SETUP_SQPOLL;
    return steps_have(STEP_DEFERRED) ? IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN : 0;
}

void steps_give_own_buffers(struct io_uring *ring)
{
    if (!own_buffers)
        own_buffers = descriptors_table(server_descriptor_limit, sizeof *own_buffers);
    for (unsigned place = ring->sq.sqe_head; place != ring->sq.sqe_tail; place++) {
        struct io_uring_sqe *sqe = &ring->sq.sqes[place & ring->sq.ring_mask];
        if (sqe->flags & IOSQE_BUFFER_SELECT) {
            sqe->flags &= ~IOSQE_BUFFER_SELECT;
            sqe->addr = (uintptr_t)own_buffers[sqe->fd];
        }
    }
}

const char *steps_own_buffer(int fd)
{
    return own_buffers[fd];
}
