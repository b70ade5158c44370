/* A trial's figures, worked out from what was counted. Each is NAN if it is not known. */
#pragma once

#include "loadgen/config/options.h"
#include "loadgen/monitor/memory.h"
#include "loadgen/monitor/server_usage.h"
#include "loadgen/stats/deliveries.h"
#include "loadgen/stats/worker_stats.h"

struct cpu_figures {
    double percent, us_per_request;
};

struct figures {
    double rate_per_s;
    struct cpu_figures server_cpu, generator_cpu;
    double user_percent, generator_busy_percent;
    double kernel_bytes; /* for both ends of all the connections */
    struct {
        double process_bytes, kernel_bytes, bytes; /* the last is the sum */
    } per_connection;
    double context_switches, wakeups, events_per_wakeup;
    struct {
        double context_switches, wakeups, syscalls;
    } per_request;
    struct {
        double cpu_us, syscalls, bytes_in, bytes_out;
    } per_delivery;
};

struct figures figures_of(const struct options *options, const struct worker_stats *stats,
                          const struct server_usage *usage, const struct memory *memory,
                          const struct deliveries *deliveries);

struct percentile {
    uint64_t value_ns;
    bool is_lower_bound; /* it lands among the unanswered */
    bool is_rough;       /* few requests lie above it */
};

/* Unanswered requests rank slowest. All that is known of them is that they waited `wait_ns`. */
struct percentile figures_percentile(const struct histogram *latency_ns, uint64_t unanswered,
                                     uint64_t wait_ns, double percent);
