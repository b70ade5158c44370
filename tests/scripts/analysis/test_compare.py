"""c10k compare works both ways: few false alarms, and a real slow-down is found."""
import itertools
import json
import random
import re

import pytest

from c10k.analysis import comparison, results
from c10k.analysis.verdicts import Tolerances
from c10k.data.measures import CPU_SHARE
from harness import assert_refused, c10k
from made_up import folder, record


def noisy(path, rng, slowed=1.0, repeats=5, **changed):
    """Each trial varies by 10%, and each repeat by a further 3% that all its trials share."""
    drifts = [rng.lognormvariate(0, 0.03) for _ in range(repeats)]
    return folder(path, [
        record(name, x, repeat, drift * rng.lognormvariate(0, 0.1) * (slowed if name == "b" else 1))
        | (changed if (name, x) == ("c", 1) else {})
        for name in "abc" for x in range(1, 6) for repeat, drift in enumerate(drifts)])


def findings_of(tmp_path, slowed, pairs):
    rng, found = random.Random(1), []
    for _ in range(pairs):
        runs = [results.load(noisy(tmp_path, rng, factor)) for factor in (1, slowed)]
        found.append(comparison.compare(runs, Tolerances(0.05))[0].found)
    return found


@pytest.mark.slow
def test_intervals_between_equal_runs_hold_the_truth(tmp_path):
    cpu = [each for run in findings_of(tmp_path, 1, 100) for each in run
           if each.measure is CPU_SHARE]
    assert sum(each.low <= 1 <= each.high for each in cpu) >= 0.93 * len(cpu) > 0


def test_a_slow_down_of_a_fifth_is_found(tmp_path):
    assert sum(any(each.worse and each.model == "b" for each in run)
               for run in findings_of(tmp_path, 1.2, 50)) >= 35


def drifting(path, rng, pace, slowed=1.0, kernel=None):
    """The machine's pace moves the generator's work and model a's. Model b ignores it."""
    records = []
    for name, x, repeat in itertools.product("ab", range(1, 6), range(5)):
        drift = pace * rng.lognormvariate(0, 0.15)
        cpu = rng.lognormvariate(0, 0.03) * (drift * slowed if name == "a" else 1)
        records.append(record(name, x, repeat, cpu, settings={"rate_per_s": 500},
                              generator={"busy_percent": drift * rng.lognormvariate(0, 0.03)}))
    folder(path, records)
    if kernel:
        file = path / "environment.json"
        file.write_text(file.read_text().replace('"kernel": "plain"', f'"kernel": "{kernel}"'))
    return path


@pytest.mark.parametrize("later, options, status", [
    ({"pace": 1.4}, [], 3), ({"pace": 1.4}, ["--raw"], 1), ({"pace": 0.8, "slowed": 1.2}, [], 3),
    ({"pace": 1.4, "kernel": "another"}, [], 1), ({"pace": 1.1, "slowed": 1.5}, [], 1)])
@pytest.mark.slow
def test_a_verdict_that_depends_on_the_drift_is_unresolved(tmp_path, later, options, status):
    rng = random.Random(3)
    done = c10k("compare", drifting(tmp_path / "a", rng, 1), drifting(tmp_path / "b", rng, **later),
                "--fail-on-regression", "--verbose", *options, cwd=tmp_path)
    assert done.returncode == status and ("Regression: a's" in done.stdout) == (status == 1)
    assert status == 1 or "with the machine's drift" in done.stdout
    assert ": b's" not in done.stdout


@pytest.mark.parametrize("cpu, status", [(1.5, 3), (30, 1)])
def test_disturbed_trials_show_only_a_change_that_noise_cannot_explain(tmp_path, cpu, status):
    rng = random.Random(4)
    a = noisy(tmp_path / "a", rng)
    b = noisy(tmp_path / "b", rng, server={"cpu_percent": cpu}, noise={"disturbed": True})
    assert c10k("compare", a, b, "--fail-on-regression", cwd=tmp_path).returncode == status


@pytest.mark.parametrize("status, exit_status, words", [
    ("failed", 1, "mine failed"), ("generator_limited", 3, "could not be compared")])
