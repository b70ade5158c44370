#include "loadgen/output/record.h"

#include "loadgen/config/variables.h"
#include "loadgen/output/record_parts.h"
#include "loadgen/output/values.h"
#include "loadgen/stats/figures.h"

enum { SCHEMA = 1 };

static json_t *settings(const struct trial *trial)
{
    const struct options *options = trial->options;
    bool open_loop = options->rate_per_s > 0;
    const char *arrivals = options->arrivals == ARRIVALS_POISSON ? "poisson" : "uniform";
    /* A URL may hold bytes that are not UTF-8; then it is null. */
    return json_pack(
        "{so? ss so ss so sf sf sf so sb so ss? so}", "url",
        json_string(variables_shown(options->url_text).text), "address",
        address_format(&trial->stats.target.address).text, "rate_per_s",
        real_if(open_loop, options->rate_per_s), "arrivals", open_loop ? arrivals : "closed",
        "seed", count(options->seed), "duration_s", seconds(options->duration_ns), "warmup_s",
        seconds(options->warmup_ns), "timeout_s", seconds(options->timeout_ns), "pipeline",
        count(options->pipeline), "new_connection", options->new_connection,
        "requests_per_connection",
        integer_if(options->requests_per_connection, options->requests_per_connection), "method",
        options->has_mix || options->url.raw || options->url.websocket || options->push
            ? NULL
            : options->mix.kinds[0].method,
        "body_bytes", integer_if(options->body.data, options->body.length));
}

static json_t *connections(const struct trial *trial)
{
    static const char *const causes[ENDINGS] = {"at_limit", "with_notice", "idle",       "closed",
                                                "reset",    "error",       "wrong_reply"};
    const struct worker_stats *stats = &trial->stats;
    json_t *object = json_object();
    json_object_set_new(object, "asked", count(trial->options->connections));
    json_object_set_new(object, "verified",
                        count(stats->connections.verified - stats->connections.lost));
    json_object_set_new(object, "active", count(trial->options->active));
    json_object_set_new(object, "lost", count(stats->connections.lost));
    json_object_set_new(object, "reopened", count(stats->connections.ended[ENDED_WITH_NOTICE]));
    json_t *ended = json_object();
    for (enum ending cause = 0; cause < ENDINGS; cause++)
        json_object_set_new(ended, causes[cause], count(stats->connections.ended[cause]));
    json_object_set_new(object, "ended", ended);
    return object;
}

static json_t *requests(const struct window *window)
{
    json_t *object = json_object();
    json_object_set_new(object, "scheduled", count(window->scheduled));
    json_object_set_new(object, "completed", count(window->completed));
    json_object_set_new(object, "failed", count(window->failed));
    json_object_set_new(object, "unanswered", count(window->unanswered));
    return object;
}

static json_t *faults(const struct worker_stats *stats)
{
    static const char *const names[FAULT_KINDS] = {NULL,   "connect",   "lost",    "status",
                                                   "body", "malformed", "leftover"};
    json_t *object = json_object();
    for (int fault = FAULT_CONNECT; fault < FAULT_KINDS; fault++)
        json_object_set_new(object, names[fault], count(stats->connections.faults[fault]));
    return object;
}

static json_t *send_lag(const struct histogram *lag_ns, bool measured)
{
    bool known = measured && lag_ns->count > 0;
    return json_pack("{so so so}", "p50", us_if(known, histogram_percentile(lag_ns, 50)), "p99",
                     us_if(known, histogram_percentile(lag_ns, 99)), "max",
                     us_if(known, lag_ns->max));
}

static json_t *buckets(const struct histogram *histogram, bool measured)
{
    json_t *array = json_array();
    for (int bucket = 0; measured && bucket < HISTOGRAM_BUCKETS; bucket++)
        if (histogram->buckets[bucket])
            json_array_append_new(array, json_pack("[oo]",
                                                   count(histogram_bucket_value(histogram, bucket)),
                                                   count(histogram->buckets[bucket])));
    return array;
}

/* The latencies without those that a pause of the machine may have delayed. */
static json_t *net_latency(const struct window *window, bool timed)
{
    const struct histogram *net = &window->net_latency_ns;
    bool watched = timed && window->pauses_watched;
    bool known = watched && net->count > 0 && !window->unanswered;
    return json_pack("{so so so so}", "p50_us", us_if(known, histogram_percentile(net, 50)),
                     "p99_us", us_if(known, histogram_percentile(net, 99)), "set_aside_percent",
                     real_if(watched, 100 * window_set_aside(window)), "histogram_ns",
                     buckets(net, known));
}

