#include "loadgen/paired/member.h"

#include "cli/progress.h"
#include "loadgen/output/excerpt.h"
#include "loadgen/output/record.h"
#include "loadgen/workers/workers.h"

#include <err.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void report(struct trial *trial, const struct noise *noise, size_t slot)
{
    trial_check(trial);
    trial_close(trial);
    trial->noise = *noise;
    struct assessment assessment = status_assess(trial);
    json_t *record = record_make(trial, &assessment);
    json_object_set_new(json_object_get(record, "turns"), "slot", json_integer((json_int_t)slot));
    record_write(stdout, record);
    if (assessment.status == STATUS_FAILED)
        excerpt_print(stderr, trial);
    json_decref(record);
    fflush(stdout);
}

static _Noreturn void serve_commands(const struct options *options, size_t slot,
                                     bool counts_whole_set, int socket)
{
    static struct trial trial;
    struct member_state state = {0};
    uint64_t begin_cpu_ns = 0;
    trial.options = options;
    trial.turns.counts_whole_set = counts_whole_set;
    breakdown_configure(options);
    for (struct member_command command; recv(socket, &command, sizeof command, 0) > 0;) {
        switch (command.step) {
        case STEP_PREPARE:
            trial.shard = workers_join(options);
            state.wants_turns = turns_prepare_short(&trial);
            state.never_idle = trial.turns.problem == TURNS_NEVER_IDLE;
            state.turn_ns = trial.turns.short_ns;
            state.noise = shard_noise(&trial.shard);
            break;
        case STEP_BEGIN:
            turns_begin(&trial, trial.stats.target.has_stats_route);
            begin_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
            break;
        case STEP_TURN:
            state.wants_turns = turns_take(&trial, command.round);
            state.measured_ns = trial.stats.window.load_ns;
            state.server_cpu_ns = trial.turns.cpu_ns + trial.turns.lead_in_cpu_ns;
            state.generator_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - begin_cpu_ns;
            break;
        case STEP_END:
            turns_end(&trial);
            state.server_cpu_ns = MAX(state.server_cpu_ns, trial.turns.whole_cpu_ns);
            break;
        case STEP_REPORT:
            report(&trial, &command.noise, slot);
            break;
        }
        send(socket, &state, sizeof state, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

struct member member_start(const struct options *options, size_t slot, bool counts_whole_set)
{
    int ends[2];
    pid_t parent = getpid();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
        err(EXIT_FAILURE, "socketpair");
    pid_t pid = fork();
    if (pid < 0)
        err(EXIT_FAILURE, "fork");
    if (pid > 0) {
        close(ends[1]);
        return (struct member){pid, ends[0]};
    }
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    /* The earlier members' sockets would use up descriptors that the connections need. */
    for (int fd = STDERR_FILENO + 1; fd < ends[1]; fd++)
        close(fd);
    progress_mute();
    serve_commands(options, slot, counts_whole_set, ends[1]);
}

void member_do(struct member *member, const struct member_command *command)
{
    if (send(member->socket, command, sizeof *command, MSG_NOSIGNAL) > 0 &&
        recv(member->socket, &member->state, sizeof member->state, 0) > 0)
        return;
    int status = 0;
    waitpid(member->pid, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status)) /* it has said why */
        exit(WEXITSTATUS(status));
    errx(EXIT_FAILURE, "a generator process died");
}

void member_stop(const struct member *member)
{
    kill(member->pid, SIGKILL);
    waitpid(member->pid, NULL, 0);
}
