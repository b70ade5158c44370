/* A successful connect proves nothing: the kernel completes it whether or not anyone accepts. */
#include "loadgen/crew.h"
#include "loadgen/progress.h"
#include "loadgen/sources.h"
#include "loadgen/trial.h"
#include "protocol/pattern.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The crew meets this often, so that the lead can show progress and miss a lost worker. */
#define SLICE_NS (100 * NS_PER_MS)

struct proof {
    struct message held, passing;
    size_t next, end, pending; /* clients */
    uint64_t give_up_ns;
};

/*
 * How many connections may be unproven at once. It grows with the proven ones: a small backlog is
 * not flooded, and a server that scans every connection gets larger batches as its scans lengthen.
 */
static size_t allowed_pending(const struct trial *trial)
{
    size_t workers = trial->shard.workers;
    return MAX(MIN(4 + trial->tally.proven * workers / 16, 256) / workers, 1);
}

/* On loopback a reply is received on the CPU that sent it, which tells where the server runs. */
static bool answered_from_this_cpu(const struct client *client)
{
    int cpu = -1;
    getsockopt(client->wire.fd, SOL_SOCKET, SO_INCOMING_CPU, &cpu, &(socklen_t){sizeof cpu});
    return cpu < 0 || cpu == sched_getcpu();
}

static bool connect_first(struct trial *trial)
{
    const struct options *options = trial->options;
    struct client *first = &trial->clients[0];
    int result = address_connect_any(options->url.host, options->url.port, options->timeout_ns,
                                     sources_socket, &trial->tally.address);
    if (result >= 0)
        result = wire_adopt(&first->wire, result);
    if (result < 0)
        client_fault(first, FAULT_CONNECT, "%s; is the server listening on %s?", strerror(-result),
                     address_format(&trial->tally.address).text);
    return result == 0;
}

/* The first body becomes the standard for all the others, so hold it to what is known. */
static void adopt_first_body(struct trial *trial)
{
    struct reply_rule *rule = &trial->rule;
    rule->mode = BODY_EXACT;
    trial->tally.body_digest = 1;
    for (size_t i = 0; i < rule->body_bytes; i++)
        trial->tally.body_digest = trial->tally.body_digest * 1000003 + (uint8_t)rule->body[i];
    if (!trial->tally.c10k_server || strncmp(trial->options->url.target, "/bytes/", 7) != 0)
        return;
    size_t right = pattern_mismatch(rule->body, rule->body_bytes);
    if (right < rule->body_bytes)
        client_fault(&trial->clients[0], FAULT_BODY, "a reply leaves the pattern at byte %zu",
                     right);
}

static void note_proven(struct trial *trial, struct proof *proof, struct client *client)
{
    client->proven = true;
    proof->give_up_ns = clock_now_ns() + trial->options->timeout_ns;
    if (trial->tally.proven++ > 0)
        return;
    trial->tally.shared_core = answered_from_this_cpu(client);
    if (trial->rule.mode == BODY_KEEP)
        adopt_first_body(trial);
    proof->end = trial->shard.connections;
}

/* Works for one slice, and returns whether more is to do. Gives up after a timeout with no gain. */
static bool prove_some(struct trial *trial, struct proof *proof)
{
    uint64_t pause_ns = clock_now_ns() + SLICE_NS;
    while ((proof->next < proof->end || proof->pending > 0) && !trial_interrupted) {
        if (clock_now_ns() >= pause_ns)
            return true;
        for (; proof->next < proof->end && proof->pending < allowed_pending(trial); proof->next++) {
            struct client *client = &trial->clients[proof->next];
            proof->pending +=
                client_request(client, client->active ? &proof->passing : &proof->held);
        }
        wire_wait(proof->pending ? MIN(proof->give_up_ns, pause_ns) : 0);
        for (struct news news; client_next(&news);) {
            trial->tally.c10k_server |= news.from_c10k;
            proof->pending -= news.completed + news.failed;
            if (news.completed && !news.client->broken)
                note_proven(trial, proof, news.client);
        }
        if (clock_now_ns() >= proof->give_up_ns)
            break;
    }
    return false;
}

bool trial_prove(struct trial *trial, struct tally *all)
{
    const struct options *options = trial->options;
    struct tally *tally = &trial->tally;
    const char *target = options->url.target;
    struct proof proof = {message_make(options, target, 1, false, &trial->rule),
                          message_make(options, target, 1, options->new_connection, &trial->rule),
                          .end = 1};
    bool whole = crew_merge(tally, all, 0); /* none starts before the lead has read the memory */
    uint64_t start_ns = clock_now_ns();
    tally->connecting = trial->shard.connections && connect_first(trial);
    proof.give_up_ns = clock_now_ns() + options->timeout_ns;
    for (all->connecting = true; whole && all->connecting;) {
        tally->connecting = tally->connecting && prove_some(trial, &proof);
        tally->interrupted = trial_interrupted;
        whole = crew_merge(tally, all, 0);
        all->connecting &= !all->interrupted;
        progress_show("Connecting", (double)all->proven / (double)options->connections, all->proven,
                      "proven");
    }
    if (trial->shard.leads)
        tally->connect_ns = clock_now_ns() - start_ns;
    free(proof.held.bytes);
    free(proof.passing.bytes);
    return whole && all->proven == options->connections && !all->lost && !all->interrupted;
}
