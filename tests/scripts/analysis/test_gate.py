"""The regression gate's exit status."""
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


@pytest.mark.parametrize("costs, status", [
    ([1, 1.01, 0.99, 1, 1.01, 0.99], 0), ([1, 1.3, 1, 1.3, 1, 1.3], 3),
    ([1.3, 1.31, 1.29, 1.3, 1.31, 1.29], 1)])
def test_a_cost_that_only_some_sets_have_does_not_pass(costs, status):
    records = [made_up.record(model, 100, repeat, cpu) for repeat, cost in enumerate(costs)
               for model, cpu in (("old", 1), ("new", cost))]
    assert made_up.gate_of(made_up.outcome(records)).exit_status == status
