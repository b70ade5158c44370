"""Counts of stalls and errors, and the sizes of replies."""
import pytest
import scipy.stats
from hypothesis import given, strategies

from c10k.analysis import events, gate, work
from c10k.analysis.events import Count, Counted
from c10k.data import measures
from c10k.report.chapters.gate import doubts
from made_up import gate_of, outcome, record

COUNTS = strategies.builds(Count, strategies.integers(0, 300), strategies.integers(300, 100_000))


@given(COUNTS, COUNTS)
def test_the_chance_is_that_of_the_binomial_test(own, base):
    expected = scipy.stats.binom.sf(own.events - 1, own.events + base.events,
                                    own.requests / (own.requests + base.requests))
    assert events.chance_of_so_many(own, base) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("own, base, result, status", [
    (0, 0, "not_more", 0), (3, 0, "not_more", 0), (4, 0, "unresolved", 3), (10, 0, "more", 1),
    (300, 200, "not_more", 0), (0, 50, "not_more", 0)])
def test_only_a_count_that_chance_cannot_explain_fails_the_gate(own, base, result, status):
    counted = Counted(events.STALLS, "new", Count(own, 5000), Count(base, 5000))
    checked = gate.Gate(0.05, 1, cleared=[object()], counted=[counted])
    assert (counted.result, checked.exit_status) == (result, status)


@pytest.mark.parametrize("own, base, alike", [
    (542, 542, True), (1050, 1000, True), (30, 20, True), (0, 12, False), (700, 1000, False)])
def test_replies_of_another_size_are_unlike_work(own, base, alike):
    [(_, pairs)] = outcome([record("a", 1, reply_bytes=base),
                            record("b", 1, reply_bytes=own)]).beside_baseline()
    assert (work.compare("b", pairs) == []) == alike


@pytest.mark.parametrize("slow, status", [(0, 0), (200, 3)])
def test_the_long_set_settles_a_tail_that_short_windows_cannot(slow, status):
    def trial(name, repeat, p99_us, histogram):
        net = {"p99_us": p99_us, "histogram_ns": histogram}
        return record(name, 1, repeat, net_latency=net, long_lived=repeat == 7)
    short = [trial(name, repeat, 2000 if (name == "a") == (repeat % 2 == 0) else 200,
                   [[200_000, 250]]) for name in "ab" for repeat in range(1, 7)]
    long = [trial("a", 7, 200, [[200_000, 5000]]),
            trial("b", 7, 200, [[200_000, 5000]] + [[90_000_000, slow]] * bool(slow))]
    figures = ["cpu_us_per_request", "net_p99_us"]
    assert gate_of(outcome(short, figures=figures)).exit_status == 3
    assert gate_of(outcome(short + long, figures=figures)).exit_status == status


def test_the_long_set_is_no_part_of_a_figure():
    def trial(repeat, us, requests):
        return record("a", 1, repeat, histogram=[[us * 1000, requests]], long_lived=repeat == 7)
    trials = [trial(repeat, 100, 250) for repeat in range(1, 7)] + [trial(7, 200, 5000)]
    cell = outcome(trials).series[0].at(1)
    assert cell.estimate(measures.P50).value == pytest.approx(100, rel=0.02)
    assert cell.estimate(measures.P99).value == pytest.approx(100, rel=0.02)


@pytest.mark.parametrize("stalls, among, completed, status", [
    (0, 600, 1000, 0), (0, 400, 1000, 3), (0, 0, 1000, 3), (0, 1000, 9000, 0), (3, 400, 1000, 1)])
def test_stalls_do_not_pass_where_the_machine_hid_most_requests(stalls, among, completed, status):
    def trial(name, repeat):
        counted = {"count": stalls * (name == "b"), "computing": 0, "among": among,
                   "longest_us": None}
        return record(name, 1, repeat, stalls=counted, requests={"completed": completed})
    checked = gate_of(outcome([trial(name, repeat) for name in "ab" for repeat in range(6)]))
    assert checked.exit_status == status
    assert any("met a pause of the machine" in each for each in doubts(checked)) == (status == 3)


@pytest.mark.parametrize("disturbed", [False, True])
def test_an_unresolved_gate_gives_its_figure_and_the_remedy(disturbed):
    costs = {"a": [2, 3, 2, 3, 2, 3], "b": [3, 2, 3, 2, 3, 2]}
    checked = gate_of(outcome([
        record(name, 1, repeat, cpu, noise={"disturbed": disturbed})
        for name in costs for repeat, cpu in enumerate(costs[name])]))
    said = " ".join(doubts(checked))
    assert "0% (-37 to +59)" in said
    assert "--budget" in said and ("when the machine is quiet" in said) == disturbed
