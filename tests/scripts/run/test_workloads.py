"""An experiment's workload reaches the server, the generator and the report."""
import csv
import json
import re

import pytest

from c10k.config import experiment_file
from c10k.run import versus
from harness import PLAIN, assert_refused, c10k, trials


@pytest.mark.slow
def test_an_experiment_with_a_model_that_cannot_and_a_server_of_ones_own(tmp_path):
    own = f"mine={PLAIN}/servers/c10k-poll --listen {{host}}:{{port}}"
    done = c10k("run", "push", "--quick", "--models", "epoll-lt,fork", "--server", own, "--push",
                "long-poll", "--path", "/long-poll?room=1", "--publish-path", "/publish?room=1",
                "--connections", 50, "--repeats", 1, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    rows = {row["model"]: row for row in csv.DictReader((tmp_path / "summary.csv").open())}
    assert rows["fork"]["status"] == "unsupported" and "share no memory" in rows["fork"]["reason"]
    assert float(rows["mine"]["last_delivery_us"]) >= float(rows["mine"]["p50_us"]) > 0
    assert all("room=" in each["load_command"] for each in trials(tmp_path)
               if each["model"] != "fork")
    assert "50 subscribers, 5 messages/s" in (tmp_path / "report.md").read_text()
    assert_refused(c10k("run", "idle", "--push", "sse", "--rate", "closed"), "messages a second")


def test_a_files_workload_reaches_both_sides_and_the_report(tmp_path, experiment):
    (tmp_path / "a body").write_text("12345")
    file = experiment(
        "mix = 8:POST /echo, 2:/<b>\nbody = a body\nstatus = 200, 404\nheaders = A: b\n  C: d\n"
        "slow_clients = 1\nslow_send = 10K\nheartbeat = 50ms\nidle_timeout = 5s\nunix = yes\n"
        "requests_per_connection = 5\n",
        name="my", connections=8, active=4, rate="100..300", duration="200ms")
    done = c10k("run", file, "--out", out := tmp_path / "out")
    assert done.returncode == 0, done.stderr
    [trial] = trials(out)
    assert trial["settings"]["address"].startswith("unix:") and trial["reply_bytes"] == 5
    assert "--idle-timeout 5000ms" in trial["server_command"] and trial["heartbeats"]["answered"]
    assert re.search(r"-H 'A: {env:\w+}' -H 'C: {env:\w+}'", trial["load_command"])
    assert trial["statuses"]["404"] > 0
    for words in ("Latency by request", "slow clients", "Statuses", "a ramp from 100 to 300"):
        assert words in done.stdout
    assert "offered" in (out / "plots/my-ramp-rate_per_s.svg").read_text()
    assert "GET /{env:HIDDEN_" in (out / "report.html").read_text()
    (tmp_path / "a body").write_text("54321")
    assert_refused(c10k("run", file, "--out", out, "--resume"), "the experiment differs")


@pytest.mark.parametrize("keys, least_s, most_s", [
    ({"rate": 200}, 10, 10), ({"rate": 200, "budget": "1h"}, 10, 10), ({"rate": 2}, 25, 25),
    ({"rate": 200, "budget": "5s"}, 0.5, 1.25), ({"rate": "1..900", "budget": "2s"}, 1, 1)])
def test_only_a_budget_shortens_the_sets_of_versus(experiment, keys, least_s, most_s):
    path = experiment(models="epoll-lt, poll", **keys)
    [chosen] = experiment_file.load([str(path)], experiment_file.Overrides())
    assert least_s <= versus.fitted_window(chosen).duration_s <= most_s


@pytest.mark.slow
def test_tls_gets_a_certificate_and_a_model_without_it_says_so(tmp_path):
    c10k("run", "tls", "--quick", "--connections", 20, "--repeats", 1, "--models",
         "nginx,epoll-lt", "--tls", "--out", tmp_path)
    found = {each["model"]: each for each in trials(tmp_path)}
    assert found["nginx"]["tls"]["verified"] and found["nginx"]["requests"]["completed"]
    assert (found["epoll-lt"]["status"], found["epoll-lt"]["reason"]) == (
        "unsupported", "it does not speak TLS")


@pytest.mark.slow
def test_a_sweep_of_work_starts_at_zero(tmp_path):
    done = c10k("run", "work", "--quick", "--models", "epoll-lt,epoll-et", "--connections", 20,
                "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    rows = [row for row in csv.DictReader((tmp_path / "summary.csv").open())]
    assert [row["work"] for row in rows] == ["0", "100", "1000"] * 2
    assert float(rows[2]["cpu_us_per_request"]) > float(rows[0]["cpu_us_per_request"]) + 200
    flagged = {each["x"] for each in trials(tmp_path) if each["status"] != "ok"}
    compared = {each["x"] for each in json.loads((tmp_path / "findings.json").read_text())}
    assert compared | flagged == {0, 100, 1000}
    assert ">0 µs<" in (tmp_path / "plots/work-cpu_us_per_request.svg").read_text()
