/* The loop that sends requests when they are due and times the replies. */
#include "loadgen/progress.h"
#include "loadgen/trial.h"
#include "os/clock.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The loop never plans to sleep longer than this, so it notices when it has been kept waiting. */
#define TICK_NS (10 * NS_PER_MS)

enum { SENDS_PER_TURN = 64 }; /* then look for replies, so that their times stay true */

struct drive {
    struct trial *trial;
    struct window *window;
    const struct message *message;
    bool open_loop, measuring;
    struct schedule schedule;
    uint64_t start_ns, now_ns, close_ns, give_up_ns;
    uint64_t awaited;  /* replies */
    size_t slow_calls; /* made so far */

    /* The free clients, oldest first, so that every active connection takes its turn. */
    struct client **free;
    size_t capacity, pushed, popped;
};

static void push_free(struct drive *drive, struct client *client)
{
    client->due_ns = drive->now_ns;
    drive->free[drive->pushed++ % drive->capacity] = client;
}

/* When the next request is due; UINT64_MAX if there is none, or no connection is free for it. */
static uint64_t next_send_ns(const struct drive *drive)
{
    uint64_t due_ns = drive->open_loop ? drive->schedule.due_ns : drive->now_ns;
    bool dropped = !drive->measuring && drive->now_ns >= drive->close_ns; /* a warm-up's backlog */
    return due_ns < drive->close_ns && drive->pushed != drive->popped && !dropped ? due_ns
                                                                                  : UINT64_MAX;
}

static void send_due(struct drive *drive)
{
    struct window *window = drive->window;
    unsigned replies = drive->message->replies;
    for (int i = 0; i < SENDS_PER_TURN && next_send_ns(drive) <= drive->now_ns; i++) {
        uint64_t due_ns = next_send_ns(drive);
        struct client *client = drive->free[drive->popped++ % drive->capacity];
        if (client->broken)
            continue;
        if (drive->open_loop) {
            /* Waiting for a free connection is the server's doing. Anything later is ours. */
            client->lag_ns = drive->now_ns - MAX(due_ns, client->due_ns);
            histogram_add(&window->send_lag_ns, client->lag_ns);
            schedule_advance(&drive->schedule);
        }
        client->due_ns = due_ns;
        window->scheduled += replies;
        window->sent += replies;
        if (client_request(client, drive->message))
            drive->awaited += replies;
        else
            window->failed += replies;
        drive->now_ns = clock_now_ns();
    }
}

static void record_reply(struct drive *drive, const struct client *client)
{
    struct window *window = drive->window;
    uint64_t latency_ns = drive->now_ns - client->due_ns;
    int64_t offset_ns = (int64_t)(client->due_ns - drive->start_ns);
    histogram_add(&window->latency_ns, latency_ns);
    window->completed++;
    window->last_reply_ns = drive->now_ns - drive->start_ns;
    if (offset_ns >= 0) {
        uint64_t slice =
            (uint64_t)offset_ns * TALLY_TIMELINE_SLICES / (drive->close_ns - drive->start_ns);
        uint64_t *floor_ns = &window->floor_ns[slice * TALLY_SLICES / TALLY_TIMELINE_SLICES];
        window->timeline_ns[slice] = MAX(window->timeline_ns[slice], latency_ns);
        if (drive->open_loop)
            *floor_ns = *floor_ns ? MIN(*floor_ns, latency_ns) : latency_ns;
    }
    if (drive->measuring && drive->trial->samples) {
        struct sample sample = {offset_ns, latency_ns, client->lag_ns,
                                drive->trial->shard.first + (client - drive->trial->clients)};
        fwrite(&sample, sizeof sample, 1, drive->trial->samples);
    }
}

/* Returns whether there was anything to take. */
static bool take_news(struct drive *drive)
{
    bool any = false;
    for (struct news news; client_next(&news); any = true) {
        drive->now_ns = clock_now_ns();
        if (news.client->message == &drive->trial->slow_message)
            continue;
        drive->awaited -= news.completed + news.failed;
        drive->window->failed += news.failed;
        for (unsigned i = 0; i < news.completed; i++)
            record_reply(drive, news.client);
        if (news.completed && news.client->awaited == 0 && !news.client->broken)
            push_free(drive, news.client);
        send_due(drive);
    }
    return any;
}

