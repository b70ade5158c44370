/* The requests of one measured window: their counts, their latencies and the generator's cost. */
#pragma once

#include "loadgen/stats/breakdown.h"

#include <stdbool.h>

enum { WINDOW_SLICES = 10, WINDOW_TIMELINE_SLICES = 100 };

/* Times are counted from the start of the window, on the worker's own clock. */
struct window {
    uint64_t scheduled, sent, completed, failed, unanswered;
    uint64_t last_reply_ns, end_ns;             /* the end is that of the drain */
    uint64_t load_ns;                           /* the time that its replies stand for */
    uint64_t lead_in_requests;                  /* unmeasured, before each short turn */
    uint64_t unanswered_wait_ns;                /* every unanswered request waited this long */
    uint64_t busy_ns, cpu_ns, longest_stall_ns; /* of the generator */
    uint64_t cpu_beside_server_ns;
    /* The lowest latency among the requests due in each tenth of the window; 0 if none. */
    uint64_t floor_ns[WINDOW_SLICES];
    uint64_t timeline_ns[WINDOW_TIMELINE_SLICES]; /* the highest, in each hundredth */

    /* Each worker finds these for itself, since a sum would hide one that is in trouble. */
    bool silent, behind;
    double cores_needed; /* by a worker that is behind, even if the server took no time */

    struct histogram latency_ns, send_lag_ns;
    struct histogram beyond_wait_ns; /* with --wait, where 0.8% of the whole would hide it */

    bool pauses_watched;
    struct histogram net_latency_ns; /* without the requests that a pause may have delayed */
    struct {
        uint64_t count, longest_ns;
        uint64_t computing; /* those in which it used its CPU, and did not sleep */
        uint64_t among;     /* requests that met no pause as long as a stall */
    } stalls;               /* the server's own */

    struct breakdown breakdown; /* last */
};

void window_clear(struct window *window);

/* Counts are summed and histograms merged. Of the other fields the worst is kept. */
void window_merge(struct window *into, const struct window *from);

/* The same, for a window that follows `into` in time, so that their lengths add up. */
void window_append(struct window *into, const struct window *next);

/* The share of the completed requests that are not in net_latency_ns. */
double window_set_aside(const struct window *window);
