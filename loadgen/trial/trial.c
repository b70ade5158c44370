#include "loadgen/trial/trial.h"

#include "cli/progress.h"
#include "loadgen/monitor/quota.h"
#include "loadgen/net/payload.h"
#include "loadgen/net/publisher.h"
#include "loadgen/net/sources.h"
#include "loadgen/net/subscribers.h"
#include "loadgen/net/tls.h"
#include "loadgen/trial/first_replies.h"
#include "loadgen/trial/push_loop.h"
#include "loadgen/trial/status.h"
#include "loadgen/workers/workers.h"
#include "os/descriptors.h"
#include "os/linux/procfile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static struct worker_stats all; /* of every worker, as last merged */

/*
 * An open loop must know when each send left, and short connections gain nothing. TLS, slow clients
 * and a body that may be answered before it has gone need to see each send's result.
 */
static bool may_batch(const struct options *options)
{
    size_t largest_bytes = 0;
    for (size_t i = 0; i < options->mix.count; i++)
        largest_bytes = MAX(largest_bytes, options->mix.kinds[i].body.length);
    return options->rate_per_s == 0 && !options->no_batching && !options->requests_per_connection &&
           !options->url.tls && !options->url.websocket && !options->slow_clients &&
           largest_bytes <= 4096;
}

static void make_clients(struct trial *trial)
{
    const struct options *options = trial->options;
    const struct shard *shard = &trial->shard;
    struct choice choice = {shard->seed << 32 | shard->seed >> 32,
                            shard->active + shard->slow_clients, shard->connections};
    trial->clients =
        descriptors_table(shard->connections + shard->slow_calls, sizeof *trial->clients);
    for (size_t i = 0; i < shard->connections + shard->slow_calls; i++)
        trial->clients[i] = (struct client){
            .transport.fd = -1, .active = i < shard->connections && schedule_choose(&choice)};
    trial->active =
        descriptors_table(shard->active + shard->slow_clients + 1, sizeof(struct client *));
    for (size_t i = 0, listed = 0; i < shard->connections; i++)
        if (trial->clients[i].active)
            trial->active[listed++] = &trial->clients[i];
    background_init(&trial->background, options, &trial->workload, trial->clients,
                    shard->connections, trial->active + shard->active, shard->slow_clients);
    if (options->push) {
        trial->subscription = subscribers_init(options, trial->clients);
        trial->publisher = publisher_init(options, &trial->control);
    }
    client_init_all(options, &trial->stats.target.address, &trial->stats.connections);
    sources_init(options, shard->first);
    if (options->url.tls)
        tls_init(options);
    transport_init(shard->active && may_batch(options));
    if (options->orderly_close)
        transport_close_in_order();
    if (shard->active)
        snprintf(trial->stats.generator.io, sizeof trial->stats.generator.io, "%s",
                 transport_method());
}

/* Spinning sends on time best, but it would take a shared core or a quota from the server. */
static void choose_pacing(struct trial *trial)
{
    const struct shard *shard = &trial->shard;
    struct worker_stats *stats = &trial->stats;
    stats->generator.shared_core = shard->beside_server && CPU_COUNT(&shard->cpus) == 1 &&
                                   shard->connections &&
                                   (shard->server_known || stats->generator.shared_core);
    bool has_own_core =
        !stats->generator.shared_core && shard->senders_per_core <= 1 && quota_own().cpus >= 2;
    bool spin = trial->options->pacing == PACING_AUTO ? has_own_core
                                                      : trial->options->pacing == PACING_SPIN;
    stats->generator.spins = shard->rate_per_s > 0 && spin;
    stats->generator.sleeps = shard->rate_per_s > 0 && !spin;
}

/* Asks over a connection that is open already, since a server at its limit takes no more. */
static struct server_counters fetch_counters(struct trial *trial)
{
    const struct worker_stats *stats = &trial->stats;
    const struct options *options = trial->options;
    bool ours = stats->target.has_stats_route;
    struct client *client =
        ours && !options->push && !options->url.websocket ? trial->clients : &trial->control;
    if (trial->shard.first || !(ours || options->server_stats) || stats->connections.retired ||
        (stats->window.unanswered && !options->server_stats) || client->awaited || client->broken)
        return server_counters_parse(NULL);
    static bool any_status[STATUS_CODES];
    struct reply_rule rule = {BODY_KEEP};
    struct message message = message_get(options, "/stats", 0, &rule);
    message.accepted = ours ? NULL : memset(any_status, true, sizeof any_status);
    message.may_close = message.optional = !ours;
    if (!request_loop_ask(trial, client, &message) && !client->broken)
        client_fault(client, FAULT_LOST, "no reply to /stats within the timeout");
    client->awaited = 0;
    client->message = NULL;
    client->broken &= ours;
    struct server_counters counters = server_counters_parse(rule.body);
    free(rule.body);
    free(message.bytes);
    return counters;
}

