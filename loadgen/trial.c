#include "loadgen/trial.h"

#include "loadgen/progress.h"
#include "os/clock.h"
#include "os/descriptors.h"

#include <stdlib.h>

volatile sig_atomic_t trial_interrupted;

static void make_clients(struct trial *trial)
{
    const struct options *options = trial->options;
    struct choice choice = {options->seed << 32, options->active, options->connections};
    trial->clients =
        descriptors_table(options->connections + options->slow_calls, sizeof *trial->clients);
    for (size_t i = 0; i < options->connections + options->slow_calls; i++)
        trial->clients[i] = (struct client){
            .wire.fd = -1, .active = i < options->connections && schedule_choose(&choice)};
    trial->rule = (struct reply_rule){
        .mode = options->any_body      ? BODY_ANY
                : options->expect.data ? BODY_EXACT
                                       : BODY_KEEP,
        .raw = options->url.raw,
        .body = options->expect.data,
        .body_bytes = options->expect.length,
    };
    client_init_all(&trial->address, &trial->tally);
    /* An open loop must know when each send left, and short connections gain nothing. */
    wire_init(options->rate_per_s == 0 && !options->new_connection && !options->no_batching);
}

/* Spinning is the more punctual, but on the server's core it would take the server's time. */
static void choose_pacing(struct trial *trial)
{
    const struct options *options = trial->options;
    cpu_set_t own, server, both;
    sched_getaffinity(0, sizeof own, &own);
    both = own;
    if (options->server_pid &&
        sched_getaffinity(options->server_pid, sizeof server, &server) == 0) {
        CPU_OR(&both, &own, &server);
        trial->shared_core = true;
    }
    trial->shared_core &= CPU_COUNT(&both) == 1;
    trial->noise.cpus = both;
    trial->spins =
        options->rate_per_s > 0 &&
        (options->pacing == PACING_AUTO ? !trial->shared_core : options->pacing == PACING_SPIN);
}

/* Asks over a connection that is open already, since a server at its limit takes no more. */
static struct server_counters fetch_counters(struct trial *trial)
{
    if (!trial->c10k_server || trial->tally.lost || trial->tally.window.unanswered)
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

/* The load pauses at both edges, so the server's figures cover exactly the window's requests. */
static void measure(struct trial *trial, const struct message *message)
{
    const struct options *options = trial->options;
    struct server_usage *server = &trial->server;
    static struct reply_rule any_body = {BODY_ANY};
    if (options->slow_path)
        trial->slow_message = message_make(options, options->slow_path, 1, true, &any_body);
    server->before = fetch_counters(trial);
    observe_begin(server, options->server_pid);
    noise_begin(&trial->noise);
    trial_drive(trial, message, options->duration_ns, true);
    noise_end(&trial->noise);
    observe_end(server);
    progress_show("Checking", 1, trial->tally.proven, "connections");
    if (server->cpu_known)
        memory_end(&trial->memory, options->server_pid);
    server->after = fetch_counters(trial);
    trial->measured = true;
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

void trial_run(struct trial *trial)
{
    const struct options *options = trial->options;
    struct tally *tally = &trial->tally;
    make_clients(trial);
    memory_begin(&trial->memory, options->server_pid);
    trial_prove(trial);
    choose_pacing(trial);

    if (tally->proven == options->connections && tally->lost == 0) {
        struct message message = message_make(options, options->url.target, options->pipeline,
                                              options->new_connection, &trial->rule);
        if (options->warmup_ns) {
            trial_drive(trial, &message, options->warmup_ns, false);
            tally->window.unanswered -= tally->window.scheduled - tally->window.sent; /* dropped */
        }
        /* After a fault the warm-up's counts stand, to show what became of its requests. */
        if (tally->lost == 0 && !trial_interrupted)
            measure(trial, &message);
        else
            tally->window.scheduled = tally->window.sent;
        check_survivors();
        free(message.bytes);
    }
    for (size_t i = 0; i < options->connections + options->slow_calls; i++)
        wire_close(&trial->clients[i].wire);
    free(trial->slow_message.bytes);
    if (!options->expect.data)
        free(trial->rule.body);
    progress_clear();
}
