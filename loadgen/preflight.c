#include "loadgen/preflight.h"

#include "cli/usage.h"
#include "os/descriptors.h"
#include "os/procfile.h"

#include <err.h>
#include <errno.h>
#include <signal.h>

enum { OTHER_DESCRIPTORS = 16 };

static void check_descriptors(size_t connections)
{
    int limit = descriptors_raise_limit();
    if (connections + OTHER_DESCRIPTORS > (size_t)limit)
        errx(EXIT_USAGE,
             "%zu connections need %zu descriptors, but the hard limit is %d. Raise it "
             "(ulimit -Hn) or ask for fewer.",
             connections, connections + OTHER_DESCRIPTORS, limit);
}

static void check_ports(size_t connections)
{
    struct procfile range;
    if (!procfile_read(&range, "/proc/sys/net/ipv4/ip_local_port_range"))
        return;
    size_t ports = procfile_word(range.text, 1) - procfile_word(range.text, 0) + 1;
    if (connections > ports)
        errx(EXIT_USAGE,
             "%zu connections need as many local ports, but the port range has %zu. Widen "
             "it (sysctl -w net.ipv4.ip_local_port_range='1024 65535') or ask for fewer.",
             connections, ports);
}

/* The table is used only where a firewall rule needs it, and then it is seldom empty. */
static void check_conntrack(size_t connections)
{
    struct procfile count, most;
    if (!procfile_read(&count, "/proc/sys/net/netfilter/nf_conntrack_count") ||
        !procfile_read(&most, "/proc/sys/net/netfilter/nf_conntrack_max"))
        return;
    size_t used = procfile_word(count.text, 0), size = procfile_word(most.text, 0);
    if (used > 0 && size > 0 && connections > size)
        errx(EXIT_USAGE,
             "%zu connections need as many conntrack entries, but the table has %zu. Enlarge "
             "it (sysctl -w net.netfilter.nf_conntrack_max=%zu) or ask for fewer.",
             connections, size, 2 * connections);
}

void preflight_check(const struct options *options)
{
    check_descriptors(options->connections + options->slow_calls);
    check_ports(options->connections);
    check_conntrack(options->connections);
    if (options->server_pid && kill(options->server_pid, 0) < 0 && errno == ESRCH)
        errx(EXIT_USAGE, "there is no process %d. Give --server-pid the running server's id.",
             options->server_pid);
}
