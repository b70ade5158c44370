#include "loadgen/config/messaging.h"

#include "loadgen/config/variables.h"
#include "os/clock.h"
#include "os/exit_status.h"
#include "protocol/pattern.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

enum { DEFAULT_MESSAGE_BYTES = 64 };

static const struct {
    const char *name, *path;
} kinds[] = {[PUSH_SSE] = {"sse", "/events"},
             [PUSH_WEBSOCKET] = {"websocket", "/ws/events"},
             [PUSH_LONG_POLL] = {"long-poll", "/long-poll"},
             [PUSH_POLL] = {"poll", "/poll"}};

const char *messaging_push_name(enum push_kind kind)
{
    return kinds[kind].name;
}

static void refuse_with(const char *mode, bool given, const char *option)
{
    if (given)
        errx(EXIT_USAGE, "%s does not go with %s. Drop one of the two.", option, mode);
}

static void check_either(const struct options *options, const char *mode)
{
    refuse_with(mode, options->has_mix, options->requests_path ? "--requests" : "--mix");
    refuse_with(mode, options->method, "-X");
    refuse_with(mode, options->statuses.given, "--status");
    refuse_with(mode, options->reopen_idle, "--reopen-idle");
    refuse_with(mode, options->slow_path, "--slow-path");
    refuse_with(mode, options->heartbeat_path, "--heartbeat-path");
    if (!websocket_available &&
        (options->url.websocket || options->push == PUSH_WEBSOCKET || options->publish_on_socket))
        errx(EXIT_UNSUPPORTED,
             "this build has no WebSocket. Install wslay and nettle, and rebuild.");
}

static void check_push(const struct options *options)
{
    const char *mode = "--push";
    refuse_with(mode, options->url.raw, "tcp://");
    refuse_with(mode, options->active < options->connections, "--active");
    refuse_with(mode, options->pipeline > 1, "--pipeline");
    refuse_with(mode, options->new_connection || options->requests_per_connection,
                "a limit on requests per connection");
    refuse_with(mode, ramp_given(options->ramp), "a ramp");
    refuse_with(mode, options->heartbeat_ns, "--heartbeat");
    refuse_with(mode, options->slow_send_per_s, "--slow-send");
    refuse_with(mode, options->expect.data || options->any_body, "--expect or --any-body");
    refuse_with(mode, options->workers > 1, "--workers");
    refuse_with("polling", options->slow_clients && options->push >= PUSH_LONG_POLL,
                "--slow-clients");
    if (options->url.websocket && options->push != PUSH_WEBSOCKET)
        errx(EXIT_USAGE, "--push %s speaks HTTP. Use an http:// URL.", kinds[options->push].name);
    if (!options->numbers_messages || options->body.length > MAX_MESSAGE_BYTES)
        errx(EXIT_USAGE,
             "--push writes its own numbered messages. Give their size with "
             "--body-bytes, from %d to 1M.",
             MIN_MESSAGE_BYTES);
}

static void check_own_protocol(const struct options *options)
{
    const char *template = options->publish_message;
    const char *place = template ? strstr(template, PAYLOAD_PLACE) : NULL;
    if (options->publish_on_socket && !options->push)
        errx(EXIT_USAGE, "--publish-on-socket is for --push. Add --push websocket.");
    bool on_websocket = options->push ? options->push == PUSH_WEBSOCKET : options->url.websocket;
    if (options->publish_on_socket && !on_websocket && !options->publish_path)
        errx(EXIT_USAGE, "--publish-on-socket needs the WebSocket's path. Add --publish-path.");
    if (options->subscription_count && !on_websocket && !options->publish_on_socket)
        errx(EXIT_USAGE, "--subscribe is sent on a WebSocket. Add --push websocket, or drop it.");
    if (template && !options->push && !on_websocket)
        errx(EXIT_USAGE,
             "--publish-message is for push or a WebSocket. Use --body, or add --push.");
    if (template && (!place || strstr(place + 1, PAYLOAD_PLACE)))
        errx(EXIT_USAGE,
             "--publish-message needs {payload} once, as in '{\"text\":\"{payload}\"}'.");
    if (template)
        variables_check(template, false);
    for (size_t i = 0; i < options->subscription_count; i++)
        variables_check(options->subscriptions[i], false);
}

static bool has_made_up_body(const struct options *options)
{
    const struct bytes *body = &options->body;
    return body->length >= MIN_MESSAGE_BYTES &&
           pattern_mismatch(body->data, body->length) == body->length;
}

void messaging_complete(struct options *options)
{
    check_own_protocol(options);
    if (options->publish_path && !options->push)
        errx(EXIT_USAGE, "--publish-path is for --push. Add --push sse, or another kind.");
    if (options->poll_interval_ns && options->push != PUSH_POLL)
        errx(EXIT_USAGE, "--poll-interval is for --push poll.");
    if (!options->push && !options->url.websocket)
        return;
    check_either(options, options->push ? "--push" : "ws://");
    if (!options->body.data)
        options->body = (struct bytes){(char *)pattern_at(0), DEFAULT_MESSAGE_BYTES};
    options->numbers_messages =
        has_made_up_body(options) && !options->expect.data && !options->any_body;
    if (options->push)
        check_push(options);
    if (options->publish_message && !options->numbers_messages)
        errx(EXIT_USAGE,
             "--publish-message is answered by the message that holds its payload, of %d bytes or "
             "more. Drop --body, --expect and --any-body.",
             MIN_MESSAGE_BYTES);
    if (!options->push)
        return;

    options->url.websocket = false; /* that now means round trips alone */
    options->workers = 1;           /* one clock and one count tell who was last */
    if (options->rate_per_s == 0)
        options->rate_per_s = 1;
    if (!options->publish_path && !options->publish_on_socket)
        options->publish_path = "/publish";
    if (options->push == PUSH_POLL && !options->poll_interval_ns)
        options->poll_interval_ns = NS_PER_S;
    if (strcmp(options->url.target, "/") == 0)
        snprintf(options->url.target, sizeof options->url.target, "%s", kinds[options->push].path);
}
