/* The loop that sends requests when they are due and times the replies. */
#pragma once

#include "loadgen/trial/trial.h"

/* The machine's pauses are looked for in segments of about this length. */
#define SEGMENT_NS (20 * NS_PER_MS)

/* A stretch of load, and the wait for its last replies. */
struct span {
    bool measured;
    uint64_t duration_ns;
    uint64_t seed; /* of the due times */
    /*
     * Above 0, the span ends after the first reply past this time that leaves no request waiting
     * and lets the server fall asleep, which is also how a turn begins. So it never cuts a stall or
     * a queue short, unless the machine has paused the server. One that is never idle gets the
     * whole duration in one turn.
     */
    uint64_t turn_ns;
};

/* Overwrites `window` with the span's counts. */
void request_loop_run(struct trial *trial, const struct span *span, struct window *window);

/* One untimed request, with nothing else going on. Returns false if no right reply came. */
bool request_loop_ask(struct trial *trial, struct client *client, const struct message *message);
