#include "os/linux/procfile.h"

#include <linux/limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool procfile_read(struct procfile *file, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    size_t length = 0;
    FILE *stream = fopen(path, "re");
    if (stream) {
        length = fread(file->text, 1, sizeof file->text - 1, stream);
        fclose(stream);
    }
    file->text[length] = '\0';
    return length > 0;
}

uint64_t procfile_field(const struct procfile *file, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = file->text; (at = strstr(at, key)); at += length) {
        if ((at == file->text || at[-1] == '\n') && at[length] == ':') {
            char *unit;
            uint64_t value = strtoull(at + length + 1, &unit, 10);
            return strncmp(unit, " kB", 3) == 0 ? value * 1024 : value;
        }
    }
    return 0;
}

uint64_t procfile_word(const char *text, int index)
{
    for (; index > 0; index--) {
        text += strcspn(text, " \t\n");
        text += strspn(text, " \t\n");
    }
    return strtoull(text, NULL, 10);
}
