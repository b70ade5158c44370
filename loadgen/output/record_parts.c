#include "loadgen/output/record_parts.h"

#include "loadgen/config/messaging.h"
#include "loadgen/output/values.h"

#include <sys/param.h>

json_t *record_latency(const struct histogram *histogram, uint64_t unanswered, uint64_t wait_ns,
                       bool known)
{
    static const struct {
        const char *name;
        double percent;
    } points[] = {{"min", 0}, {"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99_9", 99.9}, {"max", 100}};
    json_t *object = json_object(), *lower_bounds = json_array(), *rough = json_array();
    for (size_t i = 0; i < sizeof points / sizeof *points; i++) {
        struct percentile found =
            figures_percentile(histogram, unanswered, wait_ns, points[i].percent);
        if (known && found.is_lower_bound)
            json_array_append_new(lower_bounds, json_string(points[i].name));
        if (known && found.is_rough && points[i].name[0] == 'p')
            json_array_append_new(rough, json_string(points[i].name));
        json_object_set_new(object, points[i].name, us_if(known, found.value_ns));
    }
    json_object_set_new(
        object, "mean",
        real_if(known && !unanswered, histogram->sum / NS_PER_US / (double)histogram->count));
    return json_pack("{so s{so so}}", "latency_us", object, "latency_flags", "lower_bound",
                     lower_bounds, "rough", rough);
}

static json_t *statuses(const struct breakdown *breakdown)
{
    json_t *object = json_object();
    for (int status = 0; status < STATUS_CODES; status++) {
        char name[4];
        snprintf(name, sizeof name, "%03d", status);
        if (breakdown->statuses[status])
            json_object_set_new(object, name, count(breakdown->statuses[status]));
    }
    return object;
}

/* Adds its counts and latency to `object`. A slow client's request without a reply is in progress.
 */
static json_t *with_part(json_t *object, const struct trial *trial, int place)
{
    const struct window *window = &trial->stats.window;
    const struct part *part = &window->breakdown.parts[place];
    bool slow = place == breakdown_slow_clients();
    uint64_t completed = part->latency_ns.count, open = part->scheduled - completed - part->failed;
    json_object_update_new(object,
                           json_pack("{so so so so}", "scheduled", count(part->scheduled),
                                     "completed", count(completed), "failed", count(part->failed),
                                     slow ? "unfinished" : "unanswered", count(open)));
    json_object_update_new(object, record_latency(&part->latency_ns, slow ? 0 : open,
                                                  window->unanswered_wait_ns, completed > 0));
    return object;
}

json_t *record_mean_reply_bytes(const struct trial *trial, size_t part)
{
    const struct reply_count *read = &trial->stats.window.breakdown.read[part];
    return read->replies ? count((read->body_bytes + read->replies / 2) / read->replies)
                         : json_null();
}

static json_t *by_request(const struct trial *trial)
{
    const struct routes *routes = &trial->options->routes;
    json_t *array = json_array();
    for (size_t i = 0; i < routes->part_count; i++) {
        const struct route_part *part = &routes->parts[i];
        const struct request_route *route = &routes->all[part->route];
        bool is_alone = part->routes == 1;
        const char *name = route->is_named ? route->name : NULL;
        json_t *object =
            json_pack("{ss ss ss? so sf so}", "path", is_alone ? route->path : "*", "method",
                      is_alone ? route->method : "*", "name", is_alone ? name : "other routes",
                      "routes", count(part->routes), "weight", part->weight, "reply_bytes",
                      record_mean_reply_bytes(trial, i));
        const struct window *window = &trial->stats.window;
        const struct histogram *net = &window->breakdown.parts[breakdown_route(i)].net_latency_ns;
        bool is_known = window->pauses_watched && net->count > 0 && !window->unanswered;
        json_object_set_new(object, "net_latency",
                            json_pack("{so so}", "p50_us",
                                      us_if(is_known, histogram_percentile(net, 50)), "p99_us",
                                      us_if(is_known, histogram_percentile(net, 99))));
        json_array_append_new(array, with_part(object, trial, breakdown_route(i)));
    }
    return array;
}

static json_t *varying(const struct trial *trial)
{
    const struct connection_stats *seen = &trial->stats.connections;
    json_t *names = json_array();
    for (uint32_t i = 0; i < seen->varying_count; i++)
        json_array_append_new(names,
                              json_string(trial->options->routes.all[seen->varying[i]].name));
    return names;
}

