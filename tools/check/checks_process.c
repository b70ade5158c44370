/* What only a look at the server's processes can show: leaks, spinning and unbounded memory. */
#include "tools/check/check.h"

#include "os/clock.h"
#include "os/linux/procfile.h"
#include "os/linux/proctree.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/param.h>
#include <unistd.h>

enum { PASSING_CLIENTS = 700 };

static long open_descriptors(void)
{
    long count = 0;
    struct proctree tree = proctree_read(check_settings.server_pid);
    for (size_t i = 0; i < tree.count; i++) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/fd", tree.processes[i].pid);
        DIR *folder = opendir(path);
        for (struct dirent *entry; folder && (entry = readdir(folder));)
            count += entry->d_name[0] != '.';
        if (folder)
            closedir(folder);
    }
    proctree_free(&tree);
    return count;
}

static long resident_mib(void)
{
    uint64_t bytes = 0;
    struct proctree tree = proctree_read(check_settings.server_pid);
    for (size_t i = 0; i < tree.count; i++) {
        struct procfile status;
        procfile_read(&status, "/proc/%d/status", tree.processes[i].pid);
        bytes += procfile_field(&status, "VmRSS");
    }
    proctree_free(&tree);
    return (long)(bytes >> 20);
}

struct look {
    unsigned cpu_percent;
    bool busy;
};

/*
 * Watches for 100 ms, and then until the server sleeps or has had 25 ms of CPU. On a loaded
 * machine a fixed pause proves nothing: the server may have spent it waiting for a core.
 */
static struct look watch(void)
{
    struct proctree tree = proctree_read(check_settings.server_pid);
    uint64_t start_ns = clock_now_ns(), before_ns = proctree_cpu_ns(&tree), used_ns, elapsed_ns;
    bool busy, had_its_turn;
    check_pause_ms(90);
    do {
        check_pause_ms(10);
        used_ns = MAX(proctree_cpu_ns(&tree), before_ns) - before_ns;
        elapsed_ns = clock_now_ns() - start_ns;
        had_its_turn = used_ns >= 25 * NS_PER_MS;
        busy = had_its_turn || proctree_awake(&tree);
    } while (busy && !had_its_turn && elapsed_ns < check_settings.timeout_ns);
    proctree_free(&tree);
    return (struct look){(unsigned)(100 * used_ns / elapsed_ns), busy};
}

/* Up to ten readings, because the server may still be clearing up after the last check. */
bool process_rests(const struct peer *peer, const char *when)
{
    struct look look = watch();
    for (int again = 0; again < 9 && look.busy; again++)
        look = watch();
    return !look.busy ||
           peer_fail(peer, "it does not rest %s, and uses %u%% of a core", when, look.cpu_percent);
}

bool process_sleeps(void)
{
    struct proctree tree = proctree_read(check_settings.server_pid);
    bool is_awake = proctree_awake(&tree);
    proctree_free(&tree);
    return !is_awake;
}

static bool idle_cpu(void)
{
    struct peer *peer = peer_open();
    return peer_round_trip(peer) && process_rests(peer, "with one idle connection");
}

bool process_leaves_no_descriptor(bool (*play)(void), const char *what)
{
    struct peer *first = peer_open();
    if (!peer_round_trip(first))
        return false;
    watch();
    long before = open_descriptors() - 1;
    peer_reset(first);
    if (before < 0)
        return peer_fail(NULL, "its descriptors cannot be listed: run c10k-check as the same user");
    if (!play())
        return false;
    uint64_t deadline_ns = clock_now_ns() + check_settings.timeout_ns;
    do
        watch();
    while (open_descriptors() > before && clock_now_ns() < deadline_ns);
    long after = open_descriptors();
    return after <= before ||
           peer_fail(NULL, "after %s it holds %ld descriptors, not %ld", what, after, before);
}

static bool half_close_and_resets(void)
{
    struct peer *half = peer_open();
    return peer_round_trip(half) && shutdown(half->fd, SHUT_WR) == 0 && check_reset_everywhere();
}

static bool no_leak(void)
{
    return process_leaves_no_descriptor(half_close_and_resets, "a half-close and 20 resets");
}

/* Half of them leave in order, and half by a reset. */
static bool come_and_go(void)
{
    for (size_t i = 0; i < PASSING_CLIENTS; i++) {
        struct peer *peer = peer_open();
        bool is_orderly = i % 2 == 1;
        if (!peer_round_trip(peer) ||
            (is_orderly && (shutdown(peer->fd, SHUT_WR) < 0 || !peer_expect_end(peer))))
            return peer_explain("client %zu of many, one after another", i + 1);
        peer_reset(peer);
    }
    return true;
}

/* A runtime with a collector has threads, and a sanitizer holds on to what is freed. */
static bool frees_by_hand(void)
{
    enum { SANITIZER_BYTES_LOG = 40 };
    struct procfile status;
    procfile_read(&status, "/proc/%d/status", check_settings.server_pid);
    return strstr(status.text, "\nThreads:\t1\n") &&
           procfile_field(&status, "VmSize") >> SANITIZER_BYTES_LOG == 0;
}

