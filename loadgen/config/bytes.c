#include "loadgen/config/bytes.h"

#include "cli/quantity.h"
#include "loadgen/config/variables.h"
#include "os/exit_status.h"
#include "protocol/pattern.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *filled_copy(const char *text)
{
    variables_check(text, false);
    struct bytes copy = {NULL};
    FILE *stream = open_memstream(&copy.data, &copy.length);
    if (!stream)
        err(EXIT_FAILURE, "cannot build the request");
    variables_write_filled(stream, text);
    fclose(stream);
    return copy.data;
}

struct bytes bytes_from_escapes(const char *option, const char *given)
{
    static const char letters[] = "rnt\\", meanings[] = "\r\n\t\\";
    char *text = filled_copy(given);
    size_t length = 0;
    for (const char *at = text; *at; length++) {
        if (*at != '\\') {
            text[length] = *at++;
        } else if (at[1] && strchr(letters, at[1])) {
            text[length] = meanings[strchr(letters, at[1]) - letters];
            at += 2;
        } else if (at[1] == 'x' && isxdigit((uint8_t)at[2]) && isxdigit((uint8_t)at[3])) {
            text[length] = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 4;
        } else {
            errx(EXIT_USAGE, "--%s has an unknown escape. Use \\r, \\n, \\t, \\\\ or \\xHH.",
                 option);
        }
    }
    return (struct bytes){text, length};
}

struct bytes bytes_from_file(const char *option, const char *path, size_t most)
{
    FILE *file = fopen(path, "re");
    struct bytes bytes = {malloc(most + 1)};
    if (file && bytes.data)
        bytes.length = fread(bytes.data, 1, most + 1, file);
    if (!file || !bytes.data || ferror(file))
        errx(EXIT_USAGE, "--%s cannot read %s: %s. Check the path.", option, path, strerror(errno));
    if (bytes.length > most)
        errx(EXIT_USAGE, "--%s: %s is over %zu MiB. Give a smaller file.", option, path,
             most >> 20);
    fclose(file);
    char *fitted = realloc(bytes.data, bytes.length + 1);
    return (struct bytes){fitted ? fitted : bytes.data, bytes.length};
}

char *bytes_as_text(struct bytes file, const char *path)
{
    static const char mark[] = "\xef\xbb\xbf";
    if (memchr(file.data, '\0', file.length))
        errx(EXIT_USAGE, "%s is not UTF-8 text. Save it as UTF-8.", path);
    file.data[file.length] = '\0';
    return strncmp(file.data, mark, strlen(mark)) == 0 ? file.data + strlen(mark) : file.data;
}

struct bytes bytes_of_pattern(const char *option, const char *size, size_t most)
{
    uint64_t length;
    if (!quantity_bytes(size, &length) || length > most)
        errx(EXIT_USAGE, "--%s cannot be '%s'. Give a size like 64K, up to %zuM.", option, size,
             most >> 20);
    struct bytes bytes = {malloc(length + 1), length};
    if (!bytes.data)
        err(EXIT_FAILURE, "cannot make the body");
    for (size_t i = 0; i < length; i++)
        bytes.data[i] = PATTERN_ALPHABET[i % PATTERN_PERIOD];
    return bytes;
}
