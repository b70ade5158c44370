#include "os/linux/proctree.h"

#include "os/clock.h"
#include "os/linux/procfile.h"

#include <dirent.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STATE = 3,
    PPID = 4,
    CMINFLT = 11,
    UTIME = 14,
    STIME = 15,
    CUTIME = 16,
    CSTIME = 17,
    NUM_THREADS = 20,
    SIGIGNORE = 33
};

static bool read_process(pid_t pid, struct process *process)
{
    struct procfile stat;
    procfile_read(&stat, "/proc/%d/stat", pid);
    const char *name_end = strrchr(stat.text, ')'); /* the name may hold spaces and brackets */
    if (!name_end)
        return false;
    const char *fields = name_end + 2;
    uint64_t ticks = procfile_word(fields, CUTIME - STATE) + procfile_word(fields, CSTIME - STATE);
    uint64_t threads = procfile_word(fields, NUM_THREADS - STATE);
    *process = (struct process){
        .pid = pid,
        .parent = (pid_t)procfile_word(fields, PPID - STATE),
        .zombie = fields[0] == 'Z' && threads <= 1,
        .is_supervisor = strstr(stat.text, "(c10k-supervise)"),
        .ignores_children = procfile_word(fields, SIGIGNORE - STATE) >> (SIGCHLD - 1) & 1,
        .threads = threads,
        .user_ticks = procfile_word(fields, UTIME - STATE),
        .system_ticks = procfile_word(fields, STIME - STATE),
        .reaped_cpu_ns = ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)),
        .reaped_faults = procfile_word(fields, CMINFLT - STATE),
    };
    return true;
}

/* The next entry that is a process or thread id; 0 at the end. */
static pid_t next_id(DIR *folder)
{
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            return id;
    }
    return 0;
}

static void append(struct proctree *tree, const struct process *process)
{
    if (tree->count % 1024 == 0)
        tree->processes = reallocarray(tree->processes, tree->count + 1024, sizeof *process);
    if (!tree->processes)
        err(EXIT_FAILURE, "cannot list the processes");
    tree->processes[tree->count++] = *process;
}

static int by_pid(const void *left, const void *right)
{
    return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

static const struct process *find(const struct proctree *tree, pid_t pid)
{
    if (!tree->count)
        return NULL;
    return bsearch(&(struct process){.pid = pid}, tree->processes, tree->count,
                   sizeof *tree->processes, by_pid);
}

static bool descends(const struct proctree *all, const struct process *process, pid_t root)
{
    /* The listing is not atomic, so reused ids could form a cycle: bound the climb. */
    for (size_t steps = 0; process && process->pid != root && steps < all->count; steps++)
        process = find(all, process->parent);
    return process && process->pid == root;
}

static struct proctree read_processes(bool only_in_sessions)
{
    struct proctree all = {0};
    struct process process;
    DIR *folder = opendir("/proc");
    for (pid_t pid; (pid = next_id(folder));)
        if ((!only_in_sessions || getsid(pid) != 0) && read_process(pid, &process))
            append(&all, &process);
    if (folder)
        closedir(folder);
    if (all.count)
        qsort(all.processes, all.count, sizeof process, by_pid);
    return all;
}

struct proctree proctree_read_all(void)
{
    return read_processes(false);
}

/*
 * Many entries of /proc are kernel threads. They have no session, and getsid costs less than
 * reading their files. If a process was born into a session, each descendant is in that one or,
 * after setsid, in a new one. A process that made its own may have older children without any.
 */
static struct proctree read_around(pid_t pid)
{
    pid_t session = getsid(pid);
    return read_processes(session > 0 && session != pid);
}

static void add_descendants(struct proctree *tree, const struct proctree *all, pid_t root)
{
    const struct process self = {.pid = getpid(), .parent = getppid()};
    bool beneath = root != self.pid && descends(all, &self, root);
    for (const struct process *each = all->processes; each < all->processes + all->count; each++)
        if (each->pid != tree->supervisor.pid && descends(all, each, root) &&
            (!beneath || !descends(all, each, self.pid)))
            append(tree, each);
}

struct proctree proctree_read(pid_t root)
{
    struct proctree all = read_around(root), tree = {0};
    add_descendants(&tree, &all, root);
    proctree_free(&all);
    return tree;
}

struct proctree proctree_read_server(pid_t server)
{
    struct proctree all = read_around(server), tree = {0};
    const struct process *own = find(&all, server);
    const struct process *parent = own ? find(&all, own->parent) : NULL;
    if (parent && parent->is_supervisor)
        tree.supervisor = *parent;
    add_descendants(&tree, &all, tree.supervisor.pid ? tree.supervisor.pid : server);
    proctree_free(&all);
    return tree;
}

bool proctree_has(const struct proctree *tree, pid_t pid)
{
    return find(tree, pid);
}

void proctree_free(struct proctree *tree)
{
    free(tree->processes);
    *tree = (struct proctree){0};
}

uint64_t proctree_cpu_ns(const struct proctree *tree)
{
    uint64_t total_ns = tree->supervisor.reaped_cpu_ns;
    for (size_t i = 0; i < tree->count; i++) {
        clockid_t clock;
        if (clock_getcpuclockid(tree->processes[i].pid, &clock) == 0)
            total_ns += clock_read_ns(clock);
        total_ns += tree->processes[i].reaped_cpu_ns;
    }
    return total_ns;
}

void proctree_visit_threads(const struct proctree *tree,
                            void (*visit)(pid_t process, pid_t thread, void *context),
                            void *context)
{
    for (size_t i = 0; i < tree->count; i++) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/task", tree->processes[i].pid);
        DIR *folder = tree->processes[i].zombie ? NULL : opendir(path);
        for (pid_t thread; (thread = next_id(folder));)
            visit(tree->processes[i].pid, thread, context);
        if (folder)
            closedir(folder);
    }
}

char proctree_thread_state(pid_t process, pid_t thread)
{
    struct procfile stat;
    procfile_read(&stat, "/proc/%d/task/%d/stat", process, thread);
    const char *name_end = strrchr(stat.text, ')');
    return (name_end ? name_end + 2 : "")[0];
}

static void note_awake(pid_t process, pid_t thread, void *awake)
{
    if (*(bool *)awake)
        return;
    char state = proctree_thread_state(process, thread);
    *(bool *)awake = state == 'R' || state == 'D';
}

bool proctree_awake(const struct proctree *tree)
{
    bool awake = false;
    proctree_visit_threads(tree, note_awake, &awake);
    return awake;
}

struct switch_count {
    uint64_t switches, thread_digest;
};

static void count_switches(pid_t process, pid_t thread, void *context)
{
    struct switch_count *count = context;
    struct procfile status;
    procfile_read(&status, "/proc/%d/task/%d/status", process, thread);
    count->switches += procfile_field(&status, "voluntary_ctxt_switches") +
                       procfile_field(&status, "nonvoluntary_ctxt_switches");
    count->thread_digest = count->thread_digest * 1000003 + (uint64_t)thread;
}

uint64_t proctree_switches(const struct proctree *tree, uint64_t *thread_digest)
{
    struct switch_count count = {0};
    proctree_visit_threads(tree, count_switches, &count);
    *thread_digest = count.thread_digest;
    return count.switches;
}
