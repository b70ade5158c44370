#include "loadgen/config/requests.h"

#include "cli/quantity.h"
#include "loadgen/config/variables.h"
#include "os/exit_status.h"

#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ",; \t\r\n"

size_t requests_token_length(const char *text)
{
    size_t length = 0;
    while (isalnum((uint8_t)text[length]) ||
           (text[length] && strchr("!#$%&'*+-.^_`|~", text[length])))
        length++;
    return length;
}

void requests_add(struct mix *mix, struct request_kind kind)
{
    bool is_full = (mix->count & (mix->count - 1)) == 0; /* at each power of two */
    if (is_full && !(mix->kinds = reallocarray(mix->kinds, 2 * mix->count + 1, sizeof kind)))
        err(EXIT_FAILURE, "cannot keep the requests");
    mix->kinds[mix->count++] = kind;
}

bool requests_parse_method(char *text)
{
    if (!*text || text[requests_token_length(text)] || strlen(text) > 32)
        return false;
    for (char *letter = text; *letter; letter++)
        *letter = (char)toupper((uint8_t)*letter);
    return strcmp(text, "CONNECT") != 0;
}

const char *requests_read_method(char *text)
{
    if (requests_parse_method(text))
        return text;
    if (strcmp(text, "CONNECT") == 0)
        errx(EXIT_USAGE,
             "CONNECT opens a tunnel, so it has no reply to time. Give another method.");
    errx(EXIT_USAGE, "'%.40s' cannot be a method. Give one word, such as POST.", text);
}

const char *requests_read_path(const char *option, const char *path)
{
    bool plain = path[0] == '/';
    for (const char *at = path; *at; at++)
        plain &= isgraph((uint8_t)*at) != 0;
    if (!plain)
        errx(EXIT_USAGE, "--%s needs a path like /sleep/100, with no space in it.", option);
    variables_check(path, true);
    return path;
}

/* Whether a weight and its colon, or a further path, come next. Else a comma is part of a path. */
static bool starts_entry(const char *text)
{
    size_t digits = strspn(text, "0123456789.%");
    return !*text || *text == '/' || (digits && text[digits + strspn(text + digits, " ")] == ':');
}

/* Ends the path, and returns what follows it. */
static char *cut_path(char *path)
{
    char *end = path;
    while (*end && !isspace((uint8_t)*end) &&
           !(strchr(",;", *end) && starts_entry(end + strspn(end, SEPARATORS))))
        end++;
    char *rest = end + strspn(end, SEPARATORS);
    *end = '\0';
    return rest;
}

static char *read_kind(char *text, struct request_kind *kind)
{
    char *colon = text + strcspn(text, ":/\r\n");
    if (*colon != ':')
        errx(EXIT_USAGE, "--mix: '%.*s' has no weight. Write it like 95:/compute/50,5:/sleep/20.",
             (int)strcspn(text, SEPARATORS "?"), text);
    *colon = '\0';
    text[strcspn(text, " %")] = '\0';
    if (!quantity_number(text, &kind->weight) || kind->weight <= 0)
        errx(EXIT_USAGE, "--mix: '%.60s' cannot be a weight. Give a number above 0.", text);
    char *path = colon + 1 + strspn(colon + 1, " \t"), *method = path;
    size_t letters = requests_token_length(method);
    if (letters && method[letters] == ' ') {
        path += letters + strspn(method + letters, " ");
        method[letters] = '\0';
        kind->method = requests_read_method(method);
    }
    char *rest = cut_path(path);
    kind->target = requests_read_path("mix", path);
    return rest;
}

struct mix requests_read_mix(char *text)
{
    struct mix mix = {0};
    text += strspn(text, SEPARATORS);
    do {
        struct request_kind kind = {0};
        text = read_kind(text, &kind);
        requests_add(&mix, kind);
    } while (*text);
    return mix;
}

bool requests_parse_statuses(struct statuses *statuses, char *text)
{
    size_t count = 0;
    for (char *word; (word = strtok_r(text, SEPARATORS, &text)); count++) {
        bool is_class = strcasecmp(word + 1, "xx") == 0;
        if (strlen(word) != 3 || word[0] < '2' || word[0] > '5' ||
            !(is_class || strspn(word, "0123456789") == 3))
            return false;
        int code = is_class ? 100 * (word[0] - '0') : (int)strtol(word, NULL, 10);
        memset(statuses->accepted + code, true, is_class ? 100 : 1);
        if (!statuses->given)
            statuses->first = is_class ? 0 : (uint16_t)code;
        statuses->given = true;
    }
    return count > 0;
}

void requests_add_statuses(struct statuses *statuses, char *text)
{
    char typed[60];
    snprintf(typed, sizeof typed, "%s", text);
    if (!requests_parse_statuses(statuses, text))
        errx(EXIT_USAGE,
             "--status cannot be '%s'. Give a list of 200 to 599, or of classes like 3xx.", typed);
}

static bool only_reads(const char *method)
{
    return strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
}

void requests_complete(struct mix *mix, const char *method, struct bytes body)
{
    struct request_kind *end = mix->kinds + mix->count;
    bool any_named = false, any_writes = false;
    for (struct request_kind *kind = mix->kinds; kind < end; kind++)
        any_named |= kind->method != NULL;
    for (struct request_kind *kind = mix->kinds; kind < end; kind++) {
        if (!kind->method)
            kind->method = method ? method : body.data && !any_named ? "POST" : "GET";
        any_writes |= !only_reads(kind->method);
    }
    for (struct request_kind *kind = mix->kinds; kind < end; kind++)
        if (body.data && !(any_writes && only_reads(kind->method)))
            kind->body = body;
}
