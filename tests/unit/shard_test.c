/* Sharing a trial out, and putting the tallies back together. */
#include "loadgen/shard.h"
#include "loadgen/tally.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static struct seat seats[40];

static struct seat seat(const char *machine, int first_cpu, int cpus)
{
    struct seat result = {0};
    snprintf(result.machine, sizeof result.machine, "%s", machine);
    for (int cpu = first_cpu; cpu < first_cpu + cpus; cpu++)
        CPU_SET(cpu, &result.cpus);
    return result;
}

static struct roster one_machine(size_t workers, bool all_send, int cpus)
{
    for (size_t i = 0; i < workers; i++)
        seats[i] = seat("a", 1, cpus);
    return (struct roster){workers, all_send, seat("a", 0, 1), seats};
}

TEST(the_shards_add_up_to_the_trial)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 5000; round++) {
        struct options options = {
            .connections = 1 + nrand48(seed) % 200, .rate_per_s = 700, .slow_calls = 3};
        options.active = 1 + nrand48(seed) % options.connections;
        struct roster roster = one_machine(1 + nrand48(seed) % 40, round % 2, 1 + round % 5);
        struct shard sum = {0};
        for (size_t i = 0; i < roster.workers; i++) {
            struct shard shard = shard_of_worker(&options, &roster, i);
            assert_true(shard.connections == 0 || shard.first == sum.connections);
            assert_in_range(shard.connections, shard.active,
                            options.connections / roster.workers + 1);
            assert_true(shard.active || (i > 0 && shard.rate_per_s == 0));
            sum.connections += shard.connections;
            sum.active += shard.active;
            sum.slow_calls += shard.slow_calls;
            sum.rate_per_s += shard.rate_per_s;
        }
        assert_int_equal(sum.connections, options.connections);
        assert_int_equal(sum.active, options.active);
        assert_int_equal(sum.slow_calls, 3);
        assert_true(fabs(sum.rate_per_s - 700) < 1e-6);
    }
}

static size_t senders(struct roster roster)
{
    struct options options = {.connections = 8000, .active = 16};
    size_t count = 0;
    for (size_t i = 0; i < roster.workers; i++)
        count += shard_of_worker(&options, &roster, i).active > 0;
    return count;
}

TEST(unasked_workers_send_only_where_there_is_a_core)
{
    assert_int_equal(senders(one_machine(8, false, 1)), 1);
    assert_int_equal(senders(one_machine(8, false, 3)), 3);
    assert_int_equal(senders(one_machine(8, true, 1)), 8);
}

TEST(only_senders_on_one_machine_crowd_each_other)
{
    struct options options = {.connections = 100, .active = 100};
    struct roster roster = one_machine(4, true, 1);
    seats[3] = seat("b", 0, 1);
    assert_true(shard_of_worker(&options, &roster, 0).crowding == 3);
    assert_true(shard_of_worker(&options, &roster, 3).crowding == 1);
    assert_false(shard_of_worker(&options, &roster, 3).beside_server);
}

TEST(one_worker_in_trouble_marks_the_whole)
{
    static struct tally all,
        well = {.proven = 5, .body_digest = 7, .window.completed = 90},
        ill = {.proven = 4,
               .body_digest = 8,
               .window = {.unanswered = 2, .unanswered_wait_ns = 30, .behind = true}};
    tally_merge(&all, &well);
    tally_merge(&all, &well);
    assert_int_equal(all.faults[FAULT_BODY], 0);
    tally_merge(&all, &ill);
    tally_merge(&all, &well);
    assert_int_equal(all.proven, 19);
    assert_int_equal(all.window.completed, 270);
    assert_int_equal(all.window.unanswered_wait_ns, 30);
    assert_int_equal(all.faults[FAULT_BODY], 1);
    assert_true(all.window.behind);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shards_add_up_to_the_trial),
        cmocka_unit_test(unasked_workers_send_only_where_there_is_a_core),
        cmocka_unit_test(only_senders_on_one_machine_crowd_each_other),
        cmocka_unit_test(one_worker_in_trouble_marks_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