/* Null unless they can be told from the machine's pauses, and from a closed loop's own queue. */
static json_t *stalls(const struct trial *trial, bool timed)
{
    const struct window *window = &trial->stats.window;
    if (!timed || !window->pauses_watched || trial->options->rate_per_s == 0)
        return json_null();
    return json_pack("{so so so so}", "count", count(window->stalls.count), "computing",
                     count(window->stalls.computing), "among", count(window->stalls.among),
                     "longest_us", us_if(window->stalls.count > 0, window->stalls.longest_ns));
}

static json_t *turns(const struct turn_log *log)
{
    static const char *const problems[] = {[TURNS_NEVER_IDLE] = "never_idle",
                                           [TURNS_CPU_OUTSIDE] = "cpu_outside",
                                           [TURNS_SLOW_DRAIN] = "slow_drain"};
    json_t *rows = json_array();
    for (const struct turn *turn = log->turns; turn < log->turns + log->count; turn++)
        json_array_append_new(rows,
                              json_pack("[oooob]", count(turn->round), count(turn->completed),
                                        count(turn->cpu_ns), count(turn->p50_ns), turn->set_aside));
    return json_pack("{sf ss? so}", "length_s", seconds(log->short_ns), "problem",
                     problems[log->problem], "rows", rows);
}

static json_t *timeline(const struct window *window)
{
    json_t *array = json_array();
    for (int slice = 0; slice < WINDOW_TIMELINE_SLICES; slice++)
        json_array_append_new(array,
                              us_if(window->timeline_ns[slice] > 0, window->timeline_ns[slice]));
    return array;
}

static void add_cpu(json_t *object, struct cpu_figures cpu)
{
    json_object_set_new(object, "cpu_percent", real(cpu.percent));
    json_object_set_new(object, "cpu_us_per_request", real(cpu.us_per_request));
}

static void add_memory(json_t *object, const struct memory *memory, const struct figures *figures)
{
    bool known = memory->known;
    json_object_set_new(object, "rss_bytes", integer_if(memory->rss_bytes > 0, memory->rss_bytes));
    json_object_set_new(object, "peak_rss_bytes", integer_if(known, memory->peak_rss_bytes));
    json_object_set_new(object, "virtual_bytes", integer_if(known, memory->virtual_bytes));
    json_object_set_new(object, "page_table_bytes", integer_if(known, memory->page_table_bytes));
    json_object_set_new(object, "kernel_bytes", whole(figures->kernel_bytes));
    json_object_set_new(object, "rss_bytes_per_connection",
                        real(figures->per_connection.process_bytes));
    json_object_set_new(object, "kernel_bytes_per_connection",
                        real(figures->per_connection.kernel_bytes));
    json_object_set_new(object, "memory_bytes_per_connection", real(figures->per_connection.bytes));
}

static json_t *memory_timeline(const struct memory_timeline *timeline)
{
    json_t *array = json_array();
    for (size_t i = 0; i < timeline->count; i++)
        json_array_append_new(array, count(timeline->bytes[i]));
    return array;
}

static void add_counters(json_t *object, const struct target_stats *target,
                         const struct figures *figures)
{
    json_object_set_new(object, "connections",
                        integer_if(target->before.known && target->after.known,
                                   (uint64_t)target->after.connections));
    json_t *accepted = json_array();
    for (size_t i = 0; i < target->after.workers; i++)
        json_array_append_new(accepted, count((uint64_t)target->after.accepted_by_worker[i]));
    json_object_set_new(object, "accepted_by_worker", accepted);
    json_object_set_new(object, "context_switches", whole(figures->context_switches));
    json_object_set_new(object, "context_switches_per_request",
                        real(figures->per_request.context_switches));
    json_object_set_new(object, "wakeups", whole(figures->wakeups));
    json_object_set_new(object, "wakeups_per_request", real(figures->per_request.wakeups));
    json_object_set_new(object, "events_per_wakeup", real(figures->events_per_wakeup));
    json_object_set_new(object, "syscalls_per_request", real(figures->per_request.syscalls));
}

/* Why its figures may leave out some of its work. */
static json_t *uncounted(const struct trial *trial)
{
    const struct options *options = trial->options;
    if ((options->given_pid && options->server_pid != options->given_pid) ||
        trial->server.did_no_work)
        return json_string("other_listener");
    return trial->server.children_unrecorded ? json_string("children") : json_null();
}

static json_t *server(const struct trial *trial, const struct figures *figures)
{
    const struct server_usage *usage = &trial->server;
    json_t *object = json_object();
    add_cpu(object, figures->server_cpu);
    add_memory(object, &trial->memory, figures);
    json_object_set_new(object, "data_bytes_over_time", memory_timeline(&trial->memory_timeline));
    add_counters(object, &trial->stats.target, figures);
    json_object_set_new(object, "user_percent", real(figures->user_percent));
    json_object_set_new(object, "processes",
                        integer_if(usage->cpu_known && usage->pid, usage->processes));
    json_object_set_new(object, "threads",
                        integer_if(usage->cpu_known && usage->pid, usage->threads));
    json_object_set_new(object, "uncounted", uncounted(trial));
    const char *system = trial->stats.target.after.system;
    json_object_set_new(object, "system", *system ? json_string(system) : json_null());
    bool was_found = usage->cpu_known && usage->pid && !trial->options->given_pid;
    json_object_set_new(object, "found",
                        was_found ? json_string(trial->options->found_name) : json_null());
    return object;
}

