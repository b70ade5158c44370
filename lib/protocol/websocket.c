#include "protocol/websocket.h"

#include "os/limits.h"

#include <nettle/base64.h>
#include <nettle/sha1.h>
#include <nettle/version.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <wslay/wslay.h>

const bool websocket_available = true;

struct websocket {
    wslay_event_context_ptr wslay;
    const struct websocket_reader *reader;
    const char *input;
    size_t input_bytes;
    int64_t open_bytes; /* given to wslay, less the length of each frame that has begun */
    bool in_message, in_control_frame;
    unsigned own_code; /* a close that wslay would not send, or would send without its code */
    struct websocket_end peers_close;
    struct request_body message; /* counted with the bodies, so that one limit covers both */
};

static _Atomic(struct websocket *) spares[2]; /* a server's and a client's */

bool websocket_accept(const char key[static WEBSOCKET_KEY_BYTES],
                      char accept[static WEBSOCKET_ACCEPT_BYTES])
{
    static const char guid[] = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    uint8_t digest[SHA1_DIGEST_SIZE], nonce[BASE64_DECODE_LENGTH(WEBSOCKET_KEY_BYTES)];
    struct sha1_ctx sha1;
    sha1_init(&sha1);
    sha1_update(&sha1, WEBSOCKET_KEY_BYTES, (const uint8_t *)key);
    sha1_update(&sha1, strlen(guid), (const uint8_t *)guid);
#if NETTLE_VERSION_MAJOR >= 4
    sha1_digest(&sha1, digest);
#else
    sha1_digest(&sha1, sizeof digest, digest);
#endif
    base64_encode_raw(accept, sizeof digest, digest);

    struct base64_decode_ctx base64;
    size_t length = sizeof nonce;
    base64_decode_init(&base64);
    return base64_decode_update(&base64, &length, nonce, WEBSOCKET_KEY_BYTES, key) && length == 16;
}

static ssize_t append(const uint8_t *bytes, size_t length, int flags, void *output)
{
    (void)flags;
    return request_body_append(output, (const char *)bytes, length) ? (ssize_t)length : -1;
}

/* A mask must surprise a proxy that a hostile page writes to. A load generator runs no page. */
static int fixed_mask(uint8_t *mask, size_t length, void *unused)
{
    (void)unused;
    memcpy(mask, "\x37\xfa\x21\x3d", length); /* NOLINT(bugprone-not-null-terminated-result) */
    return 0;
}

static bool write_frame(struct request_body *output, uint8_t opcode, const char *bytes,
                        size_t length, bool masked)
{
    static const struct wslay_frame_callbacks callbacks = {append, NULL, fixed_mask};
    struct wslay_frame_iocb frame = {1, 0, opcode, length, masked, (const uint8_t *)bytes, length};
    wslay_frame_context_ptr writer;
    if (wslay_frame_context_init(&writer, &callbacks, output) != 0)
        return false;
    bool written = wslay_frame_send(writer, &frame) == (ssize_t)length;
    wslay_frame_context_free(writer);
    return written;
}

