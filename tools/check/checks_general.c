/* What any server must survive, whatever its protocol. */
#include "tools/check/check.h"

#include "os/clock.h"

#include <string.h>

void check_pause_ms(unsigned ms)
{
    struct timespec pause = clock_timespec(ms * NS_PER_MS);
    nanosleep(&pause, NULL);
}

char *check_repeat(const char *text, size_t count)
{
    char *all = peer_allocate(strlen(text) * count + 1);
    for (char *end = all; count > 0; count--)
        end = stpcpy(end, text);
    return all;
}

bool check_another_is_served(const char *meanwhile)
{
    return peer_round_trip(peer_open()) || peer_explain("a second client, while one %s", meanwhile);
}

bool check_room_is_used(void)
{
    uint64_t deadline_ns = clock_now_ns() + check_settings.timeout_ns;
    while (clock_now_ns() < deadline_ns) { /* it needs a moment to see the others go */
        check_pause_ms(50);
        if (peer_round_trip(peer_open()))
            return true;
    }
    return peer_explain("a new client, once there is room");
}

static bool silent_client(void)
{
    struct peer *silent = peer_open();
    if (!peer_send(silent, "GET / HT"))
        return false;
    check_pause_ms(20);
    return check_another_is_served("has sent half a request");
}

bool check_reset_everywhere(void)
{
    const char *big = peer_request("GET", BIGGEST_TARGET, ""),
               *small = peer_request("GET", "/", "");
    const char *stages[] = {"", "GET /by", small, check_repeat(small, 200), big};
    for (int round = 0; round < 20; round++) {
        struct peer *peer = peer_open();
        if (!peer_send(peer, stages[round % 5]))
            return false;
        if (round >= 15) /* then the reset makes a write fail with EPIPE, not ECONNRESET */
            shutdown(peer->fd, SHUT_WR);
        if (round >= 5) /* the first five do not even wait to be accepted */
            check_pause_ms(5);
        peer_reset(peer);
    }
    return true;
}

static bool resets(void)
{
    bool sent = check_reset_everywhere();
    check_pause_ms(50);
    return (sent && peer_round_trip(peer_open())) || peer_explain("after resets at every stage");
}

static bool burst(void)
{
    enum { CLIENTS = 100 };
    struct peer *peers[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        if (!(peers[i] = peer_open()))
            return false;
    for (int i = 0; i < CLIENTS; i++)
        if (!peer_round_trip(peers[i]))
            return peer_explain("client %d of %d", i + 1, CLIENTS);
    return true;
}

const struct check checks_general[] = {
    {"silent-client", "a client that stops half-way holds up nobody", silent_client,
     "It serves one client at a time, or makes a blocking read inside its loop.",
     .is_general = true},
    {"resets", "resets at every stage do no harm", resets,
     "SIGPIPE kills it, or it treats one client's error as fatal.", .is_general = true},
    {"burst", "100 clients that connect at once are each served", burst,
     "It passes a thread the address of the descriptor, which the next accept overwrites, or it "
     "accepts once for each edge.",
     true, .is_general = true},
    {NULL},
};
