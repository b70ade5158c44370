/* What /stats reports. Any thread or forked process may count. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum counter {
    COUNT_CONNECTIONS, /* open now */
    COUNT_ACCEPTED,
    COUNT_REFUSED,
    COUNT_REQUESTS,
    COUNT_WAKEUPS, /* returns from the call that the model waits in */
    COUNT_EVENTS,  /* descriptors or completions that those returns reported */
    COUNT_SYSCALLS,
    COUNT_EXITED_SWITCHES,
    COUNT_KINDS
};

void counters_init(void);

/* Returns the value before the addition. */
int64_t counters_add(enum counter counter, int64_t amount);

/* select, poll and epoll_wait count themselves (syscalls.c). Other ways of waiting call this. */
void counters_wakeup(int events);

/* From now on, context switches are summed over `root` and its children. */
void counters_span_processes(pid_t root);

/* A child calls this before it exits, so that its context switches stay in the sum. */
void counters_retire_process(void);

void counters_write_json(char *json, size_t size);
