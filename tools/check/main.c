/* c10k-check: does this server, anyone's, behave? One TAP line a check. */
#include "cli/usage.h"
#include "os/clock.h"
#include "os/descriptors.h"
#include "protocol/url.h"
#include "tools/check/runner.h"

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: c10k-check [OPTIONS] URL\n"
    "Check that a server, in any language, serves / and /bytes/N and survives awkward clients.\n"
    "Bodies, push and WebSocket are checked too, as far as it offers them.\n"
    "With a tcp://HOST:PORT URL it checks a plain echo server.\n\n"
    "Options:\n"
    "      --server-pid PID   also look for leaks, spinning and unbounded memory\n"
    "      --descriptors N    the server's descriptor limit, to check running out of them\n"
    "      --clients N        for the many-clients check; default 600, or 5000 with --chat\n"
    "      --timeout T        the longest wait for a byte; default 3s\n"
    "      --idle-timeout T   an echo server's, to check that it closes silent clients\n"
    "      --chat             with tcp://, the chat server of the final project\n"
    "      --only NAME        run this check alone; may be repeated\n"
    "      --list             name the checks\n"
    "  -h, --help             show this help\n"
    "      --version          show the version\n\n"
    "Exit status:\n"
    "  0 if no check failed; 1 if any did; 2 for bad usage\n\n"
    "Examples:\n"
    "  c10k-check http://127.0.0.1:8080/\n"
    "  c10k-check --server-pid 4242 --only no-leak http://127.0.0.1:8080/\n";

static struct check_list list;
static bool chosen[MAX_CHECKS];
static size_t chosen_count;
static bool is_plain, is_chat;

static void choose(const char *name)
{
    size_t i = runner_find(&list, name);
    if (i == list.count)
        errx(EXIT_USAGE, "there is no check called '%s'. --list names them.", name);
    chosen_count += !chosen[i];
    chosen[i] = true;
}

static void read_options(int argc, char **argv)
{
    static const struct option options[] = {{"server-pid", required_argument, NULL, 'p'},
                                            {"descriptors", required_argument, NULL, 'd'},
                                            {"clients", required_argument, NULL, 'c'},
                                            {"timeout", required_argument, NULL, 't'},
                                            {"idle-timeout", required_argument, NULL, 'i'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"chat", no_argument, NULL, 'C'},
                                            {"list", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'V'},
                                            {NULL}};
    struct check_settings *settings = &check_settings;
    for (int option; (option = usage_next_option(argc, argv, ":h", options)) != -1;) {
        if (option == 'p') {
            settings->server_pid = (pid_t)usage_count("server-pid", optarg, 1, INT_MAX);
        } else if (option == 'd') {
            settings->descriptors = usage_count("descriptors", optarg, 8, 10000);
        } else if (option == 'c') {
            settings->clients = usage_count("clients", optarg, 1, 10000);
        } else if (option == 't') {
            settings->timeout_ns = usage_duration("timeout", optarg, NS_PER_MS);
        } else if (option == 'i') {
            settings->idle_timeout_ns = usage_duration("idle-timeout", optarg, 10 * NS_PER_MS);
        } else if (option == 'o') {
            choose(optarg);
        } else if (option == 'l') {
            for (size_t i = 0; i < list.count; i++)
                printf("%-16s%s\n", list.all[i]->name, list.all[i]->claim);
            exit(EXIT_SUCCESS);
        } else if (option == 'V') {
            usage_version();
        } else if (option != 'C') {
            fputs(help, stdout);
            exit(EXIT_SUCCESS);
        }
    }
    if (optind != argc - 1)
        errx(EXIT_USAGE, "give exactly one URL, such as http://127.0.0.1:8080/.");
    if (settings->server_pid && kill(settings->server_pid, 0) < 0 && errno == ESRCH)
        errx(EXIT_USAGE, "there is no process %d. Give --server-pid the running server's id.",
             settings->server_pid);
    int limit = descriptors_raise_limit();
    if (settings->clients + 64 > (size_t)limit || settings->descriptors + 64 > (size_t)limit)
        errx(EXIT_USAGE,
             "the hard descriptor limit is %d, too low for that many clients. Raise it "
             "(ulimit -Hn) or lower --clients.",
             limit);
}

static void aim(const char *text)
{
    static struct url url;
    const char *problem = url_parse(text, &url);
    if (problem || url.tls || url.websocket)
        errx(EXIT_USAGE, "cannot use the URL '%.200s': %s. Give one like http://127.0.0.1:8080/.",
             text, problem ? problem : "the checks speak HTTP or plain TCP, without TLS");
    struct address address;
    int fd = address_connect_any(url.host, url.port, check_settings.timeout_ns, address_socket,
                                 &address);
    if (fd >= 0)   /* if not, the first check fails and says why */
        close(fd); /* a reset could kill a faulty server before any check has run */
    peer_configure(&address, url.authority, check_settings.timeout_ns,
                   is_chat    ? chat_round_trip
                   : is_plain ? echo_round_trip
                              : http_round_trip);
    printf("1..%zu\n# checking %s\n", chosen_count ? chosen_count : list.count,
           address_format(&address).text);
}

static void list_checks(void)
{
    runner_add(&list, is_chat ? checks_chat : is_plain ? checks_echo : checks_protocol, false);
    if (is_plain && !is_chat)
        runner_add(&list, checks_timeouts, false);
    if (is_plain || is_chat)
        runner_add(&list, is_chat ? checks_chat_process : checks_echo_process, false);
    const struct check *others[] = {checks_general, checks_pressure, checks_process,
                                    checks_bodies,  checks_push,     checks_websocket};
    for (size_t i = 0; i < sizeof others / sizeof others[0]; i++)
        runner_add(&list, others[i], is_plain || is_chat);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) { /* --only and --list need to know, and may come first */
        is_plain |= strncasecmp(argv[i], "tcp://", strlen("tcp://")) == 0;
        is_chat |= strcmp(argv[i], "--chat") == 0;
    }
    list_checks();
    if (is_chat)
        check_settings.clients = CHAT_CLIENTS;
    read_options(argc, argv);
    aim(argv[optind]);

    size_t ran = 0, failed = 0;
    for (size_t i = 0; i < list.count; i++)
        if (chosen[i] || !chosen_count)
            failed += !runner_run(list.all[i], ++ran, chosen_count);
    printf("# %zu of %zu failed\n", failed, ran);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
