#include "loadgen/trial/first_replies.h"

#include "loadgen/config/variables.h"
#include "loadgen/trial/request_loop.h"
#include "os/clock.h"
#include "protocol/pattern.h"

#include <string.h>

#define RARE_ROUTES_NS (100 * NS_PER_MS) /* the rest are learnt as their requests come */

/* Our own servers' long replies are known beforehand. */
static void check_known_body(struct trial *trial, const struct request_kind *request,
                             const struct reply_rule *rule)
{
    const struct options *options = trial->options;
    const char *target = request->target ? request->target : options->url.target;
    struct bytes sent = request->body;
    if (strncmp(target, "/bytes/", 7) == 0 &&
        pattern_mismatch(rule->body, rule->body_bytes) < rule->body_bytes)
        client_fault(&trial->clients[0], FAULT_BODY, "a reply leaves the pattern at byte %zu",
                     pattern_mismatch(rule->body, rule->body_bytes));
    else if (strcmp(target, "/echo") == 0 && !options->headers.count && !request->headers &&
             (rule->body_bytes != sent.length ||
              (sent.length && memcmp(rule->body, sent.data, sent.length) != 0)))
        client_fault(&trial->clients[0], FAULT_BODY, "the echo is not the body that was sent");
}

/* The first connection has just had this kind's first reply. Later ones must equal it. */
static void keep_first_body(struct trial *trial, size_t index)
{
    const struct options *options = trial->options;
    struct connection_stats *seen = &trial->stats.connections;
    struct workload_kind *kind = &trial->workload.kinds[index];
    struct reply_rule *rule = &kind->rule;
    uint16_t status = trial->clients[0].reader.status;
    if (rule->mode == BODY_ANY || rule->mode == BODY_SAME)
        return;
    if (rule->mode == BODY_KEEP)
        rule->status = kind->message.accepted ? status : 0;
    rule->mode = BODY_EXACT;
    if (trial->stats.target.has_stats_route && status == 200)
        check_known_body(trial, &options->mix.kinds[index], rule);
    if (rule->may_change)
        return;
    seen->body_bytes = rule->body_bytes;
    /* With a choice of statuses, two workers may rightly start with different ones. */
    seen->body_digest =
        reply_digest(0, rule->body, kind->message.accepted ? 0 : rule->body_bytes) | 1;
}

struct message first_replies_request(const struct trial *trial, size_t kind, bool active)
{
    if (trial->options->wait_ns) /* or to verify thousands would take minutes */
        return trial->workload.opening;
    struct message message = trial->workload.kinds[kind].message;
    message.replies = 1;
    message.per_connection *= active;
    return message;
}

static bool ask(struct trial *trial, struct client *client, struct message message)
{
    static struct message asked; /* the client keeps a pointer to it */
    asked = message;
    if (request_loop_ask(trial, client, &asked))
        return true;
    if (client->awaited)
        client_fault(client, FAULT_LOST, "no reply to %.100s within the timeout",
                     variables_shown(asked.name).text);
    return false;
}

/* The commonest request of each route. `first` is true if none has had a reply but one. */
static void ask_each_route(struct trial *trial, struct client *client, bool first)
{
    const struct routes *routes = &trial->options->routes;
    uint64_t rare_ns = 0;
    for (size_t i = 0; i < routes->count && !client->broken && !interrupt_signal; i++) {
        size_t kind = routes->all[i].commonest;
        bool is_rare = routes->parts[routes->all[i].part].routes > 1;
        if ((first && kind == trial->workload.commonest) || (is_rare && rare_ns > RARE_ROUTES_NS))
            continue;
        uint64_t start_ns = clock_now_ns();
        if (ask(trial, client, first_replies_request(trial, kind, client->active)) && first)
            keep_first_body(trial, kind);
        rare_ns += is_rare ? clock_now_ns() - start_ns : 0;
    }
}

void first_replies_learn(struct trial *trial)
{
    struct client *first = &trial->clients[0];
    keep_first_body(trial, trial->workload.commonest);
    ask_each_route(trial, first, true);
    if (trial->options->heartbeat_path && !first->broken)
        ask(trial, first, trial->workload.own_heartbeat.message);
}

void first_replies_check(struct trial *trial)
{
    const struct options *options = trial->options;
    bool may_vary = options->has_mix && !options->any_body && !trial->stats.target.has_stats_route;
    if (may_vary && trial->shard.active && !trial->active[0]->awaited)
        ask_each_route(trial, trial->active[0], false);
}
