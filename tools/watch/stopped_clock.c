/*
 * Preloaded into a server, it stops the wall clock, as if that were set back again and again. A
 * timeout that is kept on the monotonic clock still ends, unless C10K_STOP_ALL_CLOCKS is set.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static struct timespec wall_stopped_at, all_stopped_at;

/* At the true time, since the kernel's clocks go on, and a timer that is set for the past is due.
 */
__attribute__((constructor)) static void stop_clocks(void)
{
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &wall_stopped_at);
    if (getenv("C10K_STOP_ALL_CLOCKS"))
        syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &all_stopped_at);
}

int stopped_clock_gettime(clockid_t clock, struct timespec *now) __asm__("clock_gettime");
int stopped_clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        *now = wall_stopped_at;
    else if (all_stopped_at.tv_sec)
        *now = all_stopped_at;
    else
        return (int)syscall(SYS_clock_gettime, clock, now);
    return 0;
}

int stopped_gettimeofday(struct timeval *now) __asm__("gettimeofday");
int stopped_gettimeofday(struct timeval *now)
{
    *now = (struct timeval){wall_stopped_at.tv_sec, wall_stopped_at.tv_nsec / 1000};
    return 0;
}

int stopped_timespec_get(struct timespec *now, int base) __asm__("timespec_get");
int stopped_timespec_get(struct timespec *now, int base)
{
    *now = wall_stopped_at;
    return base;
}

time_t stopped_time(time_t *now) __asm__("time");
time_t stopped_time(time_t *now)
{
    if (now)
        *now = wall_stopped_at.tv_sec;
    return wall_stopped_at.tv_sec;
}