static void ask_on_each_active_connection(void *context)
{
    struct trial *trial = context;
    uint64_t deadline_ns = clock_now_ns() + NS_PER_S / 4;
    const struct message *message =
        trial->options->wait_ns ? &trial->workload.opening : trial_message(trial);
    for (size_t i = 0; i < trial->shard.active && clock_now_ns() < deadline_ns; i++)
        if (!request_loop_ask(trial, trial->active[i], message))
            return;
}

static void watch_pauses(struct trial *trial)
{
    const struct options *options = trial->options;
    busy_threads_find(&trial->busy_threads, options->server_pid, ask_on_each_active_connection,
                      trial);
    size_t spare_files = (size_t)descriptors_raise_limit() - options->connections -
                         options->slow_calls - RESERVED_DESCRIPTORS;
    if (!trial->stats.generator.shared_core) /* where each side waits for the other */
        pauses_open(&trial->pauses, &trial->busy_threads, spare_files + 2);
}

void trial_send(struct trial *trial, const struct span *span, struct window *window)
{
    (trial->options->push ? push_loop_run : request_loop_run)(trial, span, window);
}

bool trial_warm_up(struct trial *trial)
{
    const struct options *options = trial->options;
    struct window *window = &trial->stats.window;
    if (trial->shard.active && trial->shard.is_leader && options->server_pid && !options->push)
        watch_pauses(trial);
    if (trial->shard.active && options->warmup_ns) {
        trial_send(trial, &(struct span){false, options->warmup_ns, ~trial->shard.seed}, window);
        window->unanswered -= window->scheduled - window->sent; /* dropped */
        /* After a fault the window never opens, and the record shows these counts. */
        window->scheduled = window->sent;
    }
    first_replies_check(trial);
    client_learn_changes(false);
    if (trial->stats.connections.retired || interrupt_signal)
        return false;
    trial->stats.target.before = fetch_counters(trial);
    return true;
}

/* The load pauses at both edges, so the server's figures cover exactly the window's requests. */
static void measure(struct trial *trial)
{
    const struct options *options = trial->options;
    const struct shard *shard = &trial->shard;
    bool ready = trial_warm_up(trial);
    bool watching =
        workers_barrier(shard->active ? 0 : options->warmup_ns) && shard->is_leader && ready;
    if (watching) {
        turns_begin(trial, all.target.has_stats_route);
        trial->noise = shard_noise(shard);
        noise_begin(&trial->noise);
    }
    workers_barrier(0);
    if (shard->active && ready)
        turns_take(trial, 0);
    workers_barrier(shard->active ? 0 : options->duration_ns);
    if (watching) {
        noise_end(&trial->noise);
        turns_end(trial);
        progress_show("Checking", 1, options->connections, "connections");
    }

    /* Workers wait here until the leader has read the server's figures. */
    bool holds_only = !shard->active && !shard->is_leader;
    workers_merge(&trial->stats, &all, holds_only ? options->warmup_ns + options->duration_ns : 0);
}

/* A closed connection is readable, so an empty wait shows that every one is still there. */
static void check_connections_open(void)
{
    for (bool any = true; any;) {
        any = false;
        transport_wait(0);
        for (struct client_event event; client_next(&event);)
            any |= event.client->transport.fd < 0;
    }
}

void trial_check(struct trial *trial)
{
    if (trial->stats.measured)
        trial->stats.target.after = fetch_counters(trial);
    client_replace_ended(false);
    if (trial->shard.connections)
        check_connections_open();
}

/*
 * Connections that opened together would all reach their limit together. So each starts as if it
 * had served part of it. Multiples of the golden ratio spread those parts evenly.
 */
static void spread_renewals(struct trial *trial)
{
    size_t limit = trial->options->requests_per_connection;
    for (size_t i = 0; i < trial->shard.active && limit > 1; i++) {
        struct client *client = trial->active[i];
        client->served =
            MAX(client->served, (unsigned)(fmod((double)i * GOLDEN_RATIO, 1) * (double)limit));
    }
}

