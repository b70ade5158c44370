/* What the server's processes used during the window: CPU time and context switches. */
#pragma once

#include "loadgen/monitor/children.h"
#include "os/linux/proctree.h"

struct server_usage {
    pid_t pid; /* 0 if the server is not watched */
    bool died;
    bool cpu_known, switches_known;
    bool children_unrecorded; /* some exited, and nobody waited for them */
    uint64_t cpu_ns, switches;
    int64_t user_ticks, system_ticks; /* of 10 ms */
    uint64_t processes, threads;

    struct proctree tree;
    struct children children;
    uint64_t thread_digest;
    bool count_switches;
    bool had_other_clients; /* so its CPU time is not that of our requests */
    bool did_no_work;       /* though requests were answered, so it is not the server */
};

/*
 * Call these at the edges of the window. The slow readings are taken outside it. Count context
 * switches only for a server that does not report them at /stats.
 */
void server_usage_begin(struct server_usage *usage, pid_t pid, bool count_switches);
void server_usage_end(struct server_usage *usage);
