#include "loadgen/config/headers.h"

#include "loadgen/config/requests.h"
#include "loadgen/config/variables.h"
#include "os/exit_status.h"

#include <ctype.h>
#include <err.h>
#include <http_parser.h>
#include <stdlib.h>
#include <string.h>

bool headers_add_line(struct headers *headers, const char *line)
{
    size_t name = requests_token_length(line);
    bool clean = name > 0 && line[name] == ':';
    for (const char *at = line; *at; at++)
        clean &= !iscntrl((uint8_t)*at) || *at == '\t';
    if (headers->count == MAX_HEADERS)
        errx(EXIT_USAGE, "too many headers. Give at most %d.", MAX_HEADERS);
    variables_check(line, false);
    headers->lines[headers->count++] = line;
    return clean;
}

static void add_file(struct headers *headers, const char *path)
{
    char *rest = bytes_as_text(bytes_from_file("header", path, 1 << 20), path);
    for (int number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        line += strspn(line, " \t");
        line[strcspn(line, "\r")] = '\0';
        if (*line && *line != '#' && !headers_add_line(headers, line))
            errx(EXIT_USAGE, "%s: line %d is not of the form 'Name: value'. Correct it.", path,
                 number);
    }
}

void headers_add(struct headers *headers, const char *text)
{
    if (text[0] == '@')
        add_file(headers, text + 1);
    else if (!headers_add_line(headers, text))
        errx(EXIT_USAGE,
             "-H needs one line of the form 'Name: value', with no control characters.");
}

bool headers_is_named(const char *line, const char *name)
{
    size_t length = strcspn(name, ":");
    return strncasecmp(line, name, length) == 0 && line[length] == ':';
}

bool headers_have(const struct headers *headers, const char *name)
{
    for (size_t i = 0; headers && i < headers->count; i++)
        if (headers_is_named(headers->lines[i], name))
            return true;
    return false;
}

static bool lists_close(const char *value)
{
    while (*(value += strspn(value, ", \t"))) {
        size_t length = strcspn(value, ", \t");
        if (length == strlen("close") && strncasecmp(value, "close", length) == 0)
            return true;
        value += length;
    }
    return false;
}

bool headers_take_close(struct headers *headers)
{
    size_t count = headers->count;
    headers->count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *line = headers->lines[i];
        if (!headers_is_named(line, "Connection") || !lists_close(strchr(line, ':') + 1))
            headers->lines[headers->count++] = line;
    }
    return headers->count < count;
}

static int on_complete(http_parser *parser)
{
    http_parser_pause(parser, 1);
    return 0;
}

/* It reads the request as a server would. */
bool headers_frame_body(const struct headers *headers, struct bytes body)
{
    if (!headers_have(headers, "Content-Length") && !headers_have(headers, "Transfer-Encoding"))
        return true;
    struct bytes request = {NULL};
    FILE *stream = open_memstream(&request.data, &request.length);
    if (!stream)
        err(EXIT_FAILURE, "cannot build the request");
    fputs("POST / HTTP/1.1\r\n", stream);
    for (size_t i = 0; i < headers->count; i++) {
        variables_write_filled(stream, headers->lines[i]);
        fputs("\r\n", stream);
    }
    fputs("\r\n", stream);
    if (body.length)
        fwrite(body.data, 1, body.length, stream);
    fclose(stream);

    http_parser parser;
    http_parser_init(&parser, HTTP_REQUEST);
    size_t taken =
        http_parser_execute(&parser, &(http_parser_settings){.on_message_complete = on_complete},
                            request.data, request.length);
    free(request.data);
    return taken == request.length && HTTP_PARSER_ERRNO(&parser) == HPE_PAUSED;
}
