/* What the server's processes used during the window: CPU, context switches, and /stats. */
#pragma once

#include "os/proctree.h"

struct server_counters {
    bool known;
    long long connections, requests, wakeups, events, syscalls, context_switches;
};

struct server_usage {
    pid_t pid; /* 0 if the server is not watched */
    bool died;
    bool cpu_known, switches_known;
    bool children_unrecorded; /* some exited under a parent that ignores SIGCHLD */
    uint64_t cpu_ns, switches;
    uint64_t processes, threads;

    struct proctree tree;
    uint64_t census;
    bool count_switches;
};

/* Reads a reply to /stats. NULL, or anything else, gives counters that are not known. */
struct server_counters observe_parse_counters(const char *json);

/*
 * Call these at the edges of the window. The slow readings are taken on the outer side. Switches
 * are worth counting only in a server that does not count its own.
 */
void observe_begin(struct server_usage *usage, pid_t pid, bool count_switches);
void observe_end(struct server_usage *usage);
