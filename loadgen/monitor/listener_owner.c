#include "loadgen/monitor/listener_owner.h"

#include "os/linux/procfile.h"
#include "os/linux/proctree.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LISTENERS = 1024 };                     /* SO_REUSEPORT allows many on one port */
enum { ADDRESS = 1, STATE = 3, INODE = 9, WORDS }; /* of a line of /proc/net/tcp */

struct listeners {
    size_t count;
    unsigned long inodes[MAX_LISTENERS];
};

enum holding { HOLDS_NONE, HOLDS_ONE, HIDDEN };

static enum holding holds_listener(pid_t pid, const struct listeners *listeners)
{
    static const char prefix[] = "socket:[";
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/fd", pid);
    DIR *folder = opendir(text);
    if (!folder)
        return errno == ENOENT ? HOLDS_NONE : HIDDEN;
    enum holding holding = HOLDS_NONE;
    for (struct dirent *entry; holding == HOLDS_NONE && (entry = readdir(folder));) {
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, text, sizeof text - 1);
        if (length < 0 && errno == EACCES)
            holding = HIDDEN;
        text[length < 0 ? 0 : length] = '\0';
        if (strncmp(text, prefix, strlen(prefix)) != 0)
            continue;
        for (size_t i = 0; i < listeners->count; i++)
            if (listeners->inodes[i] == strtoul(text + strlen(prefix), NULL, 10))
                holding = HOLDS_ONE;
    }
    closedir(folder);
    return holding;
}

/*
 * Returns true at the first listener that `pid` may hold. The kernel lists the listeners first, and
 * then searches all its hash buckets for connections, which takes milliseconds even if there are
 * none. So the table is read no further than needed.
 */
static bool add_listeners(struct listeners *found, pid_t pid, const char *table, uint16_t port)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/net/%s", pid, table);
    FILE *file = fopen(line, "re");
    if (!file)
        return false;
    bool held = false;
    for (bool heading = true; !held && fgets(line, sizeof line, file); heading = false) {
        char *words[WORDS], *rest = line;
        for (int i = 0; i < WORDS; i++)
            words[i] = strtok_r(rest, " ", &rest);
        if (heading || !words[INODE])
            continue;
        if (strtoul(words[STATE], NULL, 16) != TCP_LISTEN || found->count == MAX_LISTENERS)
            break;
        const char *colon = strchr(words[ADDRESS], ':');
        if (colon && strtoul(colon + 1, NULL, 16) == port) {
            found->inodes[found->count++] = strtoul(words[INODE], NULL, 10);
            held = holds_listener(pid, found) != HOLDS_NONE;
        }
    }
    fclose(file);
    return held;
}

static bool tree_may_hold(pid_t root, const struct listeners *listeners)
{
    struct proctree tree = proctree_read_server(root);
    bool may = false;
    for (size_t i = 0; i < tree.count && !may; i++)
        may = holds_listener(tree.processes[i].pid, listeners) != HOLDS_NONE;
    proctree_free(&tree);
    return may;
}

/* Among the holders, the only one whose parent is not a holder too. */
static pid_t only_top_holder(const struct listeners *listeners)
{
    struct proctree all = proctree_read_all();
    size_t tops = 0;
    pid_t top = 0;
    for (const struct process *each = all.processes; each < all.processes + all.count; each++) {
        if (holds_listener(each->pid, listeners) == HOLDS_ONE &&
            holds_listener(each->parent, listeners) != HOLDS_ONE) {
            top = each->pid;
            tops++;
        }
    }
    proctree_free(&all);
    return tops == 1 ? top : 0;
}

pid_t listener_owner_find(pid_t pid, uint16_t port)
{
    static struct listeners listeners;
    listeners.count = 0;
    if (add_listeners(&listeners, pid, "tcp", port) || add_listeners(&listeners, pid, "tcp6", port))
        return pid;
    if (!listeners.count || tree_may_hold(pid, &listeners))
        return pid;
    return only_top_holder(&listeners);
}

static bool only_forwards(const char *name)
{
    static const char *const prefixes[] = {
        "docker-proxy", "rootlessport", "rootlesskit", "conmon", "slirp4netns", "pasta",
        "passt",        "qemu",         "kubectl",     "socat",  "ssh",         "systemd"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

pid_t listener_owner_search(uint16_t port, char name[PROCESS_NAME_BYTES])
{
    pid_t pid = listener_owner_find(getpid(), port);
    struct procfile comm;
    if (!pid || pid == getpid() || !procfile_read(&comm, "/proc/%d/comm", pid))
        return 0;
    /* Its program's file, since a process may put any text in its own name. */
    char link[40], path[4096] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    const char *file = readlink(link, path, sizeof path - 1) > 0 ? basename(path) : "";
    for (size_t i = 0; i < PROCESS_NAME_BYTES - 1 && isgraph((unsigned char)file[i]); i++)
        name[i] = file[i];
    return only_forwards(comm.text) ? 0 : pid;
}
