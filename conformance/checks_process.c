/* What only a look at the server's processes can show: leaks, spinning and unbounded memory. */
#include "conformance/check.h"

#include "os/clock.h"
#include "os/procfile.h"
#include "os/proctree.h"

#include <dirent.h>
#include <stdio.h>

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

/* Up to three looks, because the server may still be clearing up after the last check. */
static bool rests(const struct peer *peer, const char *when)
{
    uint64_t percent = 100;
    for (int look = 0; look < 3 && percent >= 25; look++) {
        struct proctree tree = proctree_read(check_settings.server_pid);
        uint64_t start_ns = clock_now_ns(), before_ns = proctree_cpu_ns(&tree);
        check_pause_ms(100);
        uint64_t after_ns = proctree_cpu_ns(&tree);
        percent =
            after_ns > before_ns ? 100 * (after_ns - before_ns) / (clock_now_ns() - start_ns) : 0;
        proctree_free(&tree);
    }
    return percent < 25 || peer_fail(peer, "it uses %u%% of a core %s", (unsigned)percent, when);
}

static bool idle_cpu(void)
{
    struct peer *peer = peer_open();
    return peer_round_trip(peer) && rests(peer, "with one idle connection");
}

static bool no_leak(void)
{
    if (!peer_round_trip(peer_open()))
        return false;
    check_pause_ms(50);
    long before = open_descriptors();
    if (before == 0)
        return peer_fail(NULL, "its descriptors cannot be listed: run c10k-check as the same user");
    struct peer *half = peer_open();
    if (!peer_round_trip(half) || shutdown(half->fd, SHUT_WR) < 0 || !check_reset_everywhere())
        return false;
    uint64_t deadline_ns = clock_now_ns() + check_settings.timeout_ns;
    do
        check_pause_ms(50);
    while (open_descriptors() > before && clock_now_ns() < deadline_ns);
    long after = open_descriptors();
    return after <= before ||
           peer_fail(half, "after a half-close and 20 resets it holds %ld descriptors, not %ld",
                     after, before);
}

static bool bounded_memory(void)
{
    enum { REPLIES = 16, ALLOWED_MIB = 64 };
    struct peer *deaf = peer_open();
    if (!peer_round_trip(deaf))
        return false;
    long before_mib = resident_mib();
    if (!peer_send(deaf, check_repeat(peer_request("GET", BIGGEST_TARGET, ""), REPLIES)))
        return false;
    check_pause_ms(300);
    if (!peer_round_trip(peer_open()))
        return peer_explain("a second client, while one never reads");
    long growth_mib = resident_mib() - before_mib;
    return growth_mib < ALLOWED_MIB ||
           peer_fail(deaf, "it grew by %ld MiB for a client that never reads", growth_mib);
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
    if (check_settings.server_pid && !rests(old, "with descriptors used up"))
        return false;

    for (size_t i = 0; i < count; i++)
        peer_reset(crowd[i]);
    for (int attempt = 0; attempt < 10; attempt++) { /* it needs a moment to see them go */
        check_pause_ms(50);
        if (peer_round_trip(peer_open()))
            return true;
    }
    return peer_explain("a new client, once there is room");
}

const struct check checks_process[] = {
    {"idle-cpu", "an idle connection costs no CPU", idle_cpu,
     "It always asks for writability, which is nearly always true, or it never waits at all.",
     .needs_pid = true},
    {"no-leak", "no descriptor is left behind", no_leak,
     "One of the ways in which a connection ends misses its close.", .needs_pid = true},
    {"bounded-memory", "a client that never reads costs bounded memory", bounded_memory,
     "It goes on reading requests while replies are unsent. Stop reading until they have gone.",
     .needs_pid = true},
    {"descriptors", "running out of descriptors does no harm", descriptors_run_out,
     "It exits on EMFILE, or spins because the waiting client keeps the listener ready.",
     .needs_descriptors = true},
    {NULL},
};
