/* For echo and chat servers: each way in which a client goes must leave nothing behind. */
#include "tools/check/check.h"

#include "os/clock.h"

#include <poll.h>

enum { GROWTH_ROUNDS = 7, LEAST_GROWTH_BYTES = 16 * 1024 };

static bool stall_and_leave(void)
{
    struct stalled_clients stalled;
    if (!echo_stall_many(&stalled))
        return false;
    for (size_t i = 0; i < STALLED_CLIENTS; i++)
        peer_reset(stalled.peers[i]);
    return check_another_is_served("has left without reading");
}

/* Catching up takes many more writes than stalling, so a few clients are enough. */
static bool stall_and_catch_up(void)
{
    struct stalled_clients stalled;
    if (!echo_stall_many(&stalled))
        return false;
    for (size_t i = 0; i < STALLED_CLIENTS; i++) {
        if (i % 4 == 0 && !echo_gets_back(stalled.peers[i], 0, stalled.sent_bytes[i]))
            return false;
        peer_reset(stalled.peers[i]);
    }
    return check_another_is_served("has caught up");
}

static bool echo_frees_unsent(void)
{
    return process_stops_growing(stall_and_leave, GROWTH_ROUNDS, LEAST_GROWTH_BYTES,
                                 "32 clients leave without reading") &&
           process_stops_growing(stall_and_catch_up, GROWTH_ROUNDS, LEAST_GROWTH_BYTES,
                                 "8 slow readers catch up");
}

static bool has_ended(const struct peer *peer)
{
    return poll(&(struct pollfd){peer->fd, POLLRDHUP}, 1, 0) > 0;
}

/*
 * The clients come over two timeouts, so they meet every phase of a periodic sweep. One counts as
 * overdue only while the server sleeps, since a server that waits for a CPU is not at fault.
 */
static bool on_time(void)
{
    enum { CLIENTS = 100 };
    uint64_t timeout_ns = check_settings.idle_timeout_ns, spoke_ns[CLIENTS];
    uint64_t give_up_ns = clock_now_ns() + 4 * timeout_ns + 5 * check_settings.timeout_ns;
    struct peer *peers[CLIENTS];
    for (size_t came = 0, gone = 0; gone < CLIENTS;) {
        if (came < CLIENTS) {
            if (!peer_round_trip(peers[came] = peer_open()))
                return peer_explain("client %zu of %d", came + 1, CLIENTS);
            spoke_ns[came++] = clock_now_ns();
        }
        check_pause_ms((unsigned)(2 * timeout_ns / CLIENTS / NS_PER_MS));
        uint64_t now_ns = clock_now_ns();
        bool had_its_chance = process_sleeps() || now_ns > give_up_ns;
        while (gone < came && has_ended(peers[gone]))
            gone++;
        if (gone < came && had_its_chance && now_ns - spoke_ns[gone] > timeout_ns / 20 * 42)
            return peer_fail(peers[gone],
                             "with a timeout of %.0f ms, one of %d silent clients is still open "
                             "after %.0f",
                             (double)timeout_ns / NS_PER_MS, CLIENTS,
                             (double)(now_ns - spoke_ns[gone]) / NS_PER_MS);
    }
    return true;
}

static bool stall_until_closed(void)
{
    struct stalled_clients stalled;
    if (!echo_stall_many(&stalled))
        return false;
    int wait_ms =
        (int)((4 * check_settings.idle_timeout_ns + check_settings.timeout_ns) / NS_PER_MS);
    for (size_t i = 0; i < STALLED_CLIENTS; i++) {
        if (poll(&(struct pollfd){stalled.peers[i]->fd, POLLHUP}, 1, wait_ms) <= 0)
            return peer_fail(stalled.peers[i], "a client that has stopped reading stays open");
        peer_reset(stalled.peers[i]);
    }
    return true;
}

static bool expiry_frees(void)
{
    return process_stops_growing(stall_until_closed, GROWTH_ROUNDS, LEAST_GROWTH_BYTES,
                                 "32 clients time out with bytes unsent");
}

static bool expiry_resumes(void)
{
    struct peer *first = peer_open();
    for (size_t i = 0; i < check_settings.descriptors + 16 && peer_open(); i++)
        continue;
    if (!first || !peer_expect_end(first))
        return peer_explain("a silent client, with descriptors used up");
    return check_room_is_used() || peer_explain("after a crowd had timed out");
}

static bool rests_again(void)
{
    struct peer *peer = chat_fall_behind_and_catch_up();
    return peer && process_rests(peer, "once every client has caught up");
}

/* A ring of 16 MiB would be full before the last round. */
static bool chat_frees_unsent(void)
{
    return process_stops_growing(chat_leave_behind, 24, 64 * 1024,
                                 "a client leaves without reading");
}

static bool closes_dropped(void)
{
    return process_leaves_no_descriptor(chat_stall_for_ever, "dropping a client that never reads");
}

const struct check checks_echo_process[] = {
    {"frees-unsent", "a slow reader's unsent bytes are freed in the end", echo_frees_unsent,
     "Unsent bytes are not freed when they have gone, or when their client has.", .heavy = true,
     .needs_pid = true},
    {"on-time", "each of many silent clients is closed before twice the timeout", on_time,
     "It looks too seldom for so short a timeout, or closes only some at a look.", .heavy = true,
     .needs_pid = true, .needs = &idle_timeout},
    {"expiry-frees", "a client that times out leaves no memory behind", expiry_frees,
     "A timeout closes a client, and does not free its unsent bytes.", .heavy = true,
     .needs_pid = true, .needs = &idle_timeout},
    {"expiry-resumes", "a client that times out makes room for another", expiry_resumes,
     "A timeout closes a client, and does not watch the listener again.", .heavy = true,
     .needs_descriptors = true, .needs = &idle_timeout},
    {NULL},
};

const struct check checks_chat_process[] = {
    {"frees-unsent", "what a client leaves unread is freed", chat_frees_unsent,
     "Closing a client does not free its unsent lines.", .heavy = true, .needs_pid = true},
    {"rests-again", "it sleeps again when a slow client has caught up", rests_again,
     "It still waits for room to write, with nothing to write.", .heavy = true, .needs_pid = true},
    {"closes-dropped", "a client that is dropped leaves no descriptor behind", closes_dropped,
     "It forgets such a client, or shuts it down, and never calls close.", .heavy = true,
     .needs_pid = true},
    {NULL},
};
