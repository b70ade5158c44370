/* Takes the place of the checks of the process, on a system that has no /proc like Linux's. */
#include "tools/check/check.h"

static bool not_here(void)
{
    return peer_fail(NULL, "this check needs Linux");
}

static struct feature has_proc = {"Linux's /proc", not_here};

const struct check checks_process[] = {
    {"process", "it does not leak, spin or hoard memory", not_here, "Run it on Linux.",
     .needs = &has_proc},
    {NULL},
};
const struct check checks_echo_process[] = {{NULL}}, checks_chat_process[] = {{NULL}};
