/* A window's requests by status, by route and by step of a ramp, and those of the other clients. */
#pragma once

#include "loadgen/config/options.h"
#include "loadgen/stats/histogram.h"
#include "protocol/reply_reader.h"

enum { RAMP_STEPS = 20 };

/* The completed requests are those in the histogram. The rest of the scheduled have no reply. */
struct part {
    uint64_t scheduled, failed;
    uint64_t replies_meanwhile; /* of a step: those that came during it, whenever they were due */
    struct histogram latency_ns;
    struct histogram net_latency_ns; /* of a route, as in struct window */
};

struct breakdown {
    uint64_t statuses[STATUS_CODES];
    struct {
        uint64_t sent, answered;
        uint64_t skipped; /* because the one before had no reply yet */
    } heartbeats;
    struct reply_count read[MAX_ROUTE_PARTS]; /* by route, over the whole trial */
    bool background_late; /* the heartbeats or the slow clients were not kept to their pace */
    struct part parts[MAX_ROUTE_PARTS + 1 + RAMP_STEPS]; /* last; reach them as below */
};

/*
 * Call it first, once in a process. A part is 60 KB, so the parts that the options do not need
 * are never touched: clear or copy a struct that ends in a breakdown without its unused bytes.
 */
void breakdown_configure(const struct options *options);
size_t breakdown_unused_bytes(void);

/* Where each is in `parts`; negative if the options have no such part. */
int breakdown_route(size_t part);
int breakdown_slow_clients(void);
int breakdown_step(size_t step);

void breakdown_merge(struct breakdown *into, const struct breakdown *from);

/* The replies that the slow clients and the heartbeats got. */
uint64_t breakdown_background_replies(const struct breakdown *breakdown);
