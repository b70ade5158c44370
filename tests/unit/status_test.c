/* The rules that a test machine cannot be made to trigger at will, such as hypervisor steal. */
#include "loadgen/trial/status.h"
#include "os/clock.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static struct options options;
static struct trial trial;
static struct window *const window = &trial.stats.window;

/* One second at 1,000 requests/s on two CPUs, with nothing wrong. */
static int healthy(void **state)
{
    (void)state;
    options = (struct options){
        .connections = 10, .rate_per_s = 1000, .duration_ns = NS_PER_S, .timeout_ns = NS_PER_S};
    trial = (struct trial){&options, .stats.measured = true, .stats.connections.verified = 10};
    window->scheduled = window->sent = window->completed = 1000;
    window->end_ns = window->last_reply_ns = NS_PER_S;
    window->busy_ns = window->cpu_beside_server_ns = 20 * NS_PER_MS;
    for (int i = 0; i < 1000; i++) {
        histogram_add(&window->latency_ns, window->floor_ns[i / 100] = 80 * NS_PER_US);
        histogram_add(&window->send_lag_ns, 300);
    }
    trial.server = (struct server_usage){.pid = 1, .cpu_known = true, .cpu_ns = 30 * NS_PER_MS};
    trial.noise = (struct noise){.server.total_ns = NS_PER_S, .generator.total_ns = NS_PER_S};
    return 0;
}

static void assert_verdict(enum status status, bool disturbed)
{
    status_examine_window(window, options.duration_ns, options.timeout_ns, options.rate_per_s);
    struct assessment assessment = status_assess(&trial);
    assert_string_equal(status_name(assessment.status), status_name(status));
    assert_int_equal(assessment.disturbed, disturbed);
}

static void assert_reason(const char *words)
{
    struct assessment assessment = status_assess(&trial);
    if (!strstr(assessment.reason, words))
        fail_msg("the reason is: %s", assessment.reason);
}

TEST(steal_disturbs)
{
    trial.noise.server.steal_ns = 20 * NS_PER_MS;
    assert_verdict(STATUS_OK, false);
    trial.noise.server.steal_ns = 200 * NS_PER_MS;
    assert_verdict(STATUS_OK, true);
}

TEST(only_other_programs_are_other_load)
{
    trial.noise.server.task_ns = 180 * NS_PER_MS;
    trial.noise.generator.task_ns = NS_PER_S;
    noise_discount(&trial.noise, 30 * NS_PER_MS, NS_PER_S);
    assert_verdict(STATUS_OK, true); /* 15% of one CPU, though under 10% of the two */
    noise_discount(&trial.noise, 100 * NS_PER_MS, 0);
    assert_verdict(STATUS_OK, false);
    assert_int_equal(lround(status_assess(&trial).other_load_percent), 5);
}

TEST(interrupts_and_steal_are_taken_off_once)
{
    struct cpu_times times = {.total_ns = 1000, .idle_ns = 800, .steal_ns = 50};
    noise_find_task_time(&times);
    assert_int_equal(times.task_ns, 150);
    times.irq_ns = 40;
    noise_find_task_time(&times);
    assert_int_equal(times.task_ns, 110);
}

/* One second of requests. Each takes `service_s` of one queue, and then its own delay. */
static bool seems_behind(double rate_per_s, double service_s, double delay_s, int shape)
{
    struct window simulated = {0};
    double due_s = 0, free_s = 0;
    while ((due_s -= log1p(-drand48()) / rate_per_s) < 1) {
        double own_s[] = {1, drand48(), -log1p(-drand48()), drand48() < 0.5, due_s > 0.5};
        free_s = fmax(free_s, due_s) + service_s;
        uint64_t latency_ns = (uint64_t)(1e9 * (free_s - due_s + delay_s * own_s[shape])) + 1;
        uint64_t *floor_ns = &simulated.floor_ns[(int)(due_s * WINDOW_SLICES)];
        uint64_t *top_ns = &simulated.timeline_ns[(int)(due_s * WINDOW_TIMELINE_SLICES)];
        *floor_ns = *floor_ns ? MIN(*floor_ns, latency_ns) : latency_ns;
        *top_ns = MAX(*top_ns, latency_ns);
        simulated.completed++;
    }
    status_examine_window(&simulated, NS_PER_S, NS_PER_S, rate_per_s);
    return simulated.behind;
}

TEST(a_server_that_keeps_up_is_not_behind_whatever_its_delays)
{
    int false_alarms = 0, missed = 0;
    srand48(1);
    for (int i = 0; i < 2000; i++) {
        double rate_per_s = 5 * pow(400, drand48()), delay_s = 0.01 * pow(200, drand48());
        false_alarms += seems_behind(rate_per_s, 0.3 / rate_per_s, delay_s, i % 5);
        missed += !seems_behind(200 + rate_per_s, 1.3 / (200 + rate_per_s), delay_s, 0);
    }
    assert_in_range(false_alarms, 0, 4);
    assert_in_range(missed, 0, 20);
}

