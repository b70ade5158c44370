#include "loadgen/trial/status.h"

#include "os/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#define STALL_NS (100 * NS_PER_MS)

static const struct {
    const char *name;
    int exit_code;
} statuses[] = {
    [STATUS_OK] = {"ok", 0},
    [STATUS_OVERLOADED] = {"overloaded", 3},
    [STATUS_GENERATOR_LIMITED] = {"generator_limited", 3},
    [STATUS_LIMIT] = {"limit", 1},
    [STATUS_FAILED] = {"failed", 1},
};

const char *status_name(enum status status)
{
    return statuses[status].name;
}

int status_exit_code(enum status status)
{
    return statuses[status].exit_code;
}

/* The first problem decides the status. With STATUS_OK it is a warning, and all are kept. */
__attribute__((format(printf, 3, 4))) static void
add_problem(struct assessment *assessment, enum status status, const char *format, ...)
{
    if (status == STATUS_OK ? assessment->warning_count == STATUS_MAX_WARNINGS
                            : assessment->status != STATUS_OK)
        return;
    char *text = status == STATUS_OK ? assessment->warnings[assessment->warning_count++]
                                     : assessment->reason;
    if (status != STATUS_OK)
        assessment->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, STATUS_TEXT_BYTES, format, arguments);
    va_end(arguments);
}

static double ms(uint64_t time_ns)
{
    return (double)time_ns / NS_PER_MS;
}

static double share(uint64_t part_ns, const struct window *window)
{
    return (double)part_ns / (double)window->end_ns;
}

static void judge_connections(struct assessment *assessment, const struct trial *trial)
{
    const struct worker_stats *stats = &trial->stats;
    size_t asked = trial->options->connections;
    if (stats->interrupted)
        add_problem(assessment, STATUS_FAILED, "interrupted");
    if (trial->workers_failure)
        add_problem(assessment, STATUS_FAILED, "%s", trial->workers_failure);
    if (trial->server.died)
        add_problem(assessment, STATUS_FAILED, "the server died");
    char failed[80] = "";
    if (stats->measured && stats->window.failed)
        snprintf(failed, sizeof failed,
                 "%" PRIu64 " of %" PRIu64 " requests failed (%.1f%%): ", stats->window.failed,
                 stats->window.scheduled,
                 100 * (double)stats->window.failed / (double)stats->window.scheduled);
    for (enum fault fault = FAULT_STATUS; fault < FAULT_KINDS; fault++)
        if (stats->connections.faults[fault])
            add_problem(assessment, STATUS_FAILED, "%s%s", failed,
                        stats->connections.first_fault[fault]);
    if (stats->connections.lost && *failed)
        add_problem(assessment, STATUS_FAILED, "%s%s", failed,
                    stats->connections.first_fault[FAULT_LOST]);
    if (stats->connections.lost)
        add_problem(assessment, STATUS_FAILED, "%" PRIu64 " of %zu connections were lost: %s",
                    stats->connections.lost, asked, stats->connections.first_fault[FAULT_LOST]);
    if (stats->connections.verified == asked && stats->connections.faults[FAULT_CONNECT])
        add_problem(assessment, STATUS_FAILED, "%s failed: %s",
                    trial->options->push ? "a publish" : "a slow call",
                    stats->connections.first_fault[FAULT_CONNECT]);
    if (stats->connections.verified < asked)
        add_problem(assessment, stats->connections.verified ? STATUS_LIMIT : STATUS_FAILED,
                    "%" PRIu64 " of %zu verified: %s", stats->connections.verified, asked,
                    stats->connections.faults[FAULT_CONNECT]
                        ? stats->connections.first_fault[FAULT_CONNECT]
                    : stats->connections.unfinished[0] ? stats->connections.unfinished
                                                       : "no reply within the timeout");
}

