"""The search for the highest rate that holds a p99 bound."""
import csv
import json

import pytest
from hypothesis import given, strategies

from c10k.analysis import capacity, search
from c10k.data import typed
from c10k.data.record import Record
from harness import c10k
from made_up import folder, outcome, record


@given(strategies.integers(0, 400), strategies.integers(search.LOWEST, search.HIGHEST),
       strategies.sampled_from([search.FIRST_STRIDE, search.LATER_STRIDE]))
def test_the_search_ends_beside_the_limit_wherever_it_starts(limit, start, stride):
    tried = {}
    while (step := search.next_step(tried, start, stride)) is not None:
        assert step not in tried and len(tried) < 24
        tried[step] = step <= limit
    assert max((step for step in tried if tried[step]), default=None) == (
        min(limit, search.HIGHEST) if limit >= search.LOWEST else None)


def searched(name, limit, above="ok", **more):
    def trial(rate, repeat):
        p99_ns = int(1e7 * (rate / limit / (1 + repeat / 200)) ** 4)
        return record(name, rate, repeat, status=above if p99_ns > 1e7 else "ok",
                      histogram=[[p99_ns, 1000]]) | more
    return [trial(rate, repeat) for repeat in (1, 2, 3) for rate in (256, 512, 1024, 2048)]


def test_capacities_are_ranked_and_the_generators_limit_is_only_a_floor(tmp_path):
    out = folder(tmp_path, [*searched("a", 700), *searched("b", 1400),
                            *searched("c", 1400, "generator_limited"), *searched("d", 100)],
                 sweep="rate", search=True, p99_bound_s=0.01, figures=["p99_us"], points=[
                     {"connections": 9, "active": 9, "rate": 256, "bytes": 64, "pipeline": 1}])
    said = c10k("report", out).stdout
    rows = {row["model"]: row for row in csv.DictReader((out / "summary.csv").open())}
    found = {each["model"]: each for each in json.loads((out / "findings.json").read_text())}
    assert float(rows["a"]["capacity_per_s"]) == pytest.approx(707, rel=0.01)
    assert float(rows["a"]["capacity_per_s_low"]) < 707 < float(rows["a"]["capacity_per_s_high"])
    assert (found["b"]["measure"], found["b"]["verdict"]) == ("capacity_per_s", "higher")
    assert found["b"]["ratio"] == pytest.approx(2, rel=0.01)
    assert found["c"]["verdict"] == "unresolved" and "capacity_per_s" in rows["c"]["lower_bound"]
    assert "limits c: the limit found is the generator's" in said and "at least 1,020/s" in said
    assert rows["d"]["capacity_per_s"] == "" and "over the bound even at 256/s" in said
    assert "the bound" in (out / "plots/test-p99_us.svg").read_text()


def test_a_server_that_crashes_gets_no_capacity_and_equal_searches_still_an_interval(tmp_path):
    out = folder(tmp_path, [*searched("a", 700, "overloaded"), *searched("b", 700, "overloaded"),
                            *searched("dies", 700, "failed")],
                 sweep="rate", search=True, p99_bound_s=0.01, figures=["p99_us"])
    said = c10k("report", out).stdout
    assert "What limits dies: it fails, so its capacity is not known" in said
    [own] = json.loads((out / "findings.json").read_text())
    assert own["model"] == "b" and own["low"] < 0.99 and own["high"] > 1.01


@pytest.mark.parametrize("generator, server, limit", [
    (70, 45, "generator"), (70, 90, "latency"), (20, 4, "latency")])
def test_a_tail_is_not_laid_on_the_server_if_the_generator_was_busier(generator, server, limit):
    found = [typed.load(Record, each) for each in searched(
        "a", 700, generator={"busy_percent": generator}, server={"cpu_percent": server})[:4]]
    assert capacity.crossing(found, 0.01).limit == limit


@pytest.mark.parametrize("disturbed, completed, set_aside_percent, holds", [
    (True, 200, 95, False), (True, 200, 40, True), (True, 20_000, 95, True),
    (False, 200, 60, True)])
def test_a_few_lucky_requests_do_not_show_that_a_rate_holds(disturbed, completed,
                                                            set_aside_percent, holds):
    [trial] = outcome([record(
        "a", 200, histogram=[[30_000_000, completed]], requests={"completed": completed},
        net_latency={"p99_us": 500, "set_aside_percent": set_aside_percent},
        noise={"disturbed": disturbed})]).trials
    assert capacity.holds(trial, 0.01) == holds


def pooled(rate, repeat, window_s=2.5, **more):
    """A server that answers 391 a second at most, and queues the rest."""
    took_s = window_s * max(rate / 391, 1)
    return record("app", rate, repeat, histogram=[[int(1e9 * (0.05 + took_s - window_s)), 1000]],
                  requests={"completed": round(rate * window_s)}, settings={"duration_s": window_s},
                  window_unix_us=[0, round(1e6 * took_s)], **more)


SEARCHES = [pooled(rate, repeat) for repeat in (1, 2, 3) for rate in (256, 395, 412, 431)]
SEARCH = {"sweep": "rate", "search": True, "p99_bound_s": 0.25, "figures": ["p99_us"], "repeats": 3,
          "points": [{"connections": 9, "active": 9, "rate": 256, "bytes": 64, "pipeline": 1}]}


def test_a_capacity_is_never_more_than_the_server_answered(tmp_path):
    found = capacity.of(outcome(SEARCHES, **SEARCH).baseline, 0.25)
    assert 385 < found.value <= found.interval[1] < 392
    assert "not tried in a long one" in c10k("report", folder(tmp_path, SEARCHES, **SEARCH)).stdout


@pytest.mark.parametrize("misses, kept", [(0, 375), (1, 344), (4, None)])
def test_a_capacity_is_the_rate_that_was_kept_in_a_long_trial(tmp_path, misses, kept):
    records, settings = list(SEARCHES), SEARCH | {"needs_confirming": True, "needed_rate": 400}
    assert "Unfinished" in c10k("report", folder(tmp_path, records, **settings)).stdout
    while rate := search.rate_to_confirm((so_far := outcome(records, **settings)).experiment, "app",
                                         so_far.trials):
        status = "overloaded" if len(records) - len(SEARCHES) < misses else "ok"
        records.append(pooled(rate, 4, 25, confirms=True, status=status))
    assert capacity.of(so_far.baseline, 0.25).value == (kept and pytest.approx(kept))
    said = c10k("report", folder(tmp_path, records, **settings)).stdout
    assert "Unfinished" not in said and "design" not in said
    assert (f"app holds {kept}/s" in said) == ("short of 400" in said) == bool(kept)
