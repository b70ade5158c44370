/*
 * WebSocket (RFC 6455), for both ends. wslay does the framing. Its context takes over 4 KiB, so a
 * connection has one only while a message is on its way in, and an idle one has none.
 */
#pragma once

#include "protocol/message_sink.h"
#include "protocol/request_body.h"

enum { WEBSOCKET_KEY_BYTES = 24, WEBSOCKET_ACCEPT_BYTES = 28 };

/* False in a build without wslay, where no other function here may be called. */
extern const bool websocket_available;

/* The answer to a Sec-WebSocket-Key. False if that is not 16 bytes in base64. */
bool websocket_accept(const char key[static WEBSOCKET_KEY_BYTES],
                      char accept[static WEBSOCKET_ACCEPT_BYTES]);

/* Appends a message, as text if it is UTF-8 and else as binary. False if there is no room. */
bool websocket_write(struct request_body *output, const char *bytes, size_t length, bool as_client);

struct websocket_reader {
    bool is_client, echoes;
    struct request_body *output;     /* pongs, echoes and the close are appended to it */
    const struct message_sink *sink; /* takes the messages, which are then not kept; or NULL */
};

struct websocket_end {
    unsigned code; /* of the close; 0 while the connection is open */
    bool by_peer;  /* otherwise the peer broke a rule or a limit */
};

/* Takes all the bytes. `state` starts as NULL, and is NULL again between messages. */
struct websocket;
struct websocket_end websocket_read(struct websocket **state, const struct websocket_reader *reader,
                                    const char *bytes, size_t length);

void websocket_free(struct websocket **state);
