/*
 * A short part of a window. If the machine paused either side during it, all its requests are set
 * aside from the net latency, fast and slow alike. No request is set aside for being slow.
 */
#pragma once

#include "loadgen/monitor/pauses.h"
#include "loadgen/stats/window.h"

enum { MAX_ROUTE_REPLIES = 1 << 16 }; /* a segment that has more is cut short for the routes */

struct segment {
    struct pause_monitor *pauses; /* NULL if they are not watched */
    uint64_t start_ns;
    uint64_t server_ran_ns; /* pauses->watched_run_ns at the start */
    uint64_t generator_stall_ns;
    uint64_t earlier_pause_ns; /* that made the queue behind which it began */
    uint64_t server_stall_ns;  /* the longest; 0 if there was none */
    uint64_t usual_work_ns;    /* the sum of the fastest latencies of its replies' kinds */
    uint64_t silent_since_ns, probed_ns, looked_ns;
    bool paused; /* known before its end, or it began behind the queue of a paused segment */
    struct histogram latency_ns;
    size_t route_replies;
    struct route_reply {
        int part; /* of the window's breakdown */
        uint64_t latency_ns;
    } by_route[MAX_ROUTE_REPLIES]; /* last */
};

void segment_begin(struct segment *segment, struct pause_monitor *pauses);

/* An iteration of the loop ended `stall_ns` late, after `steps` sends and reads of `bytes`. */
void segment_note_stall(struct segment *segment, uint64_t stall_ns, size_t steps, uint64_t bytes);

/*
 * For each reply in an open loop, with the lowest latency that its kind of request has had. A stall
 * and the queue behind it share a segment, so each segment counts as one at most.
 */
void segment_note_reply(struct segment *segment, uint64_t latency_ns, uint64_t fastest_ns);

/* For each reply, if there are several routes. */
void segment_note_route(struct segment *segment, int part, uint64_t latency_ns);

/* Call it in each iteration of a spinning loop. Looks at a server that has gone silent. */
void segment_note_silence(struct segment *segment, uint64_t now_ns, bool owes_reply, bool replied);

/*
 * For a turn that runs long, because its server is never idle. Looks once in `interval_ns` whether
 * the machine has taken much of that time, so that the turn can stop before a long queue forms.
 */
bool segment_is_disturbed(struct segment *segment, uint64_t now_ns, uint64_t interval_ns);

/* Moves its latencies to the window, and begins the next. */
void segment_end(struct segment *segment, struct window *window, uint64_t now_ns,
                 bool requests_waiting);
