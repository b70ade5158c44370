/* The crew on one machine: forked workers, which meet through shared memory. */
#include "loadgen/crew.h"

#include "cli/usage.h"
#include "loadgen/preflight.h"
#include "loadgen/progress.h"
#include "loadgen/trial.h"

#include <err.h>
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOK_EVERY_NS (100 * NS_PER_MS)

static struct meeting {
    struct tally all;
    struct slot {
        sem_t arrived, released;
        struct tally tally;
    } slots[];
} * meeting; /* NULL for a single worker */

static struct worker {
    pid_t pid; /* 0 once it is reaped */
    bool sends;
} workers[OPTIONS_MOST_WORKERS];
static size_t worker_count;

static struct slot *own_slot; /* NULL in the lead */
static bool own_sends;
static uint64_t patience_ns;
static char failure[160];

static void become_worker(pid_t lead)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != lead) /* it died before the line above */
        _exit(EXIT_FAILURE);
    /* Ctrl-C reaches the whole group, and the lead passes it on: it must count once. */
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    action.sa_flags = 0;
    sigaction(SIGTERM, &action, NULL);
    signal(SIGINT, SIG_IGN);
    progress_mute();
}

struct shard crew_join(const struct options *options)
{
    static struct seat seats[OPTIONS_MOST_WORKERS];
    struct roster roster = {preflight_workers(options), options->workers > 0,
                            shard_seat(options->server_pid), seats};
    preflight_check(options, options->connections);
    pid_t lead = getpid();
    struct seat here = shard_seat(lead);
    for (size_t i = 0; i < roster.workers; i++)
        seats[i] = here;
    if (roster.workers == 1) {
        struct shard whole = shard_of_worker(options, &roster, 0);
        whole.leads = true;
        return whole;
    }

    patience_ns = crew_patience_ns(options);
    meeting = mmap(NULL, sizeof *meeting + roster.workers * sizeof(struct slot),
                   PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (meeting == MAP_FAILED)
        err(EXIT_FAILURE, "cannot share memory with %zu workers", roster.workers);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, a dead worker would leave no trace */
    for (; worker_count < roster.workers; worker_count++) {
        struct shard shard = shard_of_worker(options, &roster, worker_count);
        struct slot *slot = &meeting->slots[worker_count];
        sem_init(&slot->arrived, true, 0);
        sem_init(&slot->released, true, 0);
        pid_t pid = fork();
        if (pid < 0)
            errx(EXIT_USAGE, "cannot start %zu workers: %s. Raise ulimit -u or ask for fewer.",
                 roster.workers, strerror(errno));
        if (pid == 0) {
            become_worker(lead);
            own_slot = slot;
            own_sends = shard.active > 0;
            return shard;
        }
        workers[worker_count] = (struct worker){pid, shard.active > 0};
    }
    return shard_of_lead(&roster, &here);
}

static void signal_workers(int number)
{
    for (size_t i = 0; i < worker_count; i++)
        if (workers[i].pid)
            kill(workers[i].pid, number);
}

static void look_for_the_dead(void)
{
    int status;
    pid_t pid = waitpid(-1, &status, WNOHANG);
    for (size_t i = 0; pid > 0 && i < worker_count; i++) {
        if (workers[i].pid != pid)
            continue;
        workers[i].pid = 0;
        snprintf(failure, sizeof failure, "worker %zu of %zu died: %s", i + 1, worker_count,
                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
    }
}

static bool gather(bool senders_only, uint64_t busy_ns)
{
    uint64_t start_ns = clock_now_ns(), late_ns = 0;
    for (size_t i = 0; i < worker_count && !failure[0];) {
        struct timespec look = clock_timespec(clock_now_ns() + LOOK_EVERY_NS);
        if ((senders_only && !workers[i].sends) ||
            sem_clockwait(&meeting->slots[i].arrived, CLOCK_MONOTONIC, &look) == 0) {
            i++;
            continue;
        }
        uint64_t waited_ns = clock_now_ns() - start_ns;
        if (waited_ns < busy_ns)
            progress_show("Sending", (double)waited_ns / (double)busy_ns, worker_count, "workers");
        else /* counted in looks, so that Ctrl-Z on all of us is not held against a worker */
            late_ns += LOOK_EVERY_NS;
        if (trial_interrupted)
            signal_workers(SIGTERM);
        look_for_the_dead();
        if (late_ns > patience_ns)
            snprintf(failure, sizeof failure, "worker %zu of %zu stopped answering", i + 1,
                     worker_count);
    }
    if (failure[0])
        signal_workers(SIGKILL);
    return !failure[0];
}

static void release(bool senders_only)
{
    for (size_t i = 0; i < worker_count; i++)
        if (!senders_only || workers[i].sends)
            sem_post(&meeting->slots[i].released);
}

static void arrive(void)
{
    sem_post(&own_slot->arrived);
    while (sem_wait(&own_slot->released) < 0)
        continue;
}

bool crew_barrier(uint64_t busy_ns)
{
    if (own_slot) {
        if (own_sends)
            arrive();
        return true;
    }
    bool whole = gather(true, busy_ns);
    release(true);
    return whole;
}

bool crew_merge(const struct tally *own, struct tally *all, uint64_t busy_ns)
{
    if (own_slot) {
        own_slot->tally = *own;
        arrive();
        *all = meeting->all;
        return true;
    }
    if (!gather(false, busy_ns))
        return false;
    *all = *own;
    for (size_t i = 0; i < worker_count; i++)
        tally_merge(all, &meeting->slots[i].tally);
    if (worker_count > 0) {
        meeting->all = *all;
        release(false);
    }
    return true;
}

const char *crew_failure(void)
{
    return failure[0] ? failure : NULL;
}

void crew_leave(void)
{
    if (own_slot)
        return;
    signal_workers(SIGKILL); /* they have nothing left to say, and a stopped one would never go */
    for (size_t i = 0; i < worker_count; i++)
        while (workers[i].pid && waitpid(workers[i].pid, NULL, 0) < 0 && errno == EINTR)
            continue;
}
