#include "loadgen/net/client.h"

#include "loadgen/net/client_ending.h"
#include "loadgen/net/client_reply.h"
#include "loadgen/net/round_trips.h"
#include "protocol/reply.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { ONE_PACKET_BYTES = 1460 };

static uint64_t *statuses;

void client_count_statuses(uint64_t *by_status)
{
    statuses = by_status;
}

/* Sends the awaited requests, or as many of them as this connection may still carry. */
static bool send_awaited(struct client *client)
{
    if (client->transport.fd < 0 && !client_open(client))
        return false;
    unsigned limit = client->message->per_connection;
    unsigned left = limit > client->served ? limit - client->served : 1;
    bool closing = limit && left <= client->awaited;
    unsigned count = closing ? left : client->awaited;
    if (client->message->handshake) {
        round_trips_send(client, count);
        return true;
    }
    struct bytes part = message_part(client->message, count, closing);
    transport_send(&client->transport, part.data, part.length);
    return true;
}

bool client_request(struct client *client, const struct message *message)
{
    client->message = message;
    client->awaited = message->replies;
    client_note_request(client);
    if (!send_awaited(client))
        client->awaited = 0;
    return client->awaited > 0;
}

static bool at_request_limit(const struct client *client)
{
    return client->message->per_connection && client->served >= client->message->per_connection;
}

/*
 * After a reply that ends its connection. A server may end one if it says so, as nginx does after
 * 1,000 requests, and then it has not acted on the requests that follow (RFC 9112, 9.6).
 */
static void replace_connection(struct client *client)
{
    bool planned = at_request_limit(client) || client->message->may_close;
    /* One that was opened ahead of its request would hold up a worker of such a server. */
    planned |= client->served == 1 && client->active && client_options->reopen_idle;
    if (!planned && !client->verified) {
        client_ended_by_fault(
            client, ENDED_WITH_NOTICE,
            "the server closes each connection after its reply, so it can hold no "
            "idle ones; use --new-connection --active all");
        return;
    }
    client_end(client, planned ? ENDED_AT_LIMIT : ENDED_WITH_NOTICE);
    if (client->awaited > 0)
        send_awaited(client);
    else if (!planned)
        client_open(client);
}

/* As real clients do (RFC 9112, 9.3.1). The new connection has not been idle, so it happens once.
 */
static void send_on_new_connection(struct client *client)
{
    client_end(client, ENDED_IDLE);
    client_note_request(client);
    send_awaited(client);
}

/* Whether the reply that has just been read is the connection's last. */
static bool connection_ends(const struct client *client)
{
    return !client->reader.keep_alive || at_request_limit(client);
}

/* Judges up to one reply from the front of `event`. Returns true if it was whole and right. */
static bool take_reply(struct client *client, struct transport_event *event)
{
    size_t used;
    const struct transport_event whole = *event;
    const struct message *message = client->message;
    enum reply_outcome outcome =
        reply_read(&client->reader, message->rule, event->bytes, (size_t)event->result, &used);
    event->bytes += used;
    event->result -= (ssize_t)used;
    if (outcome == REPLY_INCOMPLETE)
        return false;

    unsigned status = client->reader.status % STATUS_CODES;
    bool has_status = outcome != REPLY_MALFORMED;
    bool refused =
        has_status && !(message->accepted ? message->accepted[status] : status / 100 == 2);
    if (has_status && statuses && message->counted && !client_is_slow(client))
        statuses[status]++;
    client->served++;
    outcome = refused ? outcome : client_judge_change(client, outcome);
    if (refused)
        client_report_status(client);
    else if (outcome != REPLY_COMPLETE)
        client_report_body(client, outcome);
    else if (event->result > 0 && (client->awaited == 1 || connection_ends(client)))
        client_fault(client, FAULT_LEFTOVER, "%zd bytes are left over after a reply",
                     event->result);
    if (client->broken)
        client_keep_bad_reply(&whole);
    return !client->broken;
}

static void take_replies(struct client *client, struct transport_event *event,
                         struct client_event *result)
{
    bool end_of_file = event->result == 0;
    while (take_reply(client, event)) {
        client->awaited--;
        result->completed++;
        client_note_reply(client);
        if (connection_ends(client))
            replace_connection(client);
        else if (client->awaited == 0 && client->transport.unsent_bytes)
            transport_close(&client->transport); /* answered before the body had gone */
        if (event->result == 0 || client->broken)
            return;
    }
    if (end_of_file && !client->broken)
        client_ended_by_fault(client, ENDED_CLOSED,
                              "closed by the server before the reply was complete");
}