static bool finished(const struct drive *drive)
{
    if (trial_interrupted || drive->now_ns >= drive->give_up_ns)
        return true;
    if (drive->awaited > 0 || next_send_ns(drive) != UINT64_MAX)
        return false;
    bool server_gone =
        drive->pushed == drive->popped || drive->trial->tally.lost == drive->trial->tally.proven;
    return drive->now_ns >= drive->close_ns || server_gone;
}

static void make_slow_calls(struct drive *drive)
{
    struct trial *trial = drive->trial;
    struct client *callers = trial->clients + trial->shard.connections;
    if (!drive->measuring || drive->now_ns - drive->start_ns < trial->options->duration_ns / 4)
        return;
    for (; drive->slow_calls < trial->shard.slow_calls; drive->slow_calls++)
        client_request(&callers[drive->slow_calls], &trial->slow_message);
}

static void run(struct drive *drive)
{
    struct window *window = drive->window;
    uint64_t tick_ns = 0;
    while (!finished(drive)) {
        uint64_t turn_ns = drive->now_ns, sent = window->sent;
        if (turn_ns >= tick_ns) {
            tick_ns =
                MIN(turn_ns + TICK_NS, turn_ns < drive->close_ns ? drive->close_ns : UINT64_MAX);
            progress_show(turn_ns >= drive->close_ns ? "Draining"
                          : drive->measuring         ? "Measuring"
                                                     : "Warming up",
                          (double)(turn_ns - drive->start_ns) /
                              (double)(drive->close_ns - drive->start_ns),
                          window->completed, "replies");
            make_slow_calls(drive);
        }
        send_due(drive);
        uint64_t wake_ns =
            drive->trial->tally.spins ? turn_ns : MAX(MIN(next_send_ns(drive), tick_ns), turn_ns);
        wire_wait(wake_ns > drive->now_ns ? wake_ns : 0);
        bool worked = take_news(drive) || window->sent != sent;

        drive->now_ns = clock_now_ns();
        window->busy_ns += worked ? drive->now_ns - turn_ns : 0;
        if (drive->now_ns > wake_ns)
            window->longest_stall_ns = MAX(window->longest_stall_ns, drive->now_ns - wake_ns);
    }
}

static void count_unanswered(struct drive *drive)
{
    struct window *window = drive->window;
    uint64_t closed_ns = MIN(drive->now_ns, drive->close_ns);
    uint64_t unsent =
        drive->open_loop ? schedule_skip(&drive->schedule, closed_ns) * drive->message->replies : 0;
    window->scheduled += unsent;
    window->unanswered = unsent + drive->awaited;
    window->unanswered_wait_ns = drive->now_ns - closed_ns;
}

void trial_drive(struct trial *trial, const struct message *message, uint64_t duration_ns,
                 bool measuring)
{
    const struct options *options = trial->options;
    const struct shard *shard = &trial->shard;
    struct window *window = &trial->tally.window;
    memset(window, 0, sizeof *window);
    struct drive drive = {trial, window, message, options->rate_per_s > 0, measuring};
    drive.capacity = shard->active;
    drive.free = reallocarray(NULL, drive.capacity, sizeof(struct client *));
    if (!drive.free)
        err(EXIT_FAILURE, "cannot list the active connections");
    for (struct client *client = trial->clients; client < trial->clients + shard->connections;
         client++) {
        if (client->active && client->awaited == 0)
            push_free(&drive, client);
        drive.awaited += client->awaited;
    }
    window->scheduled = drive.awaited; /* what the warm-up left unanswered is not forgotten */

    uint64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    drive.start_ns = drive.now_ns = clock_now_ns();
    drive.close_ns = drive.now_ns + duration_ns;
    drive.give_up_ns = drive.close_ns + options->timeout_ns;
    if (drive.open_loop)
        drive.schedule =
            schedule_start(options->arrivals, shard->rate_per_s / message->replies,
                           measuring ? shard->seed : ~shard->seed, drive.now_ns, shard->phase);
    run(&drive);

    window->end_ns = drive.now_ns - drive.start_ns;
    window->cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
    window->cpu_beside_server_ns = shard->beside_server ? window->cpu_ns : 0;
    if (!trial->tally.spins) /* its turns include the time asleep, and its neighbours' turns */
        window->busy_ns = MIN((uint64_t)((double)window->cpu_ns * shard->crowding), window->end_ns);
    count_unanswered(&drive);
    free(drive.free);
}
