/* c10k-paired: one trial against each of several servers, in short turns that alternate. */
#include "cli/usage.h"
#include "loadgen/paired/member.h"
#include "loadgen/workers/preflight.h"
#include "os/clock.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const char help[] =
    "Usage: c10k-paired [--whole-set] LOAD --and LOAD [--and LOAD...]\n"
    "Measure several servers in short turns that alternate, and print a JSON record for each.\n\n"
    "Each LOAD is a c10k-load command line with --server-pid. Its --duration is the sum of that\n"
    "server's turns. Give all the same --seed, so that a round has the same due times for each.\n"
    "If a server never sleeps, nothing is measured and only its record is printed.\n"
    "c10k run and c10k versus use this program, and work out the ratios.\n\n"
    "Options:\n"
    "      --whole-set  count a server's CPU time between its turns too\n"
    "  -h, --help       show this help\n"
    "      --version    show the version\n\n"
    "Examples:\n"
    "  c10k-paired -r 500 -d 1s --server-pid 41 http://127.0.0.1:8081/ --and \\\n"
    "              -r 500 -d 1s --server-pid 42 http://127.0.0.1:8082/\n";

enum { MAX_LEAD_TURNS = 8 };

static struct options loads[MAX_PAIRED_SERVERS];
static struct member members[MAX_PAIRED_SERVERS];
static size_t count;

static void add_load(int argc, char **argv)
{
    if (count == MAX_PAIRED_SERVERS)
        errx(EXIT_USAGE, "too many servers. Give at most %d.", MAX_PAIRED_SERVERS);
    optind = 0;
    struct options *load = &loads[count++];
    *load = options_parse(argc, argv);
    if (load->dry_run)
        errx(EXIT_USAGE, "--dry-run is for c10k-load. Check each LOAD with that.");
    preflight_find_server(load);
    if (!load->server_pid)
        errx(EXIT_USAGE, "turns need each server's CPU clock. Give the listener's --server-pid.");
    if (load->workers > 1 || load->slow_path || load->json_path || load->hdr_path ||
        load->samples_path || load->bad_reply_path)
        errx(EXIT_USAGE, "--workers, --slow-path and the output files are for c10k-load.");
    if (load->slow_clients || load->heartbeat_ns || load->push || ramp_given(load->ramp))
        errx(EXIT_USAGE,
             "slow clients, heartbeats, push and ramps need unbroken load. Use c10k-load.");
    load->workers = 1;
}

static void read_loads(int argc, char **argv)
{
    for (int first = 0, at = 1; at <= argc; at++) {
        if (at < argc && strcmp(argv[at], "--and") != 0)
            continue;
        add_load(at - first, argv + first); /* getopt skips the first word: our name, or --and */
        first = at;
    }
    if (count < 2)
        errx(EXIT_USAGE, "there is only one server. Add another after --and, or use c10k-load.");
}

static void all_prepared_do(enum member_step step)
{
    for (size_t i = 0; i < count; i++)
        if (members[i].prepared)
            member_do(&members[i], &(struct member_command){step});
}

/* Returns the slot of a server that never sleeps, or `count`. */
static size_t prepare(void)
{
    for (size_t i = 0; i < count; i++) {
        member_do(&members[i], &(struct member_command){STEP_PREPARE});
        members[i].prepared = members[i].state.wants_turns;
        if (members[i].state.never_idle)
            return i;
        /* The kernel is freeing the connections that it refused, which would hide the next
         * server's memory. */
        if (!members[i].prepared)
            nanosleep(&(struct timespec){.tv_nsec = 100 * NS_PER_MS}, NULL);
    }
    return count;
}

/* Returns whether any server needed it. */
static bool run_round(uint64_t round, uint64_t *random)
{
    size_t order[MAX_PAIRED_SERVERS];
    schedule_shuffle(order, count, random);
    uint64_t least_ns = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        if (members[i].state.wants_turns)
            least_ns = MIN(least_ns, members[i].state.measured_ns);
    for (size_t i = 0; i < count; i++) {
        struct member *member = &members[order[i]];
        /* One whose turns ran long sits rounds out, so that all finish together. */
        if (member->state.wants_turns &&
            member->state.measured_ns <= least_ns + MAX_LEAD_TURNS * member->state.turn_ns)
            member_do(member, &(struct member_command){STEP_TURN, round});
    }
    return least_ns != UINT64_MAX;
}

static struct noise measure(void)
{
    struct noise noise = members[0].state.noise;
    uint64_t random = loads[0].seed;
    all_prepared_do(STEP_BEGIN);
    noise_begin(&noise);
    for (uint64_t round = 0; run_round(round, &random); round++)
        continue;
    noise_end(&noise);
    all_prepared_do(STEP_END);
    for (size_t i = 0; i < count; i++)
        noise_discount(&noise, members[i].state.server_cpu_ns, members[i].state.generator_cpu_ns);
    return noise;
}

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        fputs(help, argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_USAGE : EXIT_SUCCESS;
    }
    bool counts_whole_set = strcmp(argv[1], "--whole-set") == 0;
    read_loads(argc - counts_whole_set, argv + counts_whole_set);
    for (size_t i = 0; i < count; i++)
        members[i] = member_start(&loads[i], i, counts_whole_set);

    size_t never_idle = prepare();
    struct member_command report = {STEP_REPORT};
    if (never_idle == count)
        report.noise = measure();
    for (size_t i = 0; i < count; i++) {
        if (never_idle == count || never_idle == i)
            member_do(&members[i], &report);
        member_stop(&members[i]);
    }
    return ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
