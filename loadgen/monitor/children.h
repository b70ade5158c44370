/*
 * The kernel adds a child's CPU time to its parent's when the parent waits for it. If the parent
 * ignores SIGCHLD or sets SA_NOCLDWAIT, that time is lost. This notices such children.
 */
#pragma once

#include "os/linux/proctree.h"

enum { MAX_CHILDREN_SEEN = 32 };

struct children {
    uint64_t looked_ns;
    pid_t newest; /* on the machine, at that look */
    size_t count;
    pid_t seen[MAX_CHILDREN_SEEN]; /* born to the server since its tree was read */
};

/*
 * Call it often. Every 10 ms it looks at the machine's newest processes, so children that are alive
 * for a hundredth of the time are met about once a second.
 */
void children_look(struct children *children, const struct proctree *server, uint64_t now_ns);

/* Whether a process ended between the two readings, and its CPU time may be in neither. */
bool children_went_unrecorded(const struct children *children, const struct proctree *before,
                              const struct proctree *after);
