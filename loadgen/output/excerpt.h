/* A server's own bytes may hold anything, so they are shown on the terminal and are in no record.
 */
#pragma once

#include "loadgen/trial/trial.h"

/* For a trial that failed: the start of what could not be understood, if there was any. */
void excerpt_print(FILE *stream, const struct trial *trial);
