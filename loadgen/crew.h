/*
 * The processes of one trial: workers that hold the connections, and a lead. All of them run the
 * same code and meet at these calls. crew_fork.c makes them children of c10k-load, where a single
 * worker is its own lead; crew_mpi.c makes them the ranks of c10k-load-mpi.
 */
#pragma once

#include "loadgen/shard.h"
#include "loadgen/tally.h"
#include "os/clock.h"

/* Checks the limits, and returns in each member with its part. */
struct shard crew_join(const struct options *options);

/*
 * Both calls wait for the others, which are known to be at work for `busy_ns`. They return false,
 * now and from then on, in a lead that has lost a worker. A worker that is left alone exits.
 */

/* The lead and the workers that send meet here. The others pass, so that they need not wake. */
bool crew_barrier(uint64_t busy_ns);

/* Every member gives its tally, and gets the tally_merge of them all. */
bool crew_merge(const struct tally *own, struct tally *all, uint64_t busy_ns);

/* What was lost; NULL if nothing. */
const char *crew_failure(void);

/* The last call. In the lead it returns once the workers have gone. */
void crew_leave(void);

/* How far past `busy_ns` a member may be: two waits for replies and a connect, with a margin. */
static inline uint64_t crew_patience_ns(const struct options *options)
{
    return 3 * options->timeout_ns + 5 * NS_PER_S;
}