def test_a_search_that_now_holds_no_rate_is_a_regression_if_that_is_the_servers_fault(
        tmp_path, status, exit_status, words):
    def search(name, records):
        return folder(tmp_path / name, records, sweep="rate", search=True, p99_bound_s=0.01)
    before = search("a", [record("mine", rate, repeat, histogram=[[20_000 * rate, 100]])
                          for rate in (256, 1024) for repeat in (1, 2)])
    after = search("b", [record("mine", 256, repeat, status=status) for repeat in (1, 2)])
    done = c10k("compare", before, after, "--fail-on-regression", cwd=tmp_path)
    assert done.returncode == exit_status and words in done.stdout, done.stdout


def test_every_option_that_differs_is_listed(tmp_path):
    slow = folder(tmp_path / "b", [record("a", 1)], workload={"slow_send": 1024})
    done = c10k("compare", folder(tmp_path / "a", [record("a", 1)]), slow, cwd=tmp_path)
    assert re.search(r"slow_send +- +1024", done.stdout)


@pytest.mark.slow
def test_the_command(tmp_path):
    rng = random.Random(2)
    a, same = noisy(tmp_path / "a", rng), noisy(tmp_path / "same", rng)
    slow = noisy(tmp_path / "slow", rng, 1.5)
    environment = json.loads((slow / "environment.json").read_text())
    environment["machine"]["kernel"] = "9.9.9"
    (slow / "environment.json").write_text(json.dumps(environment))

    def check(first, second, *options):
        return c10k("compare", first, second, "--fail-on-regression", *options, cwd=tmp_path)
    assert check(a, same, "--tolerance", "1%").returncode == 3
    assert check(a, same, "--tolerance", "30%").returncode == 0
    done = check(a, slow, "--out", tmp_path / "out")
    assert done.returncode == 1 and "Regression: b's CPU share" in done.stdout
    assert "9.9.9" in done.stdout and "9.9.9" in (tmp_path / "out/report.html").read_text()
    assert "stroke-dasharray" in (tmp_path / "out/plots/test-cpu_percent.svg").read_text()
    assert c10k("compare", a, slow, cwd=tmp_path).returncode == 0
    better = check(slow, a)
    assert better.returncode != 1 and "Improvement: b's" in better.stdout
    assert check(a, noisy(tmp_path / "broken", rng, status="failed")).returncode == 1
    assert "COULD NOT TELL" in check(a, noisy(tmp_path / "once", rng, 3, repeats=1)).stdout
    assert {(each["model"], each["verdict"]) for each in json.loads(
        (tmp_path / "out/findings.json").read_text()) if each["verdict"] == "higher"} == {
            ("b", "higher")}
    assert_refused(check(a, folder(tmp_path / "other", [record("z", 1)])), "in common")
    assert_refused(check(a, same, "--out", a), "not empty")


def test_two_repeats_with_unequal_noise_seldom_give_a_false_verdict(tmp_path):
    rng, raised = random.Random(5), 0
    for _ in range(150):
        runs = [results.load(folder(tmp_path, [
            record(name, 1, repeat, rng.lognormvariate(0, noise)) for repeat in (1, 2)
            for name, noise in zip("abcd", (0.02, 0.02, 0.02, 0.4))])) for _ in "AB"]
        raised += any(each.differs for each in comparison.compare(runs, Tolerances(0.05))[0].found)
    assert raised <= 7


def steady(path, models="ab", p99_ns=237_000, rss=1.4e6, cpu=2, spread=0.01, **more):
    return folder(path, [
        record(name, 1, repeat, histogram=[[80_000, 1900], [int(p99_ns * jitter), 100]],
               server={"cpu_percent": cpu * jitter, "rss_bytes": int(rss * jitter)})
        | (more if name == "b" else {})
        for name in models for repeat, jitter in enumerate((1 - spread, 1, 1 + spread))])


