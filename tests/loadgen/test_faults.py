"""c10k-load when things go wrong: a figure is true, or it is flagged."""
import itertools
import os
import re
import signal
import socket
import time

import pytest

from harness import assert_clean, eventually, finish_load, load, mock, model, start_load

LOOPS = pytest.mark.parametrize("loop", [["-r", 300], []], ids=["open", "closed"])
CPUS = sorted(os.sched_getaffinity(0))


def on(cpu):
    return ["taskset", "-c", cpu]


def freeze(pid, seconds):
    os.kill(pid, signal.SIGSTOP)
    time.sleep(seconds)
    os.kill(pid, signal.SIGCONT)


def test_a_frozen_server_shows_in_the_percentiles():
    """One request falls due each millisecond, so the 300 slowest of 3,000 waited for 700 ms
    of the freeze or more. Noise can only add to that."""
    with model("epoll-lt") as server:
        process = start_load("-c", 10, "-r", 1000, "--arrivals", "uniform", "-d", "3s",
                             server.url())
        eventually(lambda: server.stats()["requests"] > 100)
        freeze(server.pid, 1)
        record = finish_load(process)
    assert_clean(record)
    assert record["requests"]["completed"] == 3000
    assert record["latency_us"]["p90"] > 650e3
    assert record["latency_us"]["p99"] > 900e3
    assert record["send_lag_us"]["p99"] < 0.8 * record["latency_us"]["p99"]  # not our lateness


