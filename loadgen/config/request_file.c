#include "loadgen/config/request_file.h"

#include "loadgen/config/variables.h"
#include "os/exit_status.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <jansson.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

struct reading {
    const char *path;
    size_t line, body_bytes;
    struct mix mix;
    json_t *places; /* in the mix, by the text of each line so far */
};

static json_t *body_files; /* their paths, as keys */

static _Noreturn void refuse(const struct reading *reading, const char *cause)
{
    errx(EXIT_USAGE, "%s, line %zu: %s.", reading->path, reading->line, cause);
}

static void *or_exit(void *memory)
{
    if (!memory)
        err(EXIT_FAILURE, "cannot keep the requests");
    return memory;
}

/* Of a whole URL, only the path is used: a file never chooses where the load goes. */
static const char *read_target(const struct reading *reading, const char *text)
{
    bool is_url = strncasecmp(text, "http://", 7) == 0 || strncasecmp(text, "https://", 8) == 0;
    if (is_url) {
        text = strstr(text, "://") + 3;
        text += strcspn(text, "/?#");
    } else if (*text != '/') {
        refuse(reading, "path must start with /");
    }
    char *target = or_exit(malloc(3 * strlen(text) + 2)), *end = target;
    if (*text != '/')
        *end++ = '/';
    for (; *text && *text != '#'; text++) {
        if (isgraph((uint8_t)*text))
            *end++ = *text;
        else
            end += sprintf(end, "%%%02X", (uint8_t)*text);
    }
    *end = '\0';
    variables_check(target, true);
    return target;
}

static const char *read_method(const struct reading *reading, const char *text)
{
    char *method = or_exit(strdup(text));
    if (!requests_parse_method(method))
        refuse(reading, "method must be one word, such as POST, and not CONNECT");
    return method;
}

static struct headers *read_headers(const struct reading *reading, json_t *object)
{
    struct headers *headers = or_exit(calloc(1, sizeof *headers));
    if (!json_is_object(object))
        refuse(reading, "headers must be an object, like {\"Accept\": \"text/plain\"}");
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        char *line;
        if (!json_is_string(value) || name[requests_token_length(name)] ||
            asprintf(&line, "%s: %s", name, json_string_value(value)) < 0 ||
            !headers_add_line(headers, line))
            refuse(reading, "each header needs a plain name, and one line of text as its value");
    }
    return headers;
}

