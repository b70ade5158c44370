"""Requests that wait, and workers that share out clients, through c10k run."""
import pytest

from c10k.config import experiment_file, servers
from c10k.host import launch
from harness import assert_clean, assert_refused, c10k, trials

RUNTIMES = ["node", "asyncio", "go", "tokio", "netty", "java-virtual", "java-platform"]


def test_the_number_in_progress_sets_the_rate_and_the_connections():
    [waiting] = experiment_file.load(["waiting"], experiment_file.Overrides())
    assert [(point.in_progress, point.rate, point.connections) for point in waiting.points] == [
        (100, 200, 110), (1000, 2000, 1100), (10_000, 20_000, 11_000)]


@pytest.mark.parametrize("keys, words", [
    ({"in_progress": 10}, "needs a wait"), ({"in_progress": 10, "wait": "1s"}, "by itself"),
    ({"wait": "1s", "path": "/x"}, "chooses the path")])
def test_keys_that_contradict_a_wait_are_refused(experiment, keys, words):
    assert_refused(c10k("run", experiment(**keys), "--dry-run"), words)


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNTIMES)
def test_a_runtime_lets_requests_wait_side_by_side(tmp_path, experiment, name):
    """One after another, the last would time out."""
    if reason := launch.missing(servers.find(name)):
        pytest.skip(reason)
    path = experiment(models=name, connections=200, rate=200, wait="400ms", duration="500ms",
                      arrivals="uniform", timeout="20s")
    done = c10k("run", path, "--out", tmp_path / "out", timeout=600)
    [record] = trials(tmp_path / "out")
    if record["status"] == "unsupported":
        pytest.skip(record["reason"])
    assert done.returncode == 0, done.stderr
    assert_clean(record)
    assert record["latency_us"]["min"] > 395_000  # some runtimes round a timer down
    assert record["beyond_wait_us"]["max"] == pytest.approx(record["latency_us"]["max"] - 400_000,
                                                            abs=5000)


@pytest.mark.slow
def test_the_workers_shares_add_up_to_the_connections(tmp_path):
    c10k("run", "accept", "--quick", "--repeats", 1, "--out", tmp_path)
    shares = [each["server"]["accepted_by_worker"] for each in trials(tmp_path)]
    assert len(shares) == 3 and all(len(each) == 4 and 64 <= sum(each) < 80 for each in shares)
