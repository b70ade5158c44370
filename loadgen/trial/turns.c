#include "loadgen/trial/turns.h"

#include "loadgen/trial/request_loop.h"
#include "loadgen/trial/status.h"
#include "os/clock.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_LOW_RATE_PER_S = 5000, LEAD_INS_PER_TURN = 8, MAX_CPU_OUTSIDE_PERCENT = 5 };
enum { MAX_TURNS = 4000 }; /* each is a row of the record */

#define MIN_TURN_NS (3 * NS_PER_MS)
#define MAX_TURN_NS (100 * NS_PER_MS)
#define MAX_SETTLE_NS (50 * NS_PER_MS)
#define MAX_START_UP_NS (500 * NS_PER_MS)
#define MAX_BACKLOG_NS (5 * NS_PER_S) /* from the warm-up, which must not count in a whole set */

/*
 * At a low rate the cost of waking changes within milliseconds, so the shortest turns pair best.
 * At a high rate the caches stay warm under unbroken load, and a turn must outlast refilling them.
 */
static uint64_t turn_length_ns(const struct options *options)
{
    double sends_per_s = options->rate_per_s / (double)options->pipeline;
    uint64_t length_ns = sends_per_s == 0 || sends_per_s > MAX_LOW_RATE_PER_S
                             ? SEGMENT_NS
                             : (uint64_t)fmin(fmax(1.5e9 / sends_per_s, MIN_TURN_NS), MAX_TURN_NS);
    return MAX(length_ns, options->duration_ns / MAX_TURNS);
}

bool turns_prepare_short(struct trial *trial)
{
    struct turn_log *log = &trial->turns;
    log->short_ns = turn_length_ns(trial->options);
    if (!trial_open(trial) || !trial_warm_up(trial))
        return false;
    uint64_t most_ns = log->counts_whole_set ? MAX_BACKLOG_NS : MAX_START_UP_NS;
    if (busy_threads_await_sleep(&trial->busy_threads, most_ns) >= most_ns)
        log->problem = TURNS_NEVER_IDLE;
    return log->problem == TURNS_OK;
}

void turns_begin(struct trial *trial, bool has_stats_route)
{
    server_usage_begin(&trial->server, trial->options->server_pid, !has_stats_route);
    trial->turns.begin_cpu_ns = busy_threads_cpu_ns(&trial->busy_threads);
    trial->window_start_unix_ns = clock_read_ns(CLOCK_REALTIME);
}

/* A process's CPU clock may stop with the process, and then reads as 0. */
static uint64_t cpu_since(const struct trial *trial, uint64_t before_ns)
{
    uint64_t now_ns = busy_threads_cpu_ns(&trial->busy_threads);
    return now_ns > before_ns ? now_ns - before_ns : 0;
}

/* Unmeasured load warms the caches, and waits out a stall that began before the turn. */
static void lead_in(struct trial *trial, uint64_t seed, struct window *scratch)
{
    uint64_t cpu_ns = busy_threads_cpu_ns(&trial->busy_threads);
    uint64_t *requests = &trial->stats.window.lead_in_requests;
    trial_send(trial, &(struct span){false, trial->turns.short_ns / LEAD_INS_PER_TURN, seed},
               scratch);
    *requests += scratch->completed;
    if (scratch->sent == 0 && request_loop_ask(trial, trial->active[0], trial_message(trial)))
        *requests += trial->options->pipeline;
    busy_threads_await_sleep(&trial->busy_threads, MAX_SETTLE_NS);
    trial->turns.lead_in_cpu_ns += cpu_since(trial, cpu_ns);
}

/* The time that a turn's replies stand for. */
static uint64_t load_ns(const struct trial *trial, const struct span *span,
                        const struct window *turn)
{
    uint64_t open_ns = MIN(span->duration_ns, turn->end_ns);
    if (trial->shard.rate_per_s == 0 || turn->behind)
        return MAX(turn->last_reply_ns, open_ns);
    if (!span->turn_ns)
        return open_ns;
    /* A short one ends just after a reply, sooner than so many requests are offered on average. */
    return (uint64_t)((double)turn->scheduled * NS_PER_S / trial->shard.rate_per_s);
}

