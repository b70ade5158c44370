/* A process and its descendants, as /proc shows them at one moment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t pid, parent;
    bool zombie;
    bool is_supervisor;    /* c10k-supervise */
    bool ignores_children; /* so the kernel keeps no account of those that exit */
    uint64_t threads;
    uint64_t user_ticks, system_ticks; /* sampled by the kernel's timer, so only roughly right */
    uint64_t reaped_cpu_ns;            /* of the children that it has waited for, in 10 ms steps */
    uint64_t reaped_faults;            /* their page faults, of which every process has some */
};

struct proctree {
    struct process *processes;
    size_t count;              /* 0 if the root does not exist */
    struct process supervisor; /* which is not among them; zeros if there is none */
};

/* If the caller descends from `root`, it and its own descendants are left out. */
struct proctree proctree_read(pid_t root);
struct proctree proctree_read_all(void);

/* If c10k-supervise started it, also those that have left their parents, which that inherits. */
struct proctree proctree_read_server(pid_t server);

bool proctree_has(const struct proctree *tree, pid_t pid);
void proctree_free(struct proctree *tree);

/* CPU time of every thread that the processes have or had, and of the children they reaped. */
uint64_t proctree_cpu_ns(const struct proctree *tree);

/* Calls `visit` for each thread of each process. */
void proctree_visit_threads(const struct proctree *tree,
                            void (*visit)(pid_t process, pid_t thread, void *context),
                            void *context);

/* Whether any thread is running, waiting for a core, or in an uninterruptible wait. */
bool proctree_awake(const struct proctree *tree);

/* As in proc(5): R is running or runnable, S asleep, D in an uninterruptible wait. 0 if gone. */
char proctree_thread_state(pid_t process, pid_t thread);

/*
 * Context switches of the threads that are alive; the kernel shows no others. `thread_digest` is a
 * digest of their ids: if it differs between two readings, so does the set of threads.
 */
uint64_t proctree_switches(const struct proctree *tree, uint64_t *thread_digest);
