"""c10k-check passes a correct server in another language, and each of its checks can fail."""
import os
import socket

import pytest

from harness import ASAN, PLAIN, assert_refused, mock, run

CHECK = ASAN / "tools/check/c10k-check"
CAUGHT_BY = {
    "hello": "short-hello", "keep-alive": "closes-always", "close": "ignores-close",
    "http-1.0": "keeps-1.0-open", "head": "body-after-head", "sizes": "wrong-pattern",
    "byte-at-a-time": "one-read-one-request", "pipelined": "drops-pipelined",
    "large-head": "small-buffer", "half-close": "quits-on-half-close",
    "garbage": "accepts-garbage", "endless-header": "endless-buffer",
    "absurd-size": "accepts-any-size", "silent-client": "iterative", "slow-reader": "short-write",
    "resets": "dies-on-reset", "greedy-client": "starves", "burst": "accepts-ten",
    "many-clients": "accepts-ten",
    "idle-cpu": "spins", "no-leak": "leaks", "frees-memory": "keeps-memory",
    "bounded-memory": "hoards-replies",
    "descriptors": "dies-on-emfile", "echo": "cuts-bodies", "chunked": "ignores-trailers",
    "continue": "never-continues", "absurd-body": "trusts-length",
    "events": "raw-newlines", "stalled-reader": "push-blocks", "long-poll": "poll-ignores-tag",
    "poll": "poll-ignores-tag", "ws-echo": "ws-wrong-accept", "ws-invalid": "ws-any-code",
    "ws-events": "ws-no-pong",
}


def check(fault, name, timeout):
    limited = ["prlimit", "--nofile=48:48"] if name == "descriptors" else []
    with mock(fault, limited) as server:
        return run(CHECK, "--only", name, "--server-pid", server.pid, "--descriptors", 48,
                   "--clients", 50, "--timeout", timeout, server.url())


def test_growing_memory_that_a_runtime_may_yet_free_is_not_called_a_pass():
    done = check("threads-keep-memory", "frees-memory", "10s")
    assert done.returncode == 0 and "# SKIP its memory grew" in done.stdout


def test_every_check_has_a_faulty_mock():
    assert {line.split()[0] for line in run(CHECK, "--list").stdout.splitlines()} == set(CAUGHT_BY)


@pytest.mark.parametrize("name", CAUGHT_BY)
def test_a_check_passes_the_correct_mock_and_fails_the_faulty_one(name):
    good, bad = check("none", name, "10s"), check(CAUGHT_BY[name], name, "500ms")
    assert good.returncode == 0 and f"\nok 1 - {name}" in good.stdout, good.stdout
    assert bad.returncode == 1 and f"\nnot ok 1 - {name}" in bad.stdout, bad.stdout
    for part in ("sent:", "came back:", "problem:", "likely:"):
        assert part in bad.stdout


@pytest.mark.release
@pytest.mark.alone
@pytest.mark.parametrize("fault, name, problem", [
    ("spins", "idle-cpu", "does not rest"), ("hoards-replies", "bounded-memory", "it grew by"),
    ("none", "idle-cpu", None), ("none", "bounded-memory", None)])
def test_the_verdict_stands_when_the_server_gets_little_cpu(fault, name, problem):
    # The rival is no descendant of the server, but ends with its process group.
    starved = ["taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
               '(while :; do :; done &) >/dev/null; exec nice -n 12 "$@"', "sh"]
    with mock(fault, starved) as server:
        done = run(CHECK, "--only", name, "--server-pid", server.pid, server.url())
    if problem:
        assert done.returncode == 1 and problem in done.stdout, done.stdout
    else:
        assert done.returncode == 0 and "\nok 1" in done.stdout, done.stdout


@pytest.mark.parametrize("fault", ["mute", "trickles"])
def test_it_never_hangs(fault):
    with mock(fault) as server:
        done = run(CHECK, "--timeout", "200ms", server.url())
    lines = [line for line in done.stdout.splitlines() if not line.startswith("#")]
    assert done.returncode == 1
    assert lines[0] == f"1..{len(CAUGHT_BY)}" and len(lines) == 1 + len(CAUGHT_BY)
    assert all(line.startswith("not ok") or "# SKIP" in line for line in lines[1:])


@pytest.mark.slow
def test_a_server_without_an_echo_or_push_skips_their_checks():
    with mock("no-echo") as server:
        done = run(CHECK, "--clients", 20, server.url())
    assert done.returncode == 0 and done.stdout.count("# SKIP needs a server with") == 11


def test_no_server_and_bad_usage():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/"
        done = run(CHECK, url)
        assert done.returncode == 1 and "Connection refused" in done.stdout
        assert_refused(run(CHECK, "--only", "nope", url), "--list")
        assert_refused(run(CHECK, url.replace("http", "https")), "TLS")


@pytest.mark.parametrize("fault, check", [
    ("mute", "hello"), ("mute", "binary"), ("mute", "in-turn"), ("mute", "many-clients"),
    ("mute", "slow-reader"), ("swallows", "bounded-memory"), ("echo", "idle-closed"),
    ("echo", "busy-kept")])
def test_each_echo_check_can_fail(fault, check):
    with mock(fault) as server:
        done = run(PLAIN / "tools/check/c10k-check", "--only", check, "--clients", 5, "--timeout",
                   "300ms", "--idle-timeout", "100ms", f"tcp://{server.address}")
    assert f"not ok 1 - {check}" in done.stdout
