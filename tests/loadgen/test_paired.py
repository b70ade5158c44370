"""c10k-paired: servers take turns, and the machine's pauses are set aside."""
import json
import os
import sys

import pytest

from harness import PLAIN, ROOT, assert_clean, assert_refused, load, mock, model, run, started

SERVER_CPU = ["taskset", "-c", min(os.sched_getaffinity(0))]
GENERATOR_CPU = ["taskset", "-c", max(os.sched_getaffinity(0))]


def paired(servers, *options, build=PLAIN):
    arguments = []
    for server in servers:
        if arguments:
            arguments.append("--and")
        arguments += ["-c", 20, "-d", "200ms", "--warmup", 0, "--server-pid", server.pid, *options,
                      server.url()]
    done = run(*GENERATOR_CPU, build / "loadgen/c10k-paired", *arguments)
    assert done.returncode == 0 and "Sanitizer" not in done.stderr, done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("rate", [["-r", 500], []], ids=["open", "closed"])
def test_the_turns_account_for_every_request(build, rate):
    with model("epoll-lt") as first, model("threads") as second:
        records = paired([first, second], *rate, build=build)
        assert first.stats()["requests"] > records[0]["requests"]["completed"]
    for slot, record in enumerate(records):
        assert_clean(record)
        rows = record["turns"]["rows"]
        assert record["turns"]["slot"] == slot
        assert sum(row[1] for row in rows) == record["requests"]["completed"]
        assert sum(row[2] for row in rows) / 1000 / sum(row[1] for row in rows) == pytest.approx(
            record["server"]["cpu_us_per_request"], rel=1e-4)
    assert len(records) == 2


def test_short_turns_do_not_raise_the_rate():
    with model("epoll-lt") as first, model("epoll-et") as second:
        records = paired([first, second], "-r", 200)
    for record in records:
        assert record["rate_per_s"] == pytest.approx(200, rel=1e-3)


def test_a_server_that_never_sleeps_takes_no_turns():
    with model("epoll-lt") as first, model("scan") as second:
        [record] = paired([first, second], "-r", 500)
    assert (record["turns"]["slot"], record["turns"]["problem"]) == (1, "never_idle")
    assert_refused(run(PLAIN / "loadgen/c10k-paired", "http://127.0.0.1:1/"), "--server-pid")


@pytest.mark.parametrize("method", ["paired", "unbroken"])
def test_a_servers_own_stalls_stay_in_its_tail(method):
    """Every 30th request sleeps for 20 ms."""
    with mock("stalls", under=SERVER_CPU) as server, model("epoll-lt", under=SERVER_CPU) as other:
        if method == "paired":
            record, _ = paired([server, other], "-r", 500, "-d", "1s")
        else:
            record = load("-c", 20, "-r", 500, "-d", "1s", "--server-pid", server.pid, server.url(),
                          under=GENERATOR_CPU)
    assert record["latency_us"]["p99"] >= 20_000


def test_requests_that_waited_for_a_neighbour_are_set_aside():
    with model("epoll-lt", under=SERVER_CPU) as server, model("scan", under=SERVER_CPU):
        record = load("-c", 4, "-r", 100, "-d", "500ms", "--server-pid", server.pid,
                      server.url("/compute/6000"), under=GENERATOR_CPU)
    kept = sum(count for _, count in record["net_latency"]["histogram_ns"])
    assert record["net_latency"]["set_aside_percent"] > 50 and record["noise"]["disturbed"]
    assert kept < record["requests"]["completed"] / 2


def test_a_neighbour_does_not_hide_the_stalls_in_which_a_server_computes():
    """Every 30th request computes for 30 ms, which is 1 ms a request, or sleeps for as long."""
    def service(trait):
        return started(*SERVER_CPU, sys.executable, ROOT / "tests/mock_service.py", trait, 0)
    with service("collects") as first, service("blocks") as second, \
            model("scan", under=SERVER_CPU):
        computes, sleeps = paired([first, second], "-r", 200, "-d", "3s")
    assert computes["stalls"]["computing"] >= 5
    assert sleeps["stalls"]["computing"] < computes["stalls"]["computing"] / 2
    assert computes["server"]["cpu_us_per_request"] > 500
