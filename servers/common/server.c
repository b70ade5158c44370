#include "servers/common/server.h"

#include "cli/quantity.h"
#include "protocol/pattern.h"

#include <signal.h>
#include <string.h>

enum { OPTION_MODEL = 256, MAX_COUNT = 100000, MIN_SIZE = 16 << 10, MAX_SIZE = 1 << 30 };

int server_descriptor_limit;
static uint64_t idle_timeout_ns;

static _Noreturn void help(const struct server_model *model)
{
    const char *program = system_program_name();
    printf("Usage: %s [OPTIONS]\n%s\n\nOptions:\n"
           "  -l, --listen HOST:PORT  default 127.0.0.1:8080; port 0 picks a free one\n"
           "      --unix PATH         listen on a Unix socket; the same as --listen unix:PATH\n"
           "      --idle-timeout T    close a connection that makes no progress; default never\n",
           program, model->summary);
    for (const struct server_option *option = model->options; option->name; option++)
        printf("      --%s %s\n%26s%s\n", option->name, option->takes, "", option->help);
    printf(
        "  -h, --help              show this help\n"
        "      --version           show the version\n\n"
        "Routes:\n"
        "  /            64 bytes\n"
        "  /bytes/N     N bytes of a pattern, up to 16 MiB\n"
        "  /echo        POST or PUT: the request's body, up to 16 MiB\n"
        "  /sleep/MS    blocks the thread that handles it, up to 10 s\n"
        "  /wait/MS     the same delay, in a model that can serve others meanwhile\n"
        "  /spin/US     reads the clock until that much CPU is used, up to 10 s\n"
        "  /compute/US  a fixed amount of arithmetic that takes about that long, up to 10 s\n"
        "  /ws          WebSocket: echoes each message\n"
        "  /publish     POST: sends the body, up to 1 MiB, to the subscribers of these four:\n"
        "  /events      server-sent events\n"
        "  /ws/events   the same over WebSocket\n"
        "  /poll        the message after the one in If-None-Match, or 304; without, the newest\n"
        "  /long-poll   the same, but it waits for that message\n"
        "  /stats       counters, as JSON\n\n"
        "Examples:\n"
        "  %s --listen 127.0.0.1:9000\n"
        "  %s --listen '[::1]:0'\n",
        program, program);
    exit(EXIT_SUCCESS);
}

static size_t option_value(const struct server_option *option, const char *text)
{
    if (strcmp(option->takes, "N") == 0)
        return usage_count(option->name, text, 1, MAX_COUNT);
    if (strcmp(option->takes, "SIZE") != 0)
        return (size_t)usage_choice(option->name, text, option->takes);
    uint64_t bytes;
    if (!quantity_bytes(text, &bytes) || bytes < MIN_SIZE || bytes > MAX_SIZE)
        errx(EXIT_USAGE, "--%s cannot be '%s'. Give a size from 16K to 1G.", option->name, text);
    return bytes;
}

static void read_options(int argc, char **argv, const struct server_model *model)
{
    struct option options[9] = {{"listen", required_argument, NULL, 'l'},
                                {"unix", required_argument, NULL, 'u'},
                                {"idle-timeout", required_argument, NULL, 't'},
                                {"help", no_argument, NULL, 'h'},
                                {"version", no_argument, NULL, 'V'}};
    for (int i = 0; model->options[i].name; i++)
        options[5 + i] =
            (struct option){model->options[i].name, required_argument, NULL, OPTION_MODEL + i};

    listener_set_address("127.0.0.1:8080");
    for (int option; (option = usage_next_option(argc, argv, ":l:h", options)) != -1;) {
        if (option == 'l') {
            listener_set_address(optarg);
        } else if (option == 'u') {
            listener_set_path(optarg);
        } else if (option == 't') {
            idle_timeout_ns = usage_duration("idle-timeout", optarg, 10 * NS_PER_MS);
        } else if (option == 'h') {
            help(model);
        } else if (option == 'V') {
            usage_version();
        } else {
            const struct server_option *own = &model->options[option - OPTION_MODEL];
            *own->value = option_value(own, optarg);
        }
    }
    if (optind < argc)
        errx(EXIT_USAGE, "unexpected '%s'. Give the address as --listen HOST:PORT.", argv[optind]);
}

/* A server has nothing to save, so it can stop anywhere, and no loop needs a flag to poll. */
static void stop(int number)
{
    (void)number;
    listener_remove_path(); /* NOLINT(bugprone-signal-handler): only getpid, stat and unlink */
    _exit(EXIT_SUCCESS);
}

void server_start(int argc, char **argv, const struct server_model *model)
{
    read_options(argc, argv, model);
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
#ifdef SIGHUP
    if (signal(SIGHUP, stop) == SIG_IGN) /* under nohup */
        signal(SIGHUP, SIG_IGN);
#endif
    system_start_server();
    server_descriptor_limit = descriptors_raise_limit();
    listener_set_descriptor_limit(server_descriptor_limit);
    counters_init(system_most_tasks());
    conn_init((size_t)server_descriptor_limit);
    timers_init(idle_timeout_ns, (size_t)server_descriptor_limit);
    pattern_at(0); /* build the table now, not inside somebody's request */
}

pid_t server_fork(void)
{
    counters_span_processes(getpid());
    pid_t child = system_fork();
    if (child == 0)
        counters_leave_row_to_parent();
    return child;
}
