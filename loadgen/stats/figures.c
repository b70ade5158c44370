#include "loadgen/stats/figures.h"

#include "os/clock.h"

#include <math.h>
#include <sys/param.h>

enum { MIN_TICKS = 10, ROUGH_BELOW_SAMPLES = 10 };

/* The kernel's count is machine-wide, and drifts by as much as a few hundred sockets take. */
enum { MIN_CONNECTIONS_FOR_KERNEL = 1000 };

static double known_if(bool known, double value)
{
    return known && isfinite(value) ? value : NAN;
}

/* All that the server answered in the window, since its CPU time covers the other clients too. */
static uint64_t replies(const struct window *window)
{
    return window->completed + breakdown_background_replies(&window->breakdown);
}

static struct cpu_figures cpu_over(bool known, uint64_t cpu_ns, uint64_t time_ns,
                                   const struct window *window)
{
    return (struct cpu_figures){
        known_if(known, 100 * (double)cpu_ns / (double)time_ns),
        known_if(known, (double)cpu_ns / NS_PER_US / (double)replies(window))};
}

/*
 * A server that keeps up does one window's work in one window, however late its replies come,
 * unless that work is longer than the window. Any other also works while the last are awaited.
 */
static struct cpu_figures server_cpu(const struct options *options, const struct window *window,
                                     const struct server_usage *usage)
{
    uint64_t time_ns = window->end_ns;
    if (options->rate_per_s > 0 && !window->behind && !options->poll_interval_ns)
        time_ns = MAX(window->load_ns, MIN(usage->cpu_ns, window->end_ns));
    return cpu_over(usage->cpu_known, usage->cpu_ns, time_ns, window);
}

static double user_percent(const struct server_usage *usage)
{
    int64_t ticks = usage->user_ticks + usage->system_ticks;
    return known_if(usage->cpu_known && ticks >= MIN_TICKS && usage->user_ticks >= 0 &&
                        usage->system_ticks >= 0,
                    100 * (double)usage->user_ticks / (double)ticks);
}

/*
 * What so many sockets took between two readings. Each has one inode and one directory entry. A
 * program that lists files or reads /proc meanwhile adds more to those caches, so the sockets get
 * only their share of that growth.
 */
static int64_t taken_by(uint64_t count, struct kernel_memory before, struct kernel_memory after)
{
    int64_t sockets = (int64_t)MAX(count, 1), inodes = after.inodes - before.inodes;
    int64_t cached_bytes = MAX(after.reclaimable_bytes - before.reclaimable_bytes, 0);
    return after.fixed_bytes - before.fixed_bytes + cached_bytes * sockets / MAX(inodes, sockets);
}

static void add_memory(struct figures *figures, const struct memory *memory, uint64_t connections)
{
    int64_t server_end_bytes =
        taken_by(connections, memory->kernel.with_clients, memory->kernel.connected);
    int64_t both_ends_bytes = server_end_bytes + taken_by(connections, memory->kernel.initial,
                                                          memory->kernel.with_clients);
    int64_t process_bytes = memory->data_bytes - memory->initial_data_bytes;
    bool kernel_known = memory->known && connections >= MIN_CONNECTIONS_FOR_KERNEL &&
                        server_end_bytes > 0 && both_ends_bytes > 0;

    figures->kernel_bytes = known_if(kernel_known, (double)both_ends_bytes);
    figures->per_connection.process_bytes =
        known_if(memory->known && process_bytes >= 0, (double)process_bytes / (double)connections);
    figures->per_connection.kernel_bytes =
        known_if(kernel_known, (double)server_end_bytes / (double)connections);
    figures->per_connection.bytes =
        figures->per_connection.process_bytes + figures->per_connection.kernel_bytes;
}

static void add_counters(struct figures *figures, const struct options *options,
                         const struct worker_stats *stats, const struct server_usage *usage)
{
    const struct server_counters *before = &stats->target.before, *after = &stats->target.after;
    bool known = before->known && after->known;
    bool counts_calls = known && after->syscalls > 0; /* not every system lets a server do so */

    /* The server's own count of requests, because its counters include the request for them. */
    double served = known && !options->url.websocket
                        ? (double)(after->requests - before->requests)
                        : (double)(replies(&stats->window) + stats->window.lead_in_requests);

    figures->context_switches =
        known ? known_if(after->context_switches > 0,
                         (double)MAX(after->context_switches - before->context_switches, 0))
              : known_if(usage->switches_known, (double)usage->switches);
    figures->wakeups = known_if(counts_calls, (double)(after->wakeups - before->wakeups));
    figures->events_per_wakeup =
        known_if(counts_calls, (double)(after->events - before->events) / figures->wakeups);
    figures->per_request.context_switches = known_if(true, figures->context_switches / served);
    figures->per_request.wakeups = known_if(true, figures->wakeups / served);
    figures->per_request.syscalls =
        known_if(counts_calls, (double)(after->syscalls - before->syscalls) / served);
}

static void add_deliveries(struct figures *figures, const struct target_stats *target,
                           const struct server_usage *usage, const struct deliveries *deliveries)
{
    bool counts_calls = target->before.known && target->after.known && target->after.syscalls > 0;
    double received = (double)deliveries->received;
    figures->per_delivery.cpu_us =
        known_if(usage->cpu_known, (double)usage->cpu_ns / NS_PER_US / received);
    figures->per_delivery.syscalls = known_if(
        counts_calls, (double)(target->after.syscalls - target->before.syscalls) / received);
    figures->per_delivery.bytes_in = known_if(true, (double)deliveries->bytes_in / received);
    figures->per_delivery.bytes_out = known_if(true, (double)deliveries->bytes_out / received);
}

struct figures figures_of(const struct options *options, const struct worker_stats *stats,
                          const struct server_usage *usage, const struct memory *memory,
                          const struct deliveries *deliveries)
{
    const struct window *window = &stats->window;
    struct figures figures = {
        .rate_per_s = known_if(stats->measured,
                               (double)window->completed * NS_PER_S / (double)window->load_ns),
        .server_cpu = server_cpu(options, window, usage),
        .generator_cpu = cpu_over(stats->measured, window->cpu_ns, window->end_ns, window),
        .user_percent = user_percent(usage),
        .generator_busy_percent =
            known_if(stats->measured, 100 * (double)window->busy_ns / (double)window->end_ns)};
    add_memory(&figures, memory, stats->connections.verified);
    add_counters(&figures, options, stats, usage);
    add_deliveries(&figures, &stats->target, usage, deliveries);
    return figures;
}

struct percentile figures_percentile(const struct histogram *latency_ns, uint64_t unanswered,
                                     uint64_t wait_ns, double percent)
{
    uint64_t total = latency_ns->count + unanswered, rank = histogram_rank(total, percent);
    struct percentile found = {histogram_at_rank(latency_ns, rank), rank > latency_ns->count,
                               total - rank < ROUGH_BELOW_SAMPLES};
    if (found.is_lower_bound)
        found.value_ns = MAX(found.value_ns, wait_ns);
    return found;
}
