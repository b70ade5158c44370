/*
 * {env:NAME} in a request keeps a value off the command line, which other users can read. It is
 * filled in only when a request is written.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Exits unless each variable is set, and holds only what may stand there. */
void variables_check(const char *text, bool is_path);

void variables_write_filled(FILE *stream, const char *text);

/* A path or a URL as it may be shown: without its password and its query's values. */
struct shown {
    char text[4200];
};
struct shown variables_shown(const char *target);
