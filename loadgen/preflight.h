/* Limits that can be known before the first connection. */
#pragma once

#include "loadgen/options.h"

/* Raises the soft descriptor limit. Exits with the cause and the remedy if the trial cannot fit. */
void preflight_check(const struct options *options);
