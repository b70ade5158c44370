/* The heap of timers, beside a plain array. */
#include "os/clock.h"
#include "servers/common/waits.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { DESCRIPTORS = 200, STEPS = 20000 };

static uint64_t soonest(const uint64_t ends_ns[static DESCRIPTORS])
{
    uint64_t found = UINT64_MAX;
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        if (ends_ns[fd] && ends_ns[fd] < found)
            found = ends_ns[fd];
    return found;
}

TEST(timers_end_in_order_whatever_was_started_and_stopped)
{
    uint64_t ends_ns[DESCRIPTORS] = {0};
    unsigned short seed[3] = {1, 2, 3};
    for (int step = 0; step < STEPS; step++) {
        int fd = (int)(nrand48(seed) % DESCRIPTORS);
        assert_int_equal(waits_has(fd), ends_ns[fd] > 0);
        ends_ns[fd] = ends_ns[fd] ? 0 : 1 + (uint64_t)nrand48(seed) % 500; /* long past */
        if (ends_ns[fd])
            waits_start(fd, ends_ns[fd]);
        else
            waits_stop(fd);
        assert_int_equal(waits_next_ns(), soonest(ends_ns));
    }
    for (int fd; (fd = waits_next_over()) >= 0; ends_ns[fd] = 0)
        assert_int_equal(ends_ns[fd], soonest(ends_ns));
    assert_int_equal(soonest(ends_ns), UINT64_MAX);
}

TEST(a_timer_that_has_not_run_out_stays)
{
    waits_start(7, clock_now_ns() + 3600 * NS_PER_S);
    assert_int_equal(waits_next_over(), -1);
    assert_true(waits_has(7));
    waits_stop(7);
    waits_stop(7);
    assert_int_equal(waits_next_ns(), UINT64_MAX);
}

int main(void)
{
    waits_init(DESCRIPTORS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_end_in_order_whatever_was_started_and_stopped),
        cmocka_unit_test(a_timer_that_has_not_run_out_stays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
