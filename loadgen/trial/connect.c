/* Opens the connections, and verifies each with a request: connect alone proves no accept. */
#include "cli/progress.h"
#include "loadgen/net/publisher.h"
#include "loadgen/net/sources.h"
#include "loadgen/net/subscribers.h"
#include "loadgen/net/tls.h"
#include "loadgen/trial/first_replies.h"
#include "loadgen/trial/push_loop.h"
#include "loadgen/workers/workers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Workers merge their counts this often, so that the leader can show progress and see one die. */
#define SLICE_NS (100 * NS_PER_MS)

/* With TLS the first connections are opened one at a time, so that a handshake waits for no other.
 */
enum { TIMED_HANDSHAKES = 100 };

struct connector {
    struct message idle, active; /* the first request of each kind of connection */
    size_t next, end, pending;   /* clients */
    uint64_t give_up_ns;
};

/*
 * How many connections may be unverified at once. It grows with the verified ones: a small backlog
 * is not flooded, and a server that scans every connection gets larger batches as its scans
 * lengthen. A backlog of 128 is common, and the most that macOS has. Our own servers on Linux have
 * the longest, and there many workers that shared a few would cost a context switch for each.
 */
static size_t allowed_pending(const struct trial *trial)
{
    size_t workers = trial->shard.workers;
    if (trial->options->url.tls && trial->stats.connections.verified < TIMED_HANDSHAKES)
        return 1;
    bool is_ours_on_linux = trial->stats.target.has_stats_route && trial->shard.server_known;
    size_t most = is_ours_on_linux ? MIN(256 * workers, SOMAXCONN) : 128;
    return MAX(MIN(4 + trial->stats.connections.verified * workers / 16, most) / workers, 1);
}

static bool connect_first(struct trial *trial)
{
    const struct options *options = trial->options;
    struct client *first = options->push ? trial->publisher : &trial->clients[0];
    struct address *address = &trial->stats.target.address;
    if (options->unix_path)
        *address = address_of_path(options->unix_path);
    int result = options->unix_path
                     ? address_connect(address, clock_now_ns() + options->timeout_ns)
                     : address_connect_any(options->peer.host, options->peer.port,
                                           options->timeout_ns, sources_socket, address);
    if (result >= 0)
        result = transport_adopt(&first->transport, result);
    if (result < 0)
        client_fault(first, FAULT_CONNECT, "%s; is the server listening on %s?", strerror(-result),
                     address_format(address).text);
    if (result < 0 || !options->push)
        return result == 0;
    if (!request_loop_ask(trial, first, publisher_opening()) && !first->broken)
        client_fault(first, FAULT_CONNECT, "no reply to a publish within the timeout");
    return !first->broken;
}

static void count_verified(struct trial *trial, struct connector *connector, struct client *client)
{
    client->verified = true;
    client->due_ns = clock_now_ns();
    if (trial->stats.connections.verified++ == 0) {
        if (!trial->subscription)
            first_replies_learn(trial);
        connector->end = client->broken ? 1 : trial->shard.connections;
    }
    connector->give_up_ns = clock_now_ns() + trial->options->timeout_ns;
    tls_count_in(&trial->stats.tls, allowed_pending(trial) > 1);
}

static bool unfinished(const struct connector *connector)
{
    return connector->next < connector->end || connector->pending > 0;
}

/* Works for one slice, and returns whether more is to do. Gives up after a timeout with no
 * progress. */
static bool connect_some(struct trial *trial, struct connector *connector)
{
    uint64_t pause_ns = clock_now_ns() + SLICE_NS;
    uint64_t verified = trial->stats.connections.verified;
    struct background *background = &trial->background;
    while ((unfinished(connector) || background->heartbeats_awaited) && !interrupt_signal) {
        if (clock_now_ns() >= pause_ns)
            return trial->options->push != PUSH_LONG_POLL ||
                   trial->stats.connections.verified > verified || push_loop_probe(trial);
        for (; connector->next < connector->end && connector->pending < allowed_pending(trial);
             connector->next++) {
            struct client *client = &trial->clients[connector->next];
            connector->pending +=
                client_request(client, client->active ? &connector->active : &connector->idle);
        }
        uint64_t wake_ns = MIN(connector->give_up_ns, pause_ns);
        if (unfinished(connector)) {
            background_step(background, clock_now_ns());
            wake_ns = MIN(wake_ns, background_due_ns(background));
        }
        transport_wait(connector->pending || background->heartbeats_awaited ? wake_ns : 0);
        for (struct client_event event; client_next(&event);) {
            if (event.client == trial->publisher || background_take(background, &event))
                continue;
            trial->stats.target.has_stats_route |= event.from_c10k;
            trial->stats.generator.shared_core |= event.from_this_cpu;
            connector->pending -= event.completed + event.failed;
            if (event.completed && !event.client->broken)
                count_verified(trial, connector, event.client);
        }
        subscribers_ask_again(SIZE_MAX);
        if (clock_now_ns() >= connector->give_up_ns)
            break;
    }
    return false;
}

