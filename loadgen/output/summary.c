#include "loadgen/output/summary.h"

#include "cli/usage.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum style { PLAIN, BOLD, GREEN, YELLOW, RED };

struct text {
    char text[48];
};

static const char *style(FILE *stream, enum style which)
{
    static const char *const codes[] = {"\033[0m", "\033[1m", "\033[1;32m", "\033[1;33m",
                                        "\033[1;31m"};
    return usage_colour(stream) ? codes[which] : "";
}

/* NAN for null. */
static double number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static const char *string(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

static struct text scaled(double value, double step, const char *const units[4])
{
    struct text result = {"-"};
    int unit = 0;
    for (; value >= 999.5 && units[unit + 1]; unit++)
        value /= step;
    if (!isnan(value))
        snprintf(result.text, sizeof result.text, "%.*f %s", value < 9.995 ? 2 : value < 99.95,
                 value, units[unit]);
    return result;
}

static struct text time_text(double time_us)
{
    return scaled(time_us, 1000, (const char *const[]){"us", "ms", "s", NULL});
}

static struct text bytes_text(double bytes)
{
    return scaled(bytes / 1024, 1024, (const char *const[]){"KiB", "MiB", "GiB", NULL});
}

static bool flagged(const json_t *record, const char *flag, const char *name)
{
    const json_t *names = json_object_get(json_object_get(record, "latency_flags"), flag);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    return false;
}

static const char *mark(const json_t *record, const char *name)
{
    return flagged(record, "lower_bound", name) ? ">" : flagged(record, "rough", name) ? "~" : "";
}

/* Ends the line. `record` is anything with latency_us and latency_flags. */
static void print_percentiles(FILE *stream, const json_t *record)
{
    static const char *const names[] = {"min", "p50", "p90", "p99", "max"};
    for (int i = 0; i < 5; i++) {
        fprintf(stream, "  %s %s%s%s%s", names[i], style(stream, i % 2 ? GREEN : PLAIN),
                mark(record, names[i]),
                time_text(number(json_object_get(record, "latency_us"), names[i])).text,
                style(stream, PLAIN));
    }
    fputc('\n', stream);
}

static void print_latency(FILE *stream, const json_t *record)
{
    fprintf(stream, "  Latency    ");
    print_percentiles(stream, record);
    if (flagged(record, "lower_bound", "max"))
        fprintf(stream, "%15s> a lower bound: it lands among the unanswered\n", "");
    if (flagged(record, "rough", "p99"))
        fprintf(stream, "%15s~ rough: fewer than ten samples lie above it\n", "");

    const json_t *net = json_object_get(record, "net_latency");
    if (!isnan(number(net, "p99_us")))
        fprintf(
            stream,
            "  Net p99      %s, with %.1f%% of the requests set aside for the machine's pauses\n",
            time_text(number(net, "p99_us")).text, number(net, "set_aside_percent"));

    const json_t *lag = json_object_get(record, "send_lag_us");
    if (!isnan(number(lag, "p50")))
        fprintf(stream, "  Send lag     p50 %s  p99 %s  (pacing: %s)\n",
                time_text(number(lag, "p50")).text, time_text(number(lag, "p99")).text,
                string(json_object_get(record, "generator"), "pacing"));
}

/* A name from a user's file may hold a terminal's control codes. */
static void print_plainly(FILE *stream, const char *text)
{
    for (; *text; text++)
        fputc(iscntrl((unsigned char)*text) ? ' ' : *text, stream);
}

static void print_kinds_and_ramp(FILE *stream, json_t *record)
{
    size_t i;
    const char *status;
    json_t *each, *statuses = json_object_get(record, "statuses");
    if (json_object_size(statuses) > (json_object_get(statuses, "200") != NULL)) {
        fprintf(stream, "  Statuses   ");
        json_object_foreach (statuses, status, each)
            fprintf(stream, "  %s: %.0f", status, json_number_value(each));
        fputc('\n', stream);
    }
    json_array_foreach (json_object_get(record, "by_request"), i, each) {
        fprintf(stream, "  %-11s  ", i ? "" : "By route");
        if (*string(each, "name"))
            print_plainly(stream, string(each, "name"));
        else
            fprintf(stream, "%s %s", string(each, "method"), string(each, "path"));
        fprintf(stream, ": %.0f completed", number(each, "completed"));
        if (number(each, "failed") > 0)
            fprintf(stream, ", %.0f failed", number(each, "failed"));
        fprintf(stream, "\n%13s", "");
        print_percentiles(stream, each);
    }
    json_array_foreach (json_object_get(record, "varying"), i, each) {
        fprintf(stream, "  %-12s ", i ? "" : "Replies vary");
        print_plainly(stream, json_string_value(each));
        fputs(", so only the status was checked\n", stream);
    }
    json_array_foreach (json_object_get(record, "ramp"), i, each) {
        fprintf(stream, "  %-11s  %7s  %6.0f/s due  %6.0f/s answered", i ? "" : "Ramp",
                time_text(1e6 * number(each, "time_s")).text, number(each, "offered_per_s"),
                number(each, "rate_per_s"));
        fprintf(stream, "  p50 %s%s  p99 %s%s\n", mark(each, "p50"),
                time_text(number(json_object_get(each, "latency_us"), "p50")).text,
                mark(each, "p99"),
                time_text(number(json_object_get(each, "latency_us"), "p99")).text);
    }
}

static void print_other_clients(FILE *stream, const json_t *record)
{
    const json_t *slow = json_object_get(record, "slow_clients");
    const json_t *beats = json_object_get(record, "heartbeats"),
                 *tls = json_object_get(record, "tls");
    if (slow) {
        fprintf(stream,
                "  Slow clients %.0f: %.0f completed, %.0f failed, %.0f still in progress\n%13s",
                number(slow, "clients"), number(slow, "completed"), number(slow, "failed"),
                number(slow, "unfinished"), "");
        print_percentiles(stream, slow);
    }
    if (beats)
        fprintf(stream, "  Heartbeats   %.0f sent, %.0f answered\n", number(beats, "sent"),
                number(beats, "answered"));
    if (number(record, "passed_over") > 0)
        fprintf(stream, "  Passed over  %.0f other messages, such as greetings\n",
                number(record, "passed_over"));
    if (tls)
        fprintf(stream, "  TLS          %s, %s, %s; handshake p50 %s (%.0f timed)\n",
                string(tls, "version"), string(tls, "cipher"),
                json_is_true(json_object_get(tls, "verified")) ? "verified" : "NOT verified",
                time_text(number(json_object_get(tls, "handshake_us"), "p50")).text,
                number(tls, "timed"));
}

static void print_deliveries(FILE *stream, const json_t *record)
{
    const json_t *own = json_object_get(record, "deliveries");
    const json_t *last = json_object_get(own, "last_us");
    fprintf(stream, "  Deliveries   %.0f of %.0f by %s, %.0f lost", number(own, "received"),
            number(own, "expected"), string(own, "kind"), number(own, "lost"));
    if (number(own, "late") > 0)
        fprintf(stream, ", %.0f still to come", number(own, "late"));
    fputc('\n', stream);
    print_latency(stream, record);
    const char *bound = number(own, "received") < number(own, "expected") ? "at least " : "";
    fprintf(stream, "  To the last  p50 %s%s  max %s%s\n", bound,
            time_text(number(last, "p50")).text, bound, time_text(number(last, "max")).text);
    fprintf(stream, "  Read lag     p50 %s  (the generator's own part of the latency)\n",
            time_text(number(json_object_get(own, "read_lag_us"), "p50")).text);
    if (number(own, "slow_subscribers") > 0)
        fprintf(stream, "  Slow readers %.0f, not timed or judged\n",
                number(own, "slow_subscribers"));
    if (number(own, "dropped") > 0)
        fprintf(stream, "  Dropped      %.0f, by the server, for falling behind\n",
                number(own, "dropped"));
    if (number(own, "received") == 0)
        return;
    fprintf(stream, "  Per delivery %.0f bytes from the server, %.0f to it", number(own, "bytes"),
            number(own, "request_bytes"));
    if (!isnan(number(own, "syscalls")))
        fprintf(stream, ", %.2f system calls", number(own, "syscalls"));
    fputc('\n', stream);
}

static void print_costs(FILE *stream, const json_t *record)
{
    const json_t *server = json_object_get(record, "server");
    const json_t *generator = json_object_get(record, "generator");
    const json_t *pushed = json_object_get(record, "deliveries");
    if (!isnan(number(server, "cpu_percent")))
        fprintf(stream, "  Server       %s%.1f%% CPU%s, %s a %s, %s resident\n",
                style(stream, GREEN), number(server, "cpu_percent"), style(stream, PLAIN),
                time_text(pushed ? number(pushed, "cpu_us") : number(server, "cpu_us_per_request"))
                    .text,
                pushed ? "delivery" : "request", bytes_text(number(server, "rss_bytes")).text);
    if (*string(server, "found"))
        fprintf(stream, "  Process      %s, which listens on the port\n", string(server, "found"));
    if (*string(server, "system") && strcmp(string(server, "system"), "Linux") != 0)
        fprintf(stream, "  Runs on      %s\n", string(server, "system"));
    if (!isnan(number(server, "memory_bytes_per_connection")))
        fprintf(stream, "  Memory       %s a connection, of which %s is the kernel's\n",
                bytes_text(number(server, "memory_bytes_per_connection")).text,
                bytes_text(number(server, "kernel_bytes_per_connection")).text);
    else if (pushed && !isnan(number(server, "rss_bytes_per_connection")))
        fprintf(stream, "  Memory       %.0f bytes a subscriber, in the process alone\n",
                number(server, "rss_bytes_per_connection"));
    if (!pushed && !isnan(number(server, "syscalls_per_request")))
        fprintf(stream, "  Per request  %.2f system calls, %.2f wake-ups, %.2f context switches\n",
                number(server, "syscalls_per_request"), number(server, "wakeups_per_request"),
                number(server, "context_switches_per_request"));
    fprintf(stream, "  Generator    %.0f%% busy, %s resident", number(generator, "busy_percent"),
            bytes_text(number(generator, "rss_bytes")).text);
    if (number(generator, "workers") > 1)
        fprintf(stream, " in %.0f workers", number(generator, "workers"));
    fputc('\n', stream);
}

static void print_status(FILE *stream, const json_t *record)
{
    const char *status = string(record, "status");
    bool ok = strcmp(status, "ok") == 0;
    fprintf(stream, "  Status       %s%s%s%s%s\n", style(stream, ok ? GREEN : RED), status,
            style(stream, PLAIN), ok ? "" : ": ", string(record, "reason"));
    const json_t *warnings = json_object_get(record, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        fprintf(stream, "  %sWarning%s      %s\n", style(stream, YELLOW), style(stream, PLAIN),
                json_string_value(json_array_get(warnings, i)));
}

void summary_print(FILE *stream, json_t *record)
{
    const json_t *settings = json_object_get(record, "settings");
    const json_t *connections = json_object_get(record, "connections");
    const json_t *requests = json_object_get(record, "requests");
    bool pushed = json_object_get(record, "deliveries");
    fprintf(stream, "%s%s%s at %s\n", style(stream, BOLD), string(settings, "url"),
            style(stream, PLAIN), string(settings, "address"));
    fprintf(stream, "  Connections  %.0f of %.0f verified, %.0f active",
            number(connections, "verified"), number(connections, "asked"),
            number(connections, "active"));
    if (!isnan(number(record, "connect_s")))
        fprintf(stream, ", opened in %s", time_text(1e6 * number(record, "connect_s")).text);
    fputc('\n', stream);
    if (!isnan(number(record, "rate_per_s"))) {
        fprintf(stream,
                "  %-12s %s%.1f a second%s (%s): %.0f completed, %.0f failed, %.0f unanswered\n",
                pushed ? "Published" : "Requests", style(stream, GREEN),
                number(record, "rate_per_s"), style(stream, PLAIN),
                isnan(number(settings, "rate_per_s")) ? "closed loop"
                                                      : string(settings, "arrivals"),
                number(requests, "completed"), number(requests, "failed"),
                number(requests, "unanswered"));
        (pushed ? print_deliveries : print_latency)(stream, record);
        print_kinds_and_ramp(stream, record);
        print_other_clients(stream, record);
        print_costs(stream, record);
    }
    print_status(stream, record);
}
