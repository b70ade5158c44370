/* One process's part of a trial. Every member of a crew works out its own from the same facts. */
#pragma once

#include "loadgen/options.h"

#include <sched.h>

/* Where a process runs. */
struct seat {
    char machine[40]; /* the kernel's boot id, which namespaces of one machine share */
    cpu_set_t cpus;   /* none if that is not known */
};

/* Of a process on this machine. With 0 the CPUs are not known. */
struct seat shard_seat(pid_t pid);

struct roster {
    size_t workers;
    bool all_send; /* otherwise no more workers send than there are cores for them */
    struct seat server;
    const struct seat *seats; /* one for each worker */
};

struct shard {
    size_t workers;
    bool leads; /* it watches the server and writes the record */

    size_t first, connections, active, slow_calls; /* `first` counts over all the workers */
    double rate_per_s;
    double phase; /* where in the gap its uniform arrivals fall, so that the senders take turns */
    uint64_t seed;

    double crowding;    /* senders for each core that they have; at least 1 */
    bool beside_server; /* on the same machine */
    bool server_known;
    int server_cores;     /* those that are the server's alone */
    cpu_set_t cpus;       /* its own, and those of a server beside it */
    cpu_set_t spare_cpus; /* its own without those */
};

/* Worker `index` of the roster. */
struct shard shard_of_worker(const struct options *options, const struct roster *roster,
                             size_t index);

/* The lead of several workers, which holds no connection. It runs on the server's machine. */
struct shard shard_of_lead(const struct roster *roster, const struct seat *own);
