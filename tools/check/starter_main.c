/* What `make check` runs in an exercise's folder. It needs a C compiler, and nothing of Linux. */
#include "os/clock.h"
#include "os/descriptors.h"
#include "tools/check/runner.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum { IDLE_TIMEOUT_MS = 500, NO_IDLE_TIMEOUT_MS = 600000, START_TRIES = 200, ECHO_CLIENTS = 1000 };

static struct address free_address(void)
{
    struct addrinfo *found = address_resolve("127.0.0.1", 0);
    struct address address = address_of(found);
    struct sockaddr *own = (struct sockaddr *)&address.storage;
    freeaddrinfo(found);
    int fd = address_socket(&address);
    if (fd < 0 || bind(fd, own, address.length) < 0 || getsockname(fd, own, &address.length) < 0)
        err(EXIT_FAILURE, "cannot find a free port");
    close(fd);
    return address;
}

/* A `timeout_ms` of 0 is not passed on. */
static pid_t start_server(const struct address *address, int timeout_ms)
{
    char port[16], timeout[16];
    snprintf(port, sizeof port, "%s", strrchr(address_format(address).text, ':') + 1);
    snprintf(timeout, sizeof timeout, "%d", timeout_ms);
    pid_t pid = fork();
    if (pid == 0) {
        signal(SIGPIPE, SIG_DFL); /* ignoring it is the server's own job */
        execl("./server", "./server", port, timeout_ms ? timeout : NULL, (char *)NULL);
        err(EXIT_FAILURE, "cannot run ./server");
    }
    for (int i = 0; pid > 0 && i < START_TRIES && waitpid(pid, NULL, WNOHANG) == 0; i++) {
        int fd = address_connect(address, clock_now_ns() + NS_PER_S);
        if (fd >= 0) {
            close(fd);
            return pid;
        }
        check_pause_ms(25);
    }
    if (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0)
        kill(pid, SIGKILL);
    errx(EXIT_FAILURE, "./server %s did not listen on 127.0.0.1 at that port.", port);
}

/* Each gets a fresh server, so that one failure cannot cause the next. */
static bool run_alone(const struct check *check, size_t number, bool is_chat, bool has_timeout)
{
    struct address address = free_address();
    int timeout_ms = check->needs ? IDLE_TIMEOUT_MS : NO_IDLE_TIMEOUT_MS;
    pid_t pid = start_server(&address, has_timeout ? timeout_ms : 0);
    peer_configure(&address, "plain", check_settings.timeout_ns,
                   is_chat ? chat_round_trip : echo_round_trip);
    bool passed = runner_run(check, number, true);
    int status = 0;
    if (waitpid(pid, &status, WNOHANG) == 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    } else if (WIFSIGNALED(status)) {
        printf("#   The server was killed by a signal: %s\n", strsignal(WTERMSIG(status)));
    }
    return passed;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(EXIT_FAILURE, "give echo or chat, and the names of the checks. make check does.");
    bool is_chat = strcmp(argv[1], "chat") == 0, has_timeout = false;
    struct check_list list = {0};
    runner_add(&list, is_chat ? checks_chat : checks_echo, false);
    runner_add(&list, checks_timeouts, false);
    runner_add(&list, checks_general, true);
    for (int i = 2; i < argc; i++)
        has_timeout |= strcmp(argv[i], "idle-closed") == 0;
    signal(SIGPIPE, SIG_IGN);
    check_settings.idle_timeout_ns = IDLE_TIMEOUT_MS * NS_PER_MS;
    size_t room = (size_t)descriptors_raise_limit() - 64;
    check_settings.clients = MIN(is_chat ? CHAT_CLIENTS : ECHO_CLIENTS, room);

    size_t ran = 0, failed = 0;
    for (size_t place = 0; place < list.count; place++)
        for (int i = 2; i < argc; i++)
            if (runner_find(&list, argv[i]) == place)
                failed += !run_alone(list.all[place], ++ran, is_chat, has_timeout);
    printf("1..%zu\n# %zu of %zu failed\n", ran, failed, ran);
    for (int i = 2; i < argc; i++)
        if (runner_find(&list, argv[i]) == list.count)
            printf("# not checked here, but by c10k grade on Linux: %s\n", argv[i]);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
