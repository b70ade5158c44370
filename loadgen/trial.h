/* One trial: connect and prove, warm up, measure, drain, and check that all are still there. */
#pragma once

#include "loadgen/client.h"
#include "loadgen/memory.h"
#include "loadgen/noise.h"
#include "loadgen/observe.h"
#include "loadgen/shard.h"

#include <signal.h>
#include <stdio.h>

struct trial {
    const struct options *options;
    struct shard shard;     /* this process's part of them */
    struct client *clients; /* its connections, then the slow callers */
    struct message slow_message;
    struct reply_rule rule; /* for every reply to the URL */
    FILE *samples;          /* NULL, or where to spool each struct sample */

    struct tally tally; /* this process's own; after trial_run, that of the whole crew */

    /* The lead's alone. */
    const char *crew_failure; /* NULL unless a worker was lost */
    struct server_usage server;
    struct memory memory;
    struct noise noise;
};

/* Its size divides stdio's buffer, so workers that share a spool write whole samples. */
struct sample {
    int64_t due_ns; /* from the start of the window */
    uint64_t latency_ns, send_lag_ns, connection;
};

/* A signal handler sets this to end the trial early. */
extern volatile sig_atomic_t trial_interrupted;

/* Needs `options`, `shard` and `samples`, and fills in the rest. Every member calls it. */
void trial_run(struct trial *trial);

/* Opens and proves every connection. Returns whether the whole crew has all of its (prove.c). */
bool trial_prove(struct trial *trial, struct tally *all);

/* Sends `message` for `duration_ns`, then drains. The counts go to tally.window (drive.c). */
void trial_drive(struct trial *trial, const struct message *message, uint64_t duration_ns,
                 bool measuring);
