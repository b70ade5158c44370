/*
 * c10k-instructions FILE COMMAND...: counts the instructions that a program with one thread runs in
 * user space, by single steps. Unlike a time, that is the same on a busy machine.
 *
 * FILE holds a struct shared. Counting begins at the end of the system call that the program is in,
 * so nothing interrupts that call.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

struct shared {
    uint64_t count;
    uint64_t count_until; /* set by whoever started us */
};

static pid_t start(char **command)
{
    pid_t child = fork();
    if (child < 0)
        err(EXIT_FAILURE, "fork");
    if (child > 0)
        return child;
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0)
        err(EXIT_FAILURE, "ptrace");
    execvp(command[0], command);
    err(127, "cannot run %s", command[0]);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "give a file and a command. c10k grade does.");
    volatile struct shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                                          open(argv[1], O_RDWR | O_CLOEXEC), 0);
    if (shared == MAP_FAILED)
        err(EXIT_FAILURE, "cannot map %s", argv[1]);

    pid_t child = start(argv + 2);
    int status = 0;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        long own_signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        int counts = shared->count < shared->count_until;
        shared->count += counts;
        ptrace(counts ? PTRACE_SINGLESTEP : PTRACE_SYSCALL, child, NULL, (void *)own_signal);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
