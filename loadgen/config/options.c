#include "loadgen/config/options.h"

#include "cli/quantity.h"
#include "cli/usage.h"
#include "loadgen/config/conflicts.h"
#include "loadgen/config/derived.h"
#include "loadgen/config/messaging.h"
#include "loadgen/config/option_table.h"
#include "loadgen/config/variables.h"
#include "os/clock.h"

#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char help_head[] =
    "Usage: c10k-load [OPTIONS] URL\n"
    "Hold many connections, send on some of them, and say whether the figures stand.\n";

static const char help_foot[] =
    "\nExit status:\n"
    "  0 ok; 1 failed or limit; 2 bad usage; 3 overloaded or generator_limited\n\n"
    "Examples:\n"
    "  c10k-load -c 10k -a 10 -r 500 http://127.0.0.1:8080/\n"
    "  c10k-load -c 100 -d 2s --json - http://localhost:8080/bytes/4096\n"
    "  c10k-load -r 2k --mix '95:/compute/50,5:/sleep/20' http://127.0.0.1:8080/\n"
    "  c10k-load -r 2k --requests requests.jsonl http://127.0.0.1:8080/\n"
    "  c10k-load -c 10k -r 5 --push websocket http://127.0.0.1:8080/\n"
    "  c10k-load --send 'PING\\r\\n' --expect '+PONG\\r\\n' tcp://127.0.0.1:6379\n";

/* Where the table puts the values. A share needs its total, which may come later, so it waits. */
static struct options parsed;
static const char *active_share, *slow_share;
static const char *varying[MAX_VARYING_ROUTES];
static size_t varying_count;

#define NOT_GIVEN UINT64_MAX

static const char *input(const char *path)
{
    if (parsed.input_count == MAX_INPUTS)
        errx(EXIT_USAGE, "too many files. Give at most %d.", MAX_INPUTS);
    parsed.inputs[parsed.input_count++] = path;
    return path;
}

static void add_header(char *text)
{
    if (text[0] == '@')
        input(text + 1);
    headers_add(&parsed.headers, text);
}

static void add_sources(char *list)
{
    size_t before = parsed.source_count;
    for (char *word; (word = strtok_r(list, ", ", &list));) {
        if (parsed.source_count == MAX_SOURCES)
            errx(EXIT_USAGE, "too many source addresses. Give at most %d.", MAX_SOURCES);
        parsed.sources[parsed.source_count++] = word;
    }
    if (parsed.source_count == before)
        errx(EXIT_USAGE, "--source is empty. Give addresses, such as 10.0.0.2,10.0.0.3.");
}

static double read_rate(const char *text, double least)
{
    double rate;
    if (!quantity_rate(text, &rate) || rate < least || rate > MAX_RATE_PER_S)
        errx(EXIT_USAGE,
             "--rate cannot be '%s'. Give 0.001 to 1000M, a ramp like 100..5000, or leave it out "
             "for a closed loop.",
             text);
    if (text[strlen(text) - 1] == 'm' && !strchr(text, '/'))
        warnx("--rate %s is read as %.0f a second. For a rate a minute, write it like 5/m.", text,
              rate);
    return rate;
}

static void read_rate_or_ramp(char *text)
{
    char *dots = strstr(text, "..");
    parsed.ramp = (struct ramp){0};
    if (!dots) {
        parsed.rate_per_s = read_rate(text, 0.001);
        return;
    }
    if (dots[2] == '.')
        errx(EXIT_USAGE, "--rate cannot be '%s'. A ramp has two dots, as in 100..5000.", text);
    *dots = '\0';
    parsed.ramp = (struct ramp){read_rate(text, 0), read_rate(dots + 2, 0)};
    parsed.rate_per_s = (parsed.ramp.from_per_s + parsed.ramp.to_per_s) / 2;
    if (parsed.ramp.from_per_s == parsed.ramp.to_per_s || parsed.rate_per_s < 0.001)
        errx(EXIT_USAGE, "--rate: a ramp needs two different rates, as in 100..5000.");
}

/* A count, or a share of `total`. */
static size_t read_share(const char *option, const char *text, size_t total)
{
    double percent;
    if (strcasecmp(text, "all") == 0)
        return total;
    if (!quantity_percent(text, &percent))
        return usage_count(option, text, 1, total);
    if (percent <= 0 || percent > 100)
        errx(EXIT_USAGE, "--%s cannot be '%s'. Give a share above 0%% and up to 100%%.", option,
             text);
    return (size_t)fmax(1, round((double)total * percent / 100));
}

