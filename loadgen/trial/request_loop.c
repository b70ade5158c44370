#include "loadgen/trial/request_loop.h"

#include "cli/progress.h"
#include "loadgen/trial/segment.h"
#include "os/clock.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* The loop never plans to sleep longer than this, so it notices when it has been kept waiting. */
#define TICK_NS (10 * NS_PER_MS)
#define MAX_SEGMENT_NS (10 * SEGMENT_NS)

enum { WAITS_IN_TURN = 8, QUEUE_SHARE = 8 };
enum { SENDS_PER_ITERATION = 64 }; /* then look for replies, so that their times stay true */

struct request_loop {
    struct trial *trial;
    const struct span *span;
    struct window *window;
    bool open_loop;
    struct segment *segment;
    struct schedule schedule;
    uint64_t random; /* picks from the mix */
    bool has_parts;  /* there is a mix or a ramp to count by */
    uint64_t start_ns, now_ns, close_ns, give_up_ns;
    uint64_t awaited;         /* replies */
    size_t slow_calls;        /* made so far */
    uint64_t longest_wait_ns; /* the fastest reply of the slowest route */
    bool met_queue;           /* the latest reply of that route came later than its fastest */

    /* The free clients, oldest first, so that every active connection takes its turn. */
    struct client **free;
    size_t capacity, pushed, popped;
};

static void push_free(struct request_loop *loop, struct client *client)
{
    client->due_ns = loop->now_ns;
    loop->free[loop->pushed++ % loop->capacity] = client;
}

/* When the next request is due; UINT64_MAX if there is none, or no connection is free for it. */
static uint64_t next_send_ns(const struct request_loop *loop)
{
    uint64_t due_ns = loop->open_loop ? loop->schedule.due_ns : loop->now_ns;
    bool dropped =
        !loop->span->measured && loop->now_ns >= loop->close_ns; /* a warm-up's backlog */
    return due_ns < loop->close_ns && loop->pushed != loop->popped && !dropped ? due_ns
                                                                               : UINT64_MAX;
}

static size_t step_at(const struct request_loop *loop, uint64_t time_ns)
{
    return time_ns < loop->start_ns
               ? 0
               : (time_ns - loop->start_ns) * RAMP_STEPS / loop->span->duration_ns;
}

/* Counts a client's requests under their route, and under the step of the ramp that they were due
 * in. */
static void count_in_parts(struct request_loop *loop, const struct client *client,
                           unsigned scheduled, unsigned completed, unsigned failed)
{
    struct part *parts = loop->window->breakdown.parts;
    int places[] = {breakdown_route(client->message->route->part),
                    breakdown_step(step_at(loop, client->due_ns))};
    for (int *place = places; place < places + 2; place++) {
        if (*place < 0)
            continue;
        parts[*place].scheduled += scheduled;
        parts[*place].failed += failed;
        for (unsigned i = 0; i < completed; i++)
            histogram_add(&parts[*place].latency_ns, loop->now_ns - client->due_ns);
    }
    if (places[1] >= 0 && step_at(loop, loop->now_ns) < RAMP_STEPS)
        parts[breakdown_step(step_at(loop, loop->now_ns))].replies_meanwhile += completed;
}

static void send_due(struct request_loop *loop)
{
    struct window *window = loop->window;
    unsigned replies = loop->trial->options->pipeline;
    for (int i = 0; i < SENDS_PER_ITERATION && next_send_ns(loop) <= loop->now_ns; i++) {
        uint64_t due_ns = next_send_ns(loop);
        struct client *client = loop->free[loop->popped++ % loop->capacity];
        if (client->broken)
            continue;
        if (loop->open_loop) {
            /* A wait for a free connection is the server's delay. The rest is send lag. */
            client->lag_ns = loop->now_ns - MAX(due_ns, client->due_ns);
            histogram_add(&window->send_lag_ns, client->lag_ns);
            schedule_advance(&loop->schedule);
        }
        client->due_ns = due_ns;
        window->scheduled += replies;
        window->sent += replies;
        bool sent = client_request(client, workload_draw(&loop->trial->workload, &loop->random));
        *(sent ? &loop->awaited : &window->failed) += replies;
        if (loop->has_parts)
            count_in_parts(loop, client, replies, 0, sent ? 0 : replies);
        loop->now_ns = clock_now_ns();
    }
}

