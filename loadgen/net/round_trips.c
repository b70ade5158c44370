#include "loadgen/net/round_trips.h"

#include "loadgen/net/client_ending.h"
#include "loadgen/net/client_reply.h"
#include "os/descriptors.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

struct round_trip {
    struct push_reader reader;
    struct payload_search search;
    uint64_t awaited_number;
    bool has_subscribed;
    char *outgoing; /* where it is not the message's own bytes */
};

/* Apart from the clients, so that plain requests pay no memory for it. */
static struct round_trip *round_trip_of(const struct client *client)
{
    static struct round_trip *all;
    if (!all)
        all = descriptors_table((size_t)descriptors_raise_limit(), sizeof *all);
    return &all[client->transport.fd];
}

static void release(struct round_trip *own)
{
    free(own->outgoing);
    own->outgoing = NULL;
}

/* No two messages have one number, so a reply is told from a broadcast of another's message. */
void round_trips_send(struct client *client, unsigned count)
{
    static uint64_t last_number;
    const struct message *message = client->message;
    struct round_trip *own = round_trip_of(client);
    if (!client->upgraded) {
        push_reader_reset(&own->reader);
        release(own);
        *own = (struct round_trip){0};
        transport_send(&client->transport, message->handshake->bytes,
                       message->handshake->request_bytes);
        return;
    }
    struct bytes frames = message_part(message, count, false), opening = {"", 0};
    if (!own->has_subscribed)
        opening = message_subscriptions(client_options, 0, client_options->subscription_count);
    own->has_subscribed = true;
    if (!opening.length && !client_options->numbers_messages) {
        transport_send(&client->transport, frames.data, frames.length);
        return;
    }
    release(own);
    if (!(own->outgoing = malloc(opening.length + frames.length)))
        err(EXIT_FAILURE, "cannot build the message");
    char *start = mempcpy(own->outgoing, opening.data, opening.length);
    memcpy(start, frames.data, frames.length);
    own->awaited_number = last_number + 1;
    for (unsigned i = 1; i <= count && client_options->numbers_messages; i++)
        payload_renumber(start + i * message->request_bytes, 0, ++last_number);
    transport_send(&client->transport, own->outgoing, opening.length + frames.length);
}

struct arrival {
    struct client *client;
    struct round_trip *own;
    struct client_event *result;
};

static void count_reply(struct arrival *arrival)
{
    struct client *client = arrival->client;
    client->served++;
    client->awaited--;
    arrival->result->completed++;
    if (!client->awaited && !client->transport.unsent_bytes)
        release(arrival->own);
}

static void search_bytes(void *context, const char *bytes, size_t length)
{
    struct round_trip *own = ((struct arrival *)context)->own;
    if (own->search.message_bytes == 0)
        own->search.wanted = own->awaited_number;
    payload_search(&own->search, bytes, length);
}

/* The reply is the first message that holds the payload. */
static void end_search(void *context)
{
    struct arrival *arrival = context;
    struct client *client = arrival->client;
    struct round_trip *own = arrival->own;
    const struct payload_search *search = &own->search;
    bool found = client_end_search(client, search) == PAYLOAD_FOUND;
    unsigned before = arrival->result->completed;
    while (found && !client->broken && client->awaited && own->awaited_number < search->wanted) {
        own->awaited_number++;
        client->message->rule->read.replies++;
        client->message->rule->read.body_bytes += search->message_bytes;
        count_reply(arrival);
    }
    if (arrival->result->completed == before)
        client_pass_over();
    own->search = (struct payload_search){0};
}

/* A body of the user's own has no payload to look for, so each message must be a reply. */
static bool expects_message(struct client *client)
{
    if (!client->broken && (client->awaited == 0 || !client->upgraded))
        client_fault(client, FAULT_LEFTOVER,
                     "a message came with no request; such messages are passed over only without "
                     "--body, --expect and --any-body");
    return !client->broken;
}

static void compare_bytes(void *context, const char *bytes, size_t length)
{
    struct client *client = ((struct arrival *)context)->client;
    if (!expects_message(client))
        return;
    enum reply_outcome outcome =
        reply_read_piece(&client->reader, client->message->rule, bytes, length);
    if (outcome != REPLY_INCOMPLETE)
        client_report_body(client, outcome);
}

static void end_comparing(void *context)
{
    struct client *client = ((struct arrival *)context)->client;
    if (!expects_message(client))
        return;
    enum reply_outcome outcome = reply_end_pieces(&client->reader, client->message->rule);
    if (outcome == REPLY_COMPLETE)
        count_reply(context);
    else
        client_report_body(client, outcome);
}

bool round_trips_take(struct client *client, const struct transport_event *event,
                      struct client_event *result)
{
    struct round_trip *own = round_trip_of(client);
    struct arrival arrival = {client, own, result};
    struct push_reading reading = {PUSH_WEBSOCKET, {compare_bytes, end_comparing, &arrival}};
    if (client_options->numbers_messages)
        reading.sink = (struct message_sink){search_bytes, end_search, &arrival};
    client_read_messages(client, &own->reader, &reading, event);
    if (client->broken) {
        push_reader_reset(&own->reader);
        release(own);
    }
    return reading.replied && !client->broken;
}
