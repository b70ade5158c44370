/* The user's own request headers. All exit on bad usage, and none of them prints a value. */
#pragma once

#include "loadgen/config/bytes.h"

#include <stdbool.h>

enum { MAX_HEADERS = 64 };

struct headers {
    size_t count;
    const char *lines[MAX_HEADERS];
};

/* "Name: value", or "@FILE" with one on each line. It keeps pointers into `text`. */
void headers_add(struct headers *headers, const char *text);

/* The same for one line. False if it is not of that form. */
bool headers_add_line(struct headers *headers, const char *line);

/* `name` may be another line. `headers` may be NULL. */
bool headers_is_named(const char *line, const char *name);
bool headers_have(const struct headers *headers, const char *name);

/* Whether there is a Connection header with the option close. It is then removed. */
bool headers_take_close(struct headers *headers);

/* Whether any Content-Length and Transfer-Encoding make the server take exactly this body. */
bool headers_frame_body(const struct headers *headers, struct bytes body);
