/*
 * Runs a command so that none of its processes outlives whoever started it, even after kill -9.
 * The starter holds the other end of our standard input, a socket: the kernel closes that however
 * the starter ends. As a subreaper we inherit every orphan, so nothing escapes by forking.
 */
#include "cli/usage.h"
#include "os/clock.h"
#include "os/linux/proctree.h"
#include "tools/supervise/confine.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_MS = 2000, RUNNING = -1 };
enum { TRIM_MS = 500, MAX_LOG_BYTES = 1 << 20, KEPT_LOG_BYTES = 64 << 10 };

static const char help[] =
    "Usage: c10k-supervise [--confine] COMMAND [ARGUMENT...]\n"
    "Run COMMAND until it exits or standard input closes, then end all its descendants.\n"
    "Its process id is written back to standard input. c10k uses this for every server.\n"
    "With --confine it also ends them past 32 processes or 4,096 threads (exit status 121),\n"
    "512 MiB of memory (122) or 64 MiB of output (123).\n\n"
    "Examples:\n"
    "  sleep 5 | c10k-supervise c10k-epoll-lt\n";

static bool confined;

static pid_t start(char **command, const sigset_t *mask)
{
    pid_t child = fork();
    if (child < 0)
        err(EXIT_FAILURE, "fork");
    setpgid(child, child); /* in both processes, so that it holds whichever runs first */
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (confined)
        confine_self();
    sigprocmask(SIG_SETMASK, mask, NULL);
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
    execvp(command[0], command);
    err(127, "cannot run %s", command[0]);
}

/* Reaps orphans, and returns the exit status of `child` as a shell would, or RUNNING. */
static int reap_orphans(pid_t child)
{
    for (siginfo_t info = {0};; info.si_pid = 0) {
        /* The child stays a zombie for now, so that no other process can be given its id. */
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0)
            return RUNNING;
        if (info.si_pid == child)
            return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
        waitpid(info.si_pid, NULL, 0);
    }
}

/* A file with no name is the starter's log, of which it reads only the end. */
static void trim_log(void)
{
    static char end[KEPT_LOG_BYTES];
    struct stat log;
    if (fstat(STDERR_FILENO, &log) < 0 || log.st_nlink > 0 || log.st_size < MAX_LOG_BYTES)
        return;
    fcntl(STDERR_FILENO, F_SETFL, O_APPEND); /* or the next write would go to the old offset */
    ssize_t length = pread(STDERR_FILENO, end, sizeof end, log.st_size - KEPT_LOG_BYTES);
    if (length > 0 && ftruncate(STDERR_FILENO, 0) == 0 && write(STDERR_FILENO, end, length) < 0)
        warn("cannot keep the end of the log");
}

static int supervise(pid_t child, int signals)
{
    struct pollfd watched[] = {{signals, POLLIN}, {STDIN_FILENO, POLLIN}};
    for (uint64_t kill_ns = 0;;) { /* 0 until it has been told to stop */
        int status = reap_orphans(child);
        if (status != RUNNING)
            return status;
        enum confine_breach breach = confined ? confine_look() : CONFINE_KEPT;
        if (breach)
            return (int)breach;
        if (kill_ns && (confined || clock_now_ns() >= kill_ns))
            return 128 + SIGKILL;
        if (!confined)
            trim_log();
        if (poll(watched, kill_ns ? 1 : 2, confined || kill_ns ? CONFINE_LOOK_MS : TRIM_MS) == 0)
            continue;
        struct signalfd_siginfo received = {.ssi_signo = SIGTERM};
        if (watched[0].revents && read(signals, &received, sizeof received) < 0)
            continue;
        if (received.ssi_signo != SIGCHLD && !kill_ns) {
            kill(-child, SIGTERM);
            kill_ns = clock_now_ns() + GRACE_MS * NS_PER_MS;
        }
    }
}

static void end_descendants(pid_t child)
{
    kill(-child, SIGKILL);
    for (;;) {
        pid_t reaped;
        while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        if (reaped < 0)
            return;
        struct proctree tree =
            proctree_read(getpid()); /* some left the group, or are still dying */
        for (size_t i = 0; i < tree.count; i++)
            if (tree.processes[i].pid != getpid())
                kill(tree.processes[i].pid, SIGKILL);
        proctree_free(&tree);
        waitpid(-1, NULL, 0);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "--help") == 0) {
        fputs(help, argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_USAGE : EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0)
        usage_version();

    confined = argc > 2 && strcmp(argv[1], "--confine") == 0;

    sigset_t handled, inherited;
    sigemptyset(&handled);
    for (const int *number = (const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGPIPE, 0}; *number;
         number++)
        sigaddset(&handled, *number);
    sigprocmask(SIG_BLOCK, &handled, &inherited);
    int signals = signalfd(-1, &handled, SFD_CLOEXEC);
    if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1UL) < 0)
        err(EXIT_FAILURE, "cannot watch over a child");

    pid_t child = start(argv + 1 + confined, &inherited);
    dprintf(STDIN_FILENO, "%d\n", child);
    int status = supervise(child, signals);
    end_descendants(child);
    return status;
}
