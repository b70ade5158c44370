#include "loadgen/stats/window.h"

#include <string.h>
#include <sys/param.h>

static void keep_larger(uint64_t *into, uint64_t from)
{
    *into = MAX(*into, from);
}

void window_clear(struct window *window)
{
    memset(window, 0, sizeof *window - breakdown_unused_bytes());
}

void window_merge(struct window *into, const struct window *from)
{
    if (from->unanswered &&
        (!into->unanswered || from->unanswered_wait_ns < into->unanswered_wait_ns))
        into->unanswered_wait_ns = from->unanswered_wait_ns;
    into->scheduled += from->scheduled;
    into->sent += from->sent;
    into->completed += from->completed;
    into->failed += from->failed;
    into->unanswered += from->unanswered;
    into->lead_in_requests += from->lead_in_requests;
    into->cpu_ns += from->cpu_ns;
    into->cpu_beside_server_ns += from->cpu_beside_server_ns;
    keep_larger(&into->last_reply_ns, from->last_reply_ns);
    keep_larger(&into->end_ns, from->end_ns);
    keep_larger(&into->load_ns, from->load_ns);
    keep_larger(&into->busy_ns, from->busy_ns);
    keep_larger(&into->longest_stall_ns, from->longest_stall_ns);
    for (int slice = 0; slice < WINDOW_TIMELINE_SLICES; slice++)
        keep_larger(&into->timeline_ns[slice], from->timeline_ns[slice]);
    into->silent |= from->silent;
    into->behind |= from->behind;
    into->cores_needed = MAX(into->cores_needed, from->cores_needed);
    histogram_merge(&into->latency_ns, &from->latency_ns);
    histogram_merge(&into->beyond_wait_ns, &from->beyond_wait_ns);
    histogram_merge(&into->send_lag_ns, &from->send_lag_ns);
    into->pauses_watched |= from->pauses_watched;
    histogram_merge(&into->net_latency_ns, &from->net_latency_ns);
    into->stalls.count += from->stalls.count;
    into->stalls.computing += from->stalls.computing;
    into->stalls.among += from->stalls.among;
    keep_larger(&into->stalls.longest_ns, from->stalls.longest_ns);
    breakdown_merge(&into->breakdown, &from->breakdown);
}

void window_append(struct window *into, const struct window *next)
{
    uint64_t start_ns = into->end_ns, busy_ns = into->busy_ns + next->busy_ns;
    uint64_t load_ns = into->load_ns + next->load_ns;
    window_merge(into, next);
    into->end_ns = start_ns + next->end_ns;
    into->last_reply_ns = start_ns + next->last_reply_ns;
    into->busy_ns = busy_ns;
    into->load_ns = load_ns;
}

double window_set_aside(const struct window *window)
{
    return window->completed ? 1 - (double)window->net_latency_ns.count / (double)window->completed
                             : 0;
}
