#include "loadgen/net/message.h"

#include "loadgen/config/variables.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* RFC 9110, 8.6: these say that their body is empty, where other methods say nothing. */
static bool expects_body(const char *method)
{
    return !strcmp(method, "POST") || !strcmp(method, "PUT") || !strcmp(method, "PATCH");
}

static bool frames_body(const char *line)
{
    return headers_is_named(line, "Content-Length") || headers_is_named(line, "Transfer-Encoding");
}

/* Returns whether it says where the body ends. */
static bool write_header(FILE *stream, const char *line)
{
    variables_write_filled(stream, line);
    fputs("\r\n", stream);
    return frames_body(line);
}

/* A request's own header takes the place of one with its name from -H. */
static void write_request(FILE *stream, const struct options *options,
                          const struct request_kind *request, const char *more_headers)
{
    const struct headers *common = &options->headers, *own = request->headers;
    fprintf(stream, "%s ", request->method);
    variables_write_filled(stream, request->target ? request->target : options->url.target);
    fputs(" HTTP/1.1\r\n", stream);
    bool is_framed = false, lacks_the_body = options->body.data && !request->body.data;
    for (size_t i = 0; i < common->count; i++) {
        const char *line = common->lines[i];
        if (!headers_have(own, line) && !(frames_body(line) && lacks_the_body))
            is_framed |= write_header(stream, line);
    }
    for (size_t i = 0; own && i < own->count; i++)
        is_framed |= write_header(stream, own->lines[i]);
    if (!headers_have(common, "Host") && !headers_have(own, "Host"))
        fprintf(stream, "Host: %s\r\n", options->url.authority);
    if ((request->body.data || expects_body(request->method)) && !is_framed)
        fprintf(stream, "Content-Length: %zu\r\n", request->body.length);
    fprintf(stream, "%s\r\n", more_headers);
    if (request->body.length)
        fwrite(request->body.data, 1, request->body.length, stream);
}

struct message message_make(const struct options *options, const struct request_kind *request,
                            unsigned replies, unsigned per_connection, struct reply_rule *rule)
{
    struct message message = {
        .copies = replies, .replies = replies, .per_connection = per_connection, .rule = rule};
    size_t length = 0;
    FILE *stream = open_memstream(&message.bytes, &length);
    for (unsigned i = 0; stream && i < replies + (per_connection > 0); i++) {
        if (options->url.raw)
            fwrite(options->send.data, 1, options->send.length, stream);
        else
            write_request(stream, options, request, i == replies ? "Connection: close\r\n" : "");
        if (i == 0)
            message.request_bytes = (size_t)ftell(stream);
    }
    if (!stream || fclose(stream) != 0)
        err(EXIT_FAILURE, "cannot build the request");
    message.closing_bytes = length - replies * message.request_bytes;
    return message;
}

struct message message_frames(struct bytes text, unsigned replies, struct reply_rule *rule)
{
    struct request_body frame = {NULL};
    char *bytes = websocket_write(&frame, text.data, text.length, true)
                      ? reallocarray(NULL, replies, frame.length)
                      : NULL;
    if (!bytes)
        err(EXIT_FAILURE, "cannot build the message");
    for (unsigned i = 0; i < replies; i++)
        memcpy(bytes + i * frame.length, frame.bytes, frame.length);
    struct message message = {bytes, frame.length, 0, replies, replies, .rule = rule};
    request_body_free(&frame);
    return message;
}

struct message message_subscribe(const struct options *options, const char *target,
                                 const char *headers)
{
    struct message message = {.copies = 1, .replies = 1};
    FILE *stream = open_memstream(&message.bytes, &message.request_bytes);
    if (stream)
        write_request(stream, options, &(struct request_kind){1, "GET", target}, headers);
    if (!stream || fclose(stream) != 0)
        err(EXIT_FAILURE, "cannot build the request");
    return message;
}

struct message message_get(const struct options *options, const char *target,
                           unsigned per_connection, struct reply_rule *rule)
{
    return message_make(options, &(struct request_kind){1, "GET", target}, 1, per_connection, rule);
}

struct bytes message_subscriptions(const struct options *options, size_t first, size_t end)
{
    static struct request_body frames;
    static size_t written, starts[MAX_SUBSCRIPTIONS + 1];
    for (; written < options->subscription_count; written++) {
        struct bytes text;
        FILE *stream = open_memstream(&text.data, &text.length);
        if (stream)
            variables_write_filled(stream, options->subscriptions[written]);
        if (!stream || fclose(stream) != 0 ||
            !websocket_write(&frames, text.data, text.length, true))
            err(EXIT_FAILURE, "cannot build the message");
        free(text.data);
        starts[written + 1] = frames.length;
    }
    if (first >= end || end > written)
        return (struct bytes){"", 0};
    return (struct bytes){frames.bytes + starts[first], starts[end] - starts[first]};
}

struct bytes message_part(const struct message *message, unsigned count, bool closing)
{
    if (!closing)
        return (struct bytes){message->bytes, count * message->request_bytes};
    return (struct bytes){message->bytes + (message->copies + 1 - count) * message->request_bytes,
                          (count - 1) * message->request_bytes + message->closing_bytes};
}
