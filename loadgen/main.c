/* c10k-load: one run is one trial and one record. */
#include "cli/usage.h"
#include "loadgen/export.h"
#include "loadgen/preflight.h"
#include "loadgen/record.h"
#include "loadgen/summary.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Opened before the trial, so that a wrong path costs no time. What it holds is kept until after.
 */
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

int main(int argc, char **argv)
{
    static struct options options;
    static struct trial trial = {&options};
    options = options_parse(argc, argv);
    preflight_check(&options);
    FILE *json = open_output(options.json_path), *hdr = open_output(options.hdr_path);
    FILE *samples = open_output(options.samples_path);
    /* Formatting is left until after the window, and memory stays flat. */
    if (samples && !(trial.samples = tmpfile()))
        err(EXIT_USAGE, "cannot make a temporary file for the samples");
    struct sigaction once = {.sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);

    trial_run(&trial);
    struct verdict verdict = verdict_judge(&trial);
    json_t *record = record_make(&trial, &verdict);

    if (json != stdout && samples != stdout && hdr != stdout)
        summary_print(stdout, record);
    else if (verdict.status != STATUS_OK)
        warnx("%s: %s", verdict_name(verdict.status), verdict.reason);
    if (begin_output(json)) {
        json_dumpf(record, json, JSON_COMPACT | JSON_REAL_PRECISION(7));
        fputc('\n', json);
    }
    json_decref(record);
    if (begin_output(hdr))
        export_hdr(hdr, &trial);
    bool written = !begin_output(samples) || export_samples(samples, &trial);
    if (!written)
        warnx("some samples were lost: the temporary folder is full");
    written &= end_output(json, options.json_path);
    written &= end_output(hdr, options.hdr_path);
    written &= end_output(samples, options.samples_path);
    if (trial_interrupted)
        return 128 + trial_interrupted;
    return written ? verdict_exit_code(verdict.status) : EXIT_FAILURE;
}
