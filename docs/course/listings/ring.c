/* A piece of a server on io_uring. It is compiled, and not run. */
#include <liburing.h>

extern struct io_uring ring;
void finished(void *job, int result);

void start_read(int fd, char bytes[4096], void *job)
{
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
    io_uring_prep_read(entry, fd, bytes, 4096, 0);
    io_uring_sqe_set_data(entry, job); /* no system call yet */
}

void turn(void)
{
    io_uring_submit_and_wait(&ring, 1); /* the only one */
    struct io_uring_cqe *done;
    while (io_uring_peek_cqe(&ring, &done) == 0) {
        finished(io_uring_cqe_get_data(done), done->res);
        io_uring_cqe_seen(&ring, done);
    }
}
