#include "loadgen/monitor/pauses.h"

#include "os/clock.h"
#include "os/linux/procfile.h"
#include "os/linux/proctree.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

/* Waking an idle CPU takes up to about this long, and the kernel counts that as waiting too. */
#define WAKE_UP_NS (10 * NS_PER_US)

/* A busy CPU always gives a few percent to the kernel's own threads. That is no pause either. */
enum { USUAL_SHARE = 25 };

#define MAX_SETTLE_NS (100 * NS_PER_US)
enum { MAX_PROBED_THREADS = 16 }; /* looking at more would make the generator late */

/* What the thread has done since the last reading; zeros if it has exited. */
static struct schedstat read_change(struct watched_thread *thread)
{
    char text[80] = "";
    if (pread(thread->fd, text, sizeof text - 1, 0) <= 0)
        return (struct schedstat){0};
    struct schedstat before = thread->last;
    thread->last =
        (struct schedstat){procfile_word(text, 0), procfile_word(text, 1), procfile_word(text, 2)};
    return (struct schedstat){thread->last.run_ns - before.run_ns,
                              thread->last.wait_ns - before.wait_ns,
                              thread->last.timeslices - before.timeslices};
}

uint64_t pauses_outside_wait_ns(const struct schedstat *threads, size_t count)
{
    uint64_t run_ns = 0, timeslices = 0, outside_ns = 0;
    for (size_t i = 0; i < count; i++) {
        run_ns += threads[i].run_ns;
        timeslices += threads[i].timeslices;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t own_ns =
            run_ns - threads[i].run_ns + timeslices * WAKE_UP_NS + run_ns / USUAL_SHARE;
        if (threads[i].wait_ns > own_ns)
            outside_ns = MAX(outside_ns, threads[i].wait_ns - own_ns);
    }
    return outside_ns;
}

static uint64_t read_server_wait_ns(struct pause_monitor *monitor)
{
    struct schedstat changes[BUSY_THREADS_MAX];
    for (size_t i = 0; i < monitor->count; i++) {
        changes[i] = read_change(&monitor->server[i]);
        monitor->watched_run_ns += changes[i].run_ns;
    }
    return pauses_outside_wait_ns(changes, monitor->count);
}

uint64_t pauses_unwatched_cpu_ns(struct pause_monitor *monitor)
{
    uint64_t before_ns = monitor->unwatched_cpu_ns;
    monitor->unwatched_cpu_ns = busy_threads_cpu_ns(monitor->busy) - monitor->watched_run_ns;
    int64_t change_ns = (int64_t)(monitor->unwatched_cpu_ns - before_ns);
    return (uint64_t)MAX(change_ns, 0);
}

void pauses_open(struct pause_monitor *monitor, const struct busy_threads *busy, size_t max_files)
{
    *monitor = (struct pause_monitor){.busy = busy};
    monitor->generator.fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    for (size_t i = 0; i < busy->count && monitor->count + 1 < max_files; i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/schedstat", busy->threads[i].process,
                 busy->threads[i].thread);
        monitor->server[monitor->count].fd = open(path, O_RDONLY | O_CLOEXEC);
        monitor->count += monitor->server[monitor->count].fd >= 0;
    }
    if (busy->count > 0)
        monitor->quota = quota_of(busy->threads[0].process);
    pauses_restart(monitor);
    monitor->open = monitor->count > 0 && monitor->generator.last.timeslices > 0;
}

void pauses_close(struct pause_monitor *monitor)
{
    if (monitor->busy && monitor->generator.fd >= 0)
        close(monitor->generator.fd);
    for (size_t i = 0; i < monitor->count; i++)
        close(monitor->server[i].fd);
    *monitor = (struct pause_monitor){0};
}

void pauses_restart(struct pause_monitor *monitor)
{
    read_change(&monitor->generator);
    read_server_wait_ns(monitor);
    pauses_unwatched_cpu_ns(monitor);
    monitor->probes = (struct probes){0};
    monitor->kept_ns = 0;
}

void pauses_probe(struct pause_monitor *monitor, bool again)
{
    struct probes *probes = &monitor->probes;
    if (monitor->count > MAX_PROBED_THREADS)
        return;
    if (!probes->any) {
        probes->wait_ns = read_server_wait_ns(monitor);
        probes->first_run_ns = monitor->watched_run_ns;
        probes->any = true;
    }
    bool runnable = false;
    uint64_t now_ns = clock_now_ns();
    for (size_t i = 0; i < monitor->count && !runnable; i++)
        runnable = proctree_thread_state(monitor->busy->threads[i].process,
                                         monitor->busy->threads[i].thread) == 'R';
    if (runnable && again && probes->last_ns)
        probes->runnable_ns += now_ns - probes->last_ns;
    probes->last_ns = runnable ? now_ns : 0;
}

bool pauses_seen(struct pause_monitor *monitor, uint64_t threshold_ns)
{
    struct probes probes = monitor->probes;
    monitor->probes = (struct probes){0};
    /* The kernel adds a thread's latest run time only when the thread stops running. */
    bool run_time_exact = probes.runnable_ns >= threshold_ns &&
                          busy_threads_await_sleep(monitor->busy, MAX_SETTLE_NS) < MAX_SETTLE_NS;
    struct schedstat generator = read_change(&monitor->generator);
    uint64_t server_ns = probes.wait_ns + read_server_wait_ns(monitor);
    uint64_t ran_ns = monitor->watched_run_ns - probes.first_run_ns;
    if (run_time_exact && probes.runnable_ns > ran_ns)
        server_ns = MAX(server_ns, probes.runnable_ns - ran_ns);
    uint64_t generator_ns = pauses_outside_wait_ns(&generator, 1);
    monitor->kept_ns += generator_ns + server_ns;
    return generator_ns >= threshold_ns ||
           (server_ns >= threshold_ns &&
            server_ns >= threshold_ns + pauses_unwatched_cpu_ns(monitor) &&
            !quota_has_throttled(&monitor->quota));
}
