"""Every model, through its command line and its socket."""
import contextlib
import re
import resource
import select
import signal
import socket
import time

import pytest

from harness import (ASAN, MODELS, PLAIN, TSAN, assert_clean, assert_refused, eventually, load,
                     model, round_trip, run, slow_but, started)

VARIANTS = ["libev --backend select", "libev --backend poll", "workers --accept shared",
            "workers --accept exclusive", "epoll-et --drain eagain", "uring --buffers 2",
            "kqueue --trigger clear"]
CANNOT_PASS = {"pool": {"many-clients": "256 of 600"}, "scan": {"idle-cpu": "of a core"}}
BUILDS = ([(ASAN, name) for name in MODELS + VARIANTS]
          + [(TSAN, name) for name in ("threads", "pool", "offload")])


def failures(server, *options):
    done = run(ASAN / "tools/check/c10k-check", "--server-pid", server.pid, *options, server.url())
    found = dict(re.findall(r"^not ok \d+ - ([\w.-]+):.*\n((?:#  .*\n)*)", done.stdout, re.M))
    assert done.returncode == (1 if found else 0), done.stdout + done.stderr
    return found


@pytest.mark.parametrize(
    "build, name", slow_but(BUILDS, (ASAN, "threads"), (ASAN, "epoll-lt"), (ASAN, "uring")),
    ids=lambda value: getattr(value, "name", value))
def test_conformance(build, name):
    with model(name, build=build) as server:
        found = failures(server)
        assert set(found) == set(CANNOT_PASS.get(name, {})), found
        for check, words in CANNOT_PASS.get(name, {}).items():
            assert words in found[check]
        eventually(lambda: server.stats()["connections"] == 1)


@pytest.mark.parametrize("name", MODELS)
def test_running_out_of_descriptors(name):
    with model(name, under=["prlimit", "--nofile=48:48"]) as server:
        found = failures(server, "--only", "descriptors", "--descriptors", "128")
        assert "of a core" in found["descriptors"] if name == "scan" else not found
        assert len(server.stderr().splitlines()) <= 1


def test_a_pool_with_more_threads_than_descriptors_serves_clients_one_after_another():
    with model("pool", under=["prlimit", "--nofile=64:64"]) as server:
        for _ in range(100):
            with server.connect() as client:
                assert round_trip(client).startswith(b"HTTP/1.1 200")
        assert server.stats()["refused"] == 0


@pytest.mark.parametrize("name", slow_but(MODELS, "threads", "epoll-lt"))
def test_curl_wrk_and_ab_run_clean(name):
    with model(name) as server:
        assert len(run("curl", "-sSf", "--noproxy", "*", server.url("/spin/100")).stdout) == 64
        wrk = run("wrk", "-t1", "-c8", "-d1s", "--timeout", "10s", server.url()).stdout
        assert int(re.search(r"(\d+) requests in", wrk)[1]) > 0
        assert "errors" not in wrk and "Non-2xx" not in wrk
        ab = run("ab", "-k", "-n200", "-c8", server.url()).stdout
        assert re.search(r"Failed requests: +0\n", ab)
        assert re.search(r"Keep-Alive requests: +200\n", ab)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ipv6_and_a_clean_stop(name, number):
    with started(PLAIN / f"servers/c10k-{name}", "--listen", "[::1]:0") as server:
        with socket.create_connection(("::1", server.port), 10) as client:
            assert round_trip(client).startswith(b"HTTP/1.1 200")
            server.process.send_signal(number)
            assert server.process.wait(10) == 0
            assert client.recv(1) == b""  # no child lives on with the connection


@pytest.mark.alone
@pytest.mark.parametrize("name", slow_but(sorted(set(MODELS) - {"pool", "select-1024"}),
                                          "threads", "select", "epoll-lt"))
