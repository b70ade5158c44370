/*
 * --idle-timeout. A request costs the store of a time: no list or heap is kept in order. Instead a
 * sweep looks at every connection 16 times in each period. It ends a silent one with shutdown, so
 * the model sees an ordinary end of file or a failed write, and closes it in its usual way.
 */
#pragma once

#include "os/clock.h"

#include <stddef.h>
#include <sys/time.h>

/* With 0, the default, all of these do nothing. */
void timers_init(uint64_t timeout_ns, size_t descriptor_limit);

/* For a loop, before it waits: sweeps if that is due. Returns the time until the next sweep or the
 * end of a /wait, or -1. */
int timers_expire(void);
struct timeval *timers_expire_for_select(void);
struct timespec *timers_expire_as_timespec(void);

/* For a loop that has timers of its own: call timers_sweep at this interval, unless it is 0. */
int timers_interval_ms(void);
void timers_sweep(void);

/* For a thread that has one connection, before each call that blocks: makes that call time out. */
void timers_limit_wait(int fd);

/* The rest is private to conn.c and stream.c. */
extern uint64_t timers_timeout_ns;
void timers_set(int fd, uint64_t progress_ns);

static inline void timers_restart(int fd)
{
    if (timers_timeout_ns)
        timers_set(fd, clock_now_ns());
}

static inline void timers_stop(int fd)
{
    if (timers_timeout_ns)
        timers_set(fd, 0);
}
