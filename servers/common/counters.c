#include "servers/common/counters.h"

#include "os/system.h"

#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* A thread that ends leaves its row, counts and all, to the next thread that starts. */
struct row {
    _Alignas(64) atomic_llong counts[COUNT_KINDS]; /* a cache line of its own */
    struct row *next_free;
    bool is_workers;
};

static struct table {
    pthread_mutex_t lock; /* taken when a thread starts or ends, and for /stats */
    struct row *free;
    size_t used, capacity;
    struct row rows[];
} * table; /* shared with forked children */

_Thread_local atomic_llong *counters_own;
static pthread_key_t row_key;
static pid_t tree_root;
static const char *stand_in;

static void release_row(void *own)
{
    struct row *row = own;
    pthread_mutex_lock(&table->lock);
    row->next_free = table->free;
    table->free = row;
    pthread_mutex_unlock(&table->lock);
    counters_own = NULL;
}

void counters_leave_row_to_parent(void)
{
    counters_own = NULL;
}

void counters_init(size_t max_threads)
{
    table = system_map(sizeof *table + max_threads * sizeof(struct row), true);
    if (!table)
        err(EXIT_FAILURE, "mmap");
    table->capacity = max_threads;
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&table->lock, &shared);
    pthread_key_create(&row_key, release_row);
}

atomic_llong *counters_claim(void)
{
    static atomic_llong dropped[COUNT_KINDS];
    if (!table)
        return dropped;
    pthread_mutex_lock(&table->lock);
    struct row *row = table->free;
    if (row)
        table->free = row->next_free;
    else if (table->used < table->capacity)
        row = &table->rows[table->used++];
    pthread_mutex_unlock(&table->lock);
    if (!row)
        errx(EXIT_FAILURE, "more than %zu threads or processes are counting", table->capacity);
    pthread_setspecific(row_key, row);
    return counters_own = row->counts;
}

static void sum_rows(long long sums[static COUNT_KINDS])
{
    pthread_mutex_lock(&table->lock);
    for (size_t row = 0; row < table->used; row++)
        for (int i = 0; i < COUNT_KINDS; i++)
            sums[i] += table->rows[row].counts[i];
    pthread_mutex_unlock(&table->lock);
}

void system_on_call(int ready)
{
    counters_add(COUNT_SYSCALLS, 1);
    if (ready >= 0)
        counters_wakeup(ready);
}

void counters_note_stand_in(const char *calls)
{
    stand_in = calls;
}

void counters_note_worker(void)
{
    ((struct row *)counters_claim())->is_workers = true;
}

/* A list for JSON, or null if there are no workers, or too many. */
static void list_accepted(char *text, size_t size)
{
    size_t length = 0;
    for (size_t row = 0; tree_root && row < table->used && length < size; row++)
        if (table->rows[row].is_workers)
            length += (size_t)snprintf(text + length, size - length, "%c%lld", length ? ',' : '[',
                                       (long long)table->rows[row].counts[COUNT_ACCEPTED]);
    if (length && length + 1 < size)
        snprintf(text + length, size - length, "]");
    else
        snprintf(text, size, "null");
}

void counters_span_processes(pid_t root)
{
    tree_root = root;
}

void counters_retire_process(void)
{
    counters_add(COUNT_EXITED_SWITCHES, (int64_t)system_usage_of(0).switches);
    release_row(counters_own);
}

void counters_write_json(char *json, size_t size)
{
    long long now[COUNT_KINDS] = {0};
    if (table)
        sum_rows(now);
    struct system_usage usage = system_usage_of(tree_root);
    char rss_bytes[24] = "null", accepted[160];
    list_accepted(accepted, sizeof accepted);
    if (usage.rss_bytes)
        snprintf(rss_bytes, sizeof rss_bytes, "%lld", (long long)usage.rss_bytes);
    snprintf(json, size,
             "{\"connections\":%lld,\"accepted\":%lld,\"refused\":%lld,\"requests\":%lld,"
             "\"wakeups\":%lld,\"events\":%lld,\"syscalls\":%lld,\"context_switches\":%lld,"
             "\"timed_out\":%lld,\"subscribers\":%lld,\"published\":%lld,\"dropped\":%lld,"
             "\"accepted_by_worker\":%s,"
             "\"cpu_ns\":%lld,\"rss_bytes\":%s,\"system\":\"%.20s%s%s\"}\n",
             now[COUNT_CONNECTIONS], now[COUNT_ACCEPTED], now[COUNT_REFUSED], now[COUNT_REQUESTS],
             now[COUNT_WAKEUPS], now[COUNT_EVENTS], now[COUNT_SYSCALLS],
             (long long)usage.switches + now[COUNT_EXITED_SWITCHES], now[COUNT_TIMED_OUT],
             now[COUNT_SUBSCRIBERS], now[COUNT_PUBLISHED], now[COUNT_DROPPED], accepted,
             (long long)usage.cpu_ns, rss_bytes, system_name(),
             stand_in ? " with a stand-in for " : "", stand_in ? stand_in : "");
}
