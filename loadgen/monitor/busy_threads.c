#include "loadgen/monitor/busy_threads.h"

#include "os/clock.h"
#include "os/linux/procfile.h"
#include "os/linux/proctree.h"

#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { FEW_THREADS = 24 };

struct thread_list {
    struct listed_thread {
        struct thread_id id;
        uint64_t run_ns;
    } * threads;
    size_t count;
};

static uint64_t run_ns_of(struct thread_id id)
{
    struct procfile schedstat;
    procfile_read(&schedstat, "/proc/%d/task/%d/schedstat", id.process, id.thread);
    return procfile_word(schedstat.text, 0);
}

static void list_thread(pid_t process, pid_t thread, void *context)
{
    struct thread_list *list = context;
    if (list->count % 1024 == 0)
        list->threads = reallocarray(list->threads, list->count + 1024, sizeof *list->threads);
    if (!list->threads)
        err(EXIT_FAILURE, "cannot list the server's threads");
    struct thread_id id = {process, thread};
    list->threads[list->count++] = (struct listed_thread){id, run_ns_of(id)};
}

/* The threads of a process are listed together. */
static void add(struct busy_threads *busy, struct thread_id id)
{
    bool new_process = busy->count == 0 || busy->threads[busy->count - 1].process != id.process;
    busy->threads[busy->count++] = id;
    if (new_process &&
        clock_getcpuclockid(id.process, &busy->process_clocks[busy->process_count]) == 0)
        busy->process_count++;
}

void busy_threads_find(struct busy_threads *busy, pid_t server, void (*send_requests)(void *),
                       void *context)
{
    struct thread_list list = {0};
    struct proctree tree = proctree_read_server(server);
    proctree_visit_threads(&tree, list_thread, &list);
    proctree_free(&tree);

    bool few = list.count <= FEW_THREADS;
    if (!few)
        send_requests(context);
    busy->count = busy->process_count = 0;
    for (size_t i = 0; i < list.count && busy->count < BUSY_THREADS_MAX; i++)
        if (few || run_ns_of(list.threads[i].id) > list.threads[i].run_ns)
            add(busy, list.threads[i].id);
    free(list.threads);
}

uint64_t busy_threads_cpu_ns(const struct busy_threads *busy)
{
    uint64_t total_ns = 0;
    for (size_t i = 0; i < busy->process_count; i++)
        total_ns += clock_read_ns(busy->process_clocks[i]);
    return total_ns;
}

uint64_t busy_threads_data_bytes(const struct busy_threads *busy)
{
    enum { RESIDENT = 1, SHARED = 2 }; /* words of statm */
    uint64_t pages = 0;
    for (size_t i = 0; i < busy->count; i++) {
        if (i > 0 && busy->threads[i].process == busy->threads[i - 1].process)
            continue;
        struct procfile statm;
        procfile_read(&statm, "/proc/%d/statm", busy->threads[i].process);
        pages += procfile_word(statm.text, RESIDENT) - procfile_word(statm.text, SHARED);
    }
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t busy_threads_await_sleep(const struct busy_threads *busy, uint64_t limit_ns)
{
    uint64_t start_ns = clock_now_ns(), awake_ns = 0;
    for (size_t i = 0; i < busy->count && awake_ns < limit_ns;) {
        if (proctree_thread_state(busy->threads[i].process, busy->threads[i].thread) == 'R') {
            sched_yield(); /* it may be waiting for our core */
            awake_ns = clock_now_ns() - start_ns;
        } else {
            i++;
        }
    }
    return awake_ns;
}
