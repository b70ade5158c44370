"""c10k-load reads every reply as the standard says, names what is wrong, and pins each figure on
the right thing."""
import os
import subprocess

import pytest

from harness import PLAIN, assert_clean, assert_refused, eventually, load, mock, model, run

CPUS = sorted(os.sched_getaffinity(0))
OK = r"says:HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize("fault", [
    r"says:HTTP/1.1 204 No Content\r\nContent-Length: 5\r\n\r\n",
    r"says:HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked\r\n\r\n",
    r"says:HTTP/1.1 103 Early\r\nContent-Length: 5\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n"])
def test_some_statuses_have_no_body_whatever_the_head_says(fault):
    with mock(fault) as server:
        assert_clean(load("-c", 2, "-d", "50ms", server.url()))


@pytest.mark.parametrize("fault, words", [
    (OK + r"\r\nhello", "began and never ended: it has no Content-Length"),
    (OK + r"Content-Length: 9\r\n\r\nhello", "shorter than its Content-Length"),
    (OK + r"Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n", "last chunk"), (OK, "no blank line"),
    (r"says:HTTP/1.1 304 Same\r\nContent-Length: 5\r\n\r\n", "status 304"),
    (r"says:-ERR unknown\x1b\xff\r\n", r'"-ERR unknown\x1b\xff\r\n"'),
    (OK + r"Content-Length: x\r\n\r\n", "invalid character in content-length")])
def test_a_bad_reply_is_named(build, fault, words):
    with mock(fault) as server:
        record = load("-c", 2, "--timeout", "400ms", server.url(), build=build)
    assert record["status"] == "failed" and words in record.stderr


def test_the_first_bad_reply_can_be_saved(tmp_path):
    with mock(r"says:-ERR \x00\r\n") as server:
        load("-c", 4, "--workers", 2, "--bad-reply", tmp_path / "bad", server.url())
    assert (tmp_path / "bad").read_bytes() == b"-ERR \0\r\n"


def test_the_advice_for_a_server_that_always_closes_works():
    with mock("closes-always") as server:
        options = ["-c", 4, "-a", 2, "-r", 100, "--new-connection"]
        advice = load(*options, server.url())["reason"].partition("; use ")[2].split()
        assert_clean(load(*options, *advice, server.url()))


def test_an_orderly_close_resets_nothing():
    with mock("logs-resets") as server:
        load("-c", 5, "-d", "50ms", "--orderly-close", server.url())
        load("-c", 3, "-d", "50ms", server.url())
        eventually(lambda: server.stderr().count("reset") >= 3)
        assert server.stderr().count("reset") == 3


def test_a_slow_server_that_keeps_up_has_the_offered_rate():
    with mock("slow") as server:
        record = load("-c", 25, "-r", 25, "-d", "1s", "--arrivals", "uniform", server.url())
    assert_clean(record)
    assert record["rate_per_s"] == 25


def test_the_process_that_listens_is_measured_whatever_pid_is_given(build):
    with model("epoll-lt") as server, model("scan") as other:
        record = load("-c", 4, "--server-pid", other.pid, server.url(), build=build)
    assert record["server"]["cpu_us_per_request"] > 0
    assert any(f"Process {other.pid} does not" in text and f"Process {server.pid} does," in text
               for text in record["warnings"])


def test_the_generator_is_no_part_of_a_server_that_started_it():
    with model("epoll-lt") as server:
        record = load("-c", 4, "-r", 100, "--pacing", "spin", "--server-pid", os.getpid(),
                      server.url())
    assert record["server"]["cpu_percent"] < record["generator"]["cpu_percent"] / 2


def test_a_process_that_did_no_work_gets_no_figures():
    """In a network namespace of its own, it cannot be told whether it listens."""
    if run("unshare", "-rn", "true").returncode:
        pytest.skip("this machine does not allow namespaces")
    with model("epoll-lt") as server, subprocess.Popen(
            ["unshare", "-rn", "sh", "-c", "echo; read line"], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE) as idle:
        idle.stdout.readline()
        record = load("-c", 4, "--warmup", "200ms", "--server-pid", idle.pid, server.url())
    assert record["server"]["cpu_percent"] is None and record["server"]["rss_bytes"] is None
    assert any(f"Process {idle.pid} " in text for text in record["warnings"])


@pytest.mark.skipif(len(CPUS) < 2, reason="it needs two CPUs")
def test_short_connections_on_separate_cpus_share_no_core():
    with model("epoll-lt", under=["taskset", "-c", CPUS[0]]) as server:
        record = load("-c", 2, "-r", 100, "--new-connection", server.url(),
                      under=["taskset", "-c", CPUS[-1]])
    assert not record["generator"]["shares_core"]


@pytest.mark.skipif(len(CPUS) < 2, reason="it needs two CPUs")
def test_a_neighbour_on_the_servers_cpu_is_seen():
    """scan never sleeps, so it takes whatever the server and the hypervisor leave."""
    pinned = ["taskset", "-c", CPUS[0]]
    with model("epoll-lt", under=pinned) as server, model("scan", under=pinned):
        record = load("-c", 4, "-r", 200, "-d", "1s", "--server-pid", server.pid, server.url(),
                      under=["taskset", "-c", CPUS[-1]])
    assert record["noise"]["other_load_percent"] > 20 and record["noise"]["disturbed"]


def test_typed_input_says_how_it_was_read(tmp_path):
    def said(*options):
        return run(PLAIN / "loadgen/c10k-load", "-d", "10ms", "--warmup", 0, "--timeout", "100ms",
                   *options)
    (tmp_path / "request").write_bytes(b"a\0\\q")
    with mock("echo") as server:
        raw = ["-c", 1, f"tcp://{server.address}"]
        assert "5000000 a second" in said("-r", "5m", "--send", "a", "--expect", "a", *raw).stderr
        assert "--send-file" in said("--send", "@a", "--expect", "@a", *raw).stderr
        record = load("--send-file", tmp_path / "request", "--expect", r"a\x00\\q", "-r", "6k/m",
                      *raw)
        assert_refused(said("--send-file", tmp_path / "none", *raw), "none")
    assert_clean(record)
    assert (record["settings"]["rate_per_s"], record["reply_bytes"]) == (100, 4)
