"""The gate on real processes. Each plants an effect that no noise can hide."""
import json
import sys

import pytest

from harness import ROOT, assert_refused, c10k, trials

pytestmark = pytest.mark.slow


def service(name, trait, path=""):
    return f"{name}={sys.executable} {ROOT}/tests/mock_service.py {trait} {{port}} {path}"


def gated(tmp_path, old, new, *options):
    """The finished command, and its checks by their measure."""
    done = c10k("versus", old, new, "--warmup", "20ms", "--budget", "8s", *options,
                "--fail-on-regression", "--out", tmp_path / "out")
    assert "Traceback" not in done.stdout and done.returncode != 2, done.stderr
    checks = json.loads((tmp_path / "out/gate.json").read_text())["checks"]
    return done, {each["measure"]: each for each in checks}


def costs_us(tmp_path, name):
    return [each["server"]["cpu_us_per_request"] for each in trials(tmp_path / "out")
            if each["model"] == name]


def statuses(tmp_path):
    return {each["status"] for each in trials(tmp_path / "out")}


@pytest.mark.alone
def test_a_far_dearer_server_fails(tmp_path):
    done, checks = gated(tmp_path, service("old", "none"), service("new", "dear"), "--rate", 100)
    assert done.returncode == 1 and checks["cpu_us_per_request"]["result"] == "fail", done.stdout


@pytest.mark.parametrize("trait", ["orphan", "waited"])
def test_work_in_other_processes_is_counted(tmp_path, trait):
    """Both do at least 2 ms of it for a request."""
    gated(tmp_path, service("old", "none"), service("new", trait), "--rate", 60)
    assert min(costs_us(tmp_path, "new")) > 1500 > max(costs_us(tmp_path, "old"))
    assert not any(each["server"]["uncounted"] for each in trials(tmp_path / "out"))


@pytest.mark.parametrize("trait, uncounted", [
    ("unwaited", "children"), ("nocldwait", "children"), ("ignores-sigchld", None)])
def test_children_that_nobody_waits_for_are_noticed(tmp_path, trait, uncounted):
    done = c10k("run", "--models", "", "--server", service("own", trait), "--connections", 10,
                "--active", "all", "--rate", 100, "--duration", "1s", "--repeats", 1, "--warmup",
                "20ms", "--out", tmp_path)
    [trial] = trials(tmp_path)
    assert trial["server"]["uncounted"] == uncounted
    assert ("does not wait for its children" in done.stdout) == bool(uncounted)


def test_memory_that_was_given_back_counts(tmp_path):
    gated(tmp_path, service("old", "none"), service("new", "spike"), "--rate", 100)
    for trial in trials(tmp_path / "out"):
        assert trial["server"]["rss_bytes"] < 80 << 20
        assert (trial["server"]["peak_rss_bytes"] > 100 << 20) == (trial["model"] == "new")


def test_the_load_is_a_third_of_the_peak_on_connections_that_all_send(tmp_path):
    gated(tmp_path, service("old", "dear"), service("new", "none"))
    [experiment] = json.loads((tmp_path / "out/environment.json").read_text())["experiments"]
    [point] = experiment["points"]
    assert point["rate"] == pytest.approx(experiment["peak_per_s"] / 3, rel=0.05)
    assert experiment["peak_per_s"] < 500 and point["active"] == point["connections"]


def test_servers_that_wait_get_enough_connections_and_their_load_at_once(tmp_path):
    gated(tmp_path, service("old", "waits"), service("new", "waits"), "--rate", 30)
    first, second = (each["window_unix_us"] for each in trials(tmp_path / "out")[:2])
    assert max(first[0], second[0]) < min(first[1], second[1])
    assert trials(tmp_path / "out")[0]["simultaneous"]


def test_the_rate_fits_the_connections_that_were_given(tmp_path):
    """Ten of them carry 200 replies of 50 ms a second, at most."""
    gated(tmp_path, service("old", "waits"), service("new", "waits"), "--connections", 10)
    assert 0 < trials(tmp_path / "out")[0]["settings"]["rate_per_s"] <= 200 / 3 + 1


def test_a_files_figures_do_not_switch_checks_off(tmp_path):
    (tmp_path / "load.ini").write_text("[experiment]\nfigures = p50_us\nrate = 200\n")
    _, checks = gated(tmp_path, "epoll-lt", "poll", tmp_path / "load.ini")
    [experiment] = json.loads((tmp_path / "out/environment.json").read_text())["experiments"]
    assert "cpu_us_per_request" in checks and "rss_bytes" in experiment["figures"]


def test_a_server_that_closes_each_connection_needs_no_flag(tmp_path):
    done, _ = gated(tmp_path, service("old", "closes"), service("new", "closes"), "--rate", 100)
    assert "closed each connection" in done.stdout
    assert not statuses(tmp_path) & {"failed", "limit"}


def test_servers_that_cannot_be_up_together_are_measured_apart(tmp_path):
    old, new = (service(name, "second-port", tmp_path.name) for name in ("old", "new"))
    done, checks = gated(tmp_path, old, new, "--rate", 100)
    assert "one at a time" in done.stdout and "Address already in use" in done.stderr
    assert "failed" not in statuses(tmp_path) and checks["failed_trials"]["cause"] != "failed_again"
    assert not any("turns" in each for each in trials(tmp_path / "out"))


def test_a_crash_that_does_not_come_again_is_kept(tmp_path):
    (tmp_path / "once").touch()
    done, checks = gated(tmp_path, service("old", "none"),
                         service("new", "crashes", tmp_path / "once"), "--rate", 100)
    assert not (tmp_path / "once").exists()
    assert done.returncode != 0 and checks["failed_trials"]["value"] >= 1


def test_an_allowance_for_an_unknown_route_is_refused(tmp_path):
    assert_refused(c10k("versus", "epoll-lt", "poll", "--mix", "9:/,1:/bytes/9", "--rate", 100,
                        "--allow", "/byte/9:p99=60ms", cwd=tmp_path), "GET /bytes/9")
