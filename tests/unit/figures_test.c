/* A trial's figures, from counts that are made up. */
#include "loadgen/stats/figures.h"
#include "os/clock.h"
#include "tests/unit/unit.h"

#include <math.h>

static struct options options;
static struct worker_stats stats;
static struct server_usage usage;
static struct memory memory;

/* One second at 1,000 requests/s, whose last reply came after another. */
static int measured(void **state)
{
    (void)state;
    options = (struct options){.rate_per_s = 1000};
    stats = (struct worker_stats){.measured = true, .connections.verified = 2000};
    stats.window.completed = 1000;
    stats.window.load_ns = NS_PER_S;
    stats.window.end_ns = 2 * NS_PER_S;
    usage = (struct server_usage){.cpu_known = true, .cpu_ns = 30 * NS_PER_MS};
    memory = (struct memory){
        .known = true,
        .initial_data_bytes = 500000,
        .data_bytes = 700000,
        .kernel = {{50000000, 40000000}, {56000000, 42000000}, {60000000, 44000000}}};
    return 0;
}

static struct figures figures(void)
{
    static const struct deliveries none;
    return figures_of(&options, &stats, &usage, &memory, &none);
}

TEST(late_replies_change_neither_the_rate_nor_the_share_of_a_core)
{
    assert_true(figures().rate_per_s == 1000);
    assert_true(figures().server_cpu.percent == 3 && figures().server_cpu.us_per_request == 30);
}

TEST(a_busy_server_also_works_while_the_last_replies_are_awaited)
{
    usage.cpu_ns = 1900 * NS_PER_MS;
    assert_true(figures().server_cpu.percent == 100);
    stats.window.behind = true;
    assert_true(figures().server_cpu.percent == 95);
}

TEST(a_connection_has_the_servers_end_and_not_the_generators)
{
    assert_true(figures().per_connection.process_bytes == 100);
    assert_true(figures().per_connection.kernel_bytes == 3000);
    assert_true(figures().per_connection.bytes == 3100 && figures().kernel_bytes == 14000000);
}

TEST(a_program_that_fills_the_kernels_caches_is_not_counted)
{
    memory.kernel.connected.reclaimable_bytes += 70000000;
    memory.kernel.connected.inodes = 2000 + 70000;
    assert_true(figures().per_connection.kernel_bytes == 3000);
}

TEST(the_part_is_never_given_as_the_whole)
{
    stats.connections.verified = 100;
    assert_true(isnan(figures().per_connection.bytes));

    stats.connections.verified = 2000;
    memory.kernel.connected = memory.kernel.with_clients; /* as in some containers */
    assert_true(isnan(figures().per_connection.bytes));
    assert_true(figures().per_connection.process_bytes == 100);
}

TEST(the_unanswered_rank_slowest)
{
    static struct histogram latency_ns;
    for (int i = 0; i < 950; i++)
        histogram_add(&latency_ns, 100);
    struct percentile p50 = figures_percentile(&latency_ns, 50, NS_PER_S, 50);
    struct percentile p99_9 = figures_percentile(&latency_ns, 50, NS_PER_S, 99.9);
    assert_true(p50.value_ns == 100 && !p50.is_lower_bound && !p50.is_rough);
    assert_true(p99_9.value_ns == NS_PER_S && p99_9.is_lower_bound && p99_9.is_rough);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(late_replies_change_neither_the_rate_nor_the_share_of_a_core,
                               measured),
        cmocka_unit_test_setup(a_busy_server_also_works_while_the_last_replies_are_awaited,
                               measured),
        cmocka_unit_test_setup(a_connection_has_the_servers_end_and_not_the_generators, measured),
        cmocka_unit_test_setup(a_program_that_fills_the_kernels_caches_is_not_counted, measured),
        cmocka_unit_test_setup(the_part_is_never_given_as_the_whole, measured),
        cmocka_unit_test(the_unanswered_rank_slowest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
