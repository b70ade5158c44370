#include "loadgen/config/conflicts.h"

#include "loadgen/config/variables.h"
#include "os/clock.h"
#include "os/exit_status.h"

#include <err.h>
#include <string.h>

enum { MAX_BATCH_BYTES = 64 * 1024 * 1024 };

static void refuse_if(bool wrong, const char *message)
{
    if (wrong)
        errx(EXIT_USAGE, "%s", message);
}

static void check_transport(const struct options *options)
{
    bool raw = options->url.raw;
    refuse_if(raw && !(options->send.length && options->expect.length),
              "tcp:// has no protocol of its own. Give both --send and --expect.");
    refuse_if(raw && options->headers.count, "tcp:// sends no headers. Drop -H, or use http://.");
    refuse_if(raw && (options->method || options->body.data || options->has_mix ||
                      options->statuses.given || options->heartbeat_path),
              "tcp:// has no methods, bodies, paths or statuses. Use --send, or http://.");
    refuse_if(raw && options->slow_path, "--slow-path needs an http:// URL.");
    refuse_if(!raw && options->send.data,
              "--send is for plain TCP. Use --body, or a tcp://HOST:PORT URL.");
    refuse_if(!options->url.tls && (options->ca_path || options->insecure),
              "--ca and --insecure are for TLS. Use an https:// or wss:// URL, or c10k's --tls.");
    refuse_if(!options->url.tls && options->cert_path,
              "--cert is for TLS. Use an https:// or wss:// URL, or c10k's --tls.");
    refuse_if(options->key_path && !options->cert_path, "--key needs its certificate. Add --cert.");
    refuse_if(options->unix_path && options->connect_to,
              "--unix and --connect-to both say where to connect. Drop one of the two.");
    refuse_if(options->ca_path && options->insecure,
              "--insecure would leave --ca unused. Drop one of the two.");
    refuse_if(options->server_stats && (raw || options->server_pid),
              "--server-stats asks over HTTP, in place of --server-pid. Drop one of the two.");
    refuse_if(options->unix_path && options->source_count,
              "a Unix socket has no source address. Drop --source.");
}

static void check_requests(const struct options *options)
{
    refuse_if(options->new_connection && options->pipeline > 1,
              "--new-connection sends one request a connection. Drop --pipeline, or use "
              "--requests-per-connection.");
    refuse_if(options->new_connection && options->requests_per_connection > 1,
              "--new-connection means --requests-per-connection 1. Drop one of the two.");
    refuse_if(options->has_mix && strcmp(options->url.target, "/") != 0,
              "--requests and --mix give the paths, so the URL's would be unused. End it with /.");
    refuse_if(options->mix.count > 1 && options->expect.data,
              "--expect is one body, and there are several requests. Drop one of the two.");
    refuse_if(options->body.length * options->pipeline > MAX_BATCH_BYTES,
              "a pipeline of these bodies is over 64 MiB. Lower --pipeline.");
    size_t all_bytes = 0;
    for (size_t i = 0; i < options->mix.count; i++)
        all_bytes += options->mix.kinds[i].body.length;
    refuse_if(all_bytes * options->pipeline > MAX_ALL_BODIES_BYTES,
              "the bodies of all the requests, times the pipeline, are over 256 MiB. Give fewer.");
    for (size_t i = 0; i < options->mix.count && !options->requests_path; i++)
        for (const struct request_kind *kind = &options->mix.kinds[i], *other = options->mix.kinds;
             other < kind; other++)
            if (!strcmp(kind->method, other->method) && !strcmp(kind->target, other->target))
                errx(EXIT_USAGE, "--mix has %.100s twice. Add the two weights.",
                     variables_shown(kind->target).text);
}

static void check_wait(const struct options *options)
{
    bool is_plain = !options->has_mix && !options->push && !options->url.raw &&
                    !options->url.websocket && !options->method && !options->body.data;
    bool one_at_a_time =
        options->pipeline == 1 && !options->new_connection && !options->requests_per_connection;
    refuse_if(options->wait_ns && !(is_plain && one_at_a_time),
              "--wait sends one GET at a time, on connections that stay open. For another load, "
              "ask for the path /wait/MS.");
    refuse_if(options->wait_ns % NS_PER_MS, "--wait needs whole milliseconds, such as 500ms.");
}

static void check_framing(const struct options *options)
{
    const struct headers *headers = &options->headers;
    bool frames =
        headers_have(headers, "Content-Length") || headers_have(headers, "Transfer-Encoding");
    refuse_if(frames && (options->requests_path || options->publish_message),
              "one Content-Length or Transfer-Encoding cannot describe these bodies. Drop the "
              "header: the right one is added.");
    if (!headers_frame_body(headers, options->body))
        errx(EXIT_USAGE,
             "the Content-Length or Transfer-Encoding header does not describe the body, which has "
             "%zu bytes. Drop the header: the right one is added.",
             options->body.length);
}

static void check_clients(const struct options *options)
{
    bool has_speed = options->slow_send_per_s || options->slow_read_per_s;
    refuse_if(options->slow_calls && !options->slow_path,
              "--slow-calls needs something to ask for. Add --slow-path /sleep/100.");
    refuse_if(options->slow_clients && !has_speed,
              "--slow-clients needs a speed. Add --slow-send 1K, --slow-read 64K or both.");
    refuse_if(has_speed && !options->slow_clients,
              "--slow-send and --slow-read need clients. Add --slow-clients 10%.");
    refuse_if(options->slow_clients >= options->active,
              "--slow-clients leaves no fast client to time. Lower it, or raise --active.");
    refuse_if(options->heartbeat_path && !options->heartbeat_ns,
              "--heartbeat-path needs an interval. Add --heartbeat 5s.");
    refuse_if(options->heartbeat_ns && options->active == options->connections,
              "--heartbeat is for idle connections, and all are active. Lower --active.");
    if (options->workers > options->connections)
        errx(EXIT_USAGE, "%zu workers cannot share %zu connections. Ask for fewer workers.",
             options->workers, options->connections);
}

void conflicts_check(const struct options *options)
{
    check_transport(options);
    check_requests(options);
    check_wait(options);
    check_framing(options);
    check_clients(options);
    int to_stdout = 0;
    const char *paths[] = {options->json_path, options->samples_path, options->hdr_path,
                           options->bad_reply_path};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        to_stdout += paths[i] && strcmp(paths[i], "-") == 0;
    refuse_if(to_stdout > 1, "only one of the outputs can be '-'. Name a file.");
}
