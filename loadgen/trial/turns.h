/*
 * The measured part of a trial, which is made of turns. Under unbroken load there is one, as long
 * as the window. In a paired measurement several servers are up at once, each with its own
 * generator process, and the load goes to one at a time in short turns. The machine's speed drifts
 * too slowly to differ much between the turns of one round.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct trial;

/* Why short turns do not suit a server, so that it must be measured under unbroken load. */
enum turns_problem {
    TURNS_OK,
    TURNS_NEVER_IDLE,  /* it would take CPU time from the others' turns */
    TURNS_CPU_OUTSIDE, /* it works between its turns, or in processes that come and go */
    TURNS_SLOW_DRAIN,  /* draining a closed loop fills much of a turn */
};

struct turn {
    uint64_t round, completed, cpu_ns, p50_ns;
    bool set_aside;
};

struct turn_log {
    uint64_t short_ns;        /* the least that a short turn lasts; 0 under unbroken load */
    bool counts_whole_set;    /* the server's CPU time between its turns counts too */
    uint64_t longest_wait_ns; /* in the last turn: the fastest reply of its slowest route */
    struct turn *turns;
    size_t count, slow_drains;
    enum turns_problem problem;
    uint64_t cpu_ns, lead_in_cpu_ns; /* of the server's busy processes */
    uint64_t begin_cpu_ns;           /* their clocks' sum, at turns_begin */
    uint64_t whole_cpu_ns;           /* of all its processes, from turns_begin to turns_end */
};

/* Connects and warms up. Returns whether the server can take short turns. */
bool turns_prepare_short(struct trial *trial);

/* Every server's turns_begin comes before the first round, and turns_end after the last. */
void turns_begin(struct trial *trial, bool has_stats_route);
void turns_end(struct trial *trial);

/* Every server gets the same due times in one round. Returns whether it needs more turns. */
bool turns_take(struct trial *trial, uint64_t round);
