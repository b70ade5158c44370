/* The requests of a trial, ready to send, with the rule for each one's replies. */
#pragma once

#include "loadgen/net/message.h"

struct workload_kind {
    struct message message;
    struct reply_rule rule;
};

struct workload {
    size_t count; /* of the mix */
    size_t commonest;
    struct workload_kind *kinds;
    double *shares_up_to; /* of the requests: each kind's, with the kinds before it */
    struct route_replies *routes;
    struct workload_kind own_heartbeat; /* with --heartbeat-path */
    struct message opening;             /* with --wait: a request that does not wait */
    struct message heartbeat, handshake;
};

/* It holds pointers to itself, so it must stay where it is. */
void workload_make(struct workload *workload, const struct options *options);
void workload_free(struct workload *workload, const struct options *options);

const struct message *workload_draw(const struct workload *workload, uint64_t *random);
