/* Which requests are set aside for the machine's pauses, and what counts as the server's stall. */
#include "loadgen/trial/segment.h"
#include "os/clock.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define US NS_PER_US
#define MS NS_PER_MS

enum { FAST_REPLIES = 20, FAST_NS = 50 * US };

/* One segment of 20 ms, with some fast replies and one more. */
static const struct example {
    const char *what;
    uint64_t latency_ns;
    struct schedstat server, sibling, generator; /* what each thread did meanwhile */
    uint64_t generator_stall_ns;
    bool set_aside;
    unsigned stalls, computing;
} examples[] = {
    {"nothing happened", FAST_NS, {1 * MS, 0, 20}},
    {"waking up is no pause", FAST_NS, {1 * MS, 400 * US, 40}},
    {"the server waited for its CPU", 3 * MS, {1 * MS, 3 * MS, 20}, .set_aside = true},
    {"the generator waited for its CPU", 3 * MS, .generator = {15 * MS, 3 * MS, 2},
     .set_aside = true},
    {"the generator stood still", 3 * MS, .generator_stall_ns = 3 * MS, .set_aside = true},
    {"the server waited for a thread of its own", 3 * MS, {1 * MS, 3 * MS, 20}, {3 * MS, 0, 1}},
    {"the server slept", 15 * MS, {1 * MS, 0, 20}, .stalls = 1},
    {"the server computed", 15 * MS, {16 * MS, 0, 20}, .stalls = 1, .computing = 1},
    {"a small pause does not excuse a stall", 15 * MS, {1 * MS, 1 * MS, 20}, .stalls = 1},
    {"a long pause is no stall", 15 * MS, {1 * MS, 15 * MS, 20}, .set_aside = true},
    {"a pause does not hide a longer sleep",
     30 * MS,
     {1 * MS, 8 * MS, 20},
     .set_aside = true,
     .stalls = 1},
    {"the pauses of both sides add up",
     24 * MS,
     {1 * MS, 12 * MS, 20},
     .generator = {1 * MS, 12 * MS, 2},
     .set_aside = true},
    {"a pause does not hide computing",
     30 * MS,
     {16 * MS, 15 * MS, 20},
     .set_aside = true,
     .stalls = 1,
     .computing = 1},
};

/* Stands for a thread's /proc/PID/schedstat. */
static int file_with(struct schedstat counts)
{
    int fd = memfd_create("schedstat", 0);
    dprintf(fd, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", counts.run_ns, counts.wait_ns,
            counts.timeslices);
    return fd;
}

static void reply(struct segment *segment, uint64_t latency_ns)
{
    histogram_add(&segment->latency_ns, latency_ns);
    segment_note_reply(segment, latency_ns, FAST_NS);
}

static struct window window;
static struct segment segment;
static struct pause_monitor monitor;

static void play(const struct example *example, bool requests_waiting)
{
    static const struct busy_threads busy;
    window_clear(&window);
    monitor = (struct pause_monitor){.busy = &busy, .count = 2};
    monitor.generator.fd = file_with(example->generator);
    monitor.server[0].fd = file_with(example->server);
    monitor.server[1].fd = file_with(example->sibling);
    segment = (struct segment){&monitor};

    for (int i = 0; i < FAST_REPLIES; i++)
        reply(&segment, FAST_NS);
    reply(&segment, example->latency_ns);
    segment_note_stall(&segment, example->generator_stall_ns, 1, 0);
    segment_end(&segment, &window, 20 * MS, requests_waiting);
}

TEST(each_example)
{
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        const struct example *example = &examples[i];
        play(example, false);
        pauses_close(&monitor);
        if (window.latency_ns.count != FAST_REPLIES + 1 ||
            window.net_latency_ns.count != (example->set_aside ? 0 : FAST_REPLIES + 1) ||
            window.stalls.count != example->stalls || window.stalls.computing != example->computing)
            fail_msg("%s: %" PRIu64 " kept, %" PRIu64 " stalls, %" PRIu64 " computing",
                     example->what, window.net_latency_ns.count, window.stalls.count,
                     window.stalls.computing);
    }
}

TEST(the_queue_behind_a_pause_is_set_aside_with_it)
{
    for (int waiting = 0; waiting <= 1; waiting++) {
        play(&(struct example){"a pause", 3 * MS, {1 * MS, 3 * MS, 20}}, waiting);
        reply(&segment, 2 * MS);
        segment_end(&segment, &window, 40 * MS, false);
        pauses_close(&monitor);
        assert_int_equal(window.net_latency_ns.count, !waiting);
    }
}

TEST(a_long_turn_notices_that_another_program_has_the_cpu)
{
    for (uint64_t wait_ns = 1 * MS; wait_ns <= 10 * MS; wait_ns *= 10) {
        play(&examples[0], false);
        close(monitor.server[0].fd);
        monitor.server[0].fd = file_with((struct schedstat){11 * MS, wait_ns, 21});
        assert_false(segment_is_disturbed(&segment, 30 * MS, 20 * MS));
        assert_int_equal(segment_is_disturbed(&segment, 40 * MS, 20 * MS), wait_ns == 10 * MS);
        pauses_close(&monitor);
    }
}

TEST(copying_a_large_body_is_no_pause)
{
    segment = (struct segment){0};
    segment_note_stall(&segment, 3 * MS, 1, 1 << 20);
    assert_int_equal(segment.generator_stall_ns, 0);
    segment_note_stall(&segment, 3 * MS, 1, 64);
    assert_true(segment.generator_stall_ns > 2 * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_example),
        cmocka_unit_test(a_long_turn_notices_that_another_program_has_the_cpu),
        cmocka_unit_test(copying_a_large_body_is_no_pause),
        cmocka_unit_test(the_queue_behind_a_pause_is_set_aside_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
