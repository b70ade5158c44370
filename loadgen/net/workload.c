#include "loadgen/net/workload.h"

#include "loadgen/net/payload.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

/*
 * One body is kept for each route that is timed by itself, since comparing is quicker than a
 * digest, and tells where a reply differs. All the bodies of a file's requests might not fit.
 */
static enum body_check check_for(const struct options *options, size_t index)
{
    const struct request_kind *request = &options->mix.kinds[index];
    const struct request_route *route = &options->routes.all[request->route];
    if (options->any_body || options->numbers_messages || request->any_body || route->may_vary)
        return BODY_ANY;
    if (options->expect.data)
        return BODY_EXACT;
    bool is_alone = options->routes.parts[route->part].routes == 1;
    return is_alone && route->commonest == index ? BODY_KEEP : BODY_SAME;
}

static const bool *accepted_by(const struct statuses *statuses)
{
    return statuses->given ? statuses->accepted : NULL;
}

static void make_kind(struct workload *workload, const struct options *options, size_t index)
{
    const struct request_kind *request = &options->mix.kinds[index];
    const struct statuses *statuses = request->statuses ? request->statuses : &options->statuses;
    struct workload_kind *kind = &workload->kinds[index];
    kind->rule.mode = check_for(options, index);
    kind->rule.raw = options->url.raw;
    kind->rule.head_only = strcmp(request->method, "HEAD") == 0;
    kind->rule.may_change = options->has_mix && !options->expect.data;
    kind->rule.body = options->expect.data;
    kind->rule.body_bytes = options->expect.length;
    kind->rule.status = statuses->first;

    unsigned per_connection = request->closes ? 1 : options->requests_per_connection;
    struct bytes text = options->numbers_messages ? payload_message() : options->body;
    kind->message = options->url.websocket ? message_frames(text, options->pipeline, &kind->rule)
                                           : message_make(options, request, options->pipeline,
                                                          per_connection, &kind->rule);
    kind->message.handshake = options->url.websocket ? &workload->handshake : NULL;
    kind->message.per_connection = per_connection;
    kind->message.accepted = accepted_by(statuses);
    /* A recorded path may hold a token. */
    kind->message.name =
        options->requests_path ? options->routes.all[request->route].name : request->target;
    kind->message.route = &workload->routes[request->route];
    kind->message.counted = !options->url.raw;
}

static void make_heartbeat(struct workload *workload, const struct options *options)
{
    struct workload_kind *own = &workload->own_heartbeat;
    if (options->heartbeat_path) {
        own->rule.mode = options->any_body ? BODY_ANY : BODY_SAME;
        own->message = message_get(options, options->heartbeat_path, 0, &own->rule);
        own->message.accepted = accepted_by(&options->statuses);
        own->message.name = options->heartbeat_path;
    }
    workload->heartbeat =
        options->heartbeat_path ? own->message : workload->kinds[workload->commonest].message;
    workload->heartbeat.replies = 1;
    workload->heartbeat.per_connection = 0;
    workload->heartbeat.counted = false;
}

void workload_make(struct workload *workload, const struct options *options)
{
    const struct mix *mix = &options->mix;
    workload->count = mix->count;
    workload->kinds = calloc(mix->count, sizeof *workload->kinds);
    workload->shares_up_to = calloc(mix->count, sizeof *workload->shares_up_to);
    workload->routes = calloc(options->routes.count, sizeof *workload->routes);
    if (!workload->kinds || !workload->shares_up_to || !workload->routes)
        err(EXIT_FAILURE, "cannot build the requests");
    if (options->url.websocket)
        workload->handshake = message_subscribe(options, NULL, PUSH_WEBSOCKET_HEADERS);
    for (size_t i = 0; i < options->routes.count; i++)
        workload->routes[i] = (struct route_replies){i, options->routes.all[i].part};

    double total = 0, sum = 0;
    for (size_t i = 0; i < mix->count; i++)
        total += mix->kinds[i].weight;
    for (size_t i = 0; i < mix->count; i++) {
        make_kind(workload, options, i);
        sum += mix->kinds[i].weight;
        workload->shares_up_to[i] = sum / total;
        if (mix->kinds[i].weight > mix->kinds[workload->commonest].weight)
            workload->commonest = i;
    }
    make_heartbeat(workload, options);
    if (options->wait_ns) {
        const struct message *timed = &workload->kinds[0].message;
        workload->opening = message_get(options, NULL, 0, timed->rule);
        workload->opening.accepted = timed->accepted;
        workload->opening.route = timed->route;
    }
}

void workload_free(struct workload *workload, const struct options *options)
{
    free(workload->handshake.bytes);
    free(workload->opening.bytes);
    free(workload->own_heartbeat.message.bytes);
    for (size_t i = 0; i < workload->count; i++) {
        free(workload->kinds[i].message.bytes);
        if (workload->kinds[i].rule.body != options->expect.data)
            free(workload->kinds[i].rule.body);
    }
    free(workload->kinds);
    free(workload->shares_up_to);
    free(workload->routes);
}

const struct message *workload_draw(const struct workload *workload, uint64_t *random)
{
    size_t first = 0;
    double drawn = workload->count > 1 ? schedule_draw(random) : 0;
    for (size_t left = workload->count; left > 1; left -= left / 2) /* a binary search */
        first += drawn >= workload->shares_up_to[first + left / 2 - 1] ? left / 2 : 0;
    return &workload->kinds[first].message;
}
