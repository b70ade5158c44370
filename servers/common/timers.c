#include "servers/common/timers.h"

#include "os/descriptors.h"
#include "os/system.h"
#include "servers/common/counters.h"
#include "servers/common/waits.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SWEEPS_PER_PERIOD = 16 };

uint64_t timers_timeout_ns;

static struct timer {
    uint64_t progress_ns; /* 0 while the timer is stopped */
    int limit_ms;         /* what the socket's own timeouts are set to */
    bool overdue;         /* at the last sweep */
} * timers;               /* indexed by descriptor */
static atomic_int highest;

void timers_init(uint64_t timeout_ns, size_t descriptor_limit)
{
    timers_timeout_ns = timeout_ns;
    if (timeout_ns)
        timers = descriptors_table(descriptor_limit, sizeof *timers);
}

void timers_set(int fd, uint64_t progress_ns)
{
    timers[fd] = (struct timer){progress_ns, progress_ns ? timers[fd].limit_ms : 0};
    if (fd > atomic_load_explicit(&highest, memory_order_relaxed))
        atomic_store_explicit(&highest, fd, memory_order_relaxed); /* only one loop sweeps */
}

int timers_interval_ms(void)
{
    return (int)howmany(timers_timeout_ns / SWEEPS_PER_PERIOD, NS_PER_MS);
}

/* A peer can read from our send buffer for a long time before the socket has room again. */
static void end_unless_reading(int fd, uint64_t now_ns)
{
    struct system_output output = system_output_of(fd);
    if (output.last_sent_ago_ms * NS_PER_MS < timers_timeout_ns) {
        timers_set(fd, now_ns - output.last_sent_ago_ms * NS_PER_MS);
        return;
    }
    system_end_connection(fd, output.has_unsent); /* or the kernel would keep it */
    timers_set(fd, 0);
    counters_add(COUNT_TIMED_OUT, 1);
}

/* It takes two sweeps, so that a loop that was blocked has a turn to read what came meanwhile. */
void timers_sweep(void)
{
    uint64_t now_ns = clock_now_ns();
    for (int fd = 0, last = highest; timers && fd <= last; fd++) {
        struct timer *timer = &timers[fd];
        if (timer->overdue)
            end_unless_reading(fd, now_ns);
        else if (timer->progress_ns && now_ns - timer->progress_ns >= timers_timeout_ns)
            timer->overdue = true;
    }
}

/* How long a loop may wait; UINT64_MAX for ever. */
static uint64_t expire_ns(void)
{
    static uint64_t sweep_ns;
    if (!timers && waits_next_ns() == UINT64_MAX)
        return UINT64_MAX;
    uint64_t now_ns = clock_now_ns();
    if (timers && now_ns >= sweep_ns) {
        timers_sweep();
        sweep_ns = now_ns + (uint64_t)timers_interval_ms() * NS_PER_MS;
    }
    uint64_t next_ns = MIN(timers ? sweep_ns : UINT64_MAX, waits_next_ns());
    return next_ns > now_ns ? next_ns - now_ns : 0;
}

int timers_expire(void)
{
    uint64_t left_ns = expire_ns();
    return left_ns == UINT64_MAX ? -1 : (int)howmany(left_ns, NS_PER_MS);
}

static struct timeval timeval_of(uint64_t time_ns)
{
    uint64_t time_us = howmany(time_ns, NS_PER_US);
    return (struct timeval){(time_t)(time_us / 1000000), (int)(time_us % 1000000)};
}

struct timeval *timers_expire_for_select(void)
{
    static struct timeval limit;
    uint64_t left_ns = expire_ns();
    limit = timeval_of(left_ns);
    return left_ns == UINT64_MAX ? NULL : &limit;
}

struct timespec *timers_expire_as_timespec(void)
{
    static struct timespec limit;
    uint64_t left_ns = expire_ns();
    limit = clock_timespec(left_ns);
    return left_ns == UINT64_MAX ? NULL : &limit;
}

/* A connection in steady use always has about a whole period left, and so makes no system call. */
void timers_limit_wait(int fd)
{
    if (!timers || !timers[fd].progress_ns)
        return;
    struct timer *timer = &timers[fd];
    uint64_t now_ns = clock_now_ns();
    if (now_ns - timer->progress_ns >= timers_timeout_ns)
        end_unless_reading(fd, now_ns);
    if (!timer->progress_ns)
        return;
    int left_ms = (int)howmany(timer->progress_ns + timers_timeout_ns - now_ns, NS_PER_MS);
    if (timer->limit_ms && abs(left_ms - timer->limit_ms) <= timers_interval_ms())
        return;
    struct timeval limit = timeval_of((uint64_t)left_ms * NS_PER_MS);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    timer->limit_ms = left_ms;
}