static void record_reply(struct request_loop *loop, const struct client *client)
{
    struct window *window = loop->window;
    uint64_t latency_ns = loop->now_ns - client->due_ns;
    int64_t offset_ns = (int64_t)(client->due_ns - loop->start_ns);
    histogram_add(&loop->segment->latency_ns, latency_ns);
    uint64_t wait_ns = loop->trial->options->wait_ns;
    if (wait_ns)
        histogram_add(&window->beyond_wait_ns, MAX(latency_ns, wait_ns) - wait_ns);
    if (loop->trial->options->has_mix)
        segment_note_route(loop->segment, breakdown_route(client->message->route->part),
                           latency_ns);
    if (loop->open_loop) {
        uint64_t *fastest_ns = &client->message->route->fastest_ns;
        *fastest_ns = *fastest_ns ? MIN(*fastest_ns, latency_ns) : latency_ns;
        segment_note_reply(loop->segment, latency_ns, *fastest_ns);
        loop->longest_wait_ns = MAX(loop->longest_wait_ns, *fastest_ns);
        if (2 * *fastest_ns > loop->longest_wait_ns)
            loop->met_queue = latency_ns > *fastest_ns + *fastest_ns / QUEUE_SHARE;
    }
    window->completed++;
    window->last_reply_ns = loop->now_ns - loop->start_ns;
    if (offset_ns >= 0) {
        uint64_t slice = (uint64_t)offset_ns * WINDOW_TIMELINE_SLICES / loop->span->duration_ns;
        uint64_t *floor_ns = &window->floor_ns[slice * WINDOW_SLICES / WINDOW_TIMELINE_SLICES];
        window->timeline_ns[slice] = MAX(window->timeline_ns[slice], latency_ns);
        if (loop->open_loop)
            *floor_ns = *floor_ns ? MIN(*floor_ns, latency_ns) : latency_ns;
    }
    if (loop->span->measured && loop->trial->samples) {
        struct sample sample = {offset_ns, latency_ns, client->lag_ns,
                                loop->trial->shard.first + (client - loop->trial->clients)};
        fwrite(&sample, sizeof sample, 1, loop->trial->samples);
    }
}

/* Returns how many there were. */
static size_t take_events(struct request_loop *loop)
{
    size_t count = 0;
    for (struct client_event event; client_next(&event); count++) {
        loop->now_ns = clock_now_ns();
        if (event.client->message == &loop->trial->slow_message ||
            background_take(&loop->trial->background, &event))
            continue;
        if (loop->has_parts && event.completed + event.failed > 0)
            count_in_parts(loop, event.client, 0, event.completed, event.failed);
        loop->awaited -= event.completed + event.failed;
        loop->window->failed += event.failed;
        for (unsigned i = 0; i < event.completed; i++)
            record_reply(loop, event.client);
        if (event.completed + event.failed > 0 && event.client->awaited == 0 &&
            !event.client->broken)
            push_free(loop, event.client);
        send_due(loop);
    }
    return count;
}

static bool finished(const struct request_loop *loop)
{
    if (interrupt_signal || loop->now_ns >= loop->give_up_ns)
        return true;
    if (loop->awaited > 0 || loop->trial->background.heartbeats_awaited > 0 ||
        next_send_ns(loop) != UINT64_MAX)
        return false;
    bool server_gone = loop->pushed == loop->popped || loop->trial->stats.connections.retired ==
                                                           loop->trial->stats.connections.verified;
    return loop->now_ns >= loop->close_ns || server_gone;
}

static void make_slow_calls(struct request_loop *loop)
{
    struct trial *trial = loop->trial;
    struct client *callers = trial->clients + trial->shard.connections;
    if (!loop->span->measured || loop->now_ns - loop->start_ns < trial->options->duration_ns / 4)
        return;
    for (; loop->slow_calls < trial->shard.slow_calls; loop->slow_calls++)
        client_request(&callers[loop->slow_calls], &trial->slow_message);
}

/*
 * A server may still have work after a reply, such as poll's next scan. Under unbroken load a new
 * request would share in that, so it must here too.
 */
static bool sleeps_before_next_request(struct request_loop *loop)
{
    uint64_t gap_ns = loop->schedule.due_ns - loop->now_ns;
    bool asleep = busy_threads_await_sleep(&loop->trial->busy_threads, gap_ns) < gap_ns;
    loop->now_ns = clock_now_ns();
    return asleep;
}

/*
 * A server whose requests wait for a backend is never idle, and would take one long turn. That can
 * end once the drain is a small part of it: if a reply has met no queue, so that none is cut short,
 * or if another program has taken the CPU.
 */
static bool busy_turn_is_over(struct request_loop *loop)
{
    uint64_t length_ns = loop->now_ns - loop->start_ns;
    if (length_ns < WAITS_IN_TURN * MAX(loop->longest_wait_ns, loop->trial->turns.longest_wait_ns))
        return false;
    if (loop->longest_wait_ns && !loop->met_queue && length_ns >= MAX_SEGMENT_NS)
        return true;
    return segment_is_disturbed(loop->segment, loop->now_ns, SEGMENT_NS);
}

