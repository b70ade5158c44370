#include "loadgen/monitor/quota.h"

#include "os/linux/procfile.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct group {
    char folder[1024];
};

/* A line of /proc/PID/cgroup is ID:CONTROLLERS:PATH. Version 2 names no controller, and is last. */
static struct group group_of(pid_t pid)
{
    struct group group = {""};
    struct procfile groups;
    procfile_read(&groups, "/proc/%d/cgroup", pid);
    for (char *rest = groups.text, *line; !*group.folder && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line &&
            (!*controllers || !strcmp(controllers, "cpu") || !strncmp(controllers, "cpu,", 4)))
            snprintf(group.folder, sizeof group.folder, "/sys/fs/cgroup/%s%s", controllers, line);
    }
    return group;
}

struct quota quota_of(pid_t server)
{
    struct quota quota = {""};
    struct group group = group_of(server);
    if (strcmp(group.folder, group_of(getpid()).folder) == 0)
        return quota;
    snprintf(quota.stat_path, sizeof quota.stat_path, "%s/cpu.stat", group.folder);
    quota_has_throttled(&quota);
    return quota;
}

/* Where there is none, the quota reads as "max" or -1. */
static double cpus_in(const char *folder)
{
    struct procfile quota, period;
    double quota_us = 0, period_us = 0;
    if (procfile_read(&quota, "%s/cpu.max", folder)) {
        quota_us = strtod(quota.text, NULL);
        period_us = (double)procfile_word(quota.text, 1);
    } else if (procfile_read(&quota, "%s/cpu.cfs_quota_us", folder) &&
               procfile_read(&period, "%s/cpu.cfs_period_us", folder)) {
        quota_us = strtod(quota.text, NULL);
        period_us = strtod(period.text, NULL);
    }
    return quota_us > 0 && period_us > 0 ? quota_us / period_us : INFINITY;
}

struct quota quota_own(void)
{
    struct quota quota = {.cpus = INFINITY};
    struct group group = group_of(getpid());
    for (char *last; (last = strrchr(group.folder, '/')); *last = '\0') {
        double cpus = cpus_in(group.folder);
        if (cpus < quota.cpus) {
            quota.cpus = cpus;
            snprintf(quota.stat_path, sizeof quota.stat_path, "%s/cpu.stat", group.folder);
        }
    }
    quota_has_throttled(&quota);
    return quota;
}

bool quota_has_throttled(struct quota *quota)
{
    struct procfile stat;
    if (!*quota->stat_path || !procfile_read(&stat, "%s", quota->stat_path))
        return false;
    const char *line = strstr(stat.text, "nr_throttled ");
    uint64_t before = quota->throttled_periods;
    quota->throttled_periods = line ? procfile_word(line, 1) : 0;
    return quota->throttled_periods > before;
}
