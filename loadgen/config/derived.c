#include "loadgen/config/derived.h"

#include "loadgen/config/request_file.h"
#include "loadgen/config/variables.h"
#include "os/clock.h"
#include "os/exit_status.h"

#include <err.h>
#include <inttypes.h>
#include <string.h>

void derived_find_peer(struct options *options)
{
    options->peer = options->url;
    if (!options->connect_to)
        return;
    char url[300];
    const char *colon = strrchr(options->connect_to, ':');
    bool has_port = colon && !strchr(colon, ']');
    snprintf(url, sizeof url, "http://%s", options->connect_to);
    if (url_parse(url, &options->peer) || strpbrk(options->connect_to, "/?#"))
        errx(EXIT_USAGE,
             "--connect-to cannot be '%.100s'. Give one address, like 10.0.0.5, 10.0.0.5:8443 or "
             "[::1]:8443.",
             variables_shown(options->connect_to).text);
    if (!has_port)
        options->peer.port = options->url.port;
}

void derived_list_requests(struct options *options, const char *const *varying, size_t count)
{
    if (options->requests_path && (options->mix.count || options->method || options->body.data))
        errx(EXIT_USAGE, "--requests gives each request its path, method and body. Drop --mix, -X, "
                         "--body and --body-bytes.");
    if (options->requests_path)
        options->mix = request_file_read(options->requests_path);
    options->has_mix = options->mix.count > 0;
    if (!options->has_mix && count)
        errx(EXIT_USAGE, "--varying is for the routes of --requests or --mix. Use --any-body.");
    static char wait_path[40];
    snprintf(wait_path, sizeof wait_path, "/wait/%" PRIu64, options->wait_ns / NS_PER_MS);
    if (!options->has_mix)
        requests_add(
            &options->mix,
            (struct request_kind){.weight = 1, .target = options->wait_ns ? wait_path : NULL});
    requests_complete(&options->mix, options->method, options->body);
    options->routes = routes_group(&options->mix, options->requests_path);
    for (size_t i = 0; i < count; i++)
        routes_let_vary(&options->routes, varying[i]);
}
