#include "loadgen/config/routes.h"

#include "loadgen/config/variables.h"
#include "os/exit_status.h"

#include <ctype.h>
#include <err.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define RARE_SHARE 0.01

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum { MAX_WORD_LETTERS = 20, MAX_ACRONYM_LETTERS = 4 };

/* Of the word that `text` starts with, such as users, Users, API, oauth2, v10 or i18n; or 0. */
static size_t word_length(const char *text)
{
    size_t capitals = strspn(text, UPPER), small = strspn(text + capitals, LOWER);
    size_t letters = capitals + small, digits = strspn(text + letters, DIGITS);
    if (letters == 1 && (digits == 1 || digits == 2))
        return letters + digits + (islower((uint8_t)text[letters + digits]) != 0);
    bool is_acronym = !small && capitals <= MAX_ACRONYM_LETTERS;
    bool is_word = capitals <= 1 && small > capitals && letters <= MAX_WORD_LETTERS;
    return letters && (is_acronym || is_word) ? letters + (digits == 1) : 0;
}

/* Words may be joined by - or _, or as in getUsers. */
static bool is_plain(const char *text, size_t length)
{
    for (const char *end = text + length; (text += strspn(text, "-_")) < end;) {
        size_t taken = word_length(text);
        text += taken;
        bool starts_next = isupper((uint8_t)*text) && taken && islower((uint8_t)text[-1]);
        if (!taken || (isalnum((uint8_t)*text) && !starts_next))
            return false;
    }
    return true;
}

/* What lies between dots is judged by itself, so that 42.json gives {id}.json. */
static void write_segment(FILE *stream, const char *text, size_t length)
{
    if (strspn(text, LOWER UPPER DIGITS "-_.") < length) {
        fputs("{id}", stream);
        return;
    }
    for (const char *end = text + length; text < end;) {
        size_t piece = MIN(strcspn(text, "."), (size_t)(end - text));
        if (is_plain(text, piece))
            fwrite(text, 1, piece, stream);
        else
            fputs("{id}", stream);
        text += piece;
        if (text < end)
            fputc(*text++, stream);
    }
}

/* A recorded path may hold anything, so only its plain words are kept. */
static char *folded(const char *target)
{
    struct bytes path;
    FILE *stream = open_memstream(&path.data, &path.length);
    if (!stream)
        err(EXIT_FAILURE, "cannot name the routes");
    while (*target == '/') {
        fputc(*target++, stream);
        write_segment(stream, target, strcspn(target, "/;?"));
        target += strcspn(target, "/?"); /* past any ;parameter, such as a session's id */
    }
    fclose(stream);
    return path.data;
}

/* Returns the place of its route, which is added if need be. `places` has those so far. */
static size_t place_of(struct routes *routes, json_t *places, const struct request_kind *kind)
{
    const char *target = kind->target ? kind->target : "/";
    char *path = places ? folded(target) : strdup(variables_shown(target).text), *name;
    if (!path || (kind->name ? asprintf(&name, "%s", kind->name)
                             : asprintf(&name, "%s %s", kind->method, path)) < 0)
        err(EXIT_FAILURE, "cannot name the routes");
    const json_t *known = json_object_get(places, name);
    if (known) {
        free(path);
        free(name);
        return (size_t)json_integer_value(known);
    }
    json_object_set_new(places, name, json_integer((json_int_t)routes->count));
    routes->all[routes->count] =
        (struct request_route){name, kind->method, path, .is_named = kind->name != NULL};
    return routes->count++;
}

static void mark_those_timed_apart(struct routes *routes, double least_weight)
{
    for (size_t marked = 0; marked < MAX_ROUTE_PARTS - 1; marked++) {
        struct request_route *best = NULL;
        for (size_t i = 0; i < routes->count; i++) {
            struct request_route *each = &routes->all[i];
            bool qualifies = each->is_named || each->weight >= least_weight;
            if (qualifies && !each->is_timed_apart && (!best || each->weight > best->weight))
                best = each;
        }
        if (!best)
            return;
        best->is_timed_apart = true;
    }
}

static void share_out_parts(struct routes *routes, double least_weight)
{
    mark_those_timed_apart(routes, least_weight);
    size_t apart = 0;
    for (size_t i = 0; i < routes->count; i++)
        apart += routes->all[i].is_timed_apart;
    for (size_t i = 0, next = 0; i < routes->count; i++) {
        struct request_route *route = &routes->all[i];
        route->part = route->is_timed_apart ? next++ : apart;
        struct route_part *part = &routes->parts[route->part];
        if (part->routes++ == 0)
            part->route = i;
        part->weight += route->weight;
    }
    routes->part_count = apart + (apart < routes->count);
}

struct routes routes_group(struct mix *mix, bool folds)
{
    struct routes routes = {.all = calloc(mix->count, sizeof *routes.all)};
    if (!routes.all)
        err(EXIT_FAILURE, "cannot list the routes");
    json_t *places = folds ? json_object() : NULL;
    double total = 0;
    for (size_t i = 0; i < mix->count; i++) {
        struct request_kind *kind = &mix->kinds[i];
        kind->route = place_of(&routes, places, kind);
        struct request_route *route = &routes.all[kind->route];
        if (route->weight == 0 || kind->weight > mix->kinds[route->commonest].weight)
            route->commonest = i;
        route->weight += kind->weight;
        total += kind->weight;
    }
    json_decref(places);
    share_out_parts(&routes, folds ? RARE_SHARE * total : 0);
    return routes;
}

void routes_let_vary(struct routes *routes, const char *name)
{
    bool found = false;
    for (struct request_route *each = routes->all; each < routes->all + routes->count; each++) {
        if (strcmp(each->name, name) == 0)
            each->may_vary = found = true;
    }
    if (!found)
        errx(EXIT_USAGE, "--varying: there is no route '%.100s'. Give one like '%.100s'.",
             variables_shown(name).text, routes->all[0].name);
}