/* Pages in use show a small leak soonest, and the heap's size shows one inside a huge page. */
struct data_size {
    long used_bytes, mapped_bytes;
};

static struct data_size data_size(void)
{
    struct procfile status, pages;
    procfile_read(&status, "/proc/%d/status", check_settings.server_pid);
    /* In a container, root may read this only as the process's owner. */
    setfsgid((gid_t)procfile_field(&status, "Gid"));
    setfsuid((uid_t)procfile_field(&status, "Uid"));
    procfile_read(&pages, "/proc/%d/smaps_rollup", check_settings.server_pid);
    setfsuid(geteuid());
    setfsgid(getegid());
    return (struct data_size){(long)procfile_field(&pages, "Anonymous"),
                              (long)procfile_field(&status, "VmData")};
}

/* The first rounds fill tables and caches. A leak grows in every one. */
bool process_stops_growing(bool (*play_round)(void), int rounds, long least_growth_bytes,
                           const char *who)
{
    struct data_size before = {0};
    long growth = 0;
    for (int round = 0; round < rounds; round++) {
        if (!play_round())
            return false;
        struct data_size now = data_size();
        growth = MAX(now.used_bytes - before.used_bytes, now.mapped_bytes - before.mapped_bytes);
        if (growth < least_growth_bytes)
            return true;
        before = now;
        peer_renew_limit();
    }
    if (!frees_by_hand()) {
        peer_evidence.unjudged = "its memory grew, but it has threads or a sanitizer, which may "
                                 "free it later";
        return true;
    }
    return peer_fail(NULL, "it grows by %ld KiB each time that %s", growth / 1024, who);
}

/* The least that malloc can lose is 32 bytes a client. */
static bool frees_memory(void)
{
    return process_stops_growing(come_and_go, 7, 24 * PASSING_CLIENTS,
                                 "700 clients have come and gone");
}

static bool bounded_memory(void)
{
    enum { REPLIES = 16, ALLOWED_MIB = 64 };
    struct peer *not_reading = peer_open();
    if (!peer_round_trip(not_reading))
        return false;
    long before_mib = resident_mib();
    if (!peer_send(not_reading, check_repeat(peer_request("GET", BIGGEST_TARGET, ""), REPLIES)))
        return false;

    /* Memory may grow slowly: wait until three readings in a row are the same. */
    uint64_t deadline_ns = clock_now_ns() + 5 * check_settings.timeout_ns + NS_PER_S;
    long growth_mib = 0;
    for (int still = 0; still < 3;) {
        if (clock_now_ns() > deadline_ns)
            return peer_fail(not_reading,
                             "it grew by %ld MiB and had not settled when time ran out",
                             growth_mib);
        watch();
        long last_mib = growth_mib;
        growth_mib = resident_mib() - before_mib;
        if (growth_mib >= ALLOWED_MIB)
            return peer_fail(not_reading, "it grew by %ld MiB for a client that never reads",
                             growth_mib);
        still = growth_mib == last_mib ? still + 1 : 0;
    }
    return peer_round_trip(peer_open()) || peer_explain("a second client, while one never reads");
}

static bool descriptors_run_out(void)
{
    size_t count = check_settings.descriptors + 16;
    struct peer *old = peer_open();
    if (!peer_round_trip(old))
        return false;
    struct peer **crowd = (struct peer **)peer_allocate(count * sizeof(struct peer *));
    for (size_t i = 0; i < count && (crowd[i] = peer_open()); i++)
        continue;
    check_pause_ms(50);
    if (!peer_round_trip(old))
        return peer_explain("an old client, with descriptors used up");
    if (check_settings.server_pid && !process_rests(old, "with descriptors used up"))
        return false;

    for (size_t i = 0; i < count; i++)
        peer_reset(crowd[i]);
    return check_room_is_used();
}

const struct check checks_process[] = {
    {"idle-cpu", "an idle connection costs no CPU", idle_cpu,
     "It always asks for writability, which is nearly always true, or it never waits at all.",
     .needs_pid = true, .is_general = true},
    {"no-leak", "no descriptor is left behind", no_leak,
     "One of the ways in which a connection ends misses its close.", .needs_pid = true,
     .is_general = true},
    {"frees-memory", "no memory is left behind", frees_memory,
     "What it allocates for a client is not freed when that leaves.", .heavy = true,
     .needs_pid = true, .is_general = true},
    {"bounded-memory", "a client that never reads costs bounded memory", bounded_memory,
     "It goes on reading requests while replies are unsent. Stop reading until they have gone.",
     .heavy = true, .needs_pid = true},
    {"descriptors", "running out of descriptors does no harm", descriptors_run_out,
     "It exits on EMFILE, or spins because the waiting client keeps the listener ready.",
     .needs_descriptors = true, .is_general = true},
    {NULL},
};
