/*
 * The limits on what a user may ask for. The c10k command checks experiment files against the same
 * ones: it reads this file, so keep each line in the form "NAME = NUMBER,".
 */
#pragma once

enum {
    MAX_CONNECTIONS = 10000000,
    MAX_RATE_PER_S = 1000000000,
    MAX_PIPELINE = 1000,
    MAX_SLOW_CALLS = 1000,
    MAX_WORKERS = 1024,
    MAX_PAIRED_SERVERS = 32,
    MAX_DURATION_S = 86400,
    MAX_DELAY_S = 10,            /* of /sleep, /wait, /spin and /compute */
    MAX_REQUEST_LINES = 1000000, /* of --requests */
    MAX_DISTINCT_REQUESTS = 100000,
    MAX_ALL_BODIES_BYTES = 268435456,
    MAX_REQUEST_FILE_BYTES = 1073741824,
    MAX_WEIGHT = 1000000000,
    MAX_VARYING_ROUTES = 200, /* that are named */
    MAX_REQUESTS_PER_CONNECTION = 1000000000,
    MAX_SLOW_BYTES_PER_S = 16777216,
    MAX_REQUEST_BODY_BYTES = 16777216,
    MAX_REPLY_BODY_BYTES = 16777216, /* of /bytes/N */
    MAX_MESSAGE_BYTES = 1048576,     /* of /publish */
    MIN_MESSAGE_BYTES = 32,          /* of the generator, which numbers them */
    MAX_DESCRIPTORS = 2097152,       /* some containers allow 2^30, too many to size a table by */
    RESERVED_DESCRIPTORS = 16,       /* what a process needs besides its connections */
    SOCKET_BYTES = 5250,             /* kernel memory for one end of an idle connection */
};
