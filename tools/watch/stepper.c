/*
 * Preloaded into a server, it lets c10k trace step through that server's calls.
 *
 * Before and after each call, the thread connects to the Unix socket that C10K_STEPPER names, sends
 * a line of JSON, and waits until the other side closes. Meanwhile c10k looks at the kernel. The
 * call itself is the real one. While nobody listens there, the server runs freely.
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

enum { NONE = -1, MAX_FRAMES = 32, HIGH_DESCRIPTOR = 200 };

struct call {
    const char *name;
    int fd;
    size_t size; /* of a buffer, an array or a bitmap */
    long timeout_ms;
    int operation;
    unsigned flags;
    const struct pollfd *array;
    const fd_set *readable, *writable;
    const struct epoll_event *events;
    void *function; /* where a thread starts */
    bool returned;
    long result;
    int error;
};

/* Its number is high, so that another thread's accept gets the one that it would have got. */
static int connect_to_recorder(void)
{
    const char *name = getenv("C10K_STEPPER");
    int low = name ? socket(AF_UNIX, SOCK_STREAM, 0) : -1;
    if (low < 0)
        return -1;
    int line = (int)syscall(SYS_fcntl, low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    syscall(SYS_close, low);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%.100s", name);
    if (connect(line, (struct sockaddr *)&address,
                offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0)
        return line;
    syscall(SYS_close, line);
    return -1;
}

static void put_pair(int line, int *count, unsigned long long key, unsigned events)
{
    if (events)
        dprintf(line, "%s[%llu,%u]", (*count)++ ? "," : "", key, events);
}

/* What a wait asks for, or has reported. epoll reports its caller's data, and no descriptor. */
static void put_listed(int line, const struct call *call)
{
    int count = 0;
    for (size_t i = 0; call->array && i < call->size; i++)
        if (call->array[i].fd >= 0)
            put_pair(line, &count, call->array[i].fd,
                     call->returned ? call->array[i].revents : call->array[i].events);
    for (int fd = 0; (call->readable || call->writable) && fd < (int)call->size; fd++)
        put_pair(line, &count, fd,
                 (call->readable && FD_ISSET(fd, call->readable) ? POLLIN : 0) |
                     (call->writable && FD_ISSET(fd, call->writable) ? POLLOUT : 0));
    for (long i = 0; call->events && i < call->result; i++)
        put_pair(line, &count, call->events[i].data.u64, call->events[i].events);
}

/* Those in the program's own file, as addresses in that file. */
static void put_frames(int line, const struct call *call)
{
    void *frames[MAX_FRAMES] = {call->function};
    int depth = call->function ? 1 : backtrace(frames, MAX_FRAMES);
    for (int i = 0, count = 0; i < depth; i++) {
        Dl_info symbol;
        struct link_map *file;
        if (dladdr1(frames[i], &symbol, (void **)&file, RTLD_DL_LINKMAP) && !file->l_name[0])
            dprintf(line, "%s%lu", count++ ? "," : "", /* a return address is past its call */
                    (unsigned long)frames[i] - file->l_addr - !call->function);
    }
}

static void tell(const struct call *call)
{
    int saved_errno = errno, line = connect_to_recorder();
    if (line >= 0) {
        dprintf(line,
                "{\"name\":\"%s\",\"task\":%ld,\"fd\":%d,\"size\":%zu,\"timeout_ms\":%ld,"
                "\"operation\":%d,\"flags\":%u,\"returned\":%s,\"result\":%ld,\"error\":%d,"
                "\"listed\":[",
                call->name, syscall(SYS_gettid), call->fd, call->size, call->timeout_ms,
                call->operation, call->flags, call->returned ? "true" : "false", call->result,
                call->error);
        put_listed(line, call);
        dprintf(line, "],\"frames\":[");
        put_frames(line, call);
        dprintf(line, "]}\n");
        while (syscall(SYS_read, line, &(char){0}, 1) < 0 && errno == EINTR)
            continue;
        syscall(SYS_close, line);
    }
    errno = saved_errno;
}

/* Files and the terminal are of no interest, but a descriptor that is not open is. */
static bool is_shown(const struct call *call)
{
    struct stat file;
    int saved_errno = errno;
    bool shown = call->fd == NONE || fstat(call->fd, &file) < 0 || S_ISSOCK(file.st_mode);
    errno = saved_errno;
    return shown;
}

/* The last arguments are the fields of its struct call. */
#define WRAP(type, symbol, parameters, arguments, ...)                                             \
    type stepped_##symbol parameters __asm__(#symbol);                                             \
    type stepped_##symbol parameters                                                               \
    {                                                                                              \
        __typeof__(type parameters) *real = dlsym(RTLD_NEXT, #symbol);                             \
        struct call call = {__VA_ARGS__};                                                          \
        if (!is_shown(&call))                                                                      \
            return real arguments;                                                                 \
        tell(&call);                                                                               \
        call.result = real arguments;                                                              \
        call.error = call.result < 0 ? errno : 0;                                                  \
        call.returned = true;                                                                      \
        tell(&call);                                                                               \
        return (type)call.result;                                                                  \
    }

static long ms_of_timespec(const struct timespec *time)
{
    return time ? time->tv_sec * 1000 + time->tv_nsec / 1000000 : NONE;
}

static long ms_of_timeval(const struct timeval *time)
{
    return time ? time->tv_sec * 1000 + time->tv_usec / 1000 : NONE;
}

static size_t bytes_of(const struct iovec *parts, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += parts[i].iov_len;
    return bytes;
}

WRAP(int, accept, (int fd, void *peer, void *n), (fd, peer, n), "accept", fd)
WRAP(int, accept4, (int fd, void *peer, void *n, int how), (fd, peer, n, how), "accept4", fd)
WRAP(int, close, (int fd), (fd), "close", fd)
WRAP(int, shutdown, (int fd, int how), (fd, how), "shutdown", fd, .operation = how)
WRAP(int, fcntl, (int fd, int what, long flags), (fd, what, flags), "fcntl", fd, .operation = what,
     .flags = (unsigned)flags)
WRAP(int, fcntl64, (int fd, int what, long flags), (fd, what, flags), "fcntl", fd,
     .operation = what, .flags = (unsigned)flags)

WRAP(ssize_t, read, (int fd, void *to, size_t n), (fd, to, n), "read", fd, n)
WRAP(ssize_t, readv, (int fd, void *to, int n), (fd, to, n), "readv", fd, bytes_of(to, n))
WRAP(ssize_t, recv, (int fd, void *to, size_t n, int how), (fd, to, n, how), "recv", fd, n)
WRAP(ssize_t, recvfrom, (int fd, void *to, size_t n, int how, void *peer, void *length),
     (fd, to, n, how, peer, length), "recvfrom", fd, n)
WRAP(ssize_t, recvmsg, (int fd, struct msghdr *to, int how), (fd, to, how), "recvmsg", fd,
     bytes_of(to->msg_iov, to->msg_iovlen))
WRAP(ssize_t, write, (int fd, void *from, size_t n), (fd, from, n), "write", fd, n)
WRAP(ssize_t, writev, (int fd, void *from, int n), (fd, from, n), "writev", fd, bytes_of(from, n))
WRAP(ssize_t, send, (int fd, void *from, size_t n, int how), (fd, from, n, how), "send", fd, n)
WRAP(ssize_t, sendto, (int fd, void *from, size_t n, int how, void *peer, socklen_t length),
     (fd, from, n, how, peer, length), "sendto", fd, n)
WRAP(ssize_t, sendmsg, (int fd, struct msghdr *from, int how), (fd, from, how), "sendmsg", fd,
     bytes_of(from->msg_iov, from->msg_iovlen))

WRAP(int, poll, (void *fds, nfds_t n, int ms), (fds, n, ms), "poll", NONE, n, ms, .array = fds)
WRAP(int, ppoll, (void *fds, nfds_t n, void *time, void *mask), (fds, n, time, mask), "ppoll", NONE,
     n, ms_of_timespec(time), .array = fds)
WRAP(int, select, (int n, void *r, void *w, void *e, void *time), (n, r, w, e, time), "select",
     NONE, n, ms_of_timeval(time), .readable = r, .writable = w)
WRAP(int, pselect, (int n, void *r, void *w, void *e, void *time, void *mask),
     (n, r, w, e, time, mask), "pselect", NONE, n, ms_of_timespec(time), .readable = r,
     .writable = w)
WRAP(int, epoll_wait, (int epoll, void *to, int n, int ms), (epoll, to, n, ms), "epoll_wait", NONE,
     n, ms, .events = to)
WRAP(int, epoll_pwait, (int epoll, void *to, int n, int ms, void *mask), (epoll, to, n, ms, mask),
     "epoll_pwait", NONE, n, ms, .events = to)
WRAP(int, epoll_ctl, (int epoll, int what, int fd, struct epoll_event *event),
     (epoll, what, fd, event), "epoll_ctl", fd, .operation = what,
     .flags = event ? event->events : 0)

WRAP(int, nanosleep, (void *time, void *left), (time, left), "nanosleep", NONE)
WRAP(int, usleep, (useconds_t us), (us), "usleep", NONE)
WRAP(int, sleep, (unsigned seconds), (seconds), "sleep", NONE)
WRAP(pid_t, fork, (void), (), "fork", NONE)

/* What those calls become under _FORTIFY_SOURCE, which Ubuntu's compiler sets by itself. */
WRAP(ssize_t, __read_chk, (int fd, void *to, size_t n, size_t room), (fd, to, n, room), "read", fd,
     n)
WRAP(ssize_t, __recv_chk, (int fd, void *to, size_t n, size_t room, int how),
     (fd, to, n, room, how), "recv", fd, n)
WRAP(int, __poll_chk, (void *fds, nfds_t n, int ms, size_t room), (fds, n, ms, room), "poll", NONE,
     n, ms, .array = fds)

struct start {
    void *(*function)(void *);
    void *argument;
};

static void *start_thread(void *kept)
{
    struct start start = *(struct start *)kept;
    free(kept);
    tell(&(struct call){"start", NONE, .function = (void *)start.function, .returned = true});
    return start.function(start.argument);
}

int stepped_pthread_create(void *thread, void *attributes, void *(*function)(void *),
                           void *argument) __asm__("pthread_create");
int stepped_pthread_create(void *thread, void *attributes, void *(*function)(void *),
                           void *argument)
{
    __typeof__(stepped_pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    struct start *start = malloc(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (struct start){function, argument};
    int error = real(thread, attributes, start_thread, start);
    if (error)
        free(start);
    tell(&(struct call){"pthread_create", NONE, .returned = true, .result = error, .error = error});
    return error;
}
