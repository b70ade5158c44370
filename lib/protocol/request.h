/* The server's half of the protocol, inbound: bytes in, requests out. */
#pragma once

#include "os/limits.h"
#include "protocol/parser_state.h"
#include "protocol/request_body.h"
#include "protocol/websocket.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    REQUEST_HEAD_MAX_BYTES = 16 * 1024,
    REQUEST_BLOCK_MAX_US = MAX_DELAY_S * 1000 * 1000,
};

enum route {
    ROUTE_INCOMPLETE, /* more bytes are needed */
    ROUTE_CONTINUE,   /* the same, and the client waits to be asked for the body */
    ROUTE_HELLO,
    ROUTE_BYTES,
    ROUTE_ECHO,
    ROUTE_SLEEP,
    ROUTE_WAIT, /* a delay that a scheduler may take over, where a sleep must block its thread */
    ROUTE_SPIN,
    ROUTE_COMPUTE,
    ROUTE_STATS,
    ROUTE_PUBLISH, /* from here to ROUTE_POLL is push */
    ROUTE_EVENTS,
    ROUTE_WEBSOCKET_ECHO,
    ROUTE_WEBSOCKET_EVENTS,
    ROUTE_LONG_POLL,
    ROUTE_POLL,
    ROUTE_MESSAGE, /* these four are what a poll or a long poll turns into */
    ROUTE_MESSAGE_AND_MORE,
    ROUTE_NO_MESSAGE,
    ROUTE_MESSAGE_GONE,
    ROUTE_NOT_FOUND,
    ROUTE_BAD_METHOD,
    ROUTE_NEEDS_POST,
    ROUTE_NEEDS_GET,
    ROUTE_NEEDS_UPGRADE,
    ROUTE_CANNOT_WAIT,
    ROUTE_CANNOT_PUSH,
    ROUTE_NO_WEBSOCKET,
    ROUTE_MALFORMED, /* from here on, the request was not read to its end */
    ROUTE_TOO_LARGE,
    ROUTE_BODY_TOO_LARGE,
    ROUTE_NO_ROOM,
};

#define REQUEST_NO_TAG UINT64_MAX

struct request {
    enum route route;
    uint32_t amount; /* microseconds for a route that blocks; else bytes of a long body */
    bool head_only, keep_alive, http_1_0;
    union {
        uint64_t tag; /* the number of the message that a poller has, or that it is now given */
        const char *accept; /* of a WebSocket handshake; valid until the next request starts */
    };
};

static inline bool request_is_push(const struct request *request)
{
    return request->route >= ROUTE_PUBLISH && request->route <= ROUTE_POLL;
}

/* Whether answering it keeps the thread busy or asleep for `amount` microseconds. */
static inline bool request_blocks(const struct request *request)
{
    return request->route == ROUTE_SLEEP || request->route == ROUTE_WAIT ||
           request->route == ROUTE_SPIN || request->route == ROUTE_COMPUTE;
}

/* Whether the body of its reply is `amount` bytes long, and not a fixed text. */
static inline bool request_has_long_reply(const struct request *request)
{
    return request->route == ROUTE_BYTES || request->route == ROUTE_ECHO ||
           request->route == ROUTE_MESSAGE || request->route == ROUTE_MESSAGE_AND_MORE;
}

enum request_field { FIELD_UPGRADE, FIELD_KEY, FIELD_VERSION, FIELD_TAG, FIELD_OTHER };

/* Keeps the start of a request's target, four short fields, and a body for /echo or /publish. */
struct request_parser {
    struct parser_state state;
    uint32_t head_bytes, target_bytes, max_body_bytes;
    bool started, head_done, expects_continue;
    uint8_t name_bytes, hosts, field, value_bytes[FIELD_OTHER];
    enum route verdict; /* what a callback has found, if it stops the parser early */
    char name[sizeof "sec-websocket-version"], target[128];
    struct request_body body; /* valid until the next request starts */
    char values[FIELD_OTHER][32], accept[WEBSOCKET_ACCEPT_BYTES];
};

/* The first call needs a parser of all zeros. Free its body when it is no longer needed. */
void request_parser_init(struct request_parser *parser);

/*
 * Consumes bytes up to the end of one request and returns how many. If they run out first, the
 * route is ROUTE_INCOMPLETE. After a request without keep_alive, feed the parser nothing more.
 */
size_t request_parse(struct request_parser *parser, const char *bytes, size_t length,
                     struct request *request);
