#include "loadgen/config/variables.h"

#include "os/exit_status.h"

#include <ctype.h>
#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define OPENING "{env:"
#define HIDDEN "***"

struct variable {
    size_t written_bytes; /* with its braces; 0 if `text` does not start with one */
    char name[128];
};

static struct variable variable_at(const char *text)
{
    struct variable variable = {0};
    if (strncmp(text, OPENING, strlen(OPENING)) != 0)
        return variable;
    const char *name = text + strlen(OPENING);
    size_t length = 0;
    while (isalnum((uint8_t)name[length]) || name[length] == '_')
        length++;
    if (length > 0 && length < sizeof variable.name && name[length] == '}') {
        memcpy(variable.name, name, length);
        variable.written_bytes = strlen(OPENING) + length + 1;
    }
    return variable;
}

void variables_check(const char *text, bool is_path)
{
    for (const char *at = text; *at; at++) {
        struct variable variable = variable_at(at);
        if (!variable.written_bytes)
            continue;
        const char *value = getenv(variable.name);
        if (!value)
            errx(EXIT_USAGE, "{env:%s} has no value. Export %s.", variable.name, variable.name);
        for (; *value; value++)
            if (is_path ? !isgraph((uint8_t)*value) : iscntrl((uint8_t)*value) && *value != '\t')
                errx(EXIT_USAGE, "%s holds %s. Remove it.", variable.name,
                     is_path ? "a character that a path cannot have, such as a space"
                             : "a control character, such as a line break");
    }
}

void variables_write_filled(FILE *stream, const char *text)
{
    while (*text) {
        struct variable variable = variable_at(text);
        const char *value = variable.written_bytes ? getenv(variable.name) : NULL;
        if (value)
            fputs(value, stream);
        else
            fputc(*text, stream);
        text += value ? variable.written_bytes : 1;
    }
}

static void write_field(FILE *stream, const char *field, size_t length)
{
    const char *equals = memchr(field, '=', length), *value = equals ? equals + 1 : field;
    size_t value_bytes = length - (size_t)(value - field);
    bool is_plain = value_bytes == 0 || variable_at(value).written_bytes == value_bytes;
    fwrite(field, 1, is_plain ? length : length - value_bytes, stream);
    fputs(is_plain ? "" : HIDDEN, stream);
}

struct shown variables_shown(const char *target)
{
    struct shown shown = {""};
    FILE *stream = fmemopen(shown.text, sizeof shown.text - 1, "w");
    if (!stream)
        return shown;
    const char *scheme_end = target[0] == '/' ? NULL : strstr(target, "://");
    const char *host = scheme_end ? scheme_end + strlen("://") : target;
    const char *user_end = memrchr(host, '@', strcspn(host, "/"));
    if (user_end) {
        fprintf(stream, "%.*s" HIDDEN, (int)(host - target), target);
        target = user_end;
    }
    size_t length = strcspn(target, "?#");
    fwrite(target, 1, length, stream);
    for (target += length; *target && *target != '#'; target += length) {
        fputc(*target++, stream);
        length = strcspn(target, "&#");
        write_field(stream, target, length);
    }
    fclose(stream);
    return shown;
}
