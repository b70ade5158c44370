"""/wait in every loop."""
import contextlib
import socket
import struct
import time

import pytest

from harness import ASAN, MODELS, assert_clean, eventually, load, model, round_trip, slow_but

BLOCKING = {"fork", "threads", "pool", "offload", "fibers"}
LOOPS = [name for name in MODELS if name not in BLOCKING] + [
    "epoll-et --drain eagain", "kqueue --trigger clear", "libev --backend select",
    "uring --buffers 2", "uring-plain --up-to ring", "uring --up-to multishot",
    "uring --up-to skipped", "uring --up-to polling"]
each_loop = pytest.mark.parametrize("name", slow_but(LOOPS, "epoll-lt", "uring"))


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: h\r\n\r\n".encode()


def waiting(server, stack, count, path):
    clients = [stack.enter_context(server.connect()) for _ in range(count)]
    for client in clients:
        round_trip(client)
        client.sendall(get(path))
    return clients


@each_loop
def test_waits_overlap_end_in_order_and_are_never_short(name):
    """One after another, they would take 100 s, and the client's timeout is 10."""
    with model(name, build=ASAN) as server, contextlib.ExitStack() as stack:
        started = time.monotonic()
        long = waiting(server, stack, 10, "/wait/10000")
        for client in waiting(server, stack, 200, "/wait/500"):
            assert client.recv(4096).startswith(b"HTTP/1.1 200")
            assert time.monotonic() - started >= 0.5
        long[0].setblocking(False)
        with pytest.raises(BlockingIOError):
            long[0].recv(1)


@each_loop
@pytest.mark.parametrize("resets", [False, True])
def test_a_client_that_leaves_frees_its_timer(name, resets):
    with model(name, build=ASAN) as server:
        with contextlib.ExitStack() as stack:
            for client in waiting(server, stack, 50, "/wait/10000"):
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
        eventually(lambda: server.stats()["connections"] == 1, timeout=8)
        assert_clean(load("-c", 50, "--pipeline", 2, server.url("/wait/1")))


@each_loop
@pytest.mark.parametrize("between", [1, 1000])
def test_pipelined_replies_stay_in_order_and_a_half_close_loses_none(name, between):
    paths = ["/wait/100", *["/bytes/1"] * between, "/wait/0", "/bytes/2", "/wait/20", "/wait/20"]
    with model(name, build=ASAN) as server, server.connect() as client:
        client.sendall(b"".join(map(get, paths)))
        client.shutdown(socket.SHUT_WR)
        first, *replies = client.makefile("rb").read().split(b"HTTP/1.1 200")
        sizes = [len(reply.partition(b"\r\n\r\n")[2]) for reply in replies]
        assert not first and sizes == [64, *[1] * between, 64, 2, 64, 64]
        eventually(lambda: server.stats()["connections"] == 1)


@pytest.mark.parametrize("name", slow_but([each for each in LOOPS if each != "scan"], "poll"))
def test_a_loop_sleeps_while_clients_wait_with_more_to_say_or_nothing(name):
    with model(name, "--idle-timeout", "500ms") as server, contextlib.ExitStack() as stack:
        flooding, done = waiting(server, stack, 2, "/wait/1000")
        flooding.sendall(get("/") * 1000)
        done.shutdown(socket.SHUT_WR)
        assert done.makefile("rb").read().startswith(b"HTTP/1.1 200")
        assert server.stats()["wakeups"] < 500


def test_the_generator_times_what_lies_beyond_the_wait():
    with model("epoll-lt") as server:
        record = load("-c", 300, "-r", 500, "--wait", "200ms", "--timeout", "1s", server.url())
    assert_clean(record)
    assert record["beyond_wait_us"]["max"] == pytest.approx(record["latency_us"]["max"] - 2e5,
                                                            abs=1)


@pytest.mark.parametrize("mode", ["shared", "exclusive", "reuseport"])
def test_workers_tell_what_each_has_accepted(mode):
    with model(f"workers --workers 3 --accept {mode} --take one") as server:
        eventually(lambda: len(server.stats()["accepted_by_worker"] or []) == 3)
        before = server.stats()["accepted"]
        accepted = load("-c", 30, server.url())["server"]["accepted_by_worker"]
    assert len(accepted) == 3 and sum(accepted) == before + 30