static json_t *generator(const struct trial *trial, const struct figures *figures)
{
    const struct worker_stats *stats = &trial->stats;
    const struct window *window = &stats->window;
    const char *pacing = stats->generator.sleeps  ? "sleep"
                         : stats->generator.spins ? "spin"
                                                  : "none";
    json_t *object =
        json_pack("{ss? ss sb so}", "io", stats->generator.io[0] ? stats->generator.io : NULL,
                  "pacing", pacing, "shares_core", stats->generator.shared_core, "workers",
                  count(trial->shard.workers));
    add_cpu(object, figures->generator_cpu);
    json_object_set_new(object, "busy_percent", real(figures->generator_busy_percent));
    json_object_set_new(object, "longest_stall_us",
                        us_if(trial->stats.measured, window->longest_stall_ns));
    json_object_set_new(object, "rss_bytes",
                        integer_if(stats->generator.rss_bytes > 0, stats->generator.rss_bytes));
    return object;
}

static size_t commonest_part(const struct trial *trial)
{
    const struct options *options = trial->options;
    return options->routes.all[options->mix.kinds[trial->workload.commonest].route].part;
}

json_t *record_make(const struct trial *trial, const struct assessment *assessment)
{
    const struct window *window = &trial->stats.window;
    struct figures figures = figures_of(trial->options, &trial->stats, &trial->server,
                                        &trial->memory, &trial->deliveries);
    bool timed = trial->stats.measured && window->latency_ns.count > 0;
    uint64_t missing = trial->options->push
                           ? trial->deliveries.expected - trial->deliveries.received
                           : window->unanswered;
    json_t *warnings = json_array();
    for (int i = 0; i < assessment->warning_count; i++)
        json_array_append_new(warnings, json_string(assessment->warnings[i]));

    json_t *record = json_pack("{si ss ss ss? so}", "schema", SCHEMA, "version", C10K_VERSION,
                               "status", status_name(assessment->status), "reason",
                               assessment->status == STATUS_OK ? NULL : assessment->reason,
                               "warnings", warnings);
    json_object_set_new(record, "settings", settings(trial));
    json_object_set_new(record, "rate_per_s", real(figures.rate_per_s));
    json_object_set_new(record, "connect_s",
                        real_if(trial->stats.connections.verified == trial->options->connections,
                                seconds(trial->stats.connections.connect_ns)));
    const struct connection_stats *seen = &trial->stats.connections;
    json_object_set_new(record, "reply_bytes",
                        seen->body_digest ? count(seen->body_bytes)
                                          : record_mean_reply_bytes(trial, commonest_part(trial)));
    json_object_set_new(record, "wrong_status", integer_if(seen->wrong_status, seen->wrong_status));
    json_object_set_new(record, "connections", connections(trial));
    json_object_set_new(record, "requests", requests(window));
    json_object_set_new(record, "faults", faults(&trial->stats));
    json_object_update_new(
        record, record_latency(&window->latency_ns, missing, window->unanswered_wait_ns, timed));
    json_object_set_new(record, "send_lag_us",
                        send_lag(&window->send_lag_ns, trial->stats.measured));
    json_object_set_new(record, "server", server(trial, &figures));
    json_object_set_new(record, "generator", generator(trial, &figures));
    json_object_set_new(record, "noise",
                        json_pack("{sb so so}", "disturbed", assessment->disturbed, "steal_percent",
                                  real(assessment->steal_percent), "other_load_percent",
                                  real(assessment->other_load_percent)));
    json_object_set_new(record, "histogram_ns",
                        buckets(&window->latency_ns, trial->stats.measured));
    if (trial->options->slow_path && trial->stats.measured)
        json_object_set_new(record, "timeline_us", timeline(window));
    json_object_set_new(record, "net_latency", net_latency(window, timed));
    json_object_set_new(record, "stalls", stalls(trial, timed));
    json_object_set_new(record, "window_unix_us",
                        json_pack("[oo]", count(trial->window_start_unix_ns / NS_PER_US),
                                  count(trial->window_end_unix_ns / NS_PER_US)));
    record_add_parts(record, trial, &figures);
    if (trial->turns.short_ns)
        json_object_set_new(record, "turns", turns(&trial->turns));
    return record;
}

void record_write(FILE *stream, const json_t *record)
{
    json_dumpf(record, stream, JSON_COMPACT | JSON_REAL_PRECISION(7));
    fputc('\n', stream);
}
