/* The CPU quota of a control group, and whether it has held the group back. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct quota {
    char stat_path[1100]; /* empty if there is none to watch */
    uint64_t throttled_periods;
    double cpus; /* from quota_own; INFINITY if there is none */
};

/* One that the server does not share with us. The delays that it makes are not the machine's. */
struct quota quota_of(pid_t server);

/* The tightest of this process's group and those above it, as in a container. */
struct quota quota_own(void);

/* Whether it has held the group back since the last call. */
bool quota_has_throttled(struct quota *quota);