def test_ten_thousand_connections_from_a_soft_limit_of_1024(name):
    """These run back to back, which also shows that no ports are left in TIME_WAIT."""
    low = ["prlimit", "--nofile=1024:"]
    count = 2000 if name == "fork" else 10_000  # the reference run takes fork all the way
    with model(name, under=low) as server:
        record = load("-c", count, "-a", 10, "-r", 200, "-d", "100ms", "--timeout", "20s",
                      server.url(), under=low)
        assert_clean(record)
        assert record["server"]["connections"] == record["connections"]["verified"] == count
        eventually(lambda: server.stats()["connections"] == 1)
        assert server.stats()["refused"] == 0
    left = run("ss", "-Htn", "state", "time-wait", f"dport = :{server.port}")
    assert (left.returncode, left.stdout) == (0, "")


@pytest.mark.parametrize("name, held", [("pool --threads 7", 7), ("select-1024", 1019)])
def test_a_ceiling_shows_as_limit_and_the_server_lives(name, held):
    with model(name) as server:
        record = load("-c", held + 20, "--timeout", "1s", server.url())
        assert (record["status"], record["connections"]["verified"]) == ("limit", held)
        assert_clean(load("-c", 5, server.url()))


@pytest.mark.parametrize("name", ["threads", "fork"])
def test_a_task_that_cannot_start_costs_one_connection(name):
    faulty = ["strace", "-o", "/dev/null", "-e", "inject=clone,clone3:error=EAGAIN:when=11..15"]
    with model(name, under=faulty) as server:
        record = load("-c", 30, server.url())
        assert (record["status"], record["connections"]["verified"]) == ("limit", 25)
        assert server.stats()["refused"] == 5
        assert len(server.stderr().splitlines()) == 1


@pytest.mark.parametrize("name, route, others_wait", [
    ("epoll-lt", "sleep", True), ("uring", "sleep", True), ("fibers", "sleep", True),
    ("threads", "sleep", False), ("offload", "sleep", False),
    ("fibers", "wait", False), ("threads", "wait", False), ("fork", "wait", False),
    ("pool", "wait", False), ("offload", "wait", False)])
def test_who_waits_behind_a_blocking_request(name, route, others_wait):
    with model(name, build=ASAN) as server, server.connect() as slow, server.connect() as other:
        round_trip(slow)
        round_trip(other)
        slow.sendall(f"GET /{route}/10000 HTTP/1.1\r\nHost: h\r\n\r\n".encode())
        time.sleep(0.2)
        other.settimeout(0.5 if others_wait else 8)
        if others_wait:
            with pytest.raises(TimeoutError):
                round_trip(other)
        else:
            assert round_trip(other).startswith(b"HTTP/1.1 200")
            assert not select.select([slow], [], [], 0)[0]


@pytest.mark.parametrize("name", ["epoll-et", "uring", "kqueue --trigger clear"])
def test_a_request_and_the_end_of_the_stream_in_one_event(name):
    with model(name) as server, server.connect() as client:
        round_trip(client)
        server.process.send_signal(signal.SIGSTOP)
        client.sendall(b"GET / HTTP/1.1\r\nHost: h\r\n\r\n")
        client.shutdown(socket.SHUT_WR)
        server.process.send_signal(signal.SIGCONT)
        assert client.makefile("rb").read().count(b"200 OK") == 1


@pytest.mark.parametrize("name", ["epoll-lt", "libuv", "uring", "uring-plain"])
def test_a_descriptor_past_the_tables_is_refused(name):
    with model(name, under=["prlimit", "--nofile=32:32"]) as server:
        if run("prlimit", "--pid", server.pid, "--nofile=256:256").returncode:
            pytest.skip("only root may raise a hard limit")
        record = load("-c", 100, server.url())
        assert record["status"] == "limit" and record["connections"]["verified"] < 32
        assert_clean(load("-c", 5, server.url()))


