#include "loadgen/net/transport_backend.h"

#include "loadgen/net/sources.h"
#include "loadgen/net/tls.h"
#include "os/descriptors.h"

#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

static const struct transport_backend *backend = &transport_epoll;
static bool resets = true;

static struct {
    int *fds;
    size_t count, used;
} made;

void transport_close_in_order(void)
{
    resets = false;
}

void transport_init(bool batched)
{
#ifdef C10K_URING
    if (batched && transport_uring.init()) {
        backend = &transport_uring;
        return;
    }
#endif
    (void)batched;
    if (!transport_epoll.init())
        err(EXIT_FAILURE, "cannot set up epoll and a timer");
}

const char *transport_method(void)
{
    return backend->name;
}

int transport_adopt(struct transport *transport, int fd)
{
    transport->fd = fd;
    transport->wants_room = false;
    transport->send_error = 0;
    transport->unsent_bytes = 0;
    transport->tls = tls_open(fd);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (transport->timed)
        setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
    /* Set now, so that even a generator that is killed leaves nothing in TIME_WAIT. */
    if (resets)
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    int result = backend->add(transport);
    if (result < 0)
        transport_close(transport);
    return result;
}

/* Loopback's 64 KiB segments would give the server megabytes of buffer to write into. */
static void narrow(int fd, int receive_buffer_bytes)
{
    setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &(int){1460}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &receive_buffer_bytes, sizeof(int));
}

/* If one cannot be made, transport_connect will meet the same error, and tell it. */
void transport_make_sockets(const struct address *address, size_t count)
{
    made.fds = descriptors_table(count + 1, sizeof *made.fds);
    for (int fd; made.count < count && (fd = sources_socket(address)) >= 0;) {
        made.fds[made.count++] = fd;
        if (backend->prepare)
            backend->prepare(fd);
    }
}

int transport_connect(struct transport *transport, const struct address *address)
{
    int fd = made.used < made.count ? made.fds[made.used++] : sources_socket(address);
    if (fd < 0)
        return -errno;
    if (transport->receive_buffer_bytes)
        narrow(fd, transport->receive_buffer_bytes);
    if (connect(fd, (const struct sockaddr *)&address->storage, address->length) < 0 &&
        errno != EINPROGRESS) {
        int error = errno;
        close(fd);
        return -error;
    }
    return transport_adopt(transport, fd); /* until the handshake is done, send says EAGAIN */
}

void transport_send(struct transport *transport, const char *bytes, size_t length)
{
    transport->unsent = bytes;
    transport->unsent_bytes = length;
    backend->send(transport);
}

void transport_wait(uint64_t deadline_ns)
{
    backend->wait(deadline_ns);
}

bool transport_next(struct transport_event *event)
{
    return backend->next(event);
}

void transport_close(struct transport *transport)
{
    if (transport->fd < 0)
        return;
    if (backend->before_close)
        backend->before_close(transport, resets);
    if (transport->tls)
        tls_close(transport->tls, !resets);
    transport->tls = NULL;
    close(transport->fd);
    transport->fd = -1;
    transport->generation++;
}