void client_read_messages(struct client *client, struct push_reader *reader,
                          struct push_reading *reading, const struct transport_event *event)
{
    static char pongs[1024]; /* with room in the socket they leave at once; else a later one will */
    if (event->result < 0) {
        client_ended_by_error(client, event->result);
        return;
    }
    push_read(reader, reading, event->bytes, (size_t)event->result);
    if (event->result == 0 && !reading->ended)
        client_ended_by_fault(client, ENDED_CLOSED, "closed by the server");
    size_t pong_bytes = reading->answers.length;
    if (reading->problem[0] && !client->broken) {
        client_stats->wrong_status =
            client_stats->wrong_status ? client_stats->wrong_status : reading->wrong_status;
        client_keep_bad_reply(event);
        client_fault(client, reading->wrong_status ? FAULT_STATUS : FAULT_MALFORMED, "%s",
                     reading->problem);
    } else if (pong_bytes && pong_bytes <= sizeof pongs && !client->broken &&
               !client->transport.unsent_bytes) {
        transport_send(&client->transport, memcpy(pongs, reading->answers.bytes, pong_bytes),
                       pong_bytes);
    }
    request_body_free(&reading->answers);
}

void client_send_subscriptions(struct client *client, size_t first, size_t end)
{
    struct bytes frames = message_subscriptions(client_options, first, end);
    if (frames.length)
        transport_send(&client->transport, frames.data, frames.length);
}

static void take_frames(struct client *client, const struct transport_event *event,
                        struct client_event *result)
{
    if (round_trips_take(client, event, result)) {
        client->upgraded = true;
        send_awaited(client);
    } else if (!client->broken && result->completed && at_request_limit(client)) {
        replace_connection(client);
    }
}

/*
 * On loopback a reply is received on the CPU that sent it, which tells where the server runs. After
 * a longer exchange, the last packet may be an acknowledgement that our own send set off.
 */
static bool answered_from_this_cpu(const struct client *client)
{
    if (client->transport.tls ||
        (client->message && client->message->request_bytes > ONE_PACKET_BYTES))
        return false;
    int cpu = -1;
    getsockopt(client->transport.fd, SOL_SOCKET, SO_INCOMING_CPU, &cpu, &(socklen_t){sizeof cpu});
    return cpu < 0 || cpu == sched_getcpu();
}

void client_note_unfinished(const struct client *client)
{
    if (!client->awaited || client_stats->unfinished[0])
        return;
    if (client->upgraded && client_stats->passed_over.count)
        snprintf(client_stats->unfinished, sizeof client_stats->unfinished,
                 "no message held what was sent; if a reply is no echo, use --any-body%s",
                 client_options->publish_message ? " and --body for --publish-message" : "");
    else if (client->reader.started)
        snprintf(client_stats->unfinished, sizeof client_stats->unfinished,
                 "a reply began and never ended: %s",
                 reply_what_is_missing(&client->reader, client->message->rule));
}

bool client_next(struct client_event *result)
{
    static const char signature[] = "\r\nServer: " REPLY_SERVER "\r\n";
    struct transport_event event;
    if (!transport_next(&event))
        return false;
    struct client *client = (struct client *)event.transport;
    *result = (struct client_event){client};
    if (!client->verified && event.result > 0) {
        result->from_c10k = memmem(event.bytes, (size_t)event.result, signature, strlen(signature));
        result->from_this_cpu = client_stats->verified == 0 && answered_from_this_cpu(client);
    }

    if (client->message && client->message->take)
        client->message->take(client, &event, result);
    else if (client->message && client->message->handshake)
        take_frames(client, &event, result);
    else if (client->awaited == 0 && client_ends_idle_connection(&event))
        client_ended_while_idle(client);
    else if (client->awaited > 0 && client_crossed_idle_close(client, &event))
        send_on_new_connection(client);
    else if (event.result < 0)
        client_ended_by_error(client, event.result);
    else if (client->message && client->awaited > 0)
        take_replies(client, &event, result);
    else
        client_fault(client, FAULT_LEFTOVER, "%zd bytes came with no request", event.result);

    if (client->broken) {
        result->failed = client->awaited;
        client->awaited = 0;
        client_replace_after_fault(client);
    }
    return true;
}