static bool add_status(struct statuses *statuses, const json_t *value)
{
    char text[200];
    if (json_is_integer(value))
        snprintf(text, sizeof text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        snprintf(text, sizeof text, "%s", json_is_string(value) ? json_string_value(value) : "");
    return requests_parse_statuses(statuses, text);
}

/* Requests with the same list share it, so that it stays in the cache. */
static const struct statuses *read_statuses(const struct reading *reading, const json_t *value)
{
    static struct known {
        struct statuses statuses;
        struct known *next;
    } * all;
    struct statuses statuses;
    memset(&statuses, 0, sizeof statuses);
    bool is_right = json_array_size(value) > 0 || add_status(&statuses, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        is_right &= add_status(&statuses, json_array_get(value, i));
    if (!is_right)
        refuse(reading, "status must be like 201, \"2xx\" or [200, 404]");
    for (struct known *each = all; each; each = each->next)
        if (each->statuses.first == statuses.first &&
            memcmp(each->statuses.accepted, statuses.accepted, sizeof statuses.accepted) == 0)
            return &each->statuses;
    struct known *added = or_exit(malloc(sizeof *added));
    *added = (struct known){statuses, all};
    all = added;
    return &added->statuses;
}

static struct bytes read_body_file(const struct reading *reading, const char *name)
{
    char *copy = or_exit(strdup(reading->path)), *path, *where;
    int written = name[0] == '/' ? asprintf(&path, "%s", name)
                                 : asprintf(&path, "%s/%s", dirname(copy), name);
    if (written < 0 || asprintf(&where, "requests, line %zu,", reading->line) < 0)
        err(EXIT_FAILURE, "cannot keep the requests");
    struct bytes body = bytes_from_file(where, path, MAX_REQUEST_BODY_BYTES);
    body_files = body_files ? body_files : json_object();
    json_object_set_new_nocheck(body_files, path, json_true());
    free(where);
    free(path);
    free(copy);
    return body;
}

/* Text is sent as it is, and an object or a list as JSON. */
static struct bytes read_body(const struct reading *reading, const json_t *value)
{
    if (json_is_object(value) || json_is_array(value)) {
        char *text = or_exit(json_dumps(value, JSON_COMPACT));
        return (struct bytes){text, strlen(text)};
    }
    if (!json_is_string(value))
        refuse(reading, "body must be text, an object or a list");
    size_t length = json_string_length(value);
    return (struct bytes){memcpy(or_exit(malloc(length + 1)), json_string_value(value), length),
                          length};
}

static void drop_nulls(json_t *object)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(object, next, key, value) if (json_is_null(value))
        json_object_del(object, key);
}

static struct request_kind read_request(const struct reading *reading, json_t *object)
{
    const char *path, *method = NULL, *body_file = NULL, *name = NULL;
    json_t *headers = NULL, *body = NULL, *status = NULL;
    struct request_kind kind = {.weight = 1};
    int any_body = false;
    json_error_t error;
    drop_nulls(object);
    if (json_unpack_ex(object, &error, JSON_STRICT, "{ss s?s s?o s?o s?s s?o s?F s?s s?b}", "path",
                       &path, "method", &method, "headers", &headers, "body", &body, "body_file",
                       &body_file, "status", &status, "weight", &kind.weight, "name", &name,
                       "any_body", &any_body) < 0)
        errx(EXIT_USAGE,
             "%s, line %zu: %s. It needs path, and may have method, headers, body, body_file, "
             "status, weight, name and any_body.",
             reading->path, reading->line, error.text);
    if (kind.weight <= 0 || kind.weight > MAX_WEIGHT)
        refuse(reading, "weight must be above 0, and at most 1000000000");
    if (body && body_file)
        refuse(reading, "there are two bodies. Give body or body_file");
    if (body || body_file)
        kind.body = body ? read_body(reading, body) : read_body_file(reading, body_file);
    kind.target = read_target(reading, path);
    kind.method = method ? read_method(reading, method) : kind.body.data ? "POST" : "GET";
    struct headers *own = headers ? read_headers(reading, headers) : NULL;
    if (body && !json_is_string(body) && !headers_have(own, "Content-Type")) {
        own = own ? own : or_exit(calloc(1, sizeof *own));
        headers_add_line(own, "Content-Type: application/json");
    }
    kind.closes = own && headers_take_close(own);
    kind.headers = own;
    kind.statuses = status ? read_statuses(reading, status) : NULL;
    kind.name = name && *name ? or_exit(strdup(name)) : NULL;
    kind.any_body = any_body;
    if (kind.headers && !headers_frame_body(kind.headers, kind.body))
        refuse(reading, "its Content-Length or Transfer-Encoding does not describe its body. Drop "
                        "the header: the right one is added");
    return kind;
}

/* A line that comes again adds its weight to the first. */
static void take_line(struct reading *reading, const char *text)
{
    const json_t *seen = json_object_get(reading->places, text);
    if (seen && reading->mix.kinds) {
        reading->mix.kinds[json_integer_value(json_array_get(seen, 0))].weight +=
            json_real_value(json_array_get(seen, 1));
        return;
    }
    json_t *object = json_loads(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    if (!json_is_object(object))
        refuse(reading, "it is not one JSON object in UTF-8, like {\"path\": \"/\"}. For a log, a "
                        "HAR or a list of URLs, use c10k run, versus or capacity");
    if (reading->mix.count == MAX_DISTINCT_REQUESTS)
        refuse(reading, "there are over 100,000 distinct requests. Give fewer");
    struct request_kind kind = read_request(reading, object);
    json_decref(object);
    reading->body_bytes += kind.body.length;
    if (kind.body.length > MAX_REQUEST_BODY_BYTES || reading->body_bytes > MAX_ALL_BODIES_BYTES)
        refuse(reading, "a body is over 16 MiB, or all of them over 256 MiB. Give smaller ones");
    json_object_set_new_nocheck(reading->places, text,
                                json_pack("[If]", (json_int_t)reading->mix.count, kind.weight));
    requests_add(&reading->mix, kind);
}

struct mix request_file_read(const char *path)
{
    struct reading reading = {path, .places = json_object()};
    struct bytes file = bytes_from_file("requests", path, MAX_REQUEST_FILE_BYTES);
    for (char *rest = bytes_as_text(file, path); rest && *rest;) {
        char *text = strsep(&rest, "\n");
        if (++reading.line > MAX_REQUEST_LINES)
            refuse(&reading, "there are over 1,000,000 lines. Give a part of them");
        text += strspn(text, " \t\r");
        if (*text && *text != '#')
            take_line(&reading, text);
    }
    if (!reading.mix.count)
        errx(EXIT_USAGE, "%s has no request. Add a line like {\"path\": \"/\"}.", path);
    json_decref(reading.places);
    free(file.data);
    return reading.mix;
}

bool request_file_has_read(const struct stat *file)
{
    const char *path;
    json_t *unused;
    struct stat own;
    json_object_foreach (body_files, path, unused)
        if (stat(path, &own) == 0 && own.st_dev == file->st_dev && own.st_ino == file->st_ino)
            return true;
    return false;
}
