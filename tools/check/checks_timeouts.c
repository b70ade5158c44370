/* An echo server that closes the clients that have neither sent nor read for a time. */
#include "tools/check/check.h"

#include "os/clock.h"

#include <poll.h>
#include <sys/param.h>

enum { MOST_BYTES = 32 << 20 };

/* The clients come after the server has run for a while, so that their time starts with them. */
static bool idle_closed(void)
{
    uint64_t timeout_ns = check_settings.idle_timeout_ns;
    check_pause_ms((unsigned)(timeout_ns / NS_PER_MS / 2));
    uint64_t start_ns = clock_now_ns();
    struct peer *silent = peer_open(), *once = peer_open();
    if (!peer_round_trip(once) || !peer_expect_end(silent))
        return peer_explain("a silent client");
    uint64_t first_ns = clock_now_ns() - start_ns;
    if (!peer_expect_end(once))
        return peer_explain("a client that spoke once");
    uint64_t last_ns = clock_now_ns() - start_ns;
    if (first_ns >= timeout_ns / 20 * 19 && last_ns <= timeout_ns / 20 * 42)
        return true;
    return peer_fail(
        once, "with a timeout of %.0f ms, silent clients were closed after %.0f to %.0f",
        (double)timeout_ns / NS_PER_MS, (double)first_ns / NS_PER_MS, (double)last_ns / NS_PER_MS);
}

static bool busy_kept(void)
{
    struct peer *silent = peer_open(), *busy = peer_open();
    for (int i = 0; i < 20; i++) {
        if (!peer_round_trip(busy))
            return peer_explain("a client that keeps sending");
        check_pause_ms((unsigned)(check_settings.idle_timeout_ns / NS_PER_MS / 8));
    }
    return silent && (poll(&(struct pollfd){silent->fd, POLLIN}, 1, 0) > 0 ||
                      peer_fail(silent, "a silent client stays open while another is busy"));
}

/* Two take over the descriptors of clients whose time was half gone, and one of them speaks later.
 * A lower descriptor may have come free meanwhile, so a spare client comes first. */
static bool own_time(void)
{
    uint64_t timeout_ns = check_settings.idle_timeout_ns;
    unsigned half_ms = (unsigned)(timeout_ns / NS_PER_MS / 2);
    struct peer *earlier[] = {peer_open(), peer_open(), peer_open()};
    for (size_t i = 0; i < sizeof earlier / sizeof earlier[0]; i++)
        if (!peer_round_trip(earlier[i]))
            return false;
    check_pause_ms(half_ms);
    for (size_t i = 0; i < sizeof earlier / sizeof earlier[0]; i++)
        peer_reset(earlier[i]);
    check_pause_ms(half_ms / 8);
    peer_open();
    uint64_t came_ns = clock_now_ns();
    struct peer *silent = peer_open(), *late = peer_open();
    check_pause_ms(half_ms / 2);
    uint64_t spoke_ns = clock_now_ns();
    if (!peer_round_trip(late) || !peer_expect_end(silent))
        return peer_explain("a client that came after another had left");
    uint64_t silent_ns = clock_now_ns() - came_ns;
    if (!peer_expect_end(late))
        return peer_explain("a client that spoke once");
    uint64_t least_ns = MIN(silent_ns, clock_now_ns() - spoke_ns);
    return least_ns >= timeout_ns / 20 * 19 ||
           peer_fail(late, "with a timeout of %.0f ms, a client was closed after %.0f of silence",
                     (double)timeout_ns / NS_PER_MS, (double)least_ns / NS_PER_MS);
}

/* To close a socket that has unread bytes is to reset it, which shows without a read. The kernel
 * may find room for a little more after a while, so the server is given twice its time. */
static bool stalled_closed(void)
{
    struct peer *stalled = peer_open_narrow();
    size_t total;
    if (!echo_stuff(stalled, 0, peer_open(), MOST_BYTES, &total))
        return false;
    int wait_ms = (int)(4 * check_settings.idle_timeout_ns / NS_PER_MS);
    return poll(&(struct pollfd){stalled->fd, POLLHUP}, 1, wait_ms) > 0 ||
           peer_fail(stalled, "a client has neither sent nor read for %d ms, and is still open",
                     wait_ms);
}

static bool reader_kept(void)
{
    enum { STEPS = 20 };
    struct peer *slow = peer_open_narrow();
    size_t total;
    if (!echo_stuff(slow, 0, peer_open(), MOST_BYTES, &total))
        return false;
    for (size_t step = 0; step < STEPS; step++) {
        if (!echo_gets_back(slow, step * (total / STEPS), total / STEPS))
            return peer_explain("one that only reads");
        check_pause_ms((unsigned)(check_settings.idle_timeout_ns / NS_PER_MS / 8));
    }
    return true;
}

static bool has_timeout(void)
{
    return check_settings.idle_timeout_ns > 0;
}

struct feature idle_timeout = {"--idle-timeout", has_timeout};

const struct check checks_timeouts[] = {
    {"idle-closed", "a silent client is closed when its time is up", idle_closed,
     "Its wait has no timeout, so with no traffic it never looks at the clock.",
     .needs = &idle_timeout},
    {"busy-kept", "a busy client stays, while a silent one beside it goes", busy_kept,
     "Each client needs a time of its own, which its traffic renews.", true,
     .needs = &idle_timeout},
    {"own-time", "a client's time starts when it comes, and again when it speaks", own_time,
     "A deadline has outlived its client, or is rounded down.", true, .needs = &idle_timeout},
    {"stalled-closed", "a client that has stopped reading is closed too", stalled_closed,
     "Output that is waiting for a client keeps it alive.", true, .needs = &idle_timeout},
    {"reader-kept", "a client that only reads is kept", reader_kept,
     "Only a read renews the deadline. A write that gets on must too.", true,
     .needs = &idle_timeout},
    {NULL},
};
