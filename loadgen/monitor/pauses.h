/*
 * Pauses that are the machine's doing: time for which the server or the generator was ready to
 * run, and something else had its CPU. The kernel counts that wait in /proc/PID/schedstat. A server
 * that sleeps or computes is not waiting, so its own stalls are never taken for pauses.
 */
#pragma once

#include "loadgen/monitor/busy_threads.h"
#include "loadgen/monitor/quota.h"

struct schedstat {
    uint64_t run_ns, wait_ns, timeslices;
};

struct pause_monitor {
    bool open;
    const struct busy_threads *busy;
    struct quota quota;
    size_t count;
    struct watched_thread {
        int fd;
        struct schedstat last;
    } generator, server[BUSY_THREADS_MAX];
    struct probes {
        uint64_t last_ns;      /* when the last one found the server runnable; 0 if it did not */
        uint64_t runnable_ns;  /* between those that did */
        uint64_t first_run_ns; /* watched_run_ns at the first */
        uint64_t wait_ns;      /* the outside wait until then */
        bool any;
    } probes;
    uint64_t kept_ns; /* from their CPUs, both sides together, as far as pauses_seen has found */
    uint64_t watched_run_ns;   /* of the threads in `server`, since the monitor was opened */
    uint64_t unwatched_cpu_ns; /* of the server's other threads, when that was last read */
};

/* Keeps at most `max_files` open. `open` stays false if the kernel does not count the waits. */
void pauses_open(struct pause_monitor *monitor, const struct busy_threads *busy, size_t max_files);
void pauses_close(struct pause_monitor *monitor);

/* Forgets what has happened so far. */
void pauses_restart(struct pause_monitor *monitor);

/*
 * Call it now and then while the server owes a reply and is silent; `again` if it has been silent
 * since the last call. It looks whether the server is runnable. Time for which it is, beyond the
 * CPU time that it gets, went to someone else. This sees a hypervisor that is slow to wake the
 * server's CPU, which schedstat does not count.
 */
void pauses_probe(struct pause_monitor *monitor, bool again);

/* Whether either side has been kept from its CPU for `threshold_ns`, since the last call. */
bool pauses_seen(struct pause_monitor *monitor, uint64_t threshold_ns);

/* What the server's other threads have used since the last call. Slow with many threads. */
uint64_t pauses_unwatched_cpu_ns(struct pause_monitor *monitor);

/*
 * The rule for one interval, given what each watched thread did in it. Threads of one server also
 * wait for each other, and that is the model's own delay. So a thread's wait counts only as far as
 * the server's other threads cannot have caused it.
 */
uint64_t pauses_outside_wait_ns(const struct schedstat *threads, size_t count);
