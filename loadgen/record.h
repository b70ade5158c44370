/* A trial as JSON. docs/results.md describes every field. */
#pragma once

#include "loadgen/verdict.h"

#include <jansson.h>

json_t *record_make(const struct trial *trial, const struct verdict *verdict);