static bool turn_is_over(struct request_loop *loop, bool idle)
{
    uint64_t turn_ns = loop->span->turn_ns;
    if (!turn_ns || loop->now_ns - loop->start_ns < turn_ns || loop->now_ns >= loop->close_ns)
        return false;
    if (!loop->open_loop)
        return true;
    if (!idle)
        return busy_turn_is_over(loop);
    return loop->window->last_reply_ns >= turn_ns && sleeps_before_next_request(loop);
}

static void end_segment(struct request_loop *loop, bool requests_waiting)
{
    struct trial *trial = loop->trial;
    segment_end(loop->segment, loop->window, loop->now_ns, requests_waiting);
    if (loop->span->measured && !loop->span->turn_ns)
        memory_follow(&trial->memory_timeline, &trial->busy_threads, loop->now_ns - loop->start_ns,
                      loop->span->duration_ns);
}

/* Segments end where no request is waiting, so that a pause and the queue behind it share one. */
static void end_segment_if_due(struct request_loop *loop)
{
    uint64_t now_ns = loop->now_ns, age_ns = now_ns - loop->segment->start_ns;
    bool idle = loop->awaited == 0 && loop->schedule.due_ns > now_ns;
    if (turn_is_over(loop, idle))
        loop->close_ns = now_ns;
    else if (age_ns >= SEGMENT_NS && (idle || !loop->open_loop || age_ns > MAX_SEGMENT_NS))
        end_segment(loop, loop->open_loop && !idle);
}

static void run(struct request_loop *loop)
{
    struct window *window = loop->window;
    struct background *background = &loop->trial->background;
    struct server_usage *server = &loop->trial->server;
    uint64_t tick_ns = 0;
    while (!finished(loop)) {
        uint64_t iteration_ns = loop->now_ns, sent = window->sent, bytes = transport_bytes_moved();
        if (iteration_ns >= tick_ns) {
            tick_ns = MIN(iteration_ns + TICK_NS,
                          iteration_ns < loop->close_ns ? loop->close_ns : UINT64_MAX);
            progress_show(iteration_ns >= loop->close_ns ? "Draining"
                          : loop->span->measured         ? "Measuring"
                                                         : "Warming up",
                          (double)(iteration_ns - loop->start_ns) /
                              (double)(loop->close_ns - loop->start_ns),
                          window->completed, "replies");
            make_slow_calls(loop);
        }
        if (server->tree.count)
            children_look(&server->children, &server->tree, iteration_ns);
        send_due(loop);
        size_t steps = 0;
        uint64_t next_ns = MIN(next_send_ns(loop), tick_ns);
        if (background_due_ns(background) < loop->close_ns && iteration_ns < loop->close_ns) {
            window->breakdown.background_late = background_is_late(background, iteration_ns);
            steps = background_step(background, loop->now_ns);
            next_ns = MIN(next_ns, background_due_ns(background));
        }
        uint64_t wake_ns =
            loop->trial->stats.generator.spins ? iteration_ns : MAX(next_ns, iteration_ns);
        transport_wait(wake_ns > loop->now_ns ? wake_ns : 0);
        size_t events = take_events(loop);
        steps += events + (window->sent - sent) / loop->trial->options->pipeline;

        loop->now_ns = clock_now_ns();
        window->busy_ns += steps ? loop->now_ns - iteration_ns : 0;
        uint64_t stall_ns = loop->now_ns > wake_ns ? loop->now_ns - wake_ns : 0;
        window->longest_stall_ns = MAX(window->longest_stall_ns, stall_ns);
        if (loop->open_loop)
            segment_note_stall(loop->segment, stall_ns, steps, transport_bytes_moved() - bytes);
        if (loop->trial->stats.generator.spins)
            segment_note_silence(loop->segment, loop->now_ns, loop->awaited > 0, events > 0);
        end_segment_if_due(loop);
    }
}

/* The requests that fell due before `end_ns` and never found a free connection. */
static uint64_t skip_unsent(struct request_loop *loop, uint64_t end_ns)
{
    const struct routes *routes = &loop->trial->options->routes;
    struct part *parts = loop->window->breakdown.parts;
    uint64_t unsent = 0, shared_out = 0, replies = loop->trial->options->pipeline;
    for (size_t step = 0; step < RAMP_STEPS && breakdown_step(step) >= 0; step++) {
        uint64_t step_end_ns = loop->start_ns + loop->span->duration_ns * (step + 1) / RAMP_STEPS;
        uint64_t skipped = replies * schedule_skip(&loop->schedule, MIN(step_end_ns, end_ns));
        parts[breakdown_step(step)].scheduled += skipped;
        unsent += skipped;
    }
    unsent += replies * schedule_skip(&loop->schedule, end_ns);
    double total = 0, sum = 0;
    for (size_t i = 0; i < routes->part_count; i++)
        total += routes->parts[i].weight;
    for (size_t i = 0; i < routes->part_count && breakdown_route(i) >= 0; i++) {
        sum += routes->parts[i].weight;
        uint64_t up_to = (uint64_t)llround((double)unsent * sum / total);
        parts[breakdown_route(i)].scheduled += up_to - shared_out;
        shared_out = up_to;
    }
    return unsent;
}

