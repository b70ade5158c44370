/* A successful connect proves nothing: the kernel completes it whether or not anyone accepts. */
#include "loadgen/progress.h"
#include "loadgen/trial.h"
#include "os/clock.h"
#include "protocol/pattern.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/*
 * How many connections may be unproven at once. It grows with the proven ones: a small backlog is
 * not flooded, and a server that scans every connection gets larger batches as its scans lengthen.
 */
static size_t allowed_pending(size_t proven)
{
    return MIN(4 + proven / 16, 256);
}

/* On loopback a reply is received on the CPU that sent it, which tells where the server runs. */
static bool answered_from_this_cpu(const struct client *client)
{
    int cpu = -1;
    getsockopt(client->wire.fd, SOL_SOCKET, SO_INCOMING_CPU, &cpu, &(socklen_t){sizeof cpu});
    return cpu < 0 || cpu == sched_getcpu();
}

/* Proves clients `next` to `end`. Gives up when none has been proven for the timeout. */
static void prove_range(struct trial *trial, size_t next, size_t end, const struct message *held,
                        const struct message *passing)
{
    struct tally *tally = &trial->tally;
    size_t pending = 0;
    uint64_t deadline_ns = clock_now_ns() + trial->options->timeout_ns;
    while ((next < end || pending > 0) && clock_now_ns() < deadline_ns && !trial_interrupted) {
        for (; next < end && pending < allowed_pending(tally->proven); next++)
            pending +=
                client_request(&trial->clients[next], trial->clients[next].active ? passing : held);
        wire_wait(pending ? deadline_ns : 0);
        for (struct news news; client_next(&news);) {
            trial->c10k_server |= news.from_c10k;
            pending -= news.completed + news.failed;
            if (news.completed && !news.client->broken) {
                news.client->proven = true;
                tally->proven++;
                deadline_ns = clock_now_ns() + trial->options->timeout_ns;
            }
        }
        progress_show("Connecting", (double)tally->proven / (double)trial->options->connections,
                      tally->proven, "proven");
    }
}

static bool connect_first(struct trial *trial)
{
    const struct options *options = trial->options;
    struct client *first = &trial->clients[0];
    int result = address_connect_any(options->url.host, options->url.port, options->timeout_ns,
                                     &trial->address);
    if (result >= 0)
        result = wire_adopt(&first->wire, result);
    if (result < 0)
        client_fault(first, FAULT_CONNECT, "%s; is the server listening on %s?", strerror(-result),
                     address_format(&trial->address).text);
    return result == 0;
}

/* The first body becomes the standard for all the others, so hold it to what is known. */
static void adopt_first_body(struct trial *trial)
{
    struct reply_rule *rule = &trial->rule;
    rule->mode = BODY_EXACT;
    if (!trial->c10k_server || strncmp(trial->options->url.target, "/bytes/", 7) != 0)
        return;
    size_t right = pattern_mismatch(rule->body, rule->body_bytes);
    if (right < rule->body_bytes)
        client_fault(&trial->clients[0], FAULT_BODY, "a reply leaves the pattern at byte %zu",
                     right);
}

void trial_prove(struct trial *trial)
{
    const struct options *options = trial->options;
    const char *target = options->url.target;
    struct message held = message_make(options, target, 1, false, &trial->rule);
    struct message passing =
        message_make(options, target, 1, options->new_connection, &trial->rule);
    uint64_t start_ns = clock_now_ns();

    if (connect_first(trial))
        prove_range(trial, 0, 1, &held, &passing);
    if (trial->tally.proven == 1) {
        trial->shared_core = answered_from_this_cpu(&trial->clients[0]);
        if (trial->rule.mode == BODY_KEEP)
            adopt_first_body(trial);
        prove_range(trial, 1, options->connections, &held, &passing);
    }
    trial->tally.connect_ns = clock_now_ns() - start_ns;
    free(held.bytes);
    free(passing.bytes);
}