static json_t *ramp(const struct trial *trial)
{
    struct ramp rates = trial->options->ramp;
    double step_s = seconds(trial->options->duration_ns) / RAMP_STEPS;
    json_t *array = json_array();
    for (size_t step = 0; step < RAMP_STEPS; step++) {
        const struct part *part = &trial->stats.window.breakdown.parts[breakdown_step(step)];
        double middle = (double)step + 0.5;
        json_t *object =
            json_pack("{sf sf sf}", "time_s", middle * step_s, "offered_per_s",
                      rates.from_per_s + (rates.to_per_s - rates.from_per_s) * middle / RAMP_STEPS,
                      "rate_per_s", (double)part->replies_meanwhile / step_s);
        json_array_append_new(array, with_part(object, trial, breakdown_step(step)));
    }
    return array;
}

static json_t *slow_clients(const struct trial *trial)
{
    const struct options *options = trial->options;
    json_t *object = json_pack(
        "{so so so}", "clients", count(options->slow_clients), "send_bytes_per_s",
        integer_if(options->slow_send_per_s, options->slow_send_per_s), "read_bytes_per_s",
        integer_if(options->slow_read_per_s, options->slow_read_per_s));
    return with_part(object, trial, breakdown_slow_clients());
}

static json_t *heartbeats(const struct trial *trial)
{
    const struct breakdown *breakdown = &trial->stats.window.breakdown;
    return json_pack("{sf so so so}", "interval_s", seconds(trial->options->heartbeat_ns), "sent",
                     count(breakdown->heartbeats.sent), "answered",
                     count(breakdown->heartbeats.answered), "skipped",
                     count(breakdown->heartbeats.skipped));
}

/* Only the percentiles of record_latency. */
static json_t *percentiles(const struct histogram *histogram, uint64_t missing, uint64_t wait_ns)
{
    json_t *both = record_latency(histogram, missing, wait_ns, histogram->count > 0);
    json_t *times = json_incref(json_object_get(both, "latency_us"));
    json_decref(both);
    return times;
}

static json_t *tls(const struct trial *trial)
{
    const struct tls_stats *stats = &trial->stats.tls;
    return json_pack("{ss ss sb so so so}", "version", stats->version, "cipher", stats->cipher,
                     "verified", !trial->options->insecure, "handshakes", count(stats->handshakes),
                     "timed", count(stats->handshake_ns.count), "handshake_us",
                     percentiles(&stats->handshake_ns, 0, 0));
}

static json_t *deliveries(const struct trial *trial, const struct figures *figures)
{
    const struct deliveries *own = &trial->deliveries;
    const struct window *window = &trial->stats.window;
    const struct server_counters *before = &trial->stats.target.before,
                                 *after = &trial->stats.target.after;
    bool counted = before->known && after->known;
    json_t *object =
        json_pack("{ss so so so so so so}", "kind", messaging_push_name(trial->options->push),
                  "expected", count(own->expected), "received", count(own->received), "lost",
                  count(deliveries_lost(own)), "late", count(own->late), "polls", count(own->polls),
                  "slow_subscribers", count(trial->options->slow_clients));
    json_object_update_new(
        object, json_pack("{so so so so so so so}", "dropped",
                          integer_if(counted, (uint64_t)(after->dropped - before->dropped)),
                          "cpu_us", real(figures->per_delivery.cpu_us), "syscalls",
                          real(figures->per_delivery.syscalls), "bytes",
                          real(figures->per_delivery.bytes_in), "request_bytes",
                          real(figures->per_delivery.bytes_out), "last_us",
                          percentiles(&own->last_ns, window->scheduled - own->last_ns.count,
                                      window->unanswered_wait_ns),
                          "read_lag_us", percentiles(&own->read_lag_ns, 0, 0)));
    return object;
}

void record_add_parts(json_t *record, const struct trial *trial, const struct figures *figures)
{
    const struct options *options = trial->options;
    json_object_set_new(record, "statuses", statuses(&trial->stats.window.breakdown));
    if (trial->stats.tls.handshakes)
        json_object_set_new(record, "tls", tls(trial));
    if (trial->stats.connections.varying_count)
        json_object_set_new(record, "varying", varying(trial));
    if (options->numbers_messages)
        json_object_set_new(record, "passed_over",
                            count(trial->stats.connections.passed_over.count));
    if (!trial->stats.measured)
        return;
    if (options->has_mix)
        json_object_set_new(record, "by_request", by_request(trial));
    if (options->wait_ns && !trial->stats.window.unanswered)
        json_object_set_new(record, "beyond_wait_us",
                            percentiles(&trial->stats.window.beyond_wait_ns, 0, 0));
    if (ramp_given(options->ramp))
        json_object_set_new(record, "ramp", ramp(trial));
    if (options->push)
        json_object_set_new(record, "deliveries", deliveries(trial, figures));
    else if (options->slow_clients)
        json_object_set_new(record, "slow_clients", slow_clients(trial));
    if (options->heartbeat_ns)
        json_object_set_new(record, "heartbeats", heartbeats(trial));
}
