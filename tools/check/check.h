/* The checks. Each list ends with an entry that has no name. */
#pragma once

#include "tools/check/peer.h"

#include <sys/types.h>

#define BIGGEST_TARGET "/bytes/16777216"
enum { BIGGEST_BYTES = 16777216, CHAT_CLIENTS = 5000 };

/* What a server need not have. The checks of it are skipped if the probe finds none. */
struct feature {
    const char *name;
    bool (*probe)(void);
    bool probed, present;
};

struct check {
    const char *name, *claim;
    bool (*run)(void);
    const char *likely_mistake;
    bool heavy; /* it moves a lot of data or waits for the server, so it may take ten timeouts */
    bool needs_pid, needs_descriptors;
    bool is_general; /* for any protocol */
    struct feature *needs;
};

struct check_settings {
    pid_t server_pid;   /* 0 if not given */
    size_t descriptors; /* the server's limit; 0 if not given */
    size_t clients;
    uint64_t timeout_ns;
    uint64_t idle_timeout_ns; /* the server's; 0 if not given */
};

extern struct check_settings check_settings;
extern struct feature idle_timeout;
extern const struct check checks_protocol[], checks_bodies[], checks_pressure[], checks_process[],
    checks_push[], checks_websocket[], checks_general[], checks_echo[], checks_chat[],
    checks_timeouts[], checks_echo_process[], checks_chat_process[];

void check_pause_ms(unsigned ms);

/* `count` copies of `text`, in memory that lasts until the check ends. */
char *check_repeat(const char *text, size_t count);

bool check_another_is_served(const char *meanwhile);
bool check_room_is_used(void); /* by a new client, after descriptors had run out */

/* Sends the pattern from `start` on, without reading, until the server takes no more. */
bool echo_stuff(struct peer *peer, size_t start, struct peer *other, size_t most, size_t *total);
bool echo_gets_back(struct peer *slow, size_t start, size_t total);

enum { STALLED_CLIENTS = 32 };

/* Each has sent the pattern without reading, until the server had more than it could send back. */
struct stalled_clients {
    struct peer *peers[STALLED_CLIENTS];
    size_t sent_bytes[STALLED_CLIENTS];
};

bool echo_stall_many(struct stalled_clients *stalled);

/* A client never reads, while another talks on. True if the server closes it. Both then leave. */
bool chat_stall_for_ever(void);

/* A client comes, and leaves while the server has lines for it that it could not send. */
bool chat_leave_behind(void);

/* Returns the chat client that did so, or NULL if it could not. */
struct peer *chat_fall_behind_and_catch_up(void);

/* POST /publish, on a connection of its own. */
bool check_publish(const char *message);

/* Resets connections at every stage of a request, from none to the middle of a long reply. */
bool check_reset_everywhere(void);

/* These look at the server's process, which takes Linux and its id. The words go into a failure. */
bool process_sleeps(void);
bool process_rests(const struct peer *peer, const char *when);
bool process_leaves_no_descriptor(bool (*play)(void), const char *what);
bool process_stops_growing(bool (*play_round)(void), int rounds, long least_growth_bytes,
                           const char *who);