static uint64_t read_speed(const char *option, char *text)
{
    uint64_t bytes;
    size_t length = strlen(text);
    if (length > 2 && strcasecmp(text + length - 2, "/s") == 0)
        text[length - 2] = '\0';
    length = strlen(text);
    if (length > 2 && text[length - 1] == 'b' && isupper((uint8_t)text[length - 2]))
        errx(EXIT_USAGE, "--%s: '%s' may mean bits or bytes. Give bytes a second, such as 128K.",
             option, text);
    if (!quantity_bytes(text, &bytes) || bytes < 1 || bytes > MAX_SLOW_BYTES_PER_S)
        errx(EXIT_USAGE, "--%s cannot be '%s'. Give bytes a second, from 1 to 16M.", option, text);
    return bytes;
}

static void read_slow_send(char *text)
{
    parsed.slow_send_per_s = read_speed("slow-send", text);
}

static void read_slow_read(char *text)
{
    parsed.slow_read_per_s = read_speed("slow-read", text);
}

static void read_arrivals(char *text)
{
    parsed.arrivals = usage_choice("arrivals", text, "poisson|uniform");
}

static void read_pacing(char *text)
{
    parsed.pacing = usage_choice("pacing", text, "auto|spin|sleep");
}

static void read_push(char *text)
{
    parsed.push = PUSH_SSE + usage_choice("push", text, "sse|websocket|long-poll|poll");
}

static void read_method(char *text)
{
    parsed.method = requests_read_method(text);
}

static void read_mix(char *text)
{
    parsed.mix = requests_read_mix(text);
}

static void add_varying(char *route)
{
    if (varying_count == MAX_VARYING_ROUTES)
        errx(EXIT_USAGE, "--varying is given over %d times. Use --any-body.", MAX_VARYING_ROUTES);
    varying[varying_count++] = route;
}

static void add_subscription(char *text)
{
    if (parsed.subscription_count == MAX_SUBSCRIPTIONS)
        errx(EXIT_USAGE, "--subscribe is given over %d times. Give fewer.", MAX_SUBSCRIPTIONS);
    parsed.subscriptions[parsed.subscription_count++] = text;
}

static void add_statuses(char *text)
{
    requests_add_statuses(&parsed.statuses, text);
}

static void refuse_second_body(void)
{
    if (parsed.body.data)
        errx(EXIT_USAGE, "there are two bodies. Give one --body or one --body-bytes.");
}

static void read_body(char *path)
{
    refuse_second_body();
    parsed.body = bytes_from_file("body", input(path), MAX_REQUEST_BODY_BYTES);
}

static void read_body_bytes(char *size)
{
    refuse_second_body();
    parsed.body = bytes_of_pattern("body-bytes", size, MAX_REQUEST_BODY_BYTES);
}

static void read_expect(char *text)
{
    parsed.expect = bytes_from_escapes("expect", text);
}

static void read_send(char *text)
{
    if (text[0] == '@')
        warnx("--send sends the characters that it is given, with the @. To send a file, use "
              "--send-file.");
    parsed.send = bytes_from_escapes("send", text);
}

static void read_send_file(char *path)
{
    parsed.send = bytes_from_file("send-file", input(path), 1 << 20);
}

static void read_server_pid(char *text)
{
    parsed.given_pid = (pid_t)usage_count("server-pid", text, 1, INT_MAX);
    parsed.server_pid = parsed.given_pid;
}

static void show_version(char *no_value)
{
    (void)no_value;
    usage_version();
}

static void show_help(char *no_value);

