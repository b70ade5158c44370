"""c10k compare works both ways: few false alarms, and a real slow-down is found."""
import json
import random

from c10k import compare, results
from harness import assert_refused, c10k
from made_up import folder, record


def noisy(path, rng, slowed=1.0, repeats=5, **changed):
    """Each trial varies by 10%, and each repeat by a further 3% that all its trials share."""
    moods = [rng.lognormvariate(0, 0.03) for _ in range(repeats)]
    return folder(path, [
        record(name, x, repeat, mood * rng.lognormvariate(0, 0.1) * (slowed if name == "b" else 1))
        | (changed if (name, x) == ("c", 1) else {})
        for name in "abc" for x in range(1, 6) for repeat, mood in enumerate(moods)])


def alarms(tmp_path, slowed, tolerance, pairs):
    rng, raised = random.Random(1), 0
    for _ in range(pairs):
        a, b = (results.load(noisy(tmp_path, rng, factor)).outcomes[0] for factor in (1, slowed))
        compare.estimate(found := compare.changes(a, b))
        raised += any(change.verdict(tolerance) != "no measurable difference" for change in found)
    return raised


def test_false_alarms_stay_within_the_stated_confidence_even_with_no_tolerance(tmp_path):
    assert alarms(tmp_path, 1, 0, 300) <= 15


def test_a_slow_down_of_a_fifth_is_found(tmp_path):
    assert alarms(tmp_path, 1.2, 0.05, 100) >= 80


def test_the_command(tmp_path):
    rng = random.Random(2)
    a, same = noisy(tmp_path / "a", rng), noisy(tmp_path / "same", rng)
    slow = noisy(tmp_path / "slow", rng, 1.5)
    environment = json.loads((slow / "environment.json").read_text())
    environment["machine"]["kernel"] = "9.9.9"
    (slow / "environment.json").write_text(json.dumps(environment))

    def check(first, second, *options):
        return c10k("compare", first, second, "--fail-on-regression", *options, cwd=tmp_path)
    assert "No measurable difference" in check(a, same).stdout
    done = check(a, slow, "--out", tmp_path / "out")
    assert done.returncode == 1 and "Regression: b's CPU share" in done.stdout
    assert "9.9.9" in done.stdout and "9.9.9" in (tmp_path / "out/report.html").read_text()
    assert "stroke-dasharray" in (tmp_path / "out/plots/test-cpu_percent.svg").read_text()
    assert c10k("compare", a, slow, cwd=tmp_path).returncode == 0
    better = check(slow, a)
    assert better.returncode == 0 and "Improvement: b's" in better.stdout
    assert check(a, noisy(tmp_path / "broken", rng, status="failed")).returncode == 1
    assert "Cannot tell" in check(a, noisy(tmp_path / "once", rng, 3, repeats=1)).stdout
    assert_refused(check(a, folder(tmp_path / "other", [record("z", 1)])), "in common")
    assert_refused(check(a, same, "--out", a), "not empty")