static void judge_silence(struct assessment *assessment, const struct worker_stats *stats)
{
    const struct window *window = &stats->window;
    const char *unfinished = stats->connections.unfinished;
    if (window->silent)
        add_problem(
            assessment, STATUS_FAILED, "%" PRIu64 " requests had no %sreply within the timeout%s%s",
            window->unanswered, *unfinished ? "whole " : "", *unfinished ? "; " : "", unfinished);
    if (window->scheduled == 0)
        add_problem(assessment, STATUS_GENERATOR_LIMITED,
                    "no request fell due in the window; raise --rate or --duration");
}

/* Some runtimes start a timer from a time that they read a little earlier. */
static void judge_wait(struct assessment *assessment, const struct trial *trial)
{
    const struct histogram *latency = &trial->stats.window.latency_ns;
    uint64_t wait_ns = trial->options->wait_ns;
    if (latency->count && latency->min + 2 * NS_PER_MS + wait_ns / 10 < wait_ns)
        add_problem(assessment, STATUS_FAILED,
                    "a reply came after %.4g ms, so the server did not wait the %.0f that /wait "
                    "asked for",
                    ms(latency->min), ms(wait_ns));
}

static void judge_background(struct assessment *assessment, const struct trial *trial)
{
    const struct breakdown *counts = &trial->stats.window.breakdown;
    uint64_t unanswered = counts->heartbeats.sent - counts->heartbeats.answered;
    if (counts->background_late)
        add_problem(assessment, STATUS_GENERATOR_LIMITED,
                    "the generator could not keep the slow clients or heartbeats to their pace");
    if (unanswered || counts->heartbeats.skipped)
        add_problem(assessment, STATUS_OVERLOADED,
                    "%" PRIu64
                    " heartbeats had no reply before the next was due, or within the timeout",
                    unanswered + counts->heartbeats.skipped);
    if (!trial->options->push && breakdown_slow_clients() >= 0 &&
        !counts->parts[breakdown_slow_clients()].latency_ns.count)
        add_problem(assessment, STATUS_OK,
                    "No slow client finished a request, so their replies were not judged. Lengthen "
                    "the window or raise their speed.");
}

/*
 * A queue that keeps growing lifts even the fastest reply, little by little, until it is slower
 * than the slowest at the start. A passing stall does not, nor do replies that are slow or uneven.
 * Among few requests that can happen by chance, so there the rise must be unbroken or steep.
 */
static bool queue_grows(const struct window *window, uint64_t duration_ns)
{
    enum { PARTS = WINDOW_TIMELINE_SLICES / WINDOW_SLICES, FEW_REQUESTS = 100, FEW_RISES = 5 };
    int first = -1, last = -1, rises = 0, falls = 0;
    double jump_ms = 0, start_ms = 0;
    for (int slice = 0; slice < WINDOW_SLICES; slice++) {
        if (!window->floor_ns[slice])
            continue;
        double step_ms = last < 0 ? 0 : ms(window->floor_ns[slice]) - ms(window->floor_ns[last]);
        jump_ms = fmax(jump_ms, step_ms);
        rises += step_ms > 0;
        falls += step_ms < 0;
        first = first < 0 ? slice : first;
        last = slice;
    }
    if (first == last)
        return false;
    for (int part = 0; part < PARTS; part++)
        start_ms = fmax(start_ms, ms(window->timeline_ns[first * PARTS + part]));
    double end_ms = ms(window->floor_ns[last]), growth_ms = end_ms - ms(window->floor_ns[first]);
    double between_ms = ms(duration_ns) * (last - first) / WINDOW_SLICES;
    bool steep = growth_ms > between_ms / 2 && rises >= 2 * falls;
    if (window->completed < FEW_REQUESTS && (rises < FEW_RISES || (falls && !steep)))
        return false;
    return growth_ms > fmax(0.05 * between_ms, 10) && end_ms > start_ms &&
           jump_ms < 0.6 * growth_ms;
}

