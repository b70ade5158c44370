#include "loadgen/monitor/children.h"

#include "os/clock.h"
#include "os/linux/procfile.h"

#include <sys/param.h>

#define LOOK_EVERY_NS (10 * NS_PER_MS)
enum { NEWEST_LOOKED_AT = 4 }; /* more would make the generator late */
enum { NEWEST_PID = 4 };       /* a word of /proc/loadavg */

/* A thread has an id of the same kind, which is not that of its group. */
static bool is_child_of(const struct proctree *server, pid_t pid)
{
    struct procfile status;
    return procfile_read(&status, "/proc/%d/status", pid) &&
           (pid_t)procfile_field(&status, "Tgid") == pid &&
           proctree_has(server, (pid_t)procfile_field(&status, "PPid"));
}

void children_look(struct children *children, const struct proctree *server, uint64_t now_ns)
{
    if (now_ns - children->looked_ns < LOOK_EVERY_NS || children->count == MAX_CHILDREN_SEEN)
        return;
    struct procfile load;
    procfile_read(&load, "/proc/loadavg");
    pid_t newest = (pid_t)procfile_word(load.text, NEWEST_PID);
    pid_t first = newest - NEWEST_LOOKED_AT + 1;
    if (children->newest <= newest) /* or else the ids have begun again */
        first = MAX(first, children->newest + 1);
    for (pid_t pid = first; pid <= newest && children->count < MAX_CHILDREN_SEEN; pid++)
        if (is_child_of(server, pid))
            children->seen[children->count++] = pid;
    children->newest = newest;
    children->looked_ns = now_ns;
}

static uint64_t reaped_faults(const struct proctree *tree)
{
    uint64_t faults = tree->supervisor.reaped_faults;
    for (size_t i = 0; i < tree->count; i++)
        faults += tree->processes[i].reaped_faults;
    return faults;
}

bool children_went_unrecorded(const struct children *children, const struct proctree *before,
                              const struct proctree *after)
{
    bool any_ended = false, any_ignores = false;
    for (size_t i = 0; i < children->count; i++)
        any_ended |= !proctree_has(after, children->seen[i]);
    for (size_t i = 0; i < before->count; i++) {
        any_ended |= !proctree_has(after, before->processes[i].pid);
        any_ignores |= before->processes[i].ignores_children;
    }
    return any_ended && (any_ignores || reaped_faults(after) <= reaped_faults(before));
}
