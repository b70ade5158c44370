/* The timers of /wait, for a loop that has none of its own: a binary heap, soonest first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void waits_init(size_t descriptor_limit);

/* A descriptor has one timer at most. Both take O(log n), and to stop none does nothing. */
void waits_start(int fd, uint64_t ends_ns);
void waits_stop(int fd);
bool waits_has(int fd);

/* When the soonest ends; UINT64_MAX if there is none. */
uint64_t waits_next_ns(void);

/* Stops and returns each timer that had run out at the first of these calls, and then -1. */
int waits_next_over(void);