static const struct option_row rows[] = {
    {.help = "Load"},
    {"connections", "N", "connections held open, such as 500 or 10k; default 100", 'c',
     .count = &parsed.connections, .least = 1, .most = MAX_CONNECTIONS},
    {"active", "N|P%", "how many of them send; default all", 'a', .text = &active_share},
    {"rate", "R",
     "in total, such as 500, 2k/s or 5/m (open loop); default closed loop\n"
     "100..5000 is a ramp over the window",
     'r', .read = read_rate_or_ramp},
    {"arrivals", "KIND", "poisson (default) or uniform", .read = read_arrivals},
    {"seed", "N", "fixes the due times and the active set; default 1", .count = &parsed.seed,
     .most = UINT32_MAX},
    {"pipeline", "N", "requests written at once on a connection; default 1",
     .count = &parsed.pipeline, .least = 1, .most = MAX_PIPELINE},
    {"new-connection", NULL, "a new connection for each request", .flag = &parsed.new_connection},
    {"requests-per-connection", "N", "then a new one", .count = &parsed.requests_per_connection,
     .least = 1, .most = MAX_REQUESTS_PER_CONNECTION},
    {"orderly-close", NULL, "end connections with a FIN, not a reset; leaves ports in TIME_WAIT",
     .flag = &parsed.orderly_close},

    {.help = "Requests"},
    {"request-method", "M", "default GET, or POST with a body", 'X', .read = read_method},
    {"body", "FILE", "send that body, up to 16 MiB", .read = read_body},
    {"body-bytes", "SIZE", "or a made-up one, such as 64K", .read = read_body_bytes},
    {"header", "'K: V'",
     "add a header, or those in @FILE; may be repeated\n"
     "{env:NAME} in a header, a path or --send is taken from the environment",
     'H', .read = add_header},
    {"requests", "FILE",
     "weighted requests, a JSON object on each line: path, and perhaps\n"
     "method, headers, body, body_file, status, weight, name, any_body",
     .text = &parsed.requests_path},
    {"mix", "LIST", "or in short, like '95:/compute/50,4:/sleep/20,1:POST /echo'",
     .read = read_mix},
    {"wait", "T",
     "timed requests ask for /wait/T, and the latency beyond that is recorded;\n"
     "the URL's path only verifies the connections",
     .duration_ns = &parsed.wait_ns, .least = NS_PER_MS},

    {.help = "Push (a ws:// or wss:// URL without --push times round trips of the body)"},
    {"push", "KIND",
     "sse, websocket, long-poll or poll: every connection subscribes, at\n"
     "the URL's path if it has one, and -r is messages a second; default 1",
     .read = read_push},
    {"publish-path", "P", "where messages of --body-bytes are posted; default /publish",
     .target = &parsed.publish_path},
    {"subscribe", "TEXT", "sent when a WebSocket opens; may be repeated", .read = add_subscription},
    {"publish-message", "T", "what is sent, with {payload} in it; in round trips too",
     .text = &parsed.publish_message},
    {"publish-on-socket", NULL, "publish over a WebSocket, by default at the subscribers' path",
     .flag = &parsed.publish_on_socket},
    {"poll-interval", "T", "default 1s", .duration_ns = &parsed.poll_interval_ns,
     .least = NS_PER_MS},

    {.help = "Other clients, which are timed and counted apart"},
    {"slow-clients", "N|P%",
     "so many of the active ones ask again and again, slowly:", .text = &slow_share},
    {"slow-send", "SPEED", "they send at that speed, such as 100 or 64K bytes a second",
     .read = read_slow_send},
    {"slow-read", "SPEED", "they read at that speed", .read = read_slow_read},
    {"heartbeat", "T", "each idle connection sends the commonest request that often",
     .duration_ns = &parsed.heartbeat_ns, .least = NS_PER_MS},
    {"heartbeat-path", "PATH", "or a GET of this path", .target = &parsed.heartbeat_path},
    {"reopen-idle", NULL, "an idle connection that the server closes is reopened, and is no fault",
     .flag = &parsed.reopen_idle},
    {"slow-path", "PATH", "a quarter into the window, another client asks for PATH, untimed",
     .target = &parsed.slow_path},
    {"slow-calls", "N", "how many such clients; default 1", .count = &parsed.slow_calls, .least = 1,
     .most = MAX_SLOW_CALLS},

    {.help = "Transport"},
    {"unix", "PATH", "connect to that Unix socket; the URL gives the Host and the path",
     .text = &parsed.unix_path},
    {"connect-to", "ADDRESS", "connect to that HOST[:PORT], and keep the URL's name",
     .text = &parsed.connect_to},
    {"ca", "FILE", "with https://, trust these certificates, and not the system's",
     .text = &parsed.ca_path},
    {"cert", "FILE", "with https://, a client certificate in PEM", .text = &parsed.cert_path},
    {"key", "FILE", "its private key, if that is not in the same file", .text = &parsed.key_path},
    {"insecure", NULL, "with https://, do not verify the server", .flag = &parsed.insecure},

    {.help = "Scale"},
    {"workers", "N", "processes that share the load; default what ulimit -Hn calls for",
     .count = &parsed.workers, .least = 1, .most = MAX_WORKERS},
    {"source", "A,B", "local addresses to send from; 127.0.0.0/8 is used unasked",
     .read = add_sources},

    {.help = "Time"},
    {"duration", "T", "the measured window, such as 500ms, 1.5s or 2m; default 5s", 'd',
     .duration_ns = &parsed.duration_ns, .least = NS_PER_MS},
    {"warmup", "T", "unmeasured load before it; default 200ms, or 1.1s with --requests",
     .duration_ns = &parsed.warmup_ns},
    {"timeout", "T", "the longest wait for first and last replies; default 3s",
     .duration_ns = &parsed.timeout_ns, .least = NS_PER_MS},
    {"pacing", "HOW", "auto (default), spin or sleep between requests", .read = read_pacing},
    {"no-batching", NULL, "use epoll in a closed loop too, and not io_uring",
     .flag = &parsed.no_batching},

    {.help = "Replies (each body must equal the first with its status)"},
    {"status", "LIST", "the statuses that are right, such as 200,302; default 2xx",
     .read = add_statuses},
    {"expect", "BYTES", "the body, or with tcp:// the whole reply", .read = read_expect},
    {"any-body", NULL, "allow bodies that vary", .flag = &parsed.any_body},
    {"varying", "ROUTE", "or only that route's, like 'GET /orders/{id}'; may be repeated",
     .read = add_varying},
    {"send", "BYTES", "with tcp://, the request; \\r \\n \\t \\\\ and \\xHH are decoded",
     .read = read_send},
    {"send-file", "FILE", "the same from a file, byte for byte", .read = read_send_file},

    {.help = "Output"},
    {"server-pid", "PID", "the server to watch; default: what listens on a local port",
     .read = read_server_pid},
    {"server-stats", NULL, "or read its CPU and memory from its /stats, if it runs elsewhere",
     .flag = &parsed.server_stats},
    {"json", "FILE", "write the record; - is stdout", .text = &parsed.json_path},
    {"samples", "FILE", "write every sample as CSV", .text = &parsed.samples_path},
    {"hdr", "FILE", "write percentiles in HdrHistogram's text format", .text = &parsed.hdr_path},
    {"bad-reply", "FILE", "write the bytes in which the first wrong reply was found",
     .text = &parsed.bad_reply_path},
    {"dry-run", NULL, "only check the options; silent if they are right", .flag = &parsed.dry_run},
    {"help", NULL, "show this help", 'h', .read = show_help},
    {"version", NULL, "show the version", .read = show_version},
};
enum { ROW_COUNT = sizeof rows / sizeof *rows };
_Static_assert(sizeof rows <= MAX_OPTION_ROWS * sizeof *rows, "raise MAX_OPTION_ROWS");

