/* One trial: connect and verify, warm up, measure, drain, and check that all are still there. */
#pragma once

#include "loadgen/monitor/memory.h"
#include "loadgen/monitor/noise.h"
#include "loadgen/monitor/pauses.h"
#include "loadgen/monitor/server_usage.h"
#include "loadgen/stats/deliveries.h"
#include "loadgen/stats/worker_stats.h"
#include "loadgen/trial/background.h"
#include "loadgen/trial/turns.h"
#include "loadgen/workers/shard.h"
#include "os/interrupt.h"

#include <stdio.h>

struct trial {
    const struct options *options;
    struct shard shard;     /* this process's part of them */
    struct client *clients; /* its connections, then the slow callers */
    struct client **active; /* the fast ones, then the slow clients */
    size_t next_active;
    struct workload workload;
    struct background background;
    struct message slow_message;
    struct client control;              /* asks for /stats where the others speak no HTTP */
    const struct message *subscription; /* with --push */
    struct client *publisher;
    FILE *samples; /* NULL, or where to spool each struct sample */

    struct worker_stats stats; /* this process's own; after trial_run, merged over all workers */

    /* Filled in by the leader only. */
    const char *workers_failure; /* NULL unless a worker was lost */
    struct server_usage server;
    struct memory memory;
    struct memory_timeline memory_timeline;
    struct noise noise;
    uint64_t window_start_unix_ns, window_end_unix_ns;

    /* With a single worker and the server's pid. */
    struct busy_threads busy_threads;
    struct pause_monitor pauses;
    struct turn_log turns;

    struct deliveries deliveries; /* with --push */
};

/* The commonest request of the mix. */
static inline const struct message *trial_message(const struct trial *trial)
{
    return &trial->workload.kinds[trial->workload.commonest].message;
}

/* Its size divides stdio's buffer, so workers that share a spool write whole samples. */
struct sample {
    int64_t due_ns; /* from the start of the window */
    uint64_t latency_ns, send_lag_ns, connection;
};

/* Needs `options`, `shard` and `samples`, and fills in the rest. Every worker calls it. */
void trial_run(struct trial *trial);

/*
 * The steps of trial_run around its turn, for c10k-paired. trial_open returns whether every worker
 * has verified all its connections, and trial_warm_up whether they are still there.
 */
bool trial_open(struct trial *trial);
bool trial_warm_up(struct trial *trial);
void trial_check(struct trial *trial);
void trial_close(struct trial *trial);

/* Sends the span's requests, or its messages. Overwrites `window` with their counts. */
struct span;
void trial_send(struct trial *trial, const struct span *span, struct window *window);

/* Opens and verifies the connections. Returns whether every worker has all its own (connect.c). */
bool trial_connect(struct trial *trial, struct worker_stats *all);
