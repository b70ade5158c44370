#include "loadgen/monitor/memory.h"

#include "os/clock.h"
#include "os/linux/procfile.h"
#include "os/linux/proctree.h"

#include <sys/param.h>

#define MIN_FOLLOWED_NS                                                                            \
    (4 * NS_PER_S) /* in a shorter window, a heap that fills looks like a leak */

struct kernel_memory memory_of_kernel(void)
{
    struct procfile meminfo, inodes;
    procfile_read(&inodes, "/proc/sys/fs/inode-nr");
    procfile_read(&meminfo, "/proc/meminfo");
    return (struct kernel_memory){
        (int64_t)(procfile_field(&meminfo, "SUnreclaim") + procfile_field(&meminfo, "KernelStack") +
                  procfile_field(&meminfo, "PageTables")),
        (int64_t)procfile_field(&meminfo, "SReclaimable"), (int64_t)procfile_word(inodes.text, 0)};
}

/*
 * Data pages are counted proportionally (PSS). Program text is not, or the server's figure would
 * fall whenever another program used the same library: it is that of the process that has most.
 */
static struct memory read_totals(pid_t pid)
{
    struct memory memory = {.known = true};
    uint64_t data_bytes = 0, text_bytes = 0, given_back_bytes = 0;
    struct proctree tree = proctree_read_server(pid);
    for (size_t i = 0; i < tree.count; i++) {
        struct procfile status, rollup;
        procfile_read(&status, "/proc/%d/status", tree.processes[i].pid);
        memory.virtual_bytes += procfile_field(&status, "VmSize");
        memory.page_table_bytes += procfile_field(&status, "VmPTE");
        text_bytes = MAX(text_bytes, procfile_field(&status, "RssFile"));
        uint64_t held_bytes = procfile_field(&status, "VmRSS");
        given_back_bytes += MAX(procfile_field(&status, "VmHWM"), held_bytes) - held_bytes;
        /* The roll-up is exact, where status lags by many pages, but only the owner may read it. */
        if (procfile_read(&rollup, "/proc/%d/smaps_rollup", tree.processes[i].pid))
            data_bytes +=
                procfile_field(&rollup, "Pss_Anon") + procfile_field(&rollup, "Pss_Shmem");
        else if (tree.count == 1)
            data_bytes = procfile_field(&status, "RssAnon") + procfile_field(&status, "RssShmem");
        else if (procfile_read(&status, "/proc/%d/status", tree.processes[i].pid) &&
                 procfile_field(&status, "VmRSS"))
            memory.known = false; /* it is alive, but we may not read its roll-up */
    }
    memory.known &= tree.count > 0;
    memory.rss_bytes = data_bytes + text_bytes;
    memory.peak_rss_bytes = memory.rss_bytes + given_back_bytes;
    memory.data_bytes = (int64_t)data_bytes;
    proctree_free(&tree);
    return memory;
}

void memory_begin(struct memory *memory, pid_t pid)
{
    if (pid)
        memory->initial_data_bytes = read_totals(pid).data_bytes;
    memory->kernel.initial = memory_of_kernel();
}

void memory_end(struct memory *memory, pid_t pid)
{
    struct memory before = *memory;
    *memory = read_totals(pid);
    memory->initial_data_bytes = before.initial_data_bytes;
    memory->kernel = before.kernel;
}

void memory_follow(struct memory_timeline *timeline, const struct busy_threads *busy,
                   uint64_t elapsed_ns, uint64_t window_ns)
{
    bool is_due =
        timeline->count <= MEMORY_STEPS && elapsed_ns >= timeline->count * window_ns / MEMORY_STEPS;
    if (is_due && window_ns >= MIN_FOLLOWED_NS && busy->count > 0)
        timeline->bytes[timeline->count++] = busy_threads_data_bytes(busy);
}
