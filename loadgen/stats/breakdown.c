#include "loadgen/stats/breakdown.h"

static int routes, slow, steps; /* how many parts each has, in this order */

void breakdown_configure(const struct options *options)
{
    routes = options->has_mix ? (int)options->routes.part_count : 0;
    slow = options->slow_clients > 0;
    steps = ramp_given(options->ramp) ? RAMP_STEPS : 0;
}

size_t breakdown_unused_bytes(void)
{
    return sizeof(struct breakdown) - offsetof(struct breakdown, parts) -
           (size_t)(routes + slow + steps) * sizeof(struct part);
}

int breakdown_route(size_t part)
{
    return routes ? (int)part : -1;
}

int breakdown_slow_clients(void)
{
    return slow ? routes : -1;
}

int breakdown_step(size_t step)
{
    return steps ? routes + slow + (int)step : -1;
}

void breakdown_merge(struct breakdown *into, const struct breakdown *from)
{
    for (int status = 0; status < STATUS_CODES; status++)
        into->statuses[status] += from->statuses[status];
    into->heartbeats.sent += from->heartbeats.sent;
    into->heartbeats.answered += from->heartbeats.answered;
    into->heartbeats.skipped += from->heartbeats.skipped;
    for (int part = 0; part < MAX_ROUTE_PARTS; part++) {
        into->read[part].replies += from->read[part].replies;
        into->read[part].body_bytes += from->read[part].body_bytes;
    }
    into->background_late |= from->background_late;
    for (int i = 0; i < routes + slow + steps; i++) {
        into->parts[i].scheduled += from->parts[i].scheduled;
        into->parts[i].failed += from->parts[i].failed;
        into->parts[i].replies_meanwhile += from->parts[i].replies_meanwhile;
        histogram_merge(&into->parts[i].latency_ns, &from->parts[i].latency_ns);
        histogram_merge(&into->parts[i].net_latency_ns, &from->parts[i].net_latency_ns);
    }
}

uint64_t breakdown_background_replies(const struct breakdown *breakdown)
{
    return breakdown->heartbeats.answered + (slow ? breakdown->parts[routes].latency_ns.count : 0);
}
