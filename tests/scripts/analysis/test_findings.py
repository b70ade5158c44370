"""Findings: every estimate has its interval, and its verdict is only where that lies."""
import csv
import json
import math
import random

import pytest
from hypothesis import given, strategies

from c10k.analysis import findings
from c10k.data.measures import CPU_PER_REQUEST, MEASURES
from c10k.report.sentences import answer
from harness import c10k
from made_up import folder, outcome, paired_set, record

CPU = CPU_PER_REQUEST.name
COSTS = strategies.floats(0.01, 90)
SETS = strategies.lists(strategies.tuples(COSTS, COSTS), min_size=2, max_size=6)


def found(records, **settings):
    return {(each.model, each.x): each
            for each in findings.find(outcome(records, figures=[CPU], **settings))}


def sets(rng, models, repeats=4, xs=(1,), **more):
    return [each for x in xs for repeat in range(repeats)
            for each in paired_set(rng, models, x, repeat, **more)]


def of_costs(by_size):
    return [record(name, x, repeat, cost) for x, own in enumerate(by_size, 1)
            for repeat, costs in enumerate(own) for name, cost in zip("ab", costs)]


def test_percentiles_in_one_bucket_are_not_known_to_be_equal():
    loaded = outcome(of_costs([[(2, 2)] * 3]), figures=["p50_us"])
    each, = (each for each in findings.find(loaded) if each.measure.name == "p50_us")
    assert each.ratio == 1 and 0.98 < each.low < 63 / 64 + 0.001 and 65 / 64 < each.high < 1.02


@given(strategies.lists(SETS, min_size=1, max_size=4), strategies.floats(0.001, 0.5))
def test_the_verdict_follows_from_the_interval(by_size, tolerance):
    got = found(of_costs(by_size), tolerance=tolerance)
    assert len(got) == len(by_size) + (len(by_size) > 1)
    for each in got.values():
        inside = 1 / (1 + tolerance) <= each.low and each.high <= 1 + tolerance
        assert each.low <= each.ratio <= each.high
        assert (each.verdict == "same") == inside
        assert (each.verdict == "higher") == (each.low > 1 + tolerance)
        assert (each.verdict == "lower") == (each.high < 1 / (1 + tolerance))


@given(strategies.lists(SETS, min_size=1, max_size=3), strategies.sampled_from([CPU, "p99_us"]),
       strategies.randoms())
def test_a_ratio_is_the_ratio_of_its_two_figures(by_size, name, rng):
    records = [each | {"noise": {"disturbed": rng.random() < 0.3},
                       "latency_us": {"p99": each["server"]["cpu_percent"]}}
               for each in of_costs(by_size)]
    loaded = outcome(records, figures=[name])
    at_a_size = [each for each in findings.find(loaded) if each.x]
    assert len(at_a_size) == len(by_size)
    for each in at_a_size:
        base, own = (series.at(each.x).estimate(MEASURES[name]) for series in loaded.series)
        assert (each.baseline_value, each.value) == pytest.approx((base.value, own.value))
        assert each.ratio == pytest.approx(own.value / base.value)
        assert own.interval[0] <= own.value <= own.interval[1]


def test_other_servers_change_neither_an_interval_nor_its_verdict():
    records = sets(random.Random(1), {"base": 1, "b": 1.2} | {str(n): 1 for n in range(30)})
    alone = found([each for each in records if each["model"] in ("base", "b")])
    assert alone["b", 1] == found(records)["b", 1] and alone["b", 1].verdict == "higher"


def test_a_servers_noise_is_pooled_over_its_sizes_and_not_with_another_servers():
    rng, sizes = random.Random(2), (1, 2, 3, 4, 5)
    records = [record(name, x, repeat, rng.lognormvariate(0, noise))
               for name, noise in (("base", 0.001), ("steady", 0.02), ("noisy", 0.4))
               for x in sizes for repeat in range(3)]
    got = found(records)
    widths = [got["steady", x].half_width for x in sizes]
    assert got["steady", None].half_width < min(widths) / 1.5 and max(widths) < 0.05
    assert got["noisy", 1].half_width > 0.3 and got["steady", None].sets == 15


def test_a_noisy_size_widens_the_others_and_keeps_its_own_variance():
    quiet = [(1, 1), (1, 1.001), (1, 0.999)]
    got = found(of_costs([quiet, quiet, quiet, [(1, 1), (1, 1.2), (1, 1 / 1.2)]]))
    assert math.log(got["b", 4].high) == pytest.approx(2 * math.log(got["b", 1].high), rel=0.01)


def test_another_sweep_is_not_pooled():
    points = [{"connections": 9, "active": x, "rate": 500, "bytes": 64, "pipeline": 1}
              for x in (1, 2)]
    got = found(of_costs([[(1, 1.001), (1, 1)], [(1, 1), (1, 2)]]), sweep="active", points=points)
    assert {x: each.verdict for (_, x), each in got.items()} == {1: "same", 2: "unresolved"}


@pytest.mark.parametrize("times, verdict", [(1.5, "same"), (3, "higher")])
def test_a_tail_has_the_tails_tolerance(times, verdict):
    [each] = findings.find(outcome([
        record(name, 1, repeat, histogram=[[int(1e5 * factor * (1 + repeat / 99)), 500]])
        for name, factor in (("a", 1), ("b", times)) for repeat in range(3)], figures=["p99_us"]))
    assert (each.verdict, each.tolerance) == (verdict, 1)


