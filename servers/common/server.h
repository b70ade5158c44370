/* All that a model includes: its command line, the listener, connections, timers and counters. */
#pragma once

#include "cli/usage.h"
#include "os/descriptors.h"
#include "os/system.h"
#include "servers/common/conn.h"
#include "servers/common/counters.h"
#include "servers/common/listener.h"
#include "servers/common/must.h"
#include "servers/common/timers.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* The most events that a model takes from the kernel at once, where it has the choice. */
enum { SERVER_BATCH = 512 };

/* An option of one model. `value` holds its default until server_start has run. */
struct server_option {
    const char *name;
    const char *takes; /* "N" for a count, "SIZE" for bytes, or "one|two" for a choice's index */
    const char *help;
    size_t *value;
};

struct server_model {
    const char *summary;
    struct server_option options[4];
};

/* Every descriptor is below this. */
extern int server_descriptor_limit;

/* Reads the command line, raises the descriptor limit, and makes SIGINT and SIGTERM exit 0. */
void server_start(int argc, char **argv, const struct server_model *model);

/* fork, but the child dies with its parent and /stats covers both. */
pid_t server_fork(void);
