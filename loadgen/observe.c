#include "loadgen/observe.h"

#include <jansson.h>

struct server_counters observe_parse_counters(const char *json)
{
    struct server_counters counters = {0};
    json_t *object = json ? json_loads(json, 0, NULL) : NULL;
    counters.known = json_unpack(object, "{sIsIsIsIsIsI}", "connections", &counters.connections,
                                 "requests", &counters.requests, "wakeups", &counters.wakeups,
                                 "events", &counters.events, "syscalls", &counters.syscalls,
                                 "context_switches", &counters.context_switches) == 0;
    json_decref(object);
    return counters;
}

void observe_begin(struct server_usage *usage, pid_t pid, bool count_switches)
{
    usage->pid = pid;
    usage->count_switches = count_switches;
    if (!pid)
        return;
    usage->tree = proctree_read(pid);
    if (usage->count_switches)
        usage->switches = proctree_switches(&usage->tree, &usage->census);
    usage->cpu_ns = proctree_cpu_ns(&usage->tree);
}

static void survey(struct server_usage *usage, const struct proctree *tree)
{
    usage->died = true;
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->processes[i];
        if (process->pid == usage->pid)
            usage->died = process->zombie;
        usage->processes += !process->zombie;
        usage->threads += process->zombie ? 0 : process->threads;
        usage->children_unrecorded |= process->ignores_children;
    }
}

void observe_end(struct server_usage *usage)
{
    if (!usage->pid)
        return;
    /* Listing /proc takes a moment, which a spinning server would add to its bill. */
    uint64_t prompt_cpu_ns = proctree_cpu_ns(&usage->tree);
    struct proctree tree = proctree_read(usage->pid);
    bool alone = tree.count == 1 && usage->tree.count == 1 &&
                 tree.processes->reaped_cpu_ns == usage->tree.processes->reaped_cpu_ns;
    uint64_t cpu_ns = alone ? prompt_cpu_ns : proctree_cpu_ns(&tree);
    survey(usage, &tree);
    usage->cpu_known = !usage->died && cpu_ns >= usage->cpu_ns;
    usage->cpu_ns = cpu_ns - usage->cpu_ns;

    if (usage->count_switches) {
        /* /proc forgets a thread that exits, so a sum over changed threads would be too low. */
        uint64_t census, switches = proctree_switches(&tree, &census);
        usage->switches_known = !usage->died && census == usage->census;
        usage->switches = switches - usage->switches;
    }
    proctree_free(&usage->tree);
    proctree_free(&tree);
}
