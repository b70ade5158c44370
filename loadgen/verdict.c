#include "loadgen/verdict.h"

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

const char *verdict_name(enum status status)
{
    return statuses[status].name;
}

int verdict_exit_code(enum status status)
{
    return statuses[status].exit_code;
}

/* The first finding decides the status. With STATUS_OK it is a warning, and all are kept. */
__attribute__((format(printf, 3, 4))) static void find(struct verdict *verdict, enum status status,
                                                       const char *format, ...)
{
    if (status == STATUS_OK ? verdict->warning_count == VERDICT_MOST_WARNINGS
                            : verdict->status != STATUS_OK)
        return;
    char *text =
        status == STATUS_OK ? verdict->warnings[verdict->warning_count++] : verdict->reason;
    if (status != STATUS_OK)
        verdict->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, VERDICT_TEXT_BYTES, format, arguments);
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

static void judge_connections(struct verdict *verdict, const struct trial *trial)
{
    const struct tally *tally = &trial->tally;
    size_t asked = trial->options->connections;
    if (tally->interrupted)
        find(verdict, STATUS_FAILED, "interrupted");
    if (trial->crew_failure)
        find(verdict, STATUS_FAILED, "%s", trial->crew_failure);
    if (trial->server.died)
        find(verdict, STATUS_FAILED, "the server died during the trial");
    for (enum fault fault = FAULT_STATUS; fault < FAULT_KINDS; fault++)
        if (tally->faults[fault])
            find(verdict, STATUS_FAILED, "%s", tally->first_fault[fault]);
    if (tally->lost)
        find(verdict, STATUS_FAILED, "%" PRIu64 " of %zu connections were lost: %s", tally->lost,
             asked, tally->first_fault[FAULT_LOST]);
    if (tally->proven == asked && tally->faults[FAULT_CONNECT])
        find(verdict, STATUS_FAILED, "a slow call failed: %s", tally->first_fault[FAULT_CONNECT]);
    if (tally->proven < asked)
        find(verdict, tally->proven ? STATUS_LIMIT : STATUS_FAILED,
             "%" PRIu64 " of %zu verified: %s", tally->proven, asked,
             tally->faults[FAULT_CONNECT] ? tally->first_fault[FAULT_CONNECT]
                                          : "no reply within the timeout");
}

static void judge_silence(struct verdict *verdict, const struct window *window)
{
    if (window->silent)
        find(verdict, STATUS_FAILED, "%" PRIu64 " requests had no reply within the timeout",
             window->unanswered);
    if (window->scheduled == 0)
        find(verdict, STATUS_GENERATOR_LIMITED,
             "no request fell due in the window; raise --rate or --duration");
}

/* A queue that keeps growing lifts even the fastest reply. A passing stall does not. */
static bool fell_behind(const struct window *window, uint64_t duration_ns)
{
    int first = 0, last = TALLY_SLICES - 1;
    while (first < last && !window->floor_ns[first])
        first++;
    while (first < last && !window->floor_ns[last])
        last--;
    double growth_ms = ms(window->floor_ns[last]) - ms(window->floor_ns[first]);
    double between_ms = ms(duration_ns) * (last - first) / TALLY_SLICES;
    return window->unanswered > 0 || growth_ms > fmax(0.05 * between_ms, 10);
}

void verdict_examine(struct window *window, const struct options *options, double rate_per_s)
{
    /* A server that is merely slow is still answering when the wait ends. */
    window->silent =
        window->unanswered && window->end_ns - window->last_reply_ns > options->timeout_ns / 2;
    window->behind = fell_behind(window, options->duration_ns);
    if (window->behind)
        window->cores_needed = rate_per_s * ms(window->busy_ns) / 1000 / (double)window->sent;
}