TEST(a_steep_queue_is_seen_among_few_requests)
{
    int missed = 0;
    srand48(1);
    for (int i = 0; i < 1000; i++)
        missed += !seems_behind(50, 2.5 / 50, 0, 0);
    assert_in_range(missed, 0, 10);
}

TEST(a_growing_queue_is_overload_and_a_passing_one_is_not)
{
    window->floor_ns[4] = 400 * NS_PER_MS;
    assert_verdict(STATUS_OK, false);
    for (uint64_t slice = 1; slice < WINDOW_SLICES; slice++)
        window->floor_ns[slice] = 10 * slice * NS_PER_MS;
    assert_verdict(STATUS_OVERLOADED, false);
    window->busy_ns = NS_PER_S;
    window->sent = 900;
    assert_verdict(STATUS_GENERATOR_LIMITED, false);
}

TEST(a_full_generator_limits_a_closed_loop_only_if_the_server_has_room)
{
    options.rate_per_s = 0;
    window->busy_ns = NS_PER_S;
    assert_verdict(STATUS_GENERATOR_LIMITED, false);
    trial.server.cpu_ns = 950 * NS_PER_MS;
    assert_verdict(STATUS_OK, false);
    trial.shard.server_cores = 4;
    assert_verdict(STATUS_OK, false);
    trial.server.threads = 4;
    assert_verdict(STATUS_GENERATOR_LIMITED, false);
}

static void send_late(int count, uint64_t lag_ns)
{
    for (int i = 0; i < count; i++) {
        histogram_add(&window->send_lag_ns, lag_ns);
        histogram_add(&window->latency_ns, lag_ns + 80 * NS_PER_US);
    }
}

TEST(late_sends_that_shape_a_percentile_are_flagged)
{
    send_late(30, 5 * NS_PER_MS);
    assert_verdict(STATUS_OK, true);
    send_late(30, 50 * NS_PER_MS);
    assert_verdict(STATUS_GENERATOR_LIMITED, true);
}

TEST(unanswered_requests_are_overload_until_the_server_falls_silent)
{
    options.active = 10;
    options.pipeline = 1;
    window->completed -= window->unanswered = 2;
    assert_verdict(STATUS_OVERLOADED, false);
    assert_reason("the server fell behind");
    window->end_ns += options.timeout_ns;
    assert_verdict(STATUS_FAILED, false);
    assert_reason("2 requests had no reply");
}

TEST(too_few_connections_for_the_rate_are_not_the_servers_fault)
{
    options.active = options.pipeline = 1;
    options.rate_per_s = 200;
    window->completed = window->unanswered = 100;
    window->latency_ns.min = 10 * NS_PER_MS;
    assert_verdict(STATUS_OVERLOADED, false);
    assert_reason("need at least 3 active connections, not 1");
}

TEST(a_generator_that_is_slow_to_read_messages_is_the_limit)
{
    options.push = PUSH_SSE;
    histogram_add(&trial.deliveries.read_lag_ns, 100 * NS_PER_US);
    assert_verdict(STATUS_OK, false);
    for (int i = 0; i < 9; i++)
        histogram_add(&trial.deliveries.read_lag_ns, 10 * NS_PER_MS);
    assert_verdict(STATUS_GENERATOR_LIMITED, false);
    assert_reason("too slow to read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(steal_disturbs, healthy),
        cmocka_unit_test_setup(only_other_programs_are_other_load, healthy),
        cmocka_unit_test(interrupts_and_steal_are_taken_off_once),
        cmocka_unit_test(a_server_that_keeps_up_is_not_behind_whatever_its_delays),
        cmocka_unit_test(a_steep_queue_is_seen_among_few_requests),
        cmocka_unit_test_setup(a_growing_queue_is_overload_and_a_passing_one_is_not, healthy),
        cmocka_unit_test_setup(a_full_generator_limits_a_closed_loop_only_if_the_server_has_room,
                               healthy),
        cmocka_unit_test_setup(late_sends_that_shape_a_percentile_are_flagged, healthy),
        cmocka_unit_test_setup(unanswered_requests_are_overload_until_the_server_falls_silent,
                               healthy),
        cmocka_unit_test_setup(too_few_connections_for_the_rate_are_not_the_servers_fault, healthy),
        cmocka_unit_test_setup(a_generator_that_is_slow_to_read_messages_is_the_limit, healthy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
