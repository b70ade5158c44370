/* What /stats reports. Each thread and forked process counts for itself, and /stats adds them. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum counter {
    COUNT_CONNECTIONS, /* open now */
    COUNT_ACCEPTED,
    COUNT_REFUSED,
    COUNT_TIMED_OUT,
    COUNT_REQUESTS,
    COUNT_SUBSCRIBERS, /* waiting now */
    COUNT_PUBLISHED,
    COUNT_DROPPED, /* subscribers that fell behind the backlog */
    COUNT_WAKEUPS, /* returns from the call that the model waits in */
    COUNT_EVENTS,  /* descriptors or completions that those returns reported */
    COUNT_SYSCALLS,
    COUNT_EXITED_SWITCHES,
    COUNT_KINDS
};

/* No more than `max_threads` may count at once. Until this call, counts are dropped. */
void counters_init(size_t max_threads);

/* Private to counters_add: this thread's counts, and the call that finds it some. */
extern _Thread_local atomic_llong *counters_own;
atomic_llong *counters_claim(void);

static inline void counters_add(enum counter counter, int64_t amount)
{
    /* There is one writer, so a plain load and store will do, with no locked instruction. */
    atomic_llong *count = (counters_own ? counters_own : counters_claim()) + counter;
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

/* select, poll and epoll_wait count themselves on Linux. Other ways of waiting call this. */
static inline void counters_wakeup(int events)
{
    counters_add(COUNT_WAKEUPS, 1);
    counters_add(COUNT_EVENTS, events);
}

/* /stats says that this kernel's calls are only imitated, so that nobody credits it with a figure.
 */
void counters_note_stand_in(const char *calls);

/* A forked worker calls this before it counts. /stats then lists what each one has accepted. */
void counters_note_worker(void);

/* From now on, CPU time and context switches are summed over `root` and its children. */
void counters_span_processes(pid_t root);

/* A child calls this first of all. */
void counters_leave_row_to_parent(void);

/* A child calls this last of all, so that its context switches stay in the sum. */
void counters_retire_process(void);

void counters_write_json(char *json, size_t size);
