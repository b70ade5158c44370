/* c10k-load: one run is one trial and one record. */
#include "cli/usage.h"
#include "loadgen/crew.h"
#include "loadgen/export.h"
#include "loadgen/record.h"
#include "loadgen/summary.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Opened before the trial, so that a wrong path costs no time, but emptied only after it. */
static FILE *open_output(const char *path)
{
    if (!path)
        return NULL;
    FILE *stream = strcmp(path, "-") == 0 ? stdout : fopen(path, "ae");
    if (!stream)
        errx(EXIT_USAGE, "cannot write %s: %s. Choose another path.", path, strerror(errno));
    return stream;
}

static bool begin_output(FILE *stream)
{
    /* EINVAL: a pipe or a device has nothing to cut. */
    if (stream && stream != stdout && ftruncate(fileno(stream), 0) < 0 && errno != EINVAL)
        err(EXIT_FAILURE, "cannot replace an output file");
    return stream;
}

static bool end_output(FILE *stream, const char *path)
{
    bool written = !stream || (fflush(stream) == 0 && !ferror(stream));
    if (!written)
        warn("cannot write %s", path);
    return written;
}

static void interrupt(int number)
{
    trial_interrupted = number;
}

struct outputs {
    FILE *json, *hdr, *samples;
};

static int report(const struct trial *trial, const struct outputs *to)
{
    const struct options *options = trial->options;
    struct verdict verdict = verdict_judge(trial);
    json_t *record = record_make(trial, &verdict);
    if (to->json != stdout && to->samples != stdout && to->hdr != stdout)
        summary_print(stdout, record);
    else if (verdict.status != STATUS_OK)
        warnx("%s: %s", verdict_name(verdict.status), verdict.reason);
    if (begin_output(to->json)) {
        json_dumpf(record, to->json, JSON_COMPACT | JSON_REAL_PRECISION(7));
        fputc('\n', to->json);
    }
    json_decref(record);
    if (begin_output(to->hdr))
        export_hdr(to->hdr, trial);
    if (begin_output(to->samples))
        export_samples(to->samples, trial);
    bool written = !trial->tally.samples_lost;
    if (!written)
        warnx("some samples were lost: the temporary folder is full");
    written &= end_output(to->json, options->json_path);
    written &= end_output(to->hdr, options->hdr_path);
    written &= end_output(to->samples, options->samples_path);
    if (trial_interrupted)
        return 128 + trial_interrupted;
    return written ? verdict_exit_code(verdict.status) : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static struct options options;
    static struct trial trial = {&options};
    options = options_parse(argc, argv);
    /* Formatting is left until after the window, and memory stays flat. */
    if (options.samples_path && !(trial.samples = tmpfile()))
        err(EXIT_USAGE, "cannot make a temporary file for the samples");
    struct sigaction once = {.sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);

    trial.shard = crew_join(&options);
    struct outputs outputs = {0};
    if (trial.shard.leads)
        outputs = (struct outputs){open_output(options.json_path), open_output(options.hdr_path),
                                   open_output(options.samples_path)};
    trial_run(&trial);
    int exit_code = trial.shard.leads ? report(&trial, &outputs) : EXIT_SUCCESS;
    crew_leave();
    return exit_code;
}
