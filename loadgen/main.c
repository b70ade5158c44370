/* c10k-load: one run is one trial and one record. */
#include "cli/usage.h"
#include "loadgen/output/excerpt.h"
#include "loadgen/output/files.h"
#include "loadgen/output/record.h"
#include "loadgen/output/summary.h"
#include "loadgen/workers/preflight.h"
#include "loadgen/workers/workers.h"

#include <err.h>
#include <stdlib.h>

static int report(const struct trial *trial)
{
    struct assessment assessment = status_assess(trial);
    json_t *record = record_make(trial, &assessment);
    if (!files_take_stdout(trial->options))
        summary_print(stdout, record);
    else if (assessment.status != STATUS_OK)
        warnx("%s: %s", status_name(assessment.status), assessment.reason);
    if (assessment.status == STATUS_FAILED)
        excerpt_print(stderr, trial);
    bool written = files_write(trial, record);
    json_decref(record);
    if (trial->stats.generator.samples_lost) {
        warnx("some samples were lost: the temporary folder is full");
        written = false;
    }
    if (interrupt_signal)
        return 128 + interrupt_signal;
    return written ? status_exit_code(assessment.status) : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static struct options options;
    static struct trial trial;
    trial.options = &options;
    options = options_parse(argc, argv);
    if (options.dry_run)
        return EXIT_SUCCESS;
    breakdown_configure(&options);
    preflight_find_server(&options);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and the file is named */
    /* Formatting is left until after the window, and memory stays flat. */
    if (options.samples_path && !(trial.samples = tmpfile()))
        err(EXIT_USAGE, "cannot make a temporary file for the samples");
    interrupt_catch();

    trial.shard = workers_join(&options);
    if (trial.shard.is_leader)
        files_check(&options);
    trial_run(&trial);
    int exit_code = trial.shard.is_leader ? report(&trial) : EXIT_SUCCESS;
    workers_leave();
    return exit_code;
}
