#include "tools/check/runner.h"

#include "os/clock.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct check_settings check_settings = {.clients = 600, .timeout_ns = 3 * NS_PER_S};

void runner_add(struct check_list *list, const struct check *checks, bool only_general)
{
    for (const struct check *check = checks; check->name; check++)
        if (check->is_general || !only_general)
            list->all[list->count++] = check;
}

size_t runner_find(const struct check_list *list, const char *name)
{
    size_t place = 0;
    while (place < list->count && strcasecmp(list->all[place]->name, name) != 0)
        place++;
    return place;
}

static bool mute; /* a server that never answers is not waited for again */

/* What the check needs and does not have; NULL if it can run. */
static const char *lacking_for(const struct check *check, bool asked_for)
{
    if (check->needs_pid && !check_settings.server_pid)
        return "--server-pid";
    if (check->needs_descriptors && !check_settings.descriptors)
        return "--descriptors";
    struct feature *feature = check->needs;
    if (!feature || mute || asked_for)
        return NULL;
    if (!feature->probed) {
        peer_begin_check(check_settings.timeout_ns);
        feature->present = feature->probe();
        feature->probed = true;
        peer_end_check();
    }
    return feature->present ? NULL : feature->name;
}

static const char *likely_cause(const struct check *check)
{
    if (peer_evidence.connect_error == ECONNREFUSED)
        return "Nothing listens there. It has ended, has closed its listener, or has another port.";
    if (peer_evidence.connect_error == ETIMEDOUT)
        return "Its listener's queue is full. It has stopped accepting, or its backlog is small.";
    return check->likely_mistake;
}

bool runner_run(const struct check *check, size_t number, bool asked_for)
{
    const char *lacking = lacking_for(check, asked_for);
    if (lacking) {
        printf("ok %zu - %s: %s # SKIP needs %s\n", number, check->name, check->claim, lacking);
        return true;
    }
    peer_begin_check(check_settings.timeout_ns * (check->heavy ? 10 : 2) + NS_PER_S);
    bool passed = !mute && check->run();
    peer_end_check();
    const struct evidence *evidence = &peer_evidence;
    printf("%s %zu - %s: %s", passed ? "ok" : "not ok", number, check->name, check->claim);
    if (evidence->unjudged)
        printf(" # SKIP %s", evidence->unjudged);
    puts(mute ? " (not tried: the server does not answer)" : "");
    if (!passed && !mute) {
        printf("#   sent:      %s\n#   came back: %s\n#   problem:   %s\n#   likely:    %s\n",
               evidence->sent[0] ? evidence->sent : "nothing",
               evidence->received[0] ? evidence->received : "nothing", evidence->problem,
               likely_cause(check));
        mute = strcmp(check->name, "hello") == 0 &&
               (!evidence->received[0] || strstr(evidence->problem, "time ran out"));
    }
    fflush(stdout);
    return passed;
}
