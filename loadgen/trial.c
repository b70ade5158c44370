#include "loadgen/trial.h"

#include "loadgen/crew.h"
#include "loadgen/progress.h"
#include "loadgen/sources.h"
#include "loadgen/verdict.h"
#include "os/descriptors.h"
#include "os/procfile.h"

#include <stdlib.h>

volatile sig_atomic_t trial_interrupted;

static void make_clients(struct trial *trial)
{
    const struct options *options = trial->options;
    const struct shard *shard = &trial->shard;
    struct choice choice = {shard->seed << 32 | shard->seed >> 32, shard->active,
                            shard->connections};
    trial->clients =
        descriptors_table(shard->connections + shard->slow_calls, sizeof *trial->clients);
    for (size_t i = 0; i < shard->connections + shard->slow_calls; i++)
        trial->clients[i] = (struct client){
            .wire.fd = -1, .active = i < shard->connections && schedule_choose(&choice)};
    trial->rule = (struct reply_rule){
        .mode = options->any_body      ? BODY_ANY
                : options->expect.data ? BODY_EXACT
                                       : BODY_KEEP,
        .raw = options->url.raw,
        .body = options->expect.data,
        .body_bytes = options->expect.length,
    };
    client_init_all(&trial->tally.address, &trial->tally);
    sources_init(options, shard->first);
    /* An open loop must know when each send left, and short connections gain nothing. */
    wire_init(shard->active && options->rate_per_s == 0 && !options->new_connection &&
              !options->no_batching);
    if (shard->active)
        snprintf(trial->tally.io, sizeof trial->tally.io, "%s", wire_method());
}

/* Spinning is the more punctual, but on a shared core it would take somebody else's time. */
static void choose_pacing(struct trial *trial)
{
    const struct shard *shard = &trial->shard;
    struct tally *tally = &trial->tally;
    tally->shared_core = shard->beside_server && CPU_COUNT(&shard->cpus) == 1 &&
                         shard->connections && (shard->server_known || tally->shared_core);
    bool spin = trial->options->pacing == PACING_AUTO ? !tally->shared_core && shard->crowding <= 1
                                                      : trial->options->pacing == PACING_SPIN;
    tally->spins = shard->rate_per_s > 0 && spin;
    tally->sleeps = shard->rate_per_s > 0 && !spin;
}

/* Asks over a connection that is open already, since a server at its limit takes no more. */
static struct server_counters fetch_counters(struct trial *trial)
{
    const struct tally *tally = &trial->tally;
    if (trial->shard.first || !tally->c10k_server || tally->lost || tally->window.unanswered)
        return observe_parse_counters(NULL);
    struct client *client = &trial->clients[0];
    struct reply_rule rule = {BODY_KEEP};
    struct message message = message_make(trial->options, "/stats", 1, false, &rule);
    uint64_t deadline_ns = clock_now_ns() + trial->options->timeout_ns;
    client_request(client, &message);
    while (client->awaited && clock_now_ns() < deadline_ns) {
        wire_wait(deadline_ns);
        for (struct news news; client_next(&news);)
            continue;
    }
    if (client->awaited)
        client_fault(client, FAULT_LOST, "no reply to /stats within the timeout");
    client->awaited = 0;
    struct server_counters counters = observe_parse_counters(rule.body);
    free(rule.body);
    free(message.bytes);
    return counters;
}

/* Returns whether the window is worth opening. */
static bool warm_up(struct trial *trial, const struct message *message)
{
    struct window *window = &trial->tally.window;
    if (trial->shard.active && trial->options->warmup_ns) {
        trial_drive(trial, message, trial->options->warmup_ns, false);
        window->unanswered -= window->scheduled - window->sent; /* dropped */
        /* After a fault these counts stand, to show what became of the requests. */
        window->scheduled = window->sent;
    }
    return trial->tally.lost == 0 && !trial_interrupted;
}

/* The load pauses at both edges, so the server's figures cover exactly the window's requests. */
static void measure(struct trial *trial, const struct message *message, bool ask_proc)
{
    const struct options *options = trial->options;
    const struct shard *shard = &trial->shard;
    bool fit = warm_up(trial, message);
    if (fit)
        trial->tally.before = fetch_counters(trial);
    bool watching = crew_barrier(shard->active ? 0 : options->warmup_ns) && shard->leads && fit;
    if (watching) {
        observe_begin(&trial->server, options->server_pid, ask_proc);
        trial->noise.cpus = shard->cpus;
        noise_begin(&trial->noise);
    }
    crew_barrier(0);
    if (shard->active && fit) {
        trial_drive(trial, message, options->duration_ns, true);
        verdict_examine(&trial->tally.window, options, shard->rate_per_s);
        trial->tally.measured = true;
    }
    crew_barrier(shard->active ? 0 : options->duration_ns);
    if (watching) {
        noise_end(&trial->noise);
        observe_end(&trial->server);
        progress_show("Checking", 1, options->connections, "connections");
    }
    if (trial->server.cpu_known)
        memory_end(&trial->memory, options->server_pid);
}

/* A closed connection is readable, so an empty wait shows that every one is still there. */
static void check_survivors(void)
{
    for (bool any = true; any;) {
        any = false;
        wire_wait(0);
        for (struct news news; client_next(&news);)
            any |= news.client->broken;
    }
}

static void load(struct trial *trial, struct tally *all)
{
    static struct reply_rule any_body = {BODY_ANY};
    const struct options *options = trial->options;
    const struct shard *shard = &trial->shard;
    struct message message = message_make(options, options->url.target, options->pipeline,
                                          options->new_connection, &trial->rule);
    if (shard->slow_calls)
        trial->slow_message = message_make(options, options->slow_path, 1, true, &any_body);
    measure(trial, &message, !all->c10k_server);
    /* Workers that only hold have been waiting here. Nothing stirs until the lead has finished. */
    bool holds_only = !shard->active && !shard->leads;
    crew_merge(&trial->tally, all, holds_only ? options->warmup_ns + options->duration_ns : 0);
    if (trial->tally.measured)
        trial->tally.after = fetch_counters(trial);
    if (shard->connections)
        check_survivors();
    free(message.bytes);
    free(trial->slow_message.bytes);
}

void trial_run(struct trial *trial)
{
    static struct tally all;
    const struct shard *shard = &trial->shard;
    struct tally *tally = &trial->tally;
    if (shard->connections)
        make_clients(trial);
    if (shard->leads)
        memory_begin(&trial->memory, trial->options->server_pid);
    bool proven = trial_prove(trial, &all);
    choose_pacing(trial);
    if (proven)
        load(trial, &all);

    struct procfile status;
    procfile_read(&status, "/proc/self/status");
    tally->rss_bytes = procfile_field(&status, "VmHWM");
    tally->interrupted = trial_interrupted;
    tally->samples_lost = trial->samples && (fflush(trial->samples) || ferror(trial->samples));
    if (!crew_merge(tally, &all, 0)) /* what the workers last said no longer stands */
        all = (struct tally){.address = all.address, .interrupted = trial_interrupted};
    trial->crew_failure = crew_failure();

    for (size_t i = 0; i < shard->connections + shard->slow_calls; i++)
        wire_close(&trial->clients[i].wire);
    if (!trial->options->expect.data)
        free(trial->rule.body);
    *tally = all;
    progress_clear();
}
