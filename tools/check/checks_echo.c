/* The plain echo protocol of the exercises that start from an empty file: each byte comes back. */
#include "tools/check/check.h"

#include "os/clock.h"
#include "protocol/pattern.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* Each is different, so that one client's bytes cannot pass for another's. */
bool echo_round_trip(struct peer *peer)
{
    static unsigned sent;
    static char line[32];
    return peer_echoes(peer, line, (size_t)snprintf(line, sizeof line, "hello %u\n", ++sent));
}

/* The second shows any bytes that followed the first. */
static bool hello(void)
{
    struct peer *peer = peer_open();
    if (!peer_round_trip(peer))
        return false;
    return peer_round_trip(peer) || peer_explain("a second message");
}

static bool binary(void)
{
    static char bytes[30000]; /* more than most servers read at once */
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i * 7 + i / 251);
    struct peer *peer = peer_open();
    return peer_echoes(peer, bytes, sizeof bytes) && peer_echoes(peer, "x", 1);
}

static bool in_turn(void)
{
    for (int i = 1; i <= 3; i++) {
        struct peer *peer = peer_open();
        if (!peer_round_trip(peer) || shutdown(peer->fd, SHUT_WR) < 0 || !peer_expect_end(peer))
            return peer_explain("client %d", i);
    }
    return true;
}

static const char *words_of(size_t client)
{
    char word[32];
    snprintf(word, sizeof word, "%zu,", client);
    return check_repeat(word, 1 + client % 50);
}

/* Then every second one leaves, which moves the others in many servers' lists. */
static bool many_clients(void)
{
    size_t count = check_settings.clients;
    struct peer **peers = (struct peer **)peer_allocate(count * sizeof(struct peer *));
    for (size_t i = 0; i < count; i++)
        if (!peer_send(peers[i] = peer_open(), words_of(i)))
            return peer_explain("client %zu of %zu", i + 1, count);
    for (size_t i = 0; i < count; i++)
        if (!peer_expect_bytes(peers[i], words_of(i), strlen(words_of(i))))
            return peer_explain("client %zu of %zu", i + 1, count);
    for (size_t i = 0; i < count; i += 2)
        peer_reset(peers[i]);
    for (size_t i = 1; i < count; i += 2)
        if (!peer_round_trip(peers[i]))
            return peer_explain("client %zu of %zu, after half of them had left", i + 1, count);
    return true;
}

/* A server that was only short of CPU time looks the same, so `other` is served many times. */
bool echo_stuff(struct peer *peer, size_t start, struct peer *other, size_t most, size_t *total)
{
    enum { STILL_MS = 100, OTHER_TURNS = 100 };
    uint64_t moved_ns = clock_now_ns();
    *total = 0;
    for (int turns = 0; peer && *total < most;) {
        ssize_t sent = send(peer->fd, pattern_at(start + *total),
                            MIN(PATTERN_SLICE_BYTES, most - *total), MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            return peer_fail(peer, "it closed a client that had not read for %zu bytes", *total);
        if (sent > 0) {
            *total += (size_t)sent;
            moved_ns = clock_now_ns();
            turns = 0;
        } else if (++turns > OTHER_TURNS && clock_now_ns() - moved_ns > STILL_MS * NS_PER_MS) {
            break;
        } else if (!peer_round_trip(other)) {
            return peer_explain("a second client, while one is not reading");
        }
        snprintf(peer->sent, sizeof peer->sent, "%zu bytes, without reading", *total);
    }
    return peer;
}

bool echo_gets_back(struct peer *slow, size_t start, size_t total)
{
    for (size_t at = 0; at < total; at += PATTERN_SLICE_BYTES)
        if (!peer_expect_bytes(slow, pattern_at(start + at), MIN(PATTERN_SLICE_BYTES, total - at)))
            return peer_explain("a slow reader of %zu bytes", total);
    return true;
}

/* The first goes on afterwards, and the second has finished before it reads. */
static bool slow_reader(void)
{
    enum { MOST = 8 << 20, SECOND_START = PATTERN_PERIOD / 2 };
    struct peer *first = peer_open_narrow(), *second = peer_open_narrow(), *other = peer_open();
    size_t first_total, second_total;
    if (!echo_stuff(first, 0, other, MOST, &first_total) ||
        !echo_stuff(second, SECOND_START, other, MOST, &second_total))
        return false;
    shutdown(second->fd, SHUT_WR);
    return echo_gets_back(first, 0, first_total) && peer_round_trip(first) &&
           echo_gets_back(second, SECOND_START, second_total) && peer_expect_end(second);
}

/* The kernel's buffers on the way hold some tens of MiB at the most. */
static bool bounded_memory(void)
{
    enum { FAR_TOO_MUCH = 160 << 20 };
    struct peer *not_reading = peer_open_narrow();
    size_t total;
    return echo_stuff(not_reading, 0, peer_open(), FAR_TOO_MUCH, &total) &&
           (total < FAR_TOO_MUCH ||
            peer_fail(not_reading, "it took 160 MiB from a client that never reads"));
}

bool echo_stall_many(struct stalled_clients *stalled)
{
    enum { TURNS = 200 };
    struct peer *other = peer_open();
    *stalled = (struct stalled_clients){0};
    for (int i = 0; i < STALLED_CLIENTS; i++)
        if (!(stalled->peers[i] = peer_open_narrow()))
            return false;
    for (int turn = 0; turn < TURNS; turn++) {
        for (int i = 0; i < STALLED_CLIENTS; i++) {
            size_t *total = &stalled->sent_bytes[i];
            size_t length = 4096 + 200 * (size_t)i; /* so that what is left unsent varies */
            ssize_t sent = send(stalled->peers[i]->fd, pattern_at(*total), length, MSG_NOSIGNAL);
            *total += (size_t)MAX(sent, 0);
        }
        if (!peer_round_trip(other))
            return peer_explain("a second client, while others are not reading");
    }
    peer_reset(other);
    return true;
}

const struct check checks_echo[] = {
    {"hello", "a line comes back", hello, "Send back what recv gave you."},
    {"binary", "any bytes come back as they were sent", binary,
     "It takes the bytes for a string. Use the count that recv returns."},
    {"in-turn", "clients that come one after another are served, and then closed", in_turn,
     "When recv returns 0 the client has finished: close, and go back to accept."},
    {"many-clients", "many clients at once each get their own bytes", many_clients,
     "It has a ceiling on clients, or shares a buffer between them.", true},
    {"slow-reader", "a slow reader gets every byte and holds up nobody", slow_reader,
     "It ignores a short write, or blocks or spins in one. Keep the rest and wait for room.", true},
    {"bounded-memory", "a client that never reads is no longer read", bounded_memory,
     "It goes on reading while bytes are unsent. Stop reading until they have gone.", true},
    {NULL},
};