static void judge_rate(struct verdict *verdict, const struct trial *trial)
{
    const struct window *window = &trial->tally.window;
    double rate_per_s = trial->options->rate_per_s, busy = share(window->busy_ns, window);
    double elapsed_s = ms(window->end_ns) / 1000, cores = window->cores_needed;
    if (window->behind) {
        if (cores > 10 || (cores > 1 && busy > 0.75))
            find(verdict, STATUS_GENERATOR_LIMITED,
                 "the generator can offer about %.0f requests/s, not %.0f", rate_per_s / cores,
                 rate_per_s);
        find(verdict, STATUS_OVERLOADED, "the server fell behind: it answered %.0f requests/s",
             (double)window->completed / elapsed_s);
    }
    /* A server can use no more cores than it has threads, or than the generator leaves it. */
    double server_cores = fmax(fmin((double)trial->server.threads, trial->shard.server_cores), 1);
    if (rate_per_s == 0 && busy > 0.95 && trial->server.cpu_known && !trial->tally.shared_core &&
        share(trial->server.cpu_ns, window) < 0.8 * server_cores)
        find(verdict, STATUS_GENERATOR_LIMITED,
             "the generator's core was full while the server used %.0f%% of one",
             100 * share(trial->server.cpu_ns, window));
    else if (rate_per_s == 0 && busy > 0.95 && !trial->server.cpu_known)
        find(verdict, STATUS_OK,
             "The generator's core was full, so the server may be faster than "
             "this. Give --server-pid to tell.");
}

static bool lag_shapes(const struct window *window, double percent, uint64_t least_ns)
{
    uint64_t lag_ns = histogram_percentile(&window->send_lag_ns, percent);
    return lag_ns > least_ns && lag_ns > histogram_percentile(&window->latency_ns, percent) / 2;
}

static void judge_lag(struct verdict *verdict, const struct window *window)
{
    double p50_ms = ms(histogram_percentile(&window->send_lag_ns, 50));
    double p99_ms = ms(histogram_percentile(&window->send_lag_ns, 99));
    if (lag_shapes(window, 50, 500 * NS_PER_US) || lag_shapes(window, 99, 25 * NS_PER_MS)) {
        find(verdict, STATUS_GENERATOR_LIMITED,
             "the generator sent late: %.1f ms at p50, %.1f ms at p99", p50_ms, p99_ms);
        verdict->disturbed = true;
    } else if (lag_shapes(window, 99, NS_PER_MS)) {
        find(verdict, STATUS_OK,
             "Most of p99 is the generator's own lateness (%.1f ms). Repeat the "
             "trial on a quieter core.",
             p99_ms);
        verdict->disturbed = true;
    }
}

static void judge_noise(struct verdict *verdict, const struct trial *trial)
{
    const struct noise *noise = &trial->noise;
    if (noise->total_ns == 0)
        return;
    /* /proc/stat counts in steps of 10 ms, so a few steps mean nothing. */
    verdict->steal_percent = 100 * ms(noise->steal_ns) / ms(noise->total_ns);
    if (verdict->steal_percent > 5 && ms(noise->steal_ns) >= 50) {
        find(verdict, STATUS_OK, "The hypervisor took %.0f%% of the CPUs. Repeat the trial.",
             verdict->steal_percent);
        verdict->disturbed = true;
    }
    if (!trial->server.cpu_known)
        return;
    double other_ms = fmax(ms(noise->task_ns) -
                               ms(trial->server.cpu_ns + trial->tally.window.cpu_beside_server_ns),
                           0);
    verdict->other_load_percent = 100 * other_ms / ms(noise->total_ns);
    if (verdict->other_load_percent > 10 && other_ms >= 50) {
        find(verdict, STATUS_OK,
             "Other programs took %.0f%% of the CPUs. Stop them and repeat the trial.",
             verdict->other_load_percent);
        verdict->disturbed = true;
    }
}

struct verdict verdict_judge(const struct trial *trial)
{
    struct verdict verdict = {.steal_percent = NAN, .other_load_percent = NAN};
    const struct window *window = &trial->tally.window;
    judge_connections(&verdict, trial);
    if (!trial->tally.measured || verdict.status != STATUS_OK)
        return verdict;

    if (window->longest_stall_ns > STALL_NS) {
        find(&verdict, STATUS_GENERATOR_LIMITED, "the generator itself stood still for %.0f ms",
             ms(window->longest_stall_ns));
        verdict.disturbed = true;
    }
    judge_silence(&verdict, window);
    judge_rate(&verdict, trial);
    judge_lag(&verdict, window);
    judge_noise(&verdict, trial);
    if (trial->tally.shared_core)
        find(&verdict, STATUS_OK,
             "The server and the generator share a core, so each delays the "
             "other. Give them a CPU each.");
    if (trial->server.children_unrecorded)
        find(&verdict, STATUS_OK,
             "The server ignores SIGCHLD, so the CPU time of children that "
             "exited is missing. Make it wait for them.");
    if (trial->tally.reopened)
        find(&verdict, STATUS_OK,
             "The server closed connections with notice, and %" PRIu64 " were "
             "reopened. Lift its limit on requests per connection.",
             trial->tally.reopened);
    return verdict;
}