void status_examine_window(struct window *window, uint64_t duration_ns, uint64_t timeout_ns,
                           double rate_per_s)
{
    /* A server that is merely slow is still answering when the wait ends. */
    window->silent = window->unanswered && window->end_ns - window->last_reply_ns > timeout_ns / 2;
    window->behind = window->unanswered > 0 || queue_grows(window, duration_ns);
    if (window->behind)
        window->cores_needed = rate_per_s * ms(window->busy_ns) / 1000 / (double)window->sent;
}

/* A connection carries one request at a time, so a rate needs rate times latency of them. */
static void judge_connections_busy(struct assessment *assessment, const struct trial *trial)
{
    const struct options *options = trial->options;
    const struct window *window = &trial->stats.window;
    size_t active = options->active - options->slow_clients;
    /* Both are upper bounds: the first includes any wait, and the second any idle time. */
    double fastest_ms =
        fmin(ms(window->latency_ns.min), ms(window->end_ns) * (double)options->pipeline *
                                             (double)active / (double)window->completed);
    double needed = options->rate_per_s / (double)options->pipeline * fastest_ms / 1000;
    if (window->completed && needed > 0.8 * (double)active)
        add_problem(assessment, STATUS_OVERLOADED,
                    "every active connection was busy: a reply takes %.4g ms or more, so %g "
                    "requests/s need at least %.0f active connections, not %zu",
                    fastest_ms, options->rate_per_s, floor(1.25 * needed) + 1, active);
}

static void judge_rate(struct assessment *assessment, const struct trial *trial)
{
    const struct window *window = &trial->stats.window;
    double rate_per_s = trial->options->rate_per_s, busy = share(window->busy_ns, window);
    double elapsed_s = ms(window->end_ns) / 1000, cores = window->cores_needed;
    if (window->behind) {
        if (cores > 10 || (cores > 1 && busy > 0.75))
            add_problem(assessment, STATUS_GENERATOR_LIMITED,
                        "the generator can offer about %.0f requests/s, not %.0f",
                        rate_per_s / cores, rate_per_s);
        judge_connections_busy(assessment, trial);
        add_problem(assessment, STATUS_OVERLOADED,
                    "the server fell behind: it answered %.0f requests/s",
                    (double)window->completed / elapsed_s);
    }
    /* A server can use no more cores than it has threads, or than the generator leaves it. */
    double server_cores = fmax(fmin((double)trial->server.threads, trial->shard.server_cores), 1);
    if (rate_per_s == 0 && busy > 0.95 && trial->server.cpu_known &&
        !trial->stats.generator.shared_core &&
        share(trial->server.cpu_ns, window) < 0.8 * server_cores)
        add_problem(assessment, STATUS_GENERATOR_LIMITED,
                    "the generator's core was full while the server used %.0f%% of one",
                    100 * share(trial->server.cpu_ns, window));
    else if (rate_per_s == 0 && busy > 0.95 && !trial->server.cpu_known)
        add_problem(assessment, STATUS_OK,
                    "The generator's core was full, so the server may be faster than "
                    "this. Give --server-pid to tell.");
}

static void judge_deliveries(struct assessment *assessment, const struct trial *trial)
{
    const struct deliveries *deliveries = &trial->deliveries;
    const struct window *window = &trial->stats.window;
    if (deliveries->unmatched >= deliveries_lost(deliveries) && deliveries_lost(deliveries))
        add_problem(assessment, STATUS_FAILED,
                    "%" PRIu64 " messages arrived but did not match what was published",
                    deliveries->unmatched);
    if (deliveries_lost(deliveries))
        add_problem(assessment, STATUS_FAILED, "%" PRIu64 " of %" PRIu64 " deliveries were lost",
                    deliveries_lost(deliveries), deliveries->expected);
    double lag_ms = ms(histogram_percentile(&deliveries->read_lag_ns, 50));
    double latency_ms = ms(histogram_percentile(&window->latency_ns, 50));
    if (lag_ms > fmax(latency_ms / 4, 0.5))
        add_problem(assessment, STATUS_GENERATOR_LIMITED,
                    "the generator is too slow to read: at p50, %.3g ms of the %.3g ms is its own",
                    lag_ms, latency_ms);
    if (!deliveries->read_lag_ns.count && deliveries->received)
        add_problem(assessment, STATUS_OK,
                    "These sockets do not tell when bytes arrived, so the "
                    "generator's own part of the latency was not judged.");
    if (window->behind)
        add_problem(
            assessment, STATUS_OVERLOADED,
            "the server fell behind: it made %.0f deliveries a second, of %.0f that were due",
            1000 * (double)deliveries->received / ms(window->end_ns),
            1000 * (double)deliveries->expected / ms(trial->options->duration_ns));
}

