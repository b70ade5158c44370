#include "loadgen/net/client_reply.h"

#include "loadgen/config/variables.h"
#include "loadgen/net/client_ending.h"
#include "loadgen/net/tls.h"

#include <string.h>
#include <sys/param.h>

struct words {
    char text[140];
};

static bool is_learning;

void client_learn_changes(bool learns)
{
    is_learning = learns;
}

static struct words subject_of(const struct message *message)
{
    struct words words = {"a reply"};
    if (message->name)
        snprintf(words.text, sizeof words.text, "a reply to %.60s",
                 variables_shown(message->name).text);
    return words;
}

void client_report_status(struct client *client)
{
    const struct message *message = client->message;
    unsigned status = client->reader.status;
    if (!client_stats->wrong_status && !client_is_optional(client))
        client_stats->wrong_status = status;
    struct words remedy = {""};
    bool may_want_certificate = status == 400 || status == 403 || status == 495 || status == 496;
    if (client_options->cert_path && may_want_certificate && !message->accepted)
        snprintf(remedy.text, sizeof remedy.text,
                 "; check that the server trusts --cert or, to time refusals, use --status 2xx,%u",
                 status);
    else if (tls_lacks_certificate() && (may_want_certificate || status == 401))
        snprintf(remedy.text, sizeof remedy.text,
                 ", and the server asked for a client certificate; give --cert and --key");
    else if (client_options->push && message->name == client_options->publish_path)
        snprintf(remedy.text, sizeof remedy.text,
                 "; say where and what to publish with --publish-path and --publish-message");
    else if (message->accepted && message->accepted != client_options->statuses.accepted)
        snprintf(remedy.text, sizeof remedy.text, ", and its file gives it another");
    else if (message->accepted)
        snprintf(remedy.text, sizeof remedy.text, "; if that is right, add it to the statuses");
    else if (message->route && (status == 401 || status == 403))
        snprintf(remedy.text, sizeof remedy.text,
                 "; give a valid credential with -H or, to time refusals, --status 2xx,%u", status);
    else if (message->route && status >= 300 && status < 600)
        snprintf(remedy.text, sizeof remedy.text, "; if that is right, use --status 2xx,%u",
                 status);
    client_fault(client, FAULT_STATUS, "%s has status %u%s", subject_of(message).text, status,
                 remedy.text);
}

/* A name that would not survive quoting for a shell, or the message's length, is not offered. */
static struct words remedy_for_change(const struct message *message)
{
    struct words words = {"--any-body"};
    if (!message->rule->may_change)
        return words;
    const char *name = client_options->routes.all[message->route->place].name;
    if (strlen(name) <= 80 && !strchr(name, '\''))
        snprintf(words.text, sizeof words.text, "--varying '%s'", name);
    return words;
}

void client_report_body(struct client *client, enum reply_outcome outcome)
{
    const struct reply_reader *reader = &client->reader;
    struct words subject = subject_of(client->message);
    if (outcome == REPLY_MALFORMED)
        client_fault(client, FAULT_MALFORMED, "%s is not HTTP (%s)", subject.text,
                     reply_parse_error(reader));
    else if (outcome == REPLY_TOO_LARGE)
        client_fault(client, FAULT_BODY,
                     "a body is over 64 MiB, too large to compare; try --any-body");
    else if (outcome == REPLY_CHANGED)
        client_fault(client, FAULT_BODY,
                     "%s differs from the first with status %u; if bodies may vary, use %s",
                     subject.text, reader->status, remedy_for_change(client->message).text);
    else
        client_fault(client, FAULT_BODY,
                     "%s differs from the expected one at byte %zu; if bodies may vary, use "
                     "--any-body",
                     subject.text, reader->body_offset);
}

void client_keep_bad_reply(const struct transport_event *event)
{
    if (client_stats->bad_reply_bytes || event->result <= 0)
        return;
    client_stats->bad_reply_bytes = MIN((size_t)event->result, sizeof client_stats->bad_reply);
    memcpy(client_stats->bad_reply, event->bytes, client_stats->bad_reply_bytes);
}

/*
 * A route varies if a reply changes during the warm-up, or before any of its requests has had the
 * same reply twice. Otherwise a change is a wrong reply.
 */
enum reply_outcome client_judge_change(struct client *client, enum reply_outcome outcome)
{
    struct reply_rule *rule = client->message->rule;
    struct route_replies *route = client->message->route;
    if (!rule->may_change)
        return outcome;
    if (outcome == REPLY_COMPLETE && rule->mode != BODY_ANY && rule->read.replies > 1)
        route->has_repeated = true;
    if (outcome != REPLY_CHANGED || (route->has_repeated && !route->varies && !is_learning))
        return outcome;
    if (!route->varies)
        connection_stats_add_varying(client_stats, (uint32_t)route->place);
    route->varies = true;
    rule->mode = BODY_ANY;
    return REPLY_COMPLETE;
}

enum payload_finding client_end_search(struct client *client, const struct payload_search *search)
{
    enum payload_finding finding = payload_finding(search);
    if (finding == PAYLOAD_DAMAGED && !client->broken)
        client_fault(client, FAULT_BODY,
                     "the payload in a message of %zu bytes is not the one of %zu that was sent",
                     search->message_bytes, client_options->body.length);
    return finding;
}

void client_pass_over(void)
{
    struct bytes seen = payload_last_seen();
    client_stats->passed_over.count++;
    client_stats->passed_over.last_bytes = MIN(seen.length, sizeof client_stats->passed_over.last);
    memcpy(client_stats->passed_over.last, seen.data, client_stats->passed_over.last_bytes);
}