bool trial_open(struct trial *trial)
{
    static struct reply_rule any_body = {BODY_ANY};
    const struct options *options = trial->options;
    trial->control.transport.fd = -1;
    if (options->numbers_messages)
        payload_init(options);
    workload_make(&trial->workload, options);
    client_learn_changes(true);
    if (trial->shard.slow_calls)
        trial->slow_message = message_get(options, options->slow_path, 1, &any_body);
    if (trial->shard.connections)
        make_clients(trial);
    if (trial->shard.is_leader)
        memory_begin(&trial->memory, options->server_pid);
    bool verified = trial_connect(trial, &all);
    if (verified) {
        background_start(&trial->background, ~trial->shard.seed);
        client_replace_ended(true);
        spread_renewals(trial);
    }
    choose_pacing(trial);
    return verified;
}

void trial_close(struct trial *trial)
{
    const struct shard *shard = &trial->shard;
    struct worker_stats *stats = &trial->stats;
    pauses_close(&trial->pauses);
    for (size_t i = 0; i < shard->connections; i++)
        if (!client_is_slow(&trial->clients[i]))
            client_note_unfinished(&trial->clients[i]);
    for (size_t i = 0; i < trial->workload.count; i++) {
        const struct workload_kind *kind = &trial->workload.kinds[i];
        struct reply_count *read = &stats->window.breakdown.read[kind->message.route->part];
        read->replies += kind->rule.read.replies;
        read->body_bytes += kind->rule.read.body_bytes;
    }
    struct procfile status;
    procfile_read(&status, "/proc/self/status");
    stats->generator.rss_bytes = procfile_field(&status, "VmHWM");
    stats->interrupted = interrupt_signal;
    stats->generator.samples_lost =
        trial->samples && (fflush(trial->samples) || ferror(trial->samples));
    if (!workers_merge(stats, &all, 0)) { /* a worker was lost, so the counts are incomplete */
        struct address address = all.target.address;
        memset(&all, 0, worker_stats_bytes());
        all.target.address = address;
        all.interrupted = interrupt_signal;
    }
    trial->workers_failure = workers_failure();

    for (size_t i = 0; i < shard->connections + shard->slow_calls; i++)
        transport_close(&trial->clients[i].transport);
    transport_close(&trial->control.transport);
    if (trial->subscription) {
        subscribers_free();
        publisher_free();
    }
    workload_free(&trial->workload, trial->options);
    free(trial->slow_message.bytes);
    worker_stats_copy(stats, &all);
    progress_clear();
}

/* A server that has run for long keeps memory from earlier clients, so its growth says nothing. */
static void take_usage_from_stats(struct trial *trial)
{
    const struct server_counters *before = &trial->stats.target.before,
                                 *after = &trial->stats.target.after;
    if (before->cpu_ns > 0 && after->cpu_ns > before->cpu_ns)
        trial->server = (struct server_usage){.cpu_known = true,
                                              .cpu_ns = (uint64_t)(after->cpu_ns - before->cpu_ns)};
    uint64_t rss_bytes =
        trial->server.pid ? trial->memory.rss_bytes : (uint64_t)MAX(after->rss_bytes, 0);
    trial->memory = (struct memory){.rss_bytes = rss_bytes};
}

/* The server's own count tells, unless clients that are counted apart sent some of them. */
static bool had_other_clients(const struct trial *trial)
{
    const struct options *options = trial->options;
    const struct server_counters *before = &trial->stats.target.before,
                                 *after = &trial->stats.target.after;
    if (!before->known || !after->known || options->push || options->slow_clients ||
        options->heartbeat_ns)
        return false;
    uint64_t ours = trial->stats.window.scheduled + options->slow_calls + 2; /* and for /stats */
    return after->requests - before->requests > (int64_t)(ours + ours / 20);
}

void trial_run(struct trial *trial)
{
    if (trial_open(trial)) {
        measure(trial);
        trial_check(trial);
    }
    trial_close(trial);
    if (trial->server.cpu_known && !trial->server.cpu_ns && trial->stats.window.completed) {
        trial->server = (struct server_usage){.did_no_work = true};
        trial->memory = (struct memory){0};
    }
    noise_discount(&trial->noise, trial->server.cpu_ns, trial->stats.window.cpu_beside_server_ns);
    if (trial->options->server_stats)
        take_usage_from_stats(trial);
    if (had_other_clients(trial))
        trial->server = (struct server_usage){.had_other_clients = true};
}