static bool lag_dominates(const struct window *window, double percent, uint64_t least_ns)
{
    uint64_t lag_ns = histogram_percentile(&window->send_lag_ns, percent);
    return lag_ns > least_ns && lag_ns > histogram_percentile(&window->latency_ns, percent) / 2;
}

static void judge_lag(struct assessment *assessment, const struct window *window)
{
    double p50_ms = ms(histogram_percentile(&window->send_lag_ns, 50));
    double p99_ms = ms(histogram_percentile(&window->send_lag_ns, 99));
    if (lag_dominates(window, 50, 500 * NS_PER_US) || lag_dominates(window, 99, 25 * NS_PER_MS)) {
        add_problem(assessment, STATUS_GENERATOR_LIMITED,
                    "the generator sent late: %.1f ms at p50, %.1f ms at p99", p50_ms, p99_ms);
        assessment->disturbed = true;
    } else if (lag_dominates(window, 99, NS_PER_MS)) {
        add_problem(assessment, STATUS_OK,
                    "Most of p99 is the generator's own lateness (%.1f ms). %s", p99_ms,
                    window->pauses_watched ? "The net p99 leaves its pauses out."
                                           : "Repeat the trial on a quieter core.");
        assessment->disturbed |= !window->pauses_watched;
    }
}

/* Of the side that had more. /proc/stat counts in steps of 10 ms, so a few steps mean nothing. */
static bool judge_other_load(struct assessment *assessment, const struct noise *noise)
{
    const struct cpu_times *worse = &noise->server, *other = &noise->generator;
    if (other->total_ns &&
        ms(other->task_ns) / ms(other->total_ns) > ms(worse->task_ns) / ms(worse->total_ns))
        worse = other;
    assessment->other_load_percent = 100 * ms(worse->task_ns) / ms(worse->total_ns);
    if (assessment->other_load_percent <= 10 || ms(worse->task_ns) < 50)
        return false;
    add_problem(assessment, STATUS_OK,
                "Other programs took %.0f%% of %s. Stop them and repeat the trial.",
                assessment->other_load_percent,
                !other->total_ns ? "the CPUs"
                : worse == other ? "the generator's CPU time"
                                 : "the server's CPU time");
    return true;
}

static void judge_noise(struct assessment *assessment, const struct trial *trial)
{
    const struct noise *noise = &trial->noise;
    const struct window *window = &trial->stats.window;
    if (noise->server.total_ns == 0)
        return;
    double steal_ms = ms(noise->server.steal_ns + noise->generator.steal_ns);
    assessment->steal_percent =
        100 * steal_ms / ms(noise->server.total_ns + noise->generator.total_ns);
    bool noisy = assessment->steal_percent > 5 && steal_ms >= 50;
    if (noisy)
        add_problem(assessment, STATUS_OK, "The hypervisor took %.0f%% of the CPUs.",
                    assessment->steal_percent);
    noisy |= trial->server.cpu_known && trial->server.pid && judge_other_load(assessment, noise);

    bool mostly_paused = window->pauses_watched && window_set_aside(window) > 0.5;
    if (mostly_paused)
        add_problem(assessment, STATUS_OK,
                    "Pauses of the machine touched %.0f%% of the requests, so the net p99 has "
                    "little or nothing to rest on.",
                    100 * window_set_aside(window));
    assessment->disturbed |= noisy || mostly_paused;
}

