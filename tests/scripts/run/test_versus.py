"""c10k versus and its gate, against real servers."""
import json
import os
import shlex
import sys
from collections import Counter

import pytest

from c10k.run import profile
from harness import MOCK, ROOT, assert_clean, assert_refused, c10k, trials

MOCK_COMMAND = shlex.join(map(str, MOCK))


def versus(tmp_path, *arguments, **options):
    done = c10k("versus", *arguments, "--warmup", "20ms", "--out", tmp_path / "out", **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done, json.loads((tmp_path / "out/findings.json").read_text())


@pytest.mark.slow
def test_two_servers_take_turns_and_each_gets_its_own_costs(tmp_path):
    """Each request to the second computes for 4 ms, and to the first for 0.2 ms."""
    dear = f"dear={sys.executable} {ROOT}/tests/mock_service.py slow-pay {{port}}"
    cheap = f"cheap={sys.executable} {ROOT}/tests/mock_service.py none {{port}}"
    done, _ = versus(tmp_path, cheap, dear, "--path", "/pay", "--rate", 50, "--budget", "14s")
    assert done.returncode == 0 and (tmp_path / "out/summary.md").exists()
    records = trials(tmp_path / "out")
    assert {each["model"] for each in records if each.get("turns")} == {"cheap", "dear"}
    for each in records:
        assert (each["server"]["cpu_us_per_request"] > 3500) == (each["model"] == "dear")


@pytest.mark.slow
def test_the_gate_cannot_tell_from_one_set_and_fails_a_broken_server(tmp_path):
    """A closed loop cannot overload a server, however slow the machine is."""
    for other, status, verdict in (("epoll-lt", 3, "unresolved"),
                                   (f"bad={MOCK_COMMAND} varies {{port}}", 1, "fail")):
        done, _ = versus(tmp_path / verdict, "epoll-lt", other, "--rate", "closed", "--budget",
                         "200ms", "--fail-on-regression")
        assert done.returncode == status, done.stdout
        assert json.loads((tmp_path / verdict / "out/gate.json").read_text())["verdict"] == verdict


@pytest.mark.slow
def test_a_server_that_cannot_run_does_not_stop_the_others(tmp_path):
    _, found = versus(tmp_path, "epoll-lt", "fork", "poll", "--push", "sse", "--rate", 20,
                      "--connections", 10, "--budget", "9s")
    repeats = Counter(each["model"] for each in trials(tmp_path / "out"))
    assert repeats["fork"] == 2 and repeats["poll"] > 2
    assert "fork" not in {each["model"] for each in found}


@pytest.mark.slow
def test_a_low_rate_gets_windows_with_enough_requests_or_is_refused(tmp_path):
    assert_refused(c10k("versus", "epoll-lt", "poll", "--rate", 0.5, cwd=tmp_path), "--budget")
    versus(tmp_path, "epoll-lt", "poll", "--rate", 20, "--budget", "11s")
    assert {each["requests"]["scheduled"] for each in trials(tmp_path / "out")} == {50}


@pytest.mark.slow
def test_a_run_measures_a_server_that_never_sleeps_unbroken(tmp_path, experiment):
    c10k("run", experiment(models="epoll-lt, poll, scan"), "--out", tmp_path / "out")
    records = {each["model"]: each for each in trials(tmp_path / "out")}
    assert records["scan"]["unbroken_because"] == "never_idle" and "turns" not in records["scan"]
    for record in records.values():
        assert_clean(record)


@pytest.mark.slow
@pytest.mark.parametrize("allowed", [True, False])
def test_why_profiles_anyones_server_or_names_the_remedy(tmp_path, allowed):
    if allowed and profile.sampling_problem(tmp_path):
        pytest.skip("perf may not sample the kernel here")
    (tmp_path / "bin").mkdir()
    if not allowed:
        (tmp_path / "bin/perf").write_text('#!/bin/sh\n[ "$1" = version ]\n')
        (tmp_path / "bin/perf").chmod(0o755)
    done, _ = versus(tmp_path, "epoll-lt", f"own={MOCK_COMMAND} none {{port}}", "--why", "--budget",
                     "1s", "--rate", 3000,
                     env=os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    ours, own = json.loads((tmp_path / "out/environment.json").read_text())["profiles"]
    assert (tmp_path / "out/plots/versus-why.svg").exists()
    if allowed:
        assert ours["samples"]["writing and TCP"] > 0 and own["samples"]["user code"] > 0
        assert "tcp_sendmsg" in (tmp_path / "out/stacks/own.folded").read_text()
    else:
        assert dict(own["calls_per_request"])["sendto"] == pytest.approx(1, abs=0.1)
        assert 0 < own["user_percent"] < 100 and "perf_event_paranoid" in done.stdout
