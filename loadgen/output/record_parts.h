/* The record's fields that take its requests apart: by status, by kind, by time and by client. */
#pragma once

#include "loadgen/stats/figures.h"
#include "loadgen/trial/trial.h"

#include <jansson.h>

/* An object with latency_us and latency_flags. The arguments are those of figures_percentile. */
json_t *record_latency(const struct histogram *histogram, uint64_t unanswered, uint64_t wait_ns,
                       bool known);

/* Adds statuses, and those of by_request, ramp, slow_clients, heartbeats and tls that apply. */
void record_add_parts(json_t *record, const struct trial *trial, const struct figures *figures);

/* The mean body of one kind of request's replies; null if none was read. */
json_t *record_mean_reply_bytes(const struct trial *trial, size_t kind);