@pytest.mark.parametrize("later, status, words", [
    ({}, 0, "checks pass"), ({"p99_ns": 29e6}, 1, "Regression: a's p99 latency"),
    ({"rss": 264e6}, 1, "Regression: a's resident memory"),
    ({"models": "a"}, 1, "b is missing"), ({"models": "ac"}, 1, "b is missing"),
    ({"status": "unsupported"}, 1, "b failed 3 times"),
    ({"status": "generator_limited"}, 3, "of b could not be compared"),
    ({"cpu": 3, "spread": 0.3}, 3, "Could not tell: a's CPU share")])
def test_the_gate_passes_nothing_that_it_did_not_judge(tmp_path, later, status, words):
    done = c10k("compare", steady(tmp_path / "a"), steady(tmp_path / "b", **later),
                "--fail-on-regression", cwd=tmp_path)
    assert done.returncode == status and words in done.stdout, done.stdout


TRIALS = {"o": {}, "G": {"status": "generator_limited"}, "O": {"status": "overloaded"},
          "D": {"status": "overloaded", "noise": {"disturbed": True}}, "F": {"status": "failed"}}


@pytest.mark.parametrize("before, after, status, unjudged", [
    ("ooo GGG", "ooo ooo", 3, 1), ("ooo ooo", "ooo GGG", 3, 1), ("ooo GGG", "ooo GGG", 3, 1),
    ("GGG GGG", "ooo ooo", 3, 2), ("ooo ooo", "ooo oGG", 3, 1), ("ooo ooo", "ooo ooG", 0, 0),
    ("ooo DDD", "ooo ooo", 3, 1), ("ooo ooo", "ooo DDD", 3, 1), ("ooo GGG", "ooo OOO", 3, 1),
    ("ooo DDD", "ooo FFF", 1, 1), ("ooo ooo", "ooo OOO", 1, 0), ("ooo OOG", "FFF OOO", 1, 0),
    ("ooo OOG", "ooo OOO", 0, 0)])
def test_a_point_that_says_nothing_about_the_server_neither_passes_nor_fails(
        tmp_path, before, after, status, unjudged):
    """Each letter is a trial of b, and each word a point. The server a is well throughout."""
    for run, points in (("A", before), ("B", after)):
        folder(tmp_path / run, [
            record(name, x, repeat, 1 + repeat / 100) | (TRIALS[letter] if name == "b" else {})
            for name in "ab" for x, word in zip((10, 20), points.split())
            for repeat, letter in enumerate(word)])
    done = c10k("compare", "A", "B", "--fail-on-regression", "--out", "out", cwd=tmp_path)
    assert done.returncode == status, done.stdout
    assert ("b was not judged" in done.stdout) == bool(unjudged)
    checks = json.loads((tmp_path / "out/gate.json").read_text())["checks"]
    assert sum(each["cause"] == "fell_behind" for each in checks) == unjudged
    assert {each["result"] for each in checks if each["model"] == "a"} == {"pass"}


def test_the_gate_says_so_if_nothing_worked_in_the_first_run(tmp_path):
    done = c10k("compare", steady(tmp_path / "a", "b", status="failed", reason="it broke"),
                steady(tmp_path / "b", "b"), "--fail-on-regression", cwd=tmp_path)
    assert done.returncode == 3
    assert "A failed, so b cannot be cleared against it: it broke" in done.stdout, done.stdout


def test_compare_takes_allowances_and_writes_its_checks(tmp_path):
    a, b = steady(tmp_path / "a"), steady(tmp_path / "b", rss=2.1e6)
    for number, (allow, status) in enumerate([("memory=20%", 1), ("memory=60%", 0),
                                              ("memory=3M", 0), ("memory=1M", 1)]):
        out = tmp_path / str(number)
        done = c10k("compare", a, b, "--fail-on-regression", "--allow", allow, "--out", out)
        assert done.returncode == status, done.stdout
    [own, _] = [each for each in json.loads((tmp_path / "0/gate.json").read_text())["checks"]
                if each["measure"] == "rss_bytes"]
    assert own["low"] < own["ratio"] == 1.5 < own["high"]
    assert (own["request"], own["allowed"], own["result"]) == (None, 0.2, "fail")
