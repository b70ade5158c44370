#include "loadgen/wire_backend.h"

#include "loadgen/sources.h"

#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

static const struct wire_backend *backend = &wire_epoll;

void wire_init(bool batched)
{
#ifdef C10K_URING
    if (batched && wire_uring.init()) {
        backend = &wire_uring;
        return;
    }
#endif
    (void)batched;
    if (!wire_epoll.init())
        err(EXIT_FAILURE, "cannot set up epoll and a timer");
}

const char *wire_method(void)
{
    return backend->name;
}

int wire_adopt(struct wire *wire, int fd)
{
    *wire = (struct wire){fd, wire->generation};
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* Set now, so that even a generator that is killed leaves nothing in TIME_WAIT. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    int result = backend->add(wire);
    if (result < 0)
        wire_close(wire);
    return result;
}

int wire_connect(struct wire *wire, const struct address *address)
{
    int fd = sources_socket(address);
    if (fd < 0)
        return -errno;
    if (connect(fd, (const struct sockaddr *)&address->storage, address->length) < 0 &&
        errno != EINPROGRESS) {
        int error = errno;
        close(fd);
        return -error;
    }
    return wire_adopt(wire, fd); /* until the handshake is done, send says EAGAIN */
}

void wire_send(struct wire *wire, const char *bytes, size_t length)
{
    wire->unsent = bytes;
    wire->unsent_bytes = length;
    backend->send(wire);
}

void wire_wait(uint64_t deadline_ns)
{
    backend->wait(deadline_ns);
}

bool wire_next(struct wire_event *event)
{
    return backend->next(event);
}

void wire_close(struct wire *wire)
{
    if (wire->fd < 0)
        return;
    if (backend->before_close)
        backend->before_close(wire);
    close(wire->fd);
    wire->fd = -1;
    wire->generation++;
}