/* A group that has used its quota is stopped for the rest of the period, and both sides with it. */
static void judge_quota(struct assessment *assessment, const struct trial *trial)
{
    if (trial->noise.was_throttled)
        add_problem(assessment, STATUS_GENERATOR_LIMITED,
                    "a CPU quota of %.2g stopped the trial for a while; raise it, or lift it",
                    trial->noise.quota.cpus);
}

static void judge_server_process(struct assessment *assessment, const struct trial *trial)
{
    const struct options *options = trial->options;
    bool was_wrong = options->given_pid && options->server_pid != options->given_pid;
    if (was_wrong && options->server_pid)
        add_problem(assessment, STATUS_OK,
                    "Process %d does not listen on port %u, nor does any descendant. Process %d "
                    "does, so that was measured.",
                    options->given_pid, options->peer.port, options->server_pid);
    else if (was_wrong || trial->server.did_no_work)
        add_problem(assessment, STATUS_OK,
                    "Process %d and its descendants do not serve port %u, so the server's CPU and "
                    "memory were not measured.",
                    was_wrong ? options->given_pid : options->server_pid, options->peer.port);
    if (trial->server.had_other_clients)
        add_problem(assessment, STATUS_OK,
                    "The server also answered another client, so its CPU time is not given.");
    else if (options->server_stats && !trial->server.cpu_known)
        add_problem(assessment, STATUS_OK,
                    "The server's CPU was not measured: /stats did not give "
                    "a cpu_ns that rose during the window.");
    if (trial->server.children_unrecorded)
        add_problem(assessment, STATUS_OK,
                    "The server does not wait for its children, so the CPU time of those that "
                    "exited is missing. Make it wait, and not ignore SIGCHLD.");
}

struct assessment status_assess(const struct trial *trial)
{
    struct assessment assessment = {.steal_percent = NAN, .other_load_percent = NAN};
    const struct window *window = &trial->stats.window;
    judge_connections(&assessment, trial);
    if (!trial->stats.measured || assessment.status != STATUS_OK)
        return assessment;

    judge_wait(&assessment, trial);
    judge_quota(&assessment, trial);
    if (window->longest_stall_ns > STALL_NS) {
        add_problem(&assessment, STATUS_GENERATOR_LIMITED,
                    "the generator itself stood still for %.0f ms", ms(window->longest_stall_ns));
        assessment.disturbed = true;
    }
    judge_silence(&assessment, &trial->stats);
    (trial->options->push ? judge_deliveries : judge_rate)(&assessment, trial);
    judge_background(&assessment, trial);
    judge_lag(&assessment, window);
    judge_noise(&assessment, trial);
    if (trial->stats.generator.shared_core)
        add_problem(&assessment, STATUS_OK,
                    "The server and the generator share a core, so each delays the "
                    "other. Give them a CPU each.");
    judge_server_process(&assessment, trial);
    const uint64_t *ended = trial->stats.connections.ended;
    if (ended[ENDED_WITH_NOTICE] && !trial->options->push)
        add_problem(&assessment, STATUS_OK,
                    "The server closed connections with notice, and %" PRIu64 " were "
                    "reopened. Lift its limit, or match it with --requests-per-connection.",
                    ended[ENDED_WITH_NOTICE]);
    if (ended[ENDED_IDLE] && !trial->options->reopen_idle && !trial->options->push)
        add_problem(&assessment, STATUS_OK,
                    "The server closed %" PRIu64 " active connections between two requests, and "
                    "they were reopened. So it did not hold them all the time.",
                    ended[ENDED_IDLE]);
    return assessment;
}