static void show_help(char *no_value)
{
    (void)no_value;
    fputs(help_head, stdout);
    option_table_print(rows, ROW_COUNT);
    fputs(help_foot, stdout);
    exit(EXIT_SUCCESS);
}

struct options options_parse(int argc, char **argv)
{
    parsed = (struct options){
        .connections = 100,
        .seed = 1,
        .duration_ns = 5 * NS_PER_S,
        .warmup_ns = NOT_GIVEN,
        .timeout_ns = 3 * NS_PER_S,
        .pipeline = 1,
    };
    active_share = "all";
    slow_share = NULL;
    varying_count = 0;
    option_table_read(rows, ROW_COUNT, argc, argv);
    parsed.new_connection |= headers_take_close(&parsed.headers); /* RFC 9112, 9.6 */
    parsed.active = read_share("active", active_share, parsed.connections);
    if (slow_share)
        parsed.slow_clients = read_share("slow-clients", slow_share, parsed.active);

    if (optind != argc - 1)
        errx(EXIT_USAGE, "give exactly one URL, such as http://127.0.0.1:8080/.");
    parsed.url_text = argv[optind];
    const char *problem = url_parse(parsed.url_text, &parsed.url);
    if (problem)
        errx(EXIT_USAGE, "cannot use the URL '%.200s': %s. Give one like http://127.0.0.1:8080/.",
             variables_shown(parsed.url_text).text, problem);
    variables_check(parsed.url.target, true);
    const char *files[] = {parsed.ca_path, parsed.cert_path, parsed.key_path, parsed.requests_path};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (files[i])
            input(files[i]);
    derived_find_peer(&parsed);
    derived_list_requests(&parsed, varying, varying_count);
    messaging_complete(&parsed);
    conflicts_check(&parsed);
    /* Over a second, so that a reply which holds the time is seen to vary. */
    if (parsed.warmup_ns == NOT_GIVEN)
        parsed.warmup_ns = (parsed.requests_path ? 1100 : 200) * NS_PER_MS;
    parsed.timeout_ns += parsed.wait_ns;
    if (parsed.new_connection)
        parsed.requests_per_connection = 1;
    if (parsed.slow_path && !parsed.slow_calls)
        parsed.slow_calls = 1;
    return parsed;
}
