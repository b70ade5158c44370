/* The options that say what to ask for, and which replies are right. All exit on bad usage. */
#pragma once

#include "loadgen/config/headers.h"
#include "os/limits.h"

#include <stdint.h>

enum { STATUS_CODES = 1000 };

struct statuses {
    bool given;
    uint16_t first; /* as listed; 0 if that was a class, such as 2xx */
    bool accepted[STATUS_CODES];
};

struct request_kind {
    double weight;
    const char *method;
    const char *target; /* NULL for the URL's */
    struct bytes body;
    const char *name;                /* of its route; or NULL */
    const struct headers *headers;   /* its own; or NULL */
    const struct statuses *statuses; /* in place of --status; or NULL */
    bool any_body;
    bool closes; /* it is the last on its connection */
    size_t route;
};

/* The requests from which each one is drawn: those of --requests or --mix, or the only one. */
struct mix {
    size_t count;
    struct request_kind *kinds;
};

void requests_add(struct mix *mix, struct request_kind kind);

/* These keep pointers into `text`, and may change it. */
struct mix requests_read_mix(char *text); /* "95:/compute/50,5:POST /echo" */
const char *requests_read_method(char *text);
const char *requests_read_path(const char *option, const char *path);
void requests_add_statuses(struct statuses *statuses, char *text); /* "200,302" or "2xx,404" */

/* For callers with a message of their own. They are false if `text` is not of that form. */
bool requests_parse_method(char *text);
bool requests_parse_statuses(struct statuses *statuses, char *text);

/* How much of `text` is a token, as methods and the names of headers are. */
size_t requests_token_length(const char *text);

/* Gives each kind a method, where it has none, and decides which of them carry the body. */
void requests_complete(struct mix *mix, const char *method, struct bytes body);
