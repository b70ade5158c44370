#include "loadgen/monitor/server_counters.h"

#include <jansson.h>
#include <regex.h>

/* It goes into the record, so it cannot be just any text of the server's. */
static bool is_known_system(const char *text)
{
    regex_t known;
    if (regcomp(&known,
                "^(Linux|macOS|Darwin|(Free|Net|Open)BSD|DragonFly|SunOS|Unix|Windows|Wine)"
                "( with a stand-in for (kqueue|event ports))?$",
                REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matches = regexec(&known, text, 0, NULL, 0) == 0;
    regfree(&known);
    return matches;
}

struct server_counters server_counters_parse(const char *json)
{
    struct server_counters counters = {0};
    json_t *object = json ? json_loads(json, 0, NULL) : NULL;
    counters.known = json_unpack(object, "{sIsIsIsIsIsI}", "connections", &counters.connections,
                                 "requests", &counters.requests, "wakeups", &counters.wakeups,
                                 "events", &counters.events, "syscalls", &counters.syscalls,
                                 "context_switches", &counters.context_switches) == 0;
    counters.known &= counters.connections >= 0; /* a faulty server may count a close twice */
    counters.dropped = json_integer_value(json_object_get(object, "dropped"));
    counters.cpu_ns = json_integer_value(json_object_get(object, "cpu_ns"));
    counters.rss_bytes = json_integer_value(json_object_get(object, "rss_bytes"));
    const json_t *accepted = json_object_get(object, "accepted_by_worker");
    if (json_array_size(accepted) <= MAX_LISTED_WORKERS)
        counters.workers = json_array_size(accepted);
    for (size_t i = 0; i < counters.workers; i++)
        counters.accepted_by_worker[i] = json_integer_value(json_array_get(accepted, i));
    const char *system = json_string_value(json_object_get(object, "system"));
    if (system && is_known_system(system))
        snprintf(counters.system, sizeof counters.system, "%s", system);
    json_decref(object);
    return counters;
}
