/*
 * I/O completion ports, of Windows: start the I/O itself, and be told when it is done.
 *
 * The kernel remembers  one pending operation for each connection, and the buffer that it will
 *                       fill. So even an idle connection holds a buffer, which io_uring's need not.
 * A wake-up costs       one call for a batch of results, and one to start each operation.
 * It breaks             when a handler blocks. A real server has a thread for each core on the
 * port.
 */
#include "servers/common/server.h"

#include <mswsock.h>

static const struct server_model model = {"One loop on an I/O completion port."};

enum { PENDING_ACCEPTS = 64, ADDRESS_BYTES = sizeof(struct sockaddr_storage) + 16 };

/* The kernel's until the operation completes, so it must not be freed or moved before. */
struct operation {
    OVERLAPPED overlapped; /* first: a completion points at it */
    enum { ACCEPT, RECEIVE, SEND } kind;
    int fd;
    char input[CONN_READ_BYTES];
};

static HANDLE port;
static struct operation **resting; /* by descriptor, for a connection that has nothing pending */
static int listener, accepts_pending;
static struct sockaddr_storage address;

/* Even an operation that succeeds at once posts its completion. One that fails at once does not. */
static bool started(bool at_once)
{
    bool pending = WSAGetLastError() == WSA_IO_PENDING; /* first: any call may reset the error */
    counters_add(COUNT_SYSCALLS, 1);
    return at_once || pending;
}

/* AcceptEx needs the socket beforehand. With no bytes to wait for, a silent client is seen too. */
static bool start_accept(void)
{
    struct operation *op = calloc(1, sizeof *op);
    int fd = op ? system_socket(address.ss_family, 0) : -1;
    if (fd >= 0 && started(AcceptEx(listener, op->fd = fd, op->input, 0, ADDRESS_BYTES,
                                    ADDRESS_BYTES, &(DWORD){0}, &op->overlapped)))
        return true;
    if (fd >= 0)
        system_close(fd);
    free(op);
    return false;
}

static void proceed(struct conn *conn, struct operation *op)
{
    if (conn->want == CONN_WAIT) {
        resting[op->fd] = op;
        return;
    }
    op->overlapped = (OVERLAPPED){0};
    op->kind = conn->want == CONN_READ ? RECEIVE : SEND;
    WSABUF input = {sizeof op->input, op->input},
           output = {conn->output_bytes, (char *)conn->output};
    if (conn->want == CONN_READ &&
        started(WSARecv(op->fd, &input, 1, NULL, &(DWORD){0}, &op->overlapped, NULL) == 0))
        return;
    if (conn->want == CONN_WRITE &&
        started(WSASend(op->fd, &output, 1, NULL, 0, &op->overlapped, NULL) == 0))
        return;
    conn_close(conn);
    free(op);
}

static void accepted(struct operation *op, bool worked)
{
    accepts_pending--;
    /* Without this the socket lacks its listener's options, and shutdown fails on it. */
    worked = worked &&
             setsockopt(op->fd, SOL_SOCKET, SO_UPDATE_ACCEPT_CONTEXT, &(SOCKET){listener},
                        sizeof(SOCKET)) == 0 &&
             CreateIoCompletionPort((HANDLE)(intptr_t)op->fd, port, 0, 0);
    if (!worked)
        system_close(op->fd);
    if (worked && listener_admit(op->fd))
        proceed(conn_open(op->fd), op);
    else
        free(op);
}

static void complete(struct operation *op)
{
    DWORD bytes, flags;
    bool worked = WSAGetOverlappedResult(op->kind == ACCEPT ? listener : op->fd, &op->overlapped,
                                         &bytes, FALSE, &flags);
    ssize_t result = worked ? (ssize_t)bytes : -ECONNRESET;
    if (op->kind == ACCEPT) {
        accepted(op, worked);
        return;
    }
    struct conn *conn = conn_of(op->fd);
    if (op->kind == SEND)
        conn_sent(conn, result);
    else if (conn->want == CONN_READ)
        conn_received(conn, op->input, result);
    else if (result > 0) /* it was woken, but its read finished before we could cancel it */
        conn_received_early(conn, op->input, bytes);
    proceed(conn, op);
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits();
    resting = descriptors_table(server_descriptor_limit, sizeof(struct operation *));
    listener = listener_open(0);
    getsockname(listener, (struct sockaddr *)&address, &(int){sizeof address});
    port = CreateIoCompletionPort((HANDLE)(intptr_t)listener, NULL, 0, 1);
    if (!port)
        errx(EXIT_FAILURE, "CreateIoCompletionPort: error %lu", GetLastError());
    listener_announce();

    for (;;) {
        while (accepts_pending < PENDING_ACCEPTS && start_accept())
            accepts_pending++;
        OVERLAPPED_ENTRY done[SERVER_BATCH];
        ULONG count;
        int wait_ms = timers_expire(); /* -1 is INFINITE. With no accept pending, try again soon. */
        if (!GetQueuedCompletionStatusEx(port, done, SERVER_BATCH, &count,
                                         accepts_pending ? wait_ms : 10, FALSE))
            count = 0;
        system_on_call((int)count);
        for (ULONG i = 0; i < count; i++)
            complete((struct operation *)done[i].lpOverlapped);
        for (struct conn *conn; (conn = conn_next_woken());) { /* by a timer or a publish */
            if (conn->watched == CONN_WAIT)
                proceed(conn, resting[conn->fd]);
            else /* its read ends, and then it sends */
                CancelIoEx((HANDLE)(intptr_t)conn->fd, NULL);
        }
    }
}
