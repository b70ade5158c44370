/* Whether a trial's figures are valid, and if not, why. docs/method.md states the rules. */
#pragma once

#include "loadgen/trial/trial.h"

enum status { STATUS_OK, STATUS_OVERLOADED, STATUS_GENERATOR_LIMITED, STATUS_LIMIT, STATUS_FAILED };

enum { STATUS_MAX_WARNINGS = 8, STATUS_TEXT_BYTES = 320 };

struct assessment {
    enum status status;
    char reason[STATUS_TEXT_BYTES];
    double steal_percent, other_load_percent; /* of the trial's CPUs; NAN if not measured */
    bool disturbed;                           /* by the machine */
    char warnings[STATUS_MAX_WARNINGS][STATUS_TEXT_BYTES];
    int warning_count;
};

/* Each sender calls this on its own window, at its own rate, before the windows are merged. */
void status_examine_window(struct window *window, uint64_t duration_ns, uint64_t timeout_ns,
                           double rate_per_s);

struct assessment status_assess(const struct trial *trial);

const char *status_name(enum status status);
int status_exit_code(enum status status);