@pytest.mark.parametrize("name", ["uring", "uring-plain"])
def test_a_burst_that_fills_the_completion_queue_is_accepted_without_a_rest(name):
    with model(name) as server, contextlib.ExitStack() as clients:
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        server.process.send_signal(signal.SIGSTOP)
        burst = [clients.enter_context(server.connect()) for _ in range(2600)]
        server.process.send_signal(signal.SIGCONT)
        assert round_trip(burst[-1]).startswith(b"HTTP/1.1 200")
        counts = server.stats()
    assert counts["accepted"] == 2601
    assert counts["events"] == 2601 + 1  # and the first request: a rest would be one more


@pytest.mark.parametrize("name", ["threads", "fork", "workers"])
def test_stats_add_up_the_counts_of_threads_that_have_ended(name):
    with model(name) as server:
        record = load("-c", 8, "--new-connection", server.url())
        counts = server.final_stats()
    assert counts["requests"] >= record["requests"]["completed"] + 8
    assert counts["accepted"] - counts["requests"] in range(-2, 9)


@pytest.mark.parametrize("name, build", [("offload", TSAN), ("offload", ASAN), ("fibers", ASAN)])
def test_blocking_routes_from_many_clients_who_then_reset(name, build):
    with model(name, build=build) as server:
        assert_clean(load("-c", 40, "--pipeline", 3, server.url("/wait/2")))
        load("-c", 40, "--timeout", "30ms", server.url("/wait/25"))
        eventually(lambda: server.stats()["connections"] == 1)


@pytest.mark.parametrize("name", ["threads", "fibers"])
def test_the_stack_size_sets_the_address_space(name):
    def virtual_bytes(size):
        with model(name, "--stack", size) as server:
            record = load("-c", 200, "-a", 1, "--server-pid", server.pid, server.url())
        return record["server"]["virtual_bytes"]
    assert virtual_bytes("32M") - virtual_bytes("128K") == pytest.approx(200 * 2**25, rel=0.15)


def test_the_environment_cannot_change_libevs_backend(tmp_path):
    traced = ["env", "LIBEV_FLAGS=4", "strace", "-o", tmp_path / "trace"]
    with model("libev --backend poll", under=traced) as server:
        server.stats()
    assert "epoll" not in (tmp_path / "trace").read_text()


@pytest.mark.parametrize("error", ["EPERM", "ENOSYS", "ENOMEM", "EINVAL"])
def test_uring_says_why_it_is_refused(error):
    done = run("strace", "-o", "/dev/null", "-e", f"inject=io_uring_setup:error={error}",
               PLAIN / "servers/c10k-uring", "--listen", "127.0.0.1:0")
    assert (done.returncode, done.stdout) == (77, "")
    assert "refuses io_uring" in done.stderr


@pytest.mark.parametrize("options, word", [
    ("--listen 8080", "HOST:PORT"), ("--listen 127.0.0.1:70000", "HOST:PORT"),
    ("--listen ::1:80", "HOST:PORT"), ("--listen", "needs a value"), ("--nope", "--help"),
    ("--accept some", "reuseport"), ("--workers 0", "from 1"), ("8080", "--listen")])
def test_bad_usage(options, word):
    assert_refused(run(PLAIN / "servers/c10k-workers", *options.split()), word)


def test_a_second_server_cannot_join_a_reuseport_group():
    with model("workers") as server:
        assert_refused(run(PLAIN / "servers/c10k-workers", "--listen", server.address), "in use")


@pytest.mark.parametrize("name", slow_but(MODELS, "epoll-et"))
def test_an_urgent_byte_inside_a_request_is_passed_over(name):
    with model(name) as server, server.connect() as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.sendall(b"GET /sleep/300 HTTP/1.1\r\nHost: h\r\n\r\n")  # so that all waits at once
        client.send(b"GET / HTTP/1.1\r\n!", socket.MSG_OOB)
        client.sendall(b"Host: h\r\nConnection: close\r\n\r\n")
        assert client.makefile("rb").read().count(b"HTTP/1.1 200") == 2