static void count_unanswered(struct request_loop *loop)
{
    struct window *window = loop->window;
    uint64_t closed_ns = MIN(loop->now_ns, loop->close_ns);
    uint64_t unsent = loop->open_loop ? skip_unsent(loop, closed_ns) : 0;
    window->scheduled += unsent;
    window->unanswered = unsent + loop->awaited;
    window->unanswered_wait_ns = loop->now_ns - closed_ns;
}

/* Starts where the last span stopped, so that short spans still use every active connection. */
static void list_free_clients(struct request_loop *loop)
{
    struct trial *trial = loop->trial;
    loop->capacity = trial->shard.active;
    loop->free = reallocarray(NULL, loop->capacity, sizeof(struct client *));
    if (!loop->free)
        err(EXIT_FAILURE, "cannot list the active connections");
    for (size_t i = 0; i < trial->shard.active; i++) {
        struct client *client = trial->active[(trial->next_active + i) % trial->shard.active];
        if (client->awaited == 0)
            push_free(loop, client);
        else if (loop->has_parts)
            count_in_parts(loop, client, client->awaited, 0, 0);
        loop->awaited += client->awaited;
    }
}

/* A ramp warms up at its first rate. */
static void start_schedule(struct request_loop *loop)
{
    const struct options *options = loop->trial->options;
    const struct shard *shard = &loop->trial->shard;
    double sends_per_s = shard->rate_per_s / (double)options->pipeline;
    if (ramp_given(options->ramp) && !loop->span->measured)
        sends_per_s *= fmax(options->ramp.from_per_s, 1) / options->rate_per_s;
    loop->schedule = schedule_start(options->arrivals, sends_per_s, loop->span->seed, loop->now_ns,
                                    loop->span->turn_ns ? 1 : shard->phase);
    if (loop->span->measured)
        schedule_fix_count(&loop->schedule, loop->span->duration_ns);
    if (ramp_given(options->ramp) && loop->span->measured)
        schedule_ramp(&loop->schedule, options->ramp, loop->span->duration_ns);
}

void request_loop_run(struct trial *trial, const struct span *span, struct window *window)
{
    static struct segment segment;
    const struct options *options = trial->options;
    const struct shard *shard = &trial->shard;
    window_clear(window);
    struct request_loop loop = {trial,
                                span,
                                window,
                                options->rate_per_s > 0,
                                &segment,
                                .random = span->seed * 3 + 1,
                                .start_ns = UINT64_MAX,
                                .has_parts = options->has_mix || ramp_given(options->ramp)};
    list_free_clients(&loop);
    window->scheduled = loop.awaited; /* requests that the warm-up left unanswered still count */
    segment_begin(&segment, span->measured && trial->pauses.open ? &trial->pauses : NULL);

    uint64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    loop.start_ns = loop.now_ns = segment.start_ns = clock_now_ns();
    loop.close_ns = loop.now_ns + span->duration_ns;
    loop.give_up_ns = loop.close_ns + options->timeout_ns;
    if (loop.open_loop)
        start_schedule(&loop);
    background_resume(&trial->background, &window->breakdown, loop.now_ns);
    client_count_statuses(window->breakdown.statuses);
    run(&loop);
    client_count_statuses(NULL);

    window->end_ns = loop.now_ns - loop.start_ns;
    window->cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
    window->cpu_beside_server_ns = shard->beside_server ? window->cpu_ns : 0;
    /* Without spinning, an iteration includes time asleep or waiting for the core. */
    if (!trial->stats.generator.spins)
        window->busy_ns =
            MIN((uint64_t)((double)window->cpu_ns * shard->senders_per_core), window->end_ns);
    end_segment(&loop, false);
    count_unanswered(&loop);
    trial->next_active += loop.popped;
    if (span->turn_ns)
        trial->turns.longest_wait_ns = loop.longest_wait_ns;
    free(loop.free);
}

bool request_loop_ask(struct trial *trial, struct client *client, const struct message *message)
{
    uint64_t deadline_ns = clock_now_ns() + trial->options->timeout_ns;
    client_request(client, message);
    while (client->awaited && clock_now_ns() < deadline_ns) {
        transport_wait(deadline_ns);
        for (struct client_event event; client_next(&event);)
            background_take(&trial->background, &event);
    }
    return client->awaited == 0 && !client->broken;
}