def test_turns_cancel_the_drift_and_find_a_tenth():
    models = {"base": 1, "equal": 1, "dearer": 1.12, "cheaper": 0.88}
    got = found(sets(random.Random(1), models, repeats=20))
    assert {name: each.verdict for (name, _), each in got.items()} == {
        "equal": "same", "dearer": "higher", "cheaper": "lower"}
    assert all(each.method == "paired" and abs(each.ratio / models.get(name, 1) - 1) < 0.03
               for (name, _), each in got.items())


def test_one_set_gives_its_figure_and_no_verdict():
    loaded = outcome([record("base", 1, cpu=1), record("b", 1, cpu=19)], figures=[CPU])
    [got] = findings.find(loaded)
    assert (got.verdict, got.low, got.obstacle) == ("unresolved", None, "one_repeat")
    assert answer.answer(loaded, [got]) == ["Against base's CPU per request: b 19 times (one set)."]


def test_noise_widens_an_interval_and_does_not_erase_a_gap():
    records = sets(random.Random(4), {"base": 1, "equal": 1, "dear": 33}, noise=0.2)
    got = found([each | {"noise": {"disturbed": True}} for each in records])
    assert (got["dear", 1].verdict, got["dear", 1].disturbed) == ("higher", True)
    assert got["equal", 1].verdict == "unresolved"


def test_every_set_counts_and_a_disturbed_one_only_widens_the_interval():
    records = sets(random.Random(4), {"base": 1, "b": 1}, repeats=12, noise=0.005)
    quiet = found(records)["b", 1]
    records[1]["server"]["cpu_us_per_request"] *= 3
    records[1]["noise"] = {"disturbed": True}
    got = found(records)["b", 1]
    assert (quiet.verdict, got.verdict, got.sets, got.disturbed) == ("same", "unresolved", 12, True)
    assert got.low < 1 < got.high


@pytest.mark.parametrize("status, disturbed, is_compared", [
    ("generator_limited", False, True), ("overloaded", True, True), ("overloaded", False, False)])
def test_one_late_trial_voids_a_point_only_if_it_is_the_servers_fault(status, disturbed,
                                                                      is_compared):
    records = sets(random.Random(4), {"base": 1, "b": 1}, repeats=3)
    records[1] |= {"status": status, "noise": {"disturbed": disturbed}}
    assert (("b", 1) in found(records)) == is_compared


def test_the_baseline_is_named_beforehand_and_is_not_the_luckiest():
    records = [record(name, 1, repeat, cpu) for name, cpu in (("a", 3), ("epoll-lt", 2), ("c", 1))
               for repeat in range(3)]
    assert {each.baseline for each in found(records).values()} == {"epoll-lt"}
    assert {each.baseline for each in found(records, baseline="a").values()} == {"a"}


def test_a_stored_trial_with_a_control_is_set_against_that():
    records = sets(random.Random(6), {"base": 1, "b": 1})
    records += [record("busy", 1, repeat, 20, unbroken_because="never_idle",
                       control=record("base", 1, repeat, 10)) for repeat in range(4)]
    busy = found(records)["busy", 1]
    assert (busy.method, busy.ratio) == ("unbroken", pytest.approx(2))


def test_two_servers_with_one_label_are_kept_apart():
    got = found([record(name, 1, repeat) for name in "abc" for repeat in (1, 2)], servers=[
        {"name": "a"}, {"name": "b", "label": "mine"}, {"name": "c", "label": "mine"}])
    assert [each.label for each in got.values()] == ["mine (b)", "mine (c)"]


def test_where_a_lead_ends():
    loaded = outcome([
        record(name, x, repeat, cpu) for x, gap in ((1, 50), (10, 5), (100, 1))
        for repeat, jitter in enumerate((0.95, 1, 1 / 0.95))
        for name, cpu in (("b", gap * jitter), ("a", 1))],
        versus=["a", "b"])
    assert answer.answer(loaded, findings.find(loaded))[0] == (
        "b's CPU share against a's, by open connections: 50 times (47 to 54) at 1, 5 times "
        "(4.7 to 5.4) at 10, 0% (-7 to +8) at 100.")


def test_the_answer_leads_the_report_and_is_about_the_first_measure(tmp_path):
    def tail(p99_ns):
        return ((80_000, 1900), (p99_ns, 100))
    out = folder(tmp_path, [
        record(name, x, repeat, cpu * jitter, histogram=tail(int(p99_ns * jitter)))
        for name, costs, p99_ns in (("flat", (2, 2), 1.7e6), ("stalls", (2, 2), 120e6),
                                    ("steep", (4, 80), 1.7e6))
        for x, cpu in zip((100, 1000), costs)
        for repeat, jitter in enumerate((0.995, 1, 1.005, 1))
    ] + [record("broken", 1000, cpu=0.1, status="overloaded")], figures=["cpu_percent", "p50_us"])
    said = c10k("report", out).stdout
    assert ("Against flat's CPU share at 1,000 connections: steep 40 times (40 to 40) and stalls "
            "0% (0 to 0).") in said
    assert "Overloaded: broken at 1,000" in said
    page = (out / "report.html").read_text()
    assert page.index("Against flat") < page.index("<img") < page.index("In detail")
    assert "71 times" not in said and page.index("In detail") < page.index("71 times")
    written = json.loads((out / "findings.json").read_text())
    columns = csv.DictReader((out / "summary.csv").open()).fieldnames
    assert {each["measure"] for each in written} <= set(columns) > {"p90_us", "p99_9_us"}
    [steep] = [each for each in written
               if (each["model"], each["measure"], each["x"]) == ("steep", "cpu_percent", 1000)]
    assert steep["low"] <= steep["ratio"] == 40 <= steep["high"]
    assert (steep["experiment"], steep["baseline"], steep["verdict"]) == ("test", "flat", "higher")
