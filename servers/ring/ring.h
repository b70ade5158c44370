/* What the two io_uring models have in common: the ring, its buffers and files, and accepting. */
#pragma once

#include "servers/common/server.h"
#include "servers/ring/steps.h"

#include <liburing.h>

enum { RING_BUFFER_GROUP = 0, RING_NO_TAG = 0 };

extern struct io_uring ring;

/* Offers the kernel that many buffers, or exits with the reason why it cannot. */
void ring_set_up(size_t buffer_count);

/* Room for one more operation. Its completion will carry `tag`. It starts at the next submit. */
struct io_uring_sqe *ring_queue(uint64_t tag);

/*
 * To submit and wait in one call, as io_uring_submit_and_wait does:
 *     io_uring_enter(ring.enter_ring_fd, ring_publish(), 1, ring_wait_flags, NULL);
 * With these flags, from Linux 6.15 on, an idle server's CPU is not shown as waiting for a disk.
 */
unsigned ring_publish(void); /* shows the kernel what is queued, and returns how much that is */
extern unsigned ring_wait_flags;

/* Submits until the queue is empty: a kernel that is short of memory may take only a part. */
void ring_submit_rest(void);

/* Starts a multishot accept. Pass each of its completions to ring_accepted. */
void ring_accept(int listener, uint64_t tag);

/* Returns the new client, or -1. Starts the accept again if it has ended. */
int ring_accepted(const struct io_uring_cqe *cqe);

/* Starts a timeout that ends at that time. A descriptor may have one. */
void ring_timeout(int fd, uint64_t ends_ns, uint64_t tag);

/* Gives the operation that was just queued until that time, and then ends it with ECANCELED. */
void ring_limit(struct io_uring_sqe *sqe, uint64_t ends_ns, uint64_t tag);

/* With --idle-timeout: sweeps the timers, and starts a timeout. Call it again on that `tag`. */
void ring_sweep(uint64_t tag);

/*
 * Registered files spare an operation the look-up of its descriptor. A socket's slot has the number
 * of its descriptor, and is filled and emptied at the next submit; `fd` must stay put until then.
 * Before Linux 6.13 a pending operation on one slot keeps every emptied slot's socket open, so use
 * them only for operations that cannot wait. ring_register_file returns false if there is no slot.
 */
void ring_set_up_files(void);
bool ring_register_file(int *fd);
void ring_unregister_file(int fd);

/* The buffer that a read has taken. Give it back when its bytes have been used. */
const char *ring_buffer(const struct io_uring_cqe *cqe);
void ring_give_buffer_back(const struct io_uring_cqe *cqe);