@pytest.mark.parametrize("pacing", ["spin", "sleep"])
def test_pacing_rounds_no_wait_to_milliseconds(tmp_path, pacing):
    """A sleeping generator sets its timer to the nanosecond, and a spinning one sets none."""
    traced = ["strace", "-o", tmp_path / "trace", "-e", "trace=timerfd_settime"]
    with model("epoll-lt") as server:
        record = load("-c", 1, "-r", 30, "-d", "1s", "--arrivals", "uniform", "--pacing", pacing,
                      server.url(), under=traced)
    assert (record["generator"]["pacing"], record["requests"]["completed"]) == (pacing, 30)
    timers = re.findall(r"it_value={tv_sec=(\d+), tv_nsec=(\d+)", (tmp_path / "trace").read_text())
    deadlines_ns = [int(seconds) * 10**9 + int(rest_ns) for seconds, rest_ns in timers]
    gaps_us = {(later - one) // 1000 for one, later in itertools.combinations(deadlines_ns, 2)}
    assert (33_333 in gaps_us) == (pacing == "sleep")


@pytest.mark.parametrize("fault", ["mute", "trickles"])
def test_a_server_that_never_answers(build, fault):
    with mock(fault) as server:
        record = load("-c", 10, "-d", "1h", "--timeout", "300ms", server.url(), build=build)
    assert record["status"] == "failed" and "0 of 10 verified" in record["reason"]
    assert set(record["latency_us"].values()) == {None} and record["rate_per_s"] is None


def test_nobody_listens(build):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        record = load(f"http://127.0.0.1:{unused.getsockname()[1]}/", build=build)
    assert record["status"] == "failed" and "refused" in record["reason"]


@pytest.mark.parametrize("options", [["-r", 600], [], ["--warmup", "200ms"]], ids=str)
def test_mute_connections_count_as_unanswered(options):
    with mock("tenth-goes-mute") as server:
        record = load("-c", 20, *options, "-d", "1s", "--timeout", "2s", server.url())
    assert record["status"] != "ok" and record["requests"]["unanswered"] == 2
    assert "max" in record["latency_flags"]["lower_bound"]
    assert record["latency_us"]["max"] >= 2e6


@LOOPS
@pytest.mark.parametrize("warmup", ["0", "1h"])
def test_a_server_killed_mid_run(build, loop, warmup):
    with model("epoll-lt") as server:
        process = start_load("-c", 50, "-a", 5, *loop, "-d", "1h", "--warmup", warmup,
                             "--server-pid", server.pid, server.url(), build=build)
        eventually(lambda: server.stats()["requests"] > 130)
        server.process.kill()
        record = finish_load(process)
    assert record["status"] == "failed" and record["connections"]["verified"] == 0
    assert record["server"]["cpu_percent"] is None


def test_a_listener_that_accepts_ten(build):
    with mock("accepts-ten") as server:
        record = load("-c", 100, "--timeout", "1s", server.url(), build=build)
    assert record["status"] == "limit" and "10 of 100 verified" in record["reason"]


@LOOPS
def test_idle_connections_that_are_closed(build, loop):
    with mock("closes-idle") as server:
        record = load("-c", 20, "-a", 2, *loop, "-d", "1s", server.url(), build=build)
    assert record["status"] == "failed" and record["connections"]["verified"] <= 2
    assert record["connections"]["lost"] >= 18


@LOOPS
@pytest.mark.parametrize("fault, kind, words", [
    ("late-status", "status", "503"), ("late-changed-byte", "body", "byte 17"),
    ("late-leftover", "leftover", "left over"), ("late-garbage", "malformed", "not HTTP")])
def test_one_wrong_reply_fails_the_trial(build, loop, fault, kind, words):
    with mock(fault) as server:
        record = load("-c", 4, *loop, server.url(), build=build)
    assert record["status"] == "failed" and words in record["reason"]
    assert record["requests"]["failed"] == record["faults"][kind] == 1


def test_bodies_may_vary_only_when_allowed():
    with mock("varies") as server:
        assert "--any-body" in load("-c", 4, server.url())["reason"]
        assert_clean(load("-c", 4, "--any-body", server.url()))


def test_more_than_a_million_samples_are_all_counted():
    with model("epoll-lt") as server:
        record = load("-c", 4, "-r", "4M", "--arrivals", "uniform", "--pipeline", 500, "--timeout",
                      "60s", server.url())
    assert record["requests"]["completed"] == 1_200_000
    assert sum(count for _, count in record["histogram_ns"]) == 1_200_000


def test_an_impossible_rate_is_the_generators_doing(build):
    with model("epoll-lt") as server:
        record = load("-c", 100, "-r", "10M", "--timeout", "1s", server.url(), build=build)
    assert record["status"] == "generator_limited"
    assert record["requests"]["scheduled"] == pytest.approx(3e6, rel=0.01)


@LOOPS
def test_a_stopped_generator_is_the_generators_doing(loop):
    with model("epoll-lt") as server:
        process = start_load("-c", 10, *loop, "-d", "2s", server.url())
        eventually(lambda: server.stats()["requests"] > 100)
        freeze(process.pid, 0.2)
        record = finish_load(process)
    assert record["status"] == "generator_limited" and "stood still" in record["reason"]


@pytest.mark.parametrize("timeout, all_answered", [("20s", True), ("1s", False)])
def test_a_queue_that_grows_is_never_ok(timeout, all_answered):
    """The server needs 3 s for the requests of 600 ms."""
    with model("epoll-lt") as server:
        record = load("-c", 10, "-r", 200, "-d", "600ms", "--arrivals", "uniform", "--timeout",
                      timeout, server.url("/sleep/25"))
    assert record["status"] != "ok" and record["latency_us"]["max"] > 1e6
    assert (record["requests"]["completed"] == 120) == all_answered


@pytest.mark.parametrize("name", ["threads", "fork"])
def test_tasks_that_exit_in_the_window_still_count(name):
    with model(name) as server:
        def trial(path):
            return load("-c", 4, "-r", 50, "-d", "600ms", "--new-connection", "--server-pid",
                        server.pid, server.url(path))["server"]
        assert trial("/spin/10000")["cpu_us_per_request"] > 8500  # a child's comes in 10 ms steps
        assert trial("/sleep/1")["context_switches_per_request"] > 1.4  # the accept, the sleep


def test_switches_of_a_foreign_server_are_null_rather_than_too_low():
    with mock("none") as server:
        options = ["-c", 4, "-r", 100, "--server-pid", server.pid, server.url()]
        assert load(*options)["server"]["context_switches"] > 0
        held = load("-a", 1, *options)["server"]
        assert held["threads"] == 5 and held["wakeups"] is None
    with mock("closes-idle") as server:
        record = load("-c", 4, "-a", 1, "-d", "1s", "--server-pid", server.pid, server.url())
        assert record["server"]["context_switches"] is None


def test_pages_that_processes_share_count_once():
    with model("fork") as server:
        usage = load("-c", 100, "-a", 1, "--server-pid", server.pid, server.url())["server"]
    assert usage["processes"] == 101
    assert 100 * 8192 < usage["rss_bytes"] < 100 * 256 * 1024  # each maps the 256 KiB pattern


@pytest.mark.parametrize("with_pid", [True, False])
@pytest.mark.parametrize("server_cpu", sorted({CPUS[0], CPUS[-1]}))
def test_it_spins_only_on_a_core_of_its_own(server_cpu, with_pid):
    with model("epoll-lt", under=on(server_cpu)) as server:
        options = ["-c", 5, "-r", 100]
        if with_pid:
            options += ["--server-pid", server.pid]
        record = load(*options, server.url(), under=on(CPUS[-1]))
    assert_clean(record)
    shared = server_cpu == CPUS[-1]
    assert record["generator"]["shares_core"] == shared
    assert record["generator"]["pacing"] == ("sleep" if shared else "spin")
    if shared:
        assert record["generator"]["cpu_percent"] < 30
    assert any("share a core" in warning for warning in record["warnings"]) == shared
