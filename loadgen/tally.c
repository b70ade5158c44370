#include "loadgen/tally.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static void keep_larger(uint64_t *into, uint64_t from)
{
    *into = MAX(*into, from);
}

static void merge_window(struct window *into, const struct window *from)
{
    if (from->unanswered &&
        (!into->unanswered || from->unanswered_wait_ns < into->unanswered_wait_ns))
        into->unanswered_wait_ns = from->unanswered_wait_ns;
    into->scheduled += from->scheduled;
    into->sent += from->sent;
    into->completed += from->completed;
    into->failed += from->failed;
    into->unanswered += from->unanswered;
    into->cpu_ns += from->cpu_ns;
    into->cpu_beside_server_ns += from->cpu_beside_server_ns;
    keep_larger(&into->last_reply_ns, from->last_reply_ns);
    keep_larger(&into->end_ns, from->end_ns);
    keep_larger(&into->busy_ns, from->busy_ns);
    keep_larger(&into->longest_stall_ns, from->longest_stall_ns);
    for (int slice = 0; slice < TALLY_TIMELINE_SLICES; slice++)
        keep_larger(&into->timeline_ns[slice], from->timeline_ns[slice]);
    into->silent |= from->silent;
    into->behind |= from->behind;
    into->cores_needed = MAX(into->cores_needed, from->cores_needed);
    histogram_merge(&into->latency_ns, &from->latency_ns);
    histogram_merge(&into->send_lag_ns, &from->send_lag_ns);
}

static void merge_faults(struct tally *into, const struct tally *from)
{
    for (int fault = 0; fault < FAULT_KINDS; fault++) {
        if (into->faults[fault] == 0)
            memcpy(into->first_fault[fault], from->first_fault[fault], sizeof *from->first_fault);
        into->faults[fault] += from->faults[fault];
    }
    if (!into->body_digest)
        into->body_digest = from->body_digest;
    else if (from->body_digest && from->body_digest != into->body_digest &&
             into->faults[FAULT_BODY]++ == 0)
        snprintf(into->first_fault[FAULT_BODY], sizeof *into->first_fault,
                 "two workers got different replies; if bodies may vary, use --any-body");
}

void tally_merge(struct tally *into, const struct tally *from)
{
    into->proven += from->proven;
    into->lost += from->lost;
    into->reopened += from->reopened;
    into->rss_bytes += from->rss_bytes;
    keep_larger(&into->connect_ns, from->connect_ns);
    into->connecting |= from->connecting;
    into->measured |= from->measured;
    into->interrupted |= from->interrupted;
    into->samples_lost |= from->samples_lost;
    into->c10k_server |= from->c10k_server;
    into->shared_core |= from->shared_core;
    into->spins |= from->spins;
    into->sleeps |= from->sleeps;
    if (!into->address.length)
        into->address = from->address;
    if (!into->io[0])
        memcpy(into->io, from->io, sizeof into->io);
    if (from->before.known) {
        into->before = from->before;
        into->after = from->after;
    }
    merge_faults(into, from);
    merge_window(&into->window, &from->window);
}