static struct message first_request(const struct trial *trial, bool active)
{
    if (trial->subscription)
        return *trial->subscription;
    return first_replies_request(trial, trial->workload.commonest, active);
}

/* A server may refuse a message until it has answered the last, so each waits for a silence. */
static void send_later_subscriptions(struct trial *trial)
{
    const struct options *options = trial->options;
    for (size_t next = 1; next < options->subscription_count && !interrupt_signal; next++) {
        uint64_t give_up_ns = clock_now_ns() + options->timeout_ns;
        for (uint64_t end_ns = clock_now_ns() + SLICE_NS; clock_now_ns() < end_ns;) {
            transport_wait(end_ns);
            for (struct client_event event; client_next(&event);)
                end_ns = MIN(clock_now_ns() + SLICE_NS, give_up_ns);
        }
        for (size_t i = 0; i < trial->shard.connections; i++)
            if (!trial->clients[i].broken && !trial->clients[i].awaited)
                client_send_subscriptions(&trial->clients[i], next, next + 1);
        if (options->publish_on_socket && !trial->publisher->broken)
            client_send_subscriptions(trial->publisher, next, next + 1);
    }
}

/* Only a message that arrives shows that the server has understood a protocol's options. */
static bool await_subscriptions(struct trial *trial)
{
    const struct options *options = trial->options;
    const struct connection_stats *seen = &trial->stats.connections;
    bool has_protocol =
        options->subscription_count || options->publish_message || options->publish_on_socket;
    if (!has_protocol || (options->push != PUSH_SSE && options->push != PUSH_WEBSOCKET))
        return true;
    send_later_subscriptions(trial);
    uint64_t probe_ns = 0, give_up_ns = clock_now_ns() + options->timeout_ns;
    while (subscribers_probed() < options->connections || publisher_is_busy()) {
        uint64_t now_ns = clock_now_ns();
        size_t probed = subscribers_probed();
        if (now_ns >= give_up_ns || interrupt_signal || seen->lost || trial->publisher->broken)
            break;
        if (now_ns >= probe_ns && push_loop_probe(trial))
            probe_ns = now_ns + SLICE_NS;
        transport_wait(probe_ns);
        for (struct client_event event; client_next(&event);)
            continue;
        subscribers_ask_again(SIZE_MAX);
        if (subscribers_probed() > probed) {
            probe_ns = clock_now_ns() + SLICE_NS;
            give_up_ns = probe_ns + options->timeout_ns;
        }
    }
    bool has_failed = seen->lost || trial->publisher->broken || interrupt_signal;
    if (subscribers_probed() < options->connections && !has_failed)
        client_note_fault(FAULT_BODY, "%zu of %zu subscribers got what was published; %s",
                          subscribers_probed(), options->connections,
                          seen->passed_over.count ? "other messages arrived, and did not match"
                                                  : "nothing else arrived");
    return subscribers_probed() == options->connections && !has_failed;
}

bool trial_connect(struct trial *trial, struct worker_stats *all)
{
    const struct options *options = trial->options;
    struct worker_stats *stats = &trial->stats;
    static struct connector connector; /* the clients keep pointers to its messages */
    connector =
        (struct connector){first_request(trial, false), first_request(trial, true), .end = 1};
    tls_count_in(&stats->tls, false);
    client_count_statuses(stats->window.breakdown.statuses); /* shown if no window is opened */
    bool all_alive =
        workers_merge(stats, all, 0); /* none starts before the leader has read the memory */
    uint64_t start_ns = clock_now_ns();
    background_resume(&trial->background, &stats->window.breakdown, start_ns);
    stats->connections.connecting = trial->shard.connections && connect_first(trial);
    if (stats->connections.connecting)
        transport_make_sockets(&stats->target.address, trial->shard.connections - 1);
    /* The leader reads when all have made their sockets, and before any goes on to connect. */
    all_alive = all_alive && workers_merge(stats, all, 0);
    trial->memory.kernel.with_clients = memory_of_kernel();
    all_alive = all_alive && workers_merge(stats, all, 0);

    connector.give_up_ns = clock_now_ns() + options->timeout_ns;
    for (all->connections.connecting = true; all_alive && all->connections.connecting;) {
        stats->connections.connecting =
            stats->connections.connecting && connect_some(trial, &connector);
        stats->interrupted = interrupt_signal;
        all_alive = workers_merge(stats, all, 0);
        all->connections.connecting &= !all->interrupted;
        progress_show("Connecting",
                      (double)all->connections.verified / (double)options->connections,
                      all->connections.verified, "verified");
    }
    trial->memory.kernel.connected = memory_of_kernel();
    if (trial->shard.is_leader)
        stats->connections.connect_ns = clock_now_ns() - start_ns;
    tls_count_in(&stats->tls, false);
    client_count_statuses(NULL);
    return all_alive && all->connections.verified == options->connections &&
           !all->connections.lost && !all->interrupted && await_subscriptions(trial);
}
