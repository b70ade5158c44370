/* All that one worker learns in a trial. It holds no pointer, so it can go to another host. */
#pragma once

#include "loadgen/histogram.h"
#include "loadgen/observe.h"
#include "os/address.h"

#include <stdbool.h>

enum fault {
    FAULT_NONE,
    FAULT_CONNECT,   /* refused, reset or closed before the connection was proven */
    FAULT_LOST,      /* a proven connection ended without notice */
    FAULT_STATUS,    /* not 2xx */
    FAULT_BODY,      /* not the expected bytes */
    FAULT_MALFORMED, /* not HTTP */
    FAULT_LEFTOVER,  /* bytes that nobody asked for */
    FAULT_KINDS
};

enum { TALLY_SLICES = 10, TALLY_TIMELINE_SLICES = 100 };

/* Its times count from its start, on the worker's own clock. */
struct window {
    uint64_t scheduled, sent, completed, failed, unanswered;
    uint64_t last_reply_ns, end_ns;             /* the end is that of the drain */
    uint64_t unanswered_wait_ns;                /* every unanswered request waited this long */
    uint64_t busy_ns, cpu_ns, longest_stall_ns; /* of the generator */
    uint64_t cpu_beside_server_ns;
    /* The lowest latency among the requests due in each tenth of the window; 0 if none. */
    uint64_t floor_ns[TALLY_SLICES];
    uint64_t timeline_ns[TALLY_TIMELINE_SLICES]; /* the highest, in each hundredth */

    /* Each worker finds these for itself, since a sum would hide one that is in trouble. */
    bool silent, behind;
    double cores_needed; /* by a worker that is behind, even if the server took no time */

    struct histogram latency_ns, send_lag_ns;
};

struct tally {
    uint64_t proven, lost, reopened; /* connections */
    uint64_t connect_ns;
    bool connecting; /* some are still to be proven */
    bool measured;   /* the window was opened */
    bool interrupted, samples_lost;

    uint64_t faults[FAULT_KINDS];
    char first_fault[FAULT_KINDS][160];
    uint64_t body_digest; /* of the body that all replies are held to; 0 if there is none */

    struct address address; /* of the server */
    bool c10k_server;       /* so /stats is there to ask */
    struct server_counters before, after;

    char io[12];
    bool shared_core, spins, sleeps;
    uint64_t rss_bytes; /* of the generator */

    struct window window;
};

/* Counts are summed, histograms merged, and of the rest the worst is kept. Zeros change nothing. */
void tally_merge(struct tally *into, const struct tally *from);
