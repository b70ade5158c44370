#include "tools/check/peer.h"

#include "os/clock.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct evidence peer_evidence;

static struct address server;
static const char *host_header;
static bool (*own_round_trip)(struct peer *);
static uint64_t max_wait_ns, check_limit_ns, check_deadline_ns;

/* All that a check has allocated, so that it can return from anywhere. */
static struct block {
    struct block *next;
    bool is_peer;
    _Alignas(max_align_t) char bytes[];
} * blocks;

void peer_configure(const struct address *address, const char *host, uint64_t patience,
                    bool (*round_trip)(struct peer *))
{
    server = *address;
    host_header = host;
    max_wait_ns = patience;
    own_round_trip = round_trip;
}

void peer_begin_check(uint64_t limit_ns)
{
    check_limit_ns = limit_ns;
    peer_renew_limit();
    peer_evidence = (struct evidence){0};
}

void peer_renew_limit(void)
{
    check_deadline_ns = clock_now_ns() + check_limit_ns;
}

void peer_end_check(void)
{
    for (struct block *block; (block = blocks);) {
        blocks = block->next;
        if (block->is_peer)
            peer_reset((struct peer *)block->bytes);
        free(block);
    }
}

char *peer_allocate(size_t bytes)
{
    struct block *block = calloc(1, sizeof *block + bytes);
    if (!block)
        err(EXIT_FAILURE, "calloc");
    block->next = blocks;
    blocks = block;
    return block->bytes;
}

void peer_excerpt(char text[static 200], const char *bytes, size_t length)
{
    size_t taken = 0;
    int used = 0;
    for (; taken < length && used < 150; taken++) {
        unsigned char byte = bytes[taken];
        if (byte == '\r' || byte == '\n')
            used += snprintf(text + used, 5, byte == '\r' ? "\\r" : "\\n");
        else
            used += snprintf(text + used, 5, isprint(byte) ? "%c" : "\\x%02x", byte);
    }
    snprintf(text + used, 40, taken < length ? "... (%zu bytes)" : "%.0zu",
             taken < length ? length : 0);
}

bool peer_fail(const struct peer *peer, const char *format, ...)
{
    struct evidence *evidence = &peer_evidence;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(evidence->problem, sizeof evidence->problem, format, arguments);
    va_end(arguments);
    evidence->connect_error = 0;
    snprintf(evidence->sent, sizeof evidence->sent, "%s", peer ? peer->sent : "");
    snprintf(evidence->received, sizeof evidence->received, "%s", peer ? peer->received : "");
    return false;
}

bool peer_explain(const char *format, ...)
{
    struct evidence before = peer_evidence;
    char words[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    snprintf(peer_evidence.problem, sizeof before.problem, "%s: %.110s", words, before.problem);
    return false;
}

static uint64_t deadline_ns(void)
{
    return MIN(clock_now_ns() + max_wait_ns, check_deadline_ns);
}

static struct peer *open_peer(bool narrow)
{
    int fd = address_socket(&server);
    if (narrow && fd >= 0) {
        setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &(int){200}, sizeof(int));
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){2048}, sizeof(int));
    }
    fd = address_connect_socket(fd, &server, deadline_ns());
    if (fd < 0) {
        peer_fail(NULL, "cannot connect to %s: %s", address_format(&server).text, strerror(-fd));
        peer_evidence.connect_error = -fd;
        return NULL;
    }
    struct peer *peer = (struct peer *)peer_allocate(sizeof *peer);
    blocks->is_peer = true;
    peer->fd = fd;
    return peer;
}

struct peer *peer_open(void)
{
    return open_peer(false);
}

struct peer *peer_open_narrow(void)
{
    return open_peer(true);
}

void peer_reset(struct peer *peer)
{
    if (peer && peer->fd >= 0)
        address_reset(peer->fd);
    if (peer)
        peer->fd = -1;
}

char *peer_request(const char *method, const char *target, const char *extra)
{
    size_t size = strlen(target) + strlen(host_header) + strlen(extra) + 64;
    char *text = peer_allocate(size);
    snprintf(text, size, "%s %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", method, target, host_header,
             extra);
    return text;
}

