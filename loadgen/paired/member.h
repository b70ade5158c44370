/* The generator process of one server in a paired measurement, as its parent sees it. */
#pragma once

#include "loadgen/config/options.h"
#include "loadgen/monitor/noise.h"

enum member_step { STEP_PREPARE, STEP_BEGIN, STEP_TURN, STEP_END, STEP_REPORT };

struct member_command {
    enum member_step step;
    uint64_t round;     /* for STEP_TURN */
    struct noise noise; /* for STEP_REPORT, with the task time of other programs only */
};

struct member_state {
    bool wants_turns, never_idle;
    uint64_t measured_ns, turn_ns;
    uint64_t server_cpu_ns, generator_cpu_ns; /* in the rounds so far */
    struct noise noise;                       /* with the CPUs to watch */
};

struct member {
    pid_t pid;
    int socket;
    bool prepared;
    struct member_state state;
};

/* Forks a process that waits for commands. Its record will carry `slot`. */
struct member member_start(const struct options *options, size_t slot, bool counts_whole_set);

/* Has it do one step, and waits until it has. Exits if the process has died. */
void member_do(struct member *member, const struct member_command *command);

/* Ends the process, which resets its connections. */
void member_stop(const struct member *member);