static void log_turn(struct turn_log *log, const struct turn *turn)
{
    if (log->count % 256 == 0)
        log->turns = reallocarray(log->turns, log->count + 256, sizeof *turn);
    if (!log->turns)
        err(EXIT_FAILURE, "cannot keep the turns");
    log->turns[log->count++] = *turn;
    log->cpu_ns += turn->cpu_ns;
}

bool turns_take(struct trial *trial, uint64_t round)
{
    static struct window window;
    const struct options *options = trial->options;
    struct worker_stats *stats = &trial->stats;
    struct turn_log *log = &trial->turns;
    struct span span = {true, options->duration_ns, trial->shard.seed + (round << 32),
                        log->short_ns};
    if (!stats->measured)
        window_clear(&stats->window); /* of the warm-up's counts */
    stats->measured = true;

    if (log->short_ns)
        lead_in(trial, ~span.seed, &window);
    uint64_t cpu_ns = busy_threads_cpu_ns(&trial->busy_threads);
    trial_send(trial, &span, &window);
    status_examine_window(&window, span.duration_ns, options->timeout_ns, trial->shard.rate_per_s);
    window.behind |= trial->deliveries.late > 0;
    window.load_ns = load_ns(trial, &span, &window);

    /* A stall in which the server computed is its own, whatever else the turn met. */
    bool set_aside = window.pauses_watched && window.net_latency_ns.count < window.completed &&
                     !window.stalls.computing;
    if (log->short_ns) {
        log->slow_drains +=
            options->rate_per_s == 0 && !set_aside && window.end_ns > log->short_ns / 4 * 5;
        window.end_ns += busy_threads_await_sleep(&trial->busy_threads, MAX_SETTLE_NS);
    }
    log_turn(log, &(struct turn){round, window.completed, cpu_since(trial, cpu_ns),
                                 histogram_percentile(&window.latency_ns, 50), set_aside});
    window_append(&stats->window, &window);

    /* A turn of the whole duration is enough, though rounding may leave it one send short. */
    uint64_t gap_ns = window.load_ns / MAX(window.scheduled / options->pipeline, 1);
    bool has_enough = stats->window.load_ns >= options->duration_ns ||
                      window.load_ns + gap_ns >= options->duration_ns || !window.scheduled;
    return !has_enough && !window.behind && !stats->connections.retired && !interrupt_signal;
}

void turns_end(struct trial *trial)
{
    struct server_usage *server = &trial->server;
    struct window *window = &trial->stats.window;
    struct turn_log *log = &trial->turns;
    trial->window_end_unix_ns = clock_read_ns(CLOCK_REALTIME);
    server_usage_end(server);
    if (server->cpu_known)
        memory_end(&trial->memory, trial->options->server_pid);

    /* Work in processes that were not watched may have been taken for another program's. */
    uint64_t seen_ns = log->counts_whole_set ? cpu_since(trial, log->begin_cpu_ns)
                                             : log->cpu_ns + log->lead_in_cpu_ns;
    bool all_seen = server->cpu_ns <= seen_ns + seen_ns * MAX_CPU_OUTSIDE_PERCENT / 100;
    window->pauses_watched &= all_seen;
    if (!log->short_ns)
        return;

    if (log->slow_drains > log->count / 10)
        log->problem = TURNS_SLOW_DRAIN;
    if (log->counts_whole_set && server->cpu_known) { /* but for the share of the lead-ins */
        uint64_t replies = MAX(window->completed + window->lead_in_requests, 1);
        log->whole_cpu_ns = server->cpu_ns;
        server->cpu_ns =
            (uint64_t)((double)server->cpu_ns * (double)window->completed / (double)replies);
        return;
    }
    server->cpu_ns = log->cpu_ns;
    if (server->cpu_known && !all_seen && !window->behind) /* which would work off its queue */
        log->problem = TURNS_CPU_OUTSIDE;
}