/* Waits until `events` can be done, sending what is queued meanwhile. False if time runs out. */
static bool await(struct peer *peer, short events)
{
    uint64_t until_ns = deadline_ns();
    while (clock_now_ns() < until_ns && (events || peer->queued_bytes)) {
        struct pollfd watched = {peer->fd, (short)(events | (peer->queued_bytes ? POLLOUT : 0))};
        if (poll(&watched, 1, clock_ms_until(until_ns)) <= 0)
            continue;
        if (peer->queued_bytes && watched.revents != POLLIN) {
            ssize_t sent = send(peer->fd, peer->queued, peer->queued_bytes, MSG_NOSIGNAL);
            /* If the server has closed, the next read tells more than this error would. */
            size_t gone = sent >= 0 ? (size_t)sent : errno == EAGAIN ? 0 : peer->queued_bytes;
            peer->queued += gone;
            peer->queued_bytes -= gone;
        }
        if (events && watched.revents != POLLOUT)
            return true;
    }
    return !events && !peer->queued_bytes;
}

bool peer_queue(struct peer *peer, const char *text, size_t length)
{
    if (!peer)
        return false;
    peer->queued = text;
    peer->queued_bytes = length;
    peer->received[0] = '\0';
    peer_excerpt(peer->sent, text, length);
    return true;
}

bool peer_flush(struct peer *peer)
{
    if (clock_now_ns() >= check_deadline_ns && peer->queued_bytes)
        return peer_fail(peer, "the check's time ran out before this could be sent");
    return await(peer, 0) || peer_fail(peer, "the server stopped reading");
}

bool peer_send(struct peer *peer, const char *text)
{
    return peer_queue(peer, text, strlen(text)) && peer_flush(peer);
}

ssize_t peer_fill(struct peer *peer)
{
    while (peer->start == peer->end) {
#ifdef TCP_QUICKACK /* or a server without TCP_NODELAY waits 40 ms to send each last segment */
        setsockopt(peer->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
#endif
        if (!await(peer, POLLIN))
            return -ETIMEDOUT;
        ssize_t received = recv(peer->fd, peer->input, sizeof peer->input, 0);
        peer->has_ended = received == 0 || (received < 0 && errno != EAGAIN);
        if (peer->has_ended)
            return received == 0 ? 0 : -errno;
        peer->start = 0;
        peer->end = (size_t)MAX(received, 0);
    }
    return (ssize_t)(peer->end - peer->start);
}

const char *peer_ending(ssize_t result)
{
    return result == 0            ? "the server closed"
           : result == -ETIMEDOUT ? "time ran out"
                                  : strerror((int)-result);
}

const char *peer_read(struct peer *peer, size_t most, size_t *length)
{
    bool fresh = peer && peer->start == peer->end;
    ssize_t result = peer ? peer_fill(peer) : 0;
    if (result <= 0) {
        if (peer)
            peer_fail(peer, "%s", peer_ending(result));
        return NULL;
    }
    const char *bytes = peer->input + peer->start;
    if (fresh)
        peer_excerpt(peer->received, bytes, (size_t)result);
    *length = MIN(most, (size_t)result);
    peer->start += *length;
    return bytes;
}

bool peer_expect_end(struct peer *peer)
{
    ssize_t result = peer_fill(peer);
    if (result > 0) {
        peer_excerpt(peer->received, peer->input + peer->start, (size_t)result);
        return peer_fail(peer, "more bytes follow the reply");
    }
    return result != -ETIMEDOUT || peer_fail(peer, "the connection stayed open");
}

bool peer_expect_bytes(struct peer *peer, const char *bytes, size_t length)
{
    for (size_t at = 0, taken; at < length; at += taken) {
        const char *some = peer_read(peer, length - at, &taken);
        if (!some)
            return false;
        size_t same = 0;
        if (memcmp(some, bytes + at, taken) == 0)
            continue;
        while (some[same] == bytes[at + same])
            same++;
        char came[200], due[200];
        peer_excerpt(came, some + same, MIN(taken - same, 12));
        peer_excerpt(due, bytes + at + same, MIN(length - at - same, 12));
        return peer_fail(peer, "\"%s\" came in place of \"%s\"", came, due);
    }
    return true;
}

bool peer_echoes(struct peer *peer, const char *bytes, size_t length)
{
    return peer_queue(peer, bytes, length) && peer_expect_bytes(peer, bytes, length);
}

bool peer_round_trip(struct peer *peer)
{
    return own_round_trip(peer);
}
