#include "loadgen/output/excerpt.h"

#include <ctype.h>
#include <sys/param.h>

enum { EXCERPT_BYTES = 240 };

/* With the escapes of --expect, so that no terminal acts on them. */
static void print_escaped(FILE *stream, const char *what, const char *bytes, size_t length)
{
    fprintf(stream, "%s: \"", what);
    for (size_t i = 0; i < MIN(length, EXCERPT_BYTES); i++) {
        uint8_t byte = (uint8_t)bytes[i];
        if (byte == '\r' || byte == '\n')
            fputs(byte == '\r' ? "\\r" : "\\n", stream);
        else
            fprintf(stream, isprint(byte) && byte != '\\' ? "%c" : "\\x%02x", byte);
    }
    fputs("\"\n", stream);
}

void excerpt_print(FILE *stream, const struct trial *trial)
{
    const struct connection_stats *seen = &trial->stats.connections;
    if (seen->bad_reply_bytes && (seen->faults[FAULT_MALFORMED] || trial->options->url.raw))
        print_escaped(stream, "The wrong reply", seen->bad_reply, seen->bad_reply_bytes);
    else if (seen->passed_over.count)
        print_escaped(stream, "The last message that did not match", seen->passed_over.last,
                      seen->passed_over.last_bytes);
}
