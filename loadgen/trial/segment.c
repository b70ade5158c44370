#include "loadgen/trial/segment.h"

#include "loadgen/trial/request_loop.h"
#include "os/clock.h"

#include <string.h>
#include <sys/param.h>

/*
 * A pause counts from this length, or from a 64th of a longer segment. With a fixed threshold a
 * long segment would meet one more often, and the server's own long queues would be set aside.
 * It must also be an eighth of the longest latency, so that a small pause cannot excuse a stall.
 */
#define MIN_PAUSE_NS (300 * NS_PER_US)
enum { SEGMENT_SHARE = 64, LATENCY_SHARE = 8, DISTURBED_SHARE = 8 };

/* A reply has met a stall if it is this much later than the fastest, and so many times as late. */
#define MIN_STALL_NS (10 * NS_PER_MS)
enum { STALL_FACTOR = 3 };

#define PROBE_INTERVAL_NS (150 * NS_PER_US)
#define MAX_STEP_NS (100 * NS_PER_US) /* one send or read of our own */
enum { MAX_NS_PER_BYTE = 4 };         /* and for each byte that it copies, or encrypts */

void segment_begin(struct segment *segment, struct pause_monitor *pauses)
{
    memset(segment, 0, offsetof(struct segment, by_route));
    segment->pauses = pauses;
    if (pauses) {
        pauses_restart(pauses);
        segment->server_ran_ns = pauses->watched_run_ns;
    }
}

/* This also sees the hypervisor take the generator's CPU, which schedstat does not count. */
void segment_note_stall(struct segment *segment, uint64_t stall_ns, size_t steps, uint64_t bytes)
{
    uint64_t own_ns = steps * MAX_STEP_NS + bytes * MAX_NS_PER_BYTE;
    if (stall_ns > own_ns)
        segment->generator_stall_ns = MAX(segment->generator_stall_ns, stall_ns - own_ns);
}

void segment_note_reply(struct segment *segment, uint64_t latency_ns, uint64_t fastest_ns)
{
    segment->usual_work_ns += fastest_ns;
    if (latency_ns >= MAX(fastest_ns + MIN_STALL_NS, STALL_FACTOR * fastest_ns))
        segment->server_stall_ns = MAX(segment->server_stall_ns, latency_ns - fastest_ns);
}

void segment_note_route(struct segment *segment, int part, uint64_t latency_ns)
{
    if (segment->pauses && segment->route_replies < MAX_ROUTE_REPLIES)
        segment->by_route[segment->route_replies++] = (struct route_reply){part, latency_ns};
}

void segment_note_silence(struct segment *segment, uint64_t now_ns, bool owes_reply, bool replied)
{
    if (!owes_reply || replied || !segment->silent_since_ns) {
        segment->silent_since_ns = now_ns;
    } else if (segment->pauses &&
               now_ns - MAX(segment->silent_since_ns, segment->probed_ns) >= PROBE_INTERVAL_NS) {
        pauses_probe(segment->pauses, segment->probed_ns > segment->silent_since_ns);
        segment->probed_ns = now_ns;
    }
}

bool segment_is_disturbed(struct segment *segment, uint64_t now_ns, uint64_t interval_ns)
{
    uint64_t since_ns = now_ns - MAX(segment->start_ns, segment->looked_ns);
    if (segment->pauses && !segment->paused && since_ns >= interval_ns) {
        segment->paused = pauses_seen(segment->pauses, since_ns / DISTURBED_SHARE);
        segment->looked_ns = now_ns;
    }
    return segment->paused;
}

/* A collector keeps the CPU through its pause. A blocking call gives it up. */
static void count_stall(struct segment *segment, struct window *window, uint64_t now_ns)
{
    uint64_t ran_ns = segment->pauses->watched_run_ns - segment->server_ran_ns +
                      pauses_unwatched_cpu_ns(segment->pauses);
    uint64_t length_ns = now_ns - segment->start_ns, half_ns = segment->server_stall_ns / 2;
    uint64_t asleep_ns = length_ns - MIN(ran_ns, length_ns);
    window->stalls.count++;
    /* It may have had nothing to do for the usual length of a segment, before the stall. */
    window->stalls.computing += ran_ns >= half_ns && asleep_ns < SEGMENT_NS + half_ns;
    window->stalls.longest_ns = MAX(window->stalls.longest_ns, segment->server_stall_ns);
}

/*
 * A server that shares its CPU also waits during a stall of its own, which looks like a pause. But
 * no pause makes it compute for a stall's length beyond what its replies usually take, nor makes a
 * reply later by that much than the pause was long.
 */
static void count_stall_in_pause(struct segment *segment, struct window *window, uint64_t pause_ns)
{
    uint64_t ran_ns = segment->pauses->watched_run_ns - segment->server_ran_ns;
    bool computed = ran_ns >= segment->usual_work_ns + MIN_STALL_NS;
    if (!computed && segment->server_stall_ns < pause_ns + MIN_STALL_NS)
        return;
    window->stalls.count++;
    window->stalls.computing += computed;
    window->stalls.longest_ns =
        MAX(window->stalls.longest_ns,
            computed ? ran_ns - segment->usual_work_ns : segment->server_stall_ns - pause_ns);
}

static void keep_as_net(const struct segment *segment, struct window *window)
{
    histogram_merge(&window->net_latency_ns, &segment->latency_ns);
    for (size_t i = 0; i < segment->route_replies; i++) {
        struct route_reply reply = segment->by_route[i];
        histogram_add(&window->breakdown.parts[reply.part].net_latency_ns, reply.latency_ns);
    }
}

void segment_end(struct segment *segment, struct window *window, uint64_t now_ns,
                 bool requests_waiting)
{
    bool paused = false;
    histogram_merge(&window->latency_ns, &segment->latency_ns);
    if (segment->pauses) {
        uint64_t threshold_ns = MAX(MIN_PAUSE_NS, (now_ns - segment->start_ns) / SEGMENT_SHARE);
        threshold_ns = MAX(threshold_ns, segment->latency_ns.max / LATENCY_SHARE);
        paused = pauses_seen(segment->pauses, threshold_ns) ||
                 segment->generator_stall_ns >= threshold_ns;
        window->pauses_watched = true;
        uint64_t own_pause_ns = segment->pauses->kept_ns + segment->generator_stall_ns;
        uint64_t pause_ns = own_pause_ns + segment->earlier_pause_ns;
        bool is_net = !paused && !segment->paused;
        if (is_net)
            keep_as_net(segment, window);
        if (is_net || pause_ns < MIN_STALL_NS)
            window->stalls.among += segment->latency_ns.count;
        if (segment->server_stall_ns && is_net)
            count_stall(segment, window, now_ns);
        else if (segment->server_stall_ns)
            count_stall_in_pause(segment, window, pause_ns);
        segment->earlier_pause_ns = paused && requests_waiting ? own_pause_ns : 0;
        segment->pauses->kept_ns = 0;
        segment->server_ran_ns = segment->pauses->watched_run_ns;
    }
    memset(&segment->latency_ns, 0, sizeof segment->latency_ns);
    segment->route_replies = 0;
    segment->start_ns = now_ns;
    segment->generator_stall_ns = 0;
    segment->server_stall_ns = 0;
    segment->usual_work_ns = 0;
    segment->paused = paused && requests_waiting;
}
