"""The regression gate's exit status."""
import random

import pytest

import made_up
from c10k.analysis import gate
from c10k.data.measures import MEASURES


@pytest.mark.parametrize("measure, low, high, status", [
    ("cpu_us_per_request", 0.8, 1.04, 0), ("cpu_us_per_request", 0.99, 1.06, 3),
    ("net_p99_us", 0.5, 1.9, 0), ("net_p99_us", 0.5, 2.1, 3), ("rate_per_s", 0.9, 1.2, 3),
    ("rate_per_s", 0.97, 1.2, 0), ("p50_us", None, None, 3)])
def test_a_gate_passes_only_what_it_has_ruled_out(measure, low, high, status):
    checked = gate.Gate(0.05, 1)
    assert checked.exit_status == 3
    found = [made_up.finding(low, 1, high, MEASURES[measure])]
    checked.add(found, found)
    assert checked.exit_status == status


def gate_of(cost, bursts_of_old, bursts_of_new):
    """Six sets. A burst of 15 ms falls into those that are named."""
    rng = random.Random(1)

    def trial(model, repeat, cost, has_burst):
        rows = [[turn, 3, int(3 * cost * rng.gauss(200_000, 10_000)), 1, False]
                for turn in range(80)]
        rows[40][2] += 15_000_000 if has_burst else 0
        return made_up.record(model, 100, repeat, sum(row[2] for row in rows) / 240 / 1000 / 20,
                              paired_set=repeat,
                              turns={"length_s": 0.003, "problem": None, "rows": rows, "slot": 0})
    records = [each for repeat in range(1, 7)
               for each in (trial("old", repeat, 1, repeat in bursts_of_old),
                            trial("new", repeat, cost, repeat in bursts_of_new))]
    warm_ups = [{"model": "old", "settled": True, "after_s": 1, "cold_us": 2, "warm_us": 1}]
    return made_up.gate_of(made_up.outcome(records, figures=["cpu_us_per_request"],
                                           warm_ups=warm_ups))


@pytest.mark.parametrize("cost, bursts_of_old, bursts_of_new, status", [
    (1, [2, 5], [1, 3, 5], 0), (1.12, [2, 5], [1, 3], 1), (1, [], [1, 2, 3, 4, 5, 6], 1),
    (1, [], [1, 3, 5], 3)])
def test_bursts_that_both_have_do_not_decide_the_gate(cost, bursts_of_old, bursts_of_new, status):
    assert gate_of(cost, bursts_of_old, bursts_of_new).exit_status == status
