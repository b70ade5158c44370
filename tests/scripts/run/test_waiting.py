"""Requests that wait, and workers that share out clients, through c10k run."""
import http.server
import threading

import pytest

from c10k.config import experiment_file, servers
from c10k.host import launch
from harness import assert_clean, assert_refused, c10k, load, trials

RUNTIMES = ["node", "asyncio", "go", "tokio", "netty", "java-virtual", "java-platform"]


def test_the_number_in_progress_sets_the_rate_and_the_connections():
    [waiting] = experiment_file.load(["waiting"], experiment_file.Overrides())
    assert [(point.in_progress, point.rate, point.connections) for point in waiting.points] == [
        (100, 200, 110), (1000, 2000, 1100), (10_000, 20_000, 11_000)]


@pytest.mark.parametrize("keys, words", [
    ({"in_progress": 10}, "needs a wait"), ({"in_progress": 10, "wait": "1s"}, "Drop connections"),
    ({"wait": "11s"}, "10 s"),
    ({"wait": "1s", "path": "/x"}, "chooses the path")])
def test_keys_that_contradict_a_wait_are_refused(experiment, keys, words):
    assert_refused(c10k("run", experiment(**keys), "--dry-run"), words)


def test_a_wait_is_not_asked_of_a_server_that_has_its_own_path(tmp_path):
    (path := tmp_path / "own.ini").write_text(
        "[experiment]\nwait = 100ms\n[server mine]\ncommand = cat {port}\npath = /slow\n")
    assert_refused(c10k("run", path, "--dry-run"), "mine has its own")


def test_none_in_progress_is_refused(tmp_path):
    (path := tmp_path / "none.ini").write_text(
        "[experiment]\nmodels = poll\nwait = 100ms\nin_progress = 0\n")
    assert_refused(c10k("run", path, "--dry-run"), "at least 1")


def test_a_wait_is_shown_by_what_lies_beyond_it(tmp_path):
    (path := tmp_path / "own.ini").write_text("[experiment]\nmodels = poll\nwait = 100ms\n")
    [found] = experiment_file.load([str(path)], experiment_file.Overrides())
    assert "beyond_wait_p50_us" in found.figures and "p50_us" not in found.figures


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
    assert record["latency_us"]["min"] > 358_000  # some runtimes start a timer early
    assert record["beyond_wait_us"]["max"] == pytest.approx(record["latency_us"]["max"] - 400_000,
                                                            abs=5000)


def test_a_server_that_answers_without_waiting_fails():
    class Hasty(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hasty) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        record = load("-c", 4, "-r", 50, "--wait", "5s", "--timeout", "10s", "--any-body",
                      f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()
    assert record["status"] == "failed" and "did not wait" in record["reason"]


@pytest.mark.slow
def test_the_workers_shares_add_up_to_the_connections(tmp_path):
    c10k("run", "accept", "--quick", "--repeats", 1, "--out", tmp_path)
    shares = [each["server"]["accepted_by_worker"] for each in trials(tmp_path)]
    assert len(shares) == 3 and all(len(each) == 4 and 64 <= sum(each) < 80 for each in shares)
