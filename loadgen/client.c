#include "loadgen/client.h"

#include "protocol/reply.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct address *server;
static struct tally *tally;

void client_init_all(const struct address *address, struct tally *counts)
{
    server = address;
    tally = counts;
}

void client_fault(struct client *client, enum fault fault, const char *format, ...)
{
    if (tally->faults[fault]++ == 0) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(tally->first_fault[fault], sizeof tally->first_fault[fault], format, arguments);
        va_end(arguments);
    }
    tally->lost += client->proven;
    client->broken = true;
    wire_close(&client->wire);
}

static void ended(struct client *client, const char *how)
{
    client_fault(client, client->proven ? FAULT_LOST : FAULT_CONNECT, "%s", how);
}

static bool open_connection(struct client *client)
{
    int result = wire_connect(&client->wire, server);
    if (result < 0)
        ended(client, strerror(-result));
    return result == 0;
}

bool client_request(struct client *client, const struct message *message)
{
    if (client->wire.fd < 0 && !open_connection(client))
        return false;
    client->message = message;
    client->awaited = message->replies;
    wire_send(&client->wire, message->bytes, message->length);
    return true;
}

/* A server may close a connection if its reply says so, as nginx does after 1,000 requests. */
static void closed_with_notice(struct client *client)
{
    if (!client->proven) {
        ended(client, "the server closes each connection after its reply; try --new-connection");
    } else if (client->awaited > 0) {
        ended(client, "closed by the server with pipelined requests unanswered");
    } else {
        wire_close(&client->wire);
        tally->reopened++;
        open_connection(client);
    }
}

/* Judges up to one reply from the front of `event`. Returns true if it was whole and right. */
static bool take_reply(struct client *client, struct wire_event *event)
{
    size_t used;
    struct reply_reader *reader = &client->reader;
    enum reply_outcome outcome =
        reply_read(reader, client->message->rule, event->bytes, (size_t)event->result, &used);
    event->bytes += used;
    event->result -= (ssize_t)used;

    if (outcome == REPLY_MALFORMED)
        client_fault(client, FAULT_MALFORMED, "a reply is not HTTP");
    else if (outcome == REPLY_TOO_LARGE)
        client_fault(client, FAULT_BODY,
                     "a body is over 64 MiB, too large to compare; try --any-body");
    else if (outcome == REPLY_WRONG_BODY)
        client_fault(client, FAULT_BODY, "a reply differs from the expected one at byte %zu%s",
                     reader->body_offset, "; if bodies may vary, use --any-body");
    else if (outcome == REPLY_COMPLETE && reader->status / 100 != 2)
        client_fault(client, FAULT_STATUS, "a reply has status %u", reader->status);
    else if (outcome == REPLY_COMPLETE && client->awaited == 1 && event->result > 0)
        client_fault(client, FAULT_LEFTOVER, "%zd bytes are left over after a reply",
                     event->result);
    return outcome == REPLY_COMPLETE && !client->broken;
}

static void take_replies(struct client *client, struct wire_event *event, struct news *news)
{
    bool end_of_file = event->result == 0;
    while (take_reply(client, event)) {
        client->awaited--;
        news->completed++;
        if (client->message->last)
            wire_close(&client->wire);
        else if (!client->reader.keep_alive)
            closed_with_notice(client);
        if (event->result == 0 || client->broken)
            return;
    }
    if (end_of_file && !client->broken)
        ended(client, "closed by the server before the reply was complete");
}

bool client_next(struct news *news)
{
    static const char signature[] = "\r\nServer: " REPLY_SERVER "\r\n";
    struct wire_event event;
    if (!wire_next(&event))
        return false;
    struct client *client = (struct client *)event.wire;
    *news = (struct news){client};
    if (!client->proven && event.result > 0)
        news->from_c10k = memmem(event.bytes, (size_t)event.result, signature, strlen(signature));

    if (event.result < 0)
        ended(client, strerror((int)-event.result));
    else if (client->awaited > 0)
        take_replies(client, &event, news);
    else if (event.result == 0)
        ended(client, "closed by the server while idle");
    else
        client_fault(client, FAULT_LEFTOVER, "%zd bytes came with no request", event.result);

    if (client->broken) {
        news->failed = client->awaited;
        client->awaited = 0;
    }
    return true;
}
