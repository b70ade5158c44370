#include "loadgen/net/client_ending.h"

#include "loadgen/net/tls.h"
#include "os/clock.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#define MIN_IDLE_LIFE_NS (10 * NS_PER_MS) /* one that ends sooner is not worth opening again */

enum { MIN_IDLE_TIMEOUT_MS = 100 }; /* a close that comes sooner is no timeout */

const struct options *client_options;
static bool replaces_ended;
static const struct address *server;
static uint32_t idle_timeout_ms = UINT32_MAX; /* the shortest that the server has shown */
struct connection_stats *client_stats;

void client_init_all(const struct options *given, const struct address *address,
                     struct connection_stats *counts)
{
    client_options = given;
    server = address;
    client_stats = counts;
}

void client_replace_ended(bool replaces)
{
    replaces_ended = replaces;
}

__attribute__((format(printf, 2, 0))) static void count_fault(enum fault fault, const char *format,
                                                              va_list arguments)
{
    if (client_stats->faults[fault]++ == 0)
        vsnprintf(client_stats->first_fault[fault], sizeof client_stats->first_fault[fault], format,
                  arguments);
}

void client_note_fault(enum fault fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    count_fault(fault, format, arguments);
    va_end(arguments);
}

void client_end(struct client *client, enum ending cause)
{
    client_stats->ended[cause] += client->verified;
    transport_close(&client->transport);
}

static void give_up(struct client *client, enum ending cause)
{
    if (client->verified && !client->broken) {
        client_stats->lost += !client->was_lost;
        client_stats->retired++;
        client->was_lost = true;
        client_end(client, cause);
    }
    client->broken = true;
    transport_close(&client->transport);
}

bool client_is_optional(const struct client *client)
{
    return client->message && client->message->optional;
}

void client_fault(struct client *client, enum fault fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!client_is_optional(client))
        count_fault(fault, format, arguments);
    va_end(arguments);
    give_up(client, ENDED_WRONG_REPLY);
}

void client_ended_by_fault(struct client *client, enum ending cause, const char *how)
{
    if (!client_is_optional(client))
        client_note_fault(client->verified ? FAULT_LOST : FAULT_CONNECT, "%s", how);
    give_up(client, cause);
}

void client_ended_by_error(struct client *client, ssize_t result)
{
    client->was_refused = result == -ECONNREFUSED;
    bool is_reset = result == -ECONNRESET || result == -EPIPE;
    const char *cause = result == -EPROTO ? tls_error() : strerror((int)-result);
    if (is_reset && tls_explain_reset())
        cause = tls_explain_reset();
    client_ended_by_fault(client, is_reset ? ENDED_RESET : ENDED_ERROR, cause);
}

bool client_open(struct client *client)
{
    client->served = 0;
    client->upgraded = false;
    client->reader = (struct reply_reader){0};
    int result = transport_connect(&client->transport, server);
    if (result < 0)
        client_ended_by_error(client, result);
    return result == 0;
}

/* Some servers say why they close an idle connection (RFC 9110, 15.5.9). */
bool client_ends_idle_connection(const struct transport_event *event)
{
    static const char timed_out[] = "HTTP/1.1 408";
    return event->result == 0 || event->result == -ECONNRESET ||
           (event->result >= (ssize_t)strlen(timed_out) &&
            memcmp(event->bytes, timed_out, strlen(timed_out)) == 0);
}

/* It is good to a few milliseconds, and costs far less than the exact clock. */
static uint32_t coarse_ms(void)
{
    return (uint32_t)(clock_read_ns(CLOCK_MONOTONIC_COARSE) / NS_PER_MS);
}

void client_note_reply(struct client *client)
{
    client->replied_ms = coarse_ms();
    client->idle_ms = 0;
}

void client_note_request(struct client *client)
{
    client->idle_ms = client->transport.fd >= 0 ? coarse_ms() - client->replied_ms : 0;
}

/* One that sends connects again after the server's keep-alive timeout, as a browser does. */
static bool may_end_after(const struct client *client, uint32_t idle_ms)
{
    return client_options->reopen_idle || (client->active && idle_ms >= MIN_IDLE_TIMEOUT_MS);
}

/*
 * It did if its end came with the request unacknowledged. A reset shows no such thing, so that
 * counts only for a GET, after about as long an idle time as the server has allowed others.
 */
bool client_crossed_idle_close(const struct client *client, const struct transport_event *event)
{
    bool may_close = may_end_after(client, client->idle_ms) || client->message->may_close;
    if (!may_close || !client->idle_ms || client->reader.started)
        return false;
    int unacknowledged = 0;
    if (event->result == 0 || event->result == -EPIPE)
        ioctl(client->transport.fd, SIOCOUTQ, &unacknowledged);
    bool only_reads = strncmp(client->message->bytes, "GET ", strlen("GET ")) == 0;
    bool was_due = client->idle_ms >= MAX(idle_timeout_ms / 4 * 3, MIN_IDLE_TIMEOUT_MS);
    return unacknowledged > 0 || (event->result == -ECONNRESET && only_reads && was_due);
}

/* An active client opens its connection with its next request. */
static void reopen_if_idle(struct client *client)
{
    uint64_t now_ns = clock_now_ns();
    if (client->active || now_ns - client->due_ns < MIN_IDLE_LIFE_NS)
        return;
    client->due_ns = now_ns;
    client_open(client);
}

void client_ended_while_idle(struct client *client)
{
    uint32_t idle_for_ms = coarse_ms() - client->replied_ms;
    if (client->verified && client->served && idle_for_ms >= MIN_IDLE_TIMEOUT_MS)
        idle_timeout_ms = MIN(idle_timeout_ms, idle_for_ms);
    if (may_end_after(client, idle_for_ms) || !client->verified) {
        client_end(client, ENDED_IDLE);
        if (replaces_ended && client->verified)
            reopen_if_idle(client);
        return;
    }
    char how[FAULT_TEXT_BYTES], heartbeat[60] = "";
    if (!client->active)
        snprintf(heartbeat, sizeof heartbeat, ", or --heartbeat %ums to prevent it",
                 MAX(idle_for_ms / 3, 1));
    snprintf(how, sizeof how,
             "closed by the server after %u ms idle; use --reopen-idle to allow that%s",
             idle_for_ms, heartbeat);
    client_ended_by_fault(client, ENDED_IDLE, how);
}

bool client_revive(struct client *client)
{
    if (!replaces_ended || !client->verified || client->was_refused)
        return false;
    client->broken = false;
    client_stats->retired--;
    return true;
}

void client_replace_after_fault(struct client *client)
{
    if (!client_options->push && client_revive(client) && !client_options->url.websocket)
        reopen_if_idle(client);
}
