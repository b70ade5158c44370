/* The command line of c10k-load. */
#pragma once

#include "loadgen/config/bytes.h"
#include "loadgen/config/headers.h"
#include "loadgen/config/routes.h"
#include "loadgen/config/schedule.h"
#include "os/limits.h"
#include "protocol/push_reader.h"
#include "protocol/url.h"

#include <sys/types.h>

#define PAYLOAD_PLACE "{payload}" /* in --publish-message */

enum { MAX_INPUTS = 128, MAX_SOURCES = 256, MAX_SUBSCRIPTIONS = 16 };

enum pacing { PACING_AUTO, PACING_SPIN, PACING_SLEEP };

struct options {
    const char *url_text;
    const char *unix_path, *connect_to, *ca_path, *cert_path, *key_path;
    size_t connections, active;
    size_t slow_clients;                       /* among the active ones */
    uint64_t slow_send_per_s, slow_read_per_s; /* bytes; 0 for full speed */
    uint64_t heartbeat_ns;                     /* 0 for none */
    const char *heartbeat_path;
    const char *publish_path, *publish_message;
    const char *subscriptions[MAX_SUBSCRIPTIONS];
    size_t subscription_count;
    uint64_t poll_interval_ns;
    size_t workers; /* 0 for as many as the descriptor limit calls for */
    const char *sources[MAX_SOURCES];
    size_t source_count;
    double rate_per_s; /* 0 for a closed loop; the mean of a ramp */
    struct ramp ramp;
    size_t seed;
    enum arrivals arrivals;
    enum pacing pacing;
    uint64_t duration_ns, warmup_ns, timeout_ns;
    uint64_t wait_ns; /* that each timed request asks the server for; or 0 */
    size_t pipeline;
    size_t requests_per_connection; /* 0 for no limit */
    const char *requests_path;
    struct mix mix;
    struct routes routes;
    const char *method;
    struct bytes body;
    struct headers headers;
    const char *inputs[MAX_INPUTS]; /* the files that are read, which no output may replace */
    size_t input_count;
    const char *slow_path; /* NULL for no slow calls */
    size_t slow_calls;
    struct bytes send, expect;
    const char *json_path, *samples_path, *hdr_path, *bad_reply_path;
    pid_t server_pid, given_pid; /* the first is searched for, unless the second listens */
    char found_name[16];         /* of the process that was found, if none was given */
    enum push_kind push;
    struct url url;
    struct url peer; /* its host and port are connected to: the URL's, or those of --connect-to */
    struct statuses statuses;
    bool has_mix;          /* from --requests or --mix */
    bool numbers_messages; /* each has a payload, which is looked for in those that come */
    bool publish_on_socket, insecure, new_connection, any_body, no_batching, orderly_close,
        server_stats;
    bool reopen_idle, dry_run;
};

/* Exits with one line on bad usage. The result points into `argv`, whose escapes it decodes. */
struct options options_parse(int argc, char **argv);
