/* One trial: connect and prove, warm up, measure, drain, and check that all are still there. */
#pragma once

#include "loadgen/client.h"
#include "loadgen/memory.h"
#include "loadgen/noise.h"
#include "loadgen/observe.h"

#include <signal.h>
#include <stdio.h>

struct trial {
    const struct options *options;
    struct address address;
    struct client *clients; /* the connections, then the slow callers */
    struct message slow_message;
    struct reply_rule rule; /* for every reply to the URL */
    FILE *samples;          /* NULL, or where to spool each struct sample */

    bool c10k_server; /* so /stats is there to ask */
    bool shared_core, spins;
    bool measured; /* the window was opened */

    struct tally tally;
    struct server_usage server;
    struct memory memory;
    struct noise noise;
};

struct sample {
    int64_t due_ns; /* from the start of the window */
    uint64_t latency_ns, send_lag_ns, connection;
};

/* A signal handler sets this to end the trial early. */
extern volatile sig_atomic_t trial_interrupted;

/* Needs `options` and `samples`, and fills in the rest. */
void trial_run(struct trial *trial);

/* Opens every connection and proves it with a round trip (prove.c). */
void trial_prove(struct trial *trial);

/* Sends `message` for `duration_ns`, then drains. The counts go to tally.window (drive.c). */
void trial_drive(struct trial *trial, const struct message *message, uint64_t duration_ns,
                 bool measuring);
