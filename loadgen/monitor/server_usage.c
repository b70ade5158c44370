#include "loadgen/monitor/server_usage.h"

static void add_ticks(struct server_usage *usage, const struct proctree *tree, int sign)
{
    for (size_t i = 0; i < tree->count; i++) {
        usage->user_ticks += sign * (int64_t)tree->processes[i].user_ticks;
        usage->system_ticks += sign * (int64_t)tree->processes[i].system_ticks;
    }
}

void server_usage_begin(struct server_usage *usage, pid_t pid, bool count_switches)
{
    usage->pid = pid;
    usage->count_switches = count_switches;
    if (!pid)
        return;
    usage->tree = proctree_read_server(pid);
    if (usage->count_switches)
        usage->switches = proctree_switches(&usage->tree, &usage->thread_digest);
    usage->cpu_ns = proctree_cpu_ns(&usage->tree);
}

static void count_processes(struct server_usage *usage, const struct proctree *tree)
{
    usage->died = true;
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->processes[i];
        if (process->pid == usage->pid)
            usage->died = process->zombie;
        usage->processes += !process->zombie;
        usage->threads += process->zombie ? 0 : process->threads;
    }
}

void server_usage_end(struct server_usage *usage)
{
    if (!usage->pid)
        return;
    /* Listing /proc takes a moment, during which a spinning server goes on using CPU. */
    uint64_t prompt_cpu_ns = proctree_cpu_ns(&usage->tree);
    struct proctree tree = proctree_read_server(usage->pid);
    bool alone = tree.count == 1 && usage->tree.count == 1 &&
                 tree.processes->reaped_cpu_ns == usage->tree.processes->reaped_cpu_ns &&
                 tree.supervisor.reaped_cpu_ns == usage->tree.supervisor.reaped_cpu_ns;
    uint64_t cpu_ns = alone ? prompt_cpu_ns : proctree_cpu_ns(&tree);
    count_processes(usage, &tree);
    usage->children_unrecorded =
        !usage->died && children_went_unrecorded(&usage->children, &usage->tree, &tree);
    add_ticks(usage, &tree, 1);
    add_ticks(usage, &usage->tree, -1);
    usage->cpu_known = !usage->died && cpu_ns >= usage->cpu_ns;
    usage->cpu_ns = cpu_ns - usage->cpu_ns;

    if (usage->count_switches) {
        /* /proc forgets a thread that exits, so a sum over changed threads would be too low. */
        uint64_t thread_digest, switches = proctree_switches(&tree, &thread_digest);
        usage->switches_known = !usage->died && thread_digest == usage->thread_digest;
        usage->switches = switches - usage->switches;
    }
    proctree_free(&usage->tree);
    proctree_free(&tree);
}
