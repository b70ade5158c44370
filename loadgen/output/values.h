/* JSON values that are null where the figure is not known. */
#pragma once

#include "os/clock.h"

#include <jansson.h>
#include <math.h>
#include <stdbool.h>

static inline json_t *real_if(bool known, double value)
{
    return known && isfinite(value) ? json_real(value) : json_null();
}

static inline json_t *integer_if(bool known, uint64_t value)
{
    return known ? json_integer((json_int_t)value) : json_null();
}

static inline json_t *count(uint64_t value)
{
    return integer_if(true, value);
}

static inline json_t *us_if(bool known, uint64_t time_ns)
{
    return real_if(known, (double)time_ns / NS_PER_US);
}

static inline double seconds(uint64_t time_ns)
{
    return (double)time_ns / NS_PER_S;
}

/* These two give null for NAN. */
static inline json_t *real(double value)
{
    return real_if(true, value);
}

static inline json_t *whole(double value)
{
    return isnan(value) ? json_null() : count((uint64_t)value);
}
