#include "protocol/push_reader.h"

#include "protocol/reply.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

struct parse {
    struct push_reader *reader;
    struct push_reading *reading;
};

static bool fail(struct push_reading *reading, const char *problem)
{
    snprintf(reading->problem, sizeof reading->problem, "%s", problem);
    return false;
}

static void on_name(void *context, const char *bytes, size_t length)
{
    struct push_reader *reader = ((struct parse *)context)->reader;
    size_t kept = reader->in_name ? reader->name_bytes : 0;
    if (kept + length < sizeof reader->name)
        memcpy(reader->name + kept, bytes, length);
    reader->name_bytes = (uint8_t)MIN(kept + length, sizeof reader->name);
    reader->in_name = true;
}

static bool name_is(const struct push_reader *reader, const char *name)
{
    return reader->name_bytes == strlen(name) && !strncasecmp(reader->name, name, strlen(name));
}

/* http-parser limits a head to 80 KiB, and so a value too. */
static void on_value(void *context, const char *bytes, size_t length)
{
    static const char *const needed[] = {[PUSH_SSE] = "content-type",
                                         [PUSH_WEBSOCKET] = "sec-websocket-accept",
                                         [PUSH_LONG_POLL] = "etag",
                                         [PUSH_POLL] = "etag"};
    const struct parse *parse = context;
    struct push_reader *reader = parse->reader;
    if (reader->in_name) {
        reader->in_name = false;
        reader->more |= name_is(reader, REPLY_MORE);
        reader->keeps_value = name_is(reader, needed[parse->reading->kind]);
        if (reader->keeps_value)
            reader->value.length = 0;
    }
    if (reader->keeps_value && !request_body_append(&reader->value, bytes, length))
        fail(parse->reading, "there is no room to keep a header");
}

static bool is_event_stream(const struct request_body *type)
{
    static const char wanted[] = "text/event-stream";
    size_t length = strlen(wanted);
    return type->length >= length && strncasecmp(type->bytes, wanted, length) == 0 &&
           (type->length == length || strchr("; \t", type->bytes[length]));
}

static bool accepts_our_key(const struct request_body *answer)
{
    char accept[WEBSOCKET_ACCEPT_BYTES];
    websocket_accept(PUSH_WEBSOCKET_KEY, accept);
    return answer->length >= sizeof accept && memcmp(answer->bytes, accept, sizeof accept) == 0;
}

static bool on_head(void *context, unsigned status, bool upgrades)
{
    struct push_reader *reader = ((struct parse *)context)->reader;
    struct push_reading *reading = ((struct parse *)context)->reading;
    bool polls = reading->kind >= PUSH_LONG_POLL, empty = polls && (status == 204 || status == 304);
    if (status != (reading->kind == PUSH_WEBSOCKET ? 101 : 200) && !empty) {
        reading->wrong_status = status;
        snprintf(reading->problem, sizeof reading->problem, "%s has status %u",
                 reading->kind == PUSH_WEBSOCKET ? "the reply to the handshake" : "a reply",
                 status);
        return false;
    }
    if (reading->kind == PUSH_WEBSOCKET && !(upgrades && accepts_our_key(&reader->value)))
        return fail(reading, "the handshake lacks Upgrade, or the right Sec-WebSocket-Accept");
    if (reading->kind == PUSH_SSE && !is_event_stream(&reader->value))
        return fail(reading, "the reply is no stream of events: its Content-Type is not "
                             "text/event-stream");
    if (!polls)
        request_body_free(&reader->value);
    reader->upgraded = reading->kind == PUSH_WEBSOCKET;
    reading->replied |= !polls;
    return true;
}

static bool on_body(void *context, const char *bytes, size_t length)
{
    struct push_reader *reader = ((struct parse *)context)->reader;
    struct push_reading *reading = ((struct parse *)context)->reading;
    if (reading->kind == PUSH_SSE)
        return event_stream_read(&reader->events, bytes, length, &reading->sink) ||
               fail(reading, "an event's id is too long to keep");
    reader->has_body = true;
    reading->sink.on_bytes(reading->sink.context, bytes, length);
    return true;
}

static void end_reply(struct push_reader *reader, struct push_reading *reading)
{
    if (reader->has_body)
        reading->sink.on_end(reading->sink.context);
    reader->has_body = false;
    event_stream_restart(&reader->events);
    reading->replied = reading->ended = true;
    reading->closes = !reader->reply.keep_alive;
}

static size_t read_http(struct push_reader *reader, struct push_reading *reading, const char *bytes,
                        size_t length)
{
    struct parse parse = {reader, reading};
    struct reply_listener listener = {on_name, on_value, on_head, on_body, &parse};
    size_t used;
    reader->more &= reader->reply.started;
    enum reply_outcome outcome = reply_pass_on(&reader->reply, &listener, bytes, length, &used);
    if (outcome == REPLY_MALFORMED) {
        snprintf(reading->problem, sizeof reading->problem, "a reply is not HTTP (%s)",
                 reply_parse_error(&reader->reply));
    } else if (outcome == REPLY_COMPLETE && !reader->upgraded) {
        end_reply(reader, reading);
        if (used < length)
            fail(reading, "bytes are left over after a reply");
    }
    return used;
}

void push_read(struct push_reader *reader, struct push_reading *reading, const char *bytes,
               size_t length)
{
    size_t used = reader->upgraded ? 0 : read_http(reader, reading, bytes, length);
    if (!reader->upgraded || used == length)
        return;
    struct websocket_reader frames = {true, false, &reading->answers, &reading->sink};
    struct websocket_end end =
        websocket_read(&reader->websocket, &frames, bytes + used, length - used);
    if (end.by_peer)
        snprintf(reading->problem, sizeof reading->problem,
                 "the server closed the WebSocket with code %u", end.code);
    else if (end.code)
        snprintf(reading->problem, sizeof reading->problem, "a frame breaks RFC 6455 (code %u)",
                 end.code);
}

bool push_write_place(const struct push_reader *reader, enum push_kind kind,
                      struct request_body *request)
{
    const char *name = kind == PUSH_SSE ? "Last-Event-ID: " : "If-None-Match: ";
    const struct request_body *place = kind == PUSH_SSE ? &reader->events.last_id : &reader->value;
    return place->length == 0 || (request_body_append(request, name, strlen(name)) &&
                                  request_body_append(request, place->bytes, place->length) &&
                                  request_body_append(request, "\r\n", 2));
}

void push_reader_restart(struct push_reader *reader)
{
    event_stream_restart(&reader->events);
    if (reader->websocket)
        websocket_free(&reader->websocket);
    *reader = (struct push_reader){.events = reader->events, .value = reader->value};
}

void push_reader_reset(struct push_reader *reader)
{
    event_stream_free(&reader->events);
    request_body_free(&reader->value);
    if (reader->websocket)
        websocket_free(&reader->websocket);
    *reader = (struct push_reader){0};
}
