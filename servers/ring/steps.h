/*
 * --up-to, for the experiment uring-features. It switches off the features that come after a step,
 * so that the models themselves hardly mention it. Nobody has to read this to understand them.
 */
#pragma once

#include <liburing.h>
#include <stdbool.h>

/* uring-plain is STEP_BUFFERS, and uring is STEP_FILES. */
enum step {
    STEP_RING,
    STEP_DEFERRED,
    STEP_BUFFERS,
    STEP_MULTISHOT,
    STEP_SKIPPED,
    STEP_FILES,
    STEP_POLLING
};

#define STEPS_OF_PLAIN                                                                             \
    {                                                                                              \
        "up-to", "ring|deferred|buffers", "its last feature; default buffers", &steps_of_plain     \
    }
#define STEPS_OF_TUNED                                                                             \
    {                                                                                              \
        "up-to", "multishot|skipped|files|polling", "its last feature; default files",             \
            &steps_of_tuned                                                                        \
    }
extern size_t steps_of_plain, steps_of_tuned;

bool steps_have(enum step step);
unsigned steps_setup_flags(void);

/* Without provided buffers: gives each queued receive its connection's own. */
void steps_give_own_buffers(struct io_uring *ring);
const char *steps_own_buffer(int fd);
