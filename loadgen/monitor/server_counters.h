/* The counters that our servers report at /stats. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_LISTED_WORKERS = 32 };

struct server_counters {
    bool known;
    long long connections, requests, wakeups, events, syscalls, context_switches;
    long long dropped;           /* 0 from a server that is older than push */
    long long cpu_ns, rss_bytes; /* 0 if it does not tell; anyone's server may, with these alone */
    char system[64];
    size_t workers; /* 0 if it does not list them */
    long long accepted_by_worker[MAX_LISTED_WORKERS];
};

/* Reads a reply to /stats. NULL, or anything else, gives counters that are not known. */
struct server_counters server_counters_parse(const char *json);
