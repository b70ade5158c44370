/* Everything that the clients count in a trial. Plain data: it holds no pointer. */
#pragma once

#include "loadgen/histogram.h"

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

struct tally {
    uint64_t proven, lost, reopened; /* connections */
    uint64_t connect_ns;

    uint64_t faults[FAULT_KINDS];
    char first_fault[FAULT_KINDS][160];

    struct window {
        uint64_t scheduled, sent, completed, failed, unanswered;
        uint64_t start_ns, last_reply_ns, end_ns;   /* the end is that of the drain */
        uint64_t unanswered_wait_ns;                /* every unanswered request waited this long */
        uint64_t busy_ns, cpu_ns, longest_stall_ns; /* of the generator */
        /* The lowest latency among the requests due in each tenth of the window; 0 if none. */
        uint64_t floor_ns[TALLY_SLICES];
        uint64_t timeline_ns[TALLY_TIMELINE_SLICES]; /* the highest, in each hundredth */
        struct histogram latency_ns, send_lag_ns;
    } window;
};