static ssize_t give_input(wslay_event_context_ptr wslay, uint8_t *bytes, size_t most, int flags,
                          void *own)
{
    (void)flags;
    struct websocket *state = own;
    size_t length = MIN(most, state->input_bytes);
    if (length == 0) {
        wslay_event_set_error(wslay, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(bytes, state->input, length);
    state->input += length;
    state->input_bytes -= length;
    state->open_bytes += (int64_t)length;
    return (ssize_t)length;
}

static ssize_t take_output(wslay_event_context_ptr wslay, const uint8_t *bytes, size_t length,
                           int flags, void *own)
{
    (void)wslay;
    const struct websocket *state = own;
    return append(bytes, length, flags, state->reader->output);
}

static int give_mask(wslay_event_context_ptr wslay, uint8_t *mask, size_t length, void *own)
{
    (void)wslay;
    return fixed_mask(mask, length, own);
}

static void fail(struct websocket *state, unsigned code)
{
    state->own_code = state->own_code ? state->own_code : code;
    wslay_event_shutdown_read(state->wslay);
}

static void on_frame(wslay_event_context_ptr wslay,
                     const struct wslay_event_on_frame_recv_start_arg *frame, void *own)
{
    (void)wslay;
    struct websocket *state = own;
    uint64_t length = frame->payload_length; /* wslay accepts only its shortest encoding */
    int head_bytes = (length < 126 ? 2 : length < 65536 ? 4 : 10) + 4 * !state->reader->is_client;
    state->open_bytes -= head_bytes + (int64_t)length;
    state->in_control_frame = wslay_is_ctrl_frame(frame->opcode);
    state->in_message |= !state->in_control_frame;
    if (frame->opcode == WSLAY_CONNECTION_CLOSE && length == 1)
        fail(state, WSLAY_CODE_PROTOCOL_ERROR);
    if (!state->in_control_frame && !state->reader->sink &&
        state->message.length + length > MAX_REQUEST_BODY_BYTES)
        fail(state, WSLAY_CODE_MESSAGE_TOO_BIG);
}

static void on_bytes(wslay_event_context_ptr wslay,
                     const struct wslay_event_on_frame_recv_chunk_arg *chunk, void *own)
{
    (void)wslay;
    struct websocket *state = own;
    const struct message_sink *sink = state->reader->sink;
    if (state->in_control_frame || chunk->data_length == 0)
        return;
    if (sink)
        sink->on_bytes(sink->context, (const char *)chunk->data, chunk->data_length);
    else if (!request_body_append(&state->message, (const char *)chunk->data, chunk->data_length))
        fail(state, WSLAY_CODE_MESSAGE_TOO_BIG);
}

/* Answers go out here, one by one: wslay would put a later close before them. */
static void on_message(wslay_event_context_ptr wslay,
                       const struct wslay_event_on_msg_recv_arg *message, void *own)
{
    struct websocket *state = own;
    const struct websocket_reader *reader = state->reader;
    const char *bytes = state->message.bytes ? state->message.bytes : "";
    if (state->own_code)
        return;
    if (wslay_is_ctrl_frame(message->opcode)) {
        if (wslay_event_send(wslay) != 0)
            fail(state, WSLAY_CODE_INTERNAL_SERVER_ERROR);
        return;
    }
    if (reader->sink)
        reader->sink->on_end(reader->sink->context);
    if (reader->echoes && !write_frame(reader->output, message->opcode, bytes,
                                       state->message.length, reader->is_client))
        fail(state, WSLAY_CODE_MESSAGE_TOO_BIG);
    state->in_message = false;
    request_body_free(&state->message);
}

static struct websocket *take_state(bool is_client)
{
    static const struct wslay_event_callbacks callbacks = {
        give_input, take_output, give_mask, on_frame, on_bytes, NULL, on_message};
    struct websocket *state = atomic_exchange(&spares[is_client], NULL);
    if (state || !(state = calloc(1, sizeof *state)))
        return state;
    if ((is_client ? wslay_event_context_client_init
                   : wslay_event_context_server_init)(&state->wslay, &callbacks, state) != 0) {
        free(state);
        return NULL;
    }
    wslay_event_config_set_no_buffering(state->wslay, 1);
    return state;
}

void websocket_free(struct websocket **state)
{
    if (*state) {
        wslay_event_context_free((*state)->wslay);
        request_body_free(&(*state)->message);
    }
    free(*state);
    *state = NULL;
}

static struct websocket_end write_close(const struct websocket *state)
{
    unsigned code = state->own_code;
    if (code) {
        write_frame(state->reader->output, WSLAY_CONNECTION_CLOSE,
                    (char[]){(char)(code >> 8), (char)code}, 2, state->reader->is_client);
        return (struct websocket_end){code};
    }
    wslay_event_send(state->wslay);
    struct websocket_end end = state->peers_close;
    end.code = wslay_event_get_status_code_sent(state->wslay);
    end.by_peer = wslay_event_get_close_received(state->wslay);
    return end;
}

struct websocket_end websocket_read(struct websocket **state, const struct websocket_reader *reader,
                                    const char *bytes, size_t length)
{
    struct websocket *own = *state ? *state : take_state(reader->is_client);
    struct websocket_end end = {0};
    if (!own)
        return (struct websocket_end){WSLAY_CODE_INTERNAL_SERVER_ERROR};
    own->reader = reader;
    own->input = bytes;
    own->input_bytes = length;
    while (own->input_bytes > 0 && wslay_event_get_read_enabled(own->wslay))
        if (wslay_event_recv(own->wslay) != 0) /* a frame's head breaks the rules */
            fail(own, WSLAY_CODE_PROTOCOL_ERROR);

    if (!wslay_event_get_read_enabled(own->wslay)) {
        end = write_close(own);
        websocket_free(&own);
    } else if (own->open_bytes == 0 && !own->in_message) {
        own = atomic_exchange(&spares[reader->is_client], own);
        websocket_free(&own);
    }
    *state = own;
    return end;
}

/* Whether it is UTF-8 is left to wslay: a text frame that it would refuse becomes a binary one. */
bool websocket_write(struct request_body *output, const char *bytes, size_t length, bool as_client)
{
    size_t start = output->length;
    if (!write_frame(output, WSLAY_TEXT_FRAME, bytes, length, as_client))
        return false;
    struct request_body close = {NULL};
    struct websocket *state = NULL;
    if (websocket_read(&state, &(struct websocket_reader){!as_client, .output = &close},
                       output->bytes + start, output->length - start)
            .code)
        output->bytes[start] ^= WSLAY_TEXT_FRAME ^ WSLAY_BINARY_FRAME;
    request_body_free(&close);
    return true;
}
