/* Whether a trial's figures stand, and if not, why. docs/method.md states the rules. */
#pragma once

#include "loadgen/trial.h"

enum status { STATUS_OK, STATUS_OVERLOADED, STATUS_GENERATOR_LIMITED, STATUS_LIMIT, STATUS_FAILED };

enum { VERDICT_MOST_WARNINGS = 8, VERDICT_TEXT_BYTES = 320 };

struct verdict {
    enum status status;
    char reason[VERDICT_TEXT_BYTES];
    double steal_percent, other_load_percent; /* of the trial's CPUs; NAN if not measured */
    bool disturbed;                           /* by the machine: worth repeating */
    char warnings[VERDICT_MOST_WARNINGS][VERDICT_TEXT_BYTES];
    int warning_count;
};

/* Each sender calls this on its own window, at its own rate, before the windows are merged. */
void verdict_examine(struct window *window, const struct options *options, double rate_per_s);

struct verdict verdict_judge(const struct trial *trial);

const char *verdict_name(enum status status);
int verdict_exit_code(enum status status);
