"""The contest is fair: each model's system calls a request, by strace and by its own count."""
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import ASAN, MODELS, assert_clean, eventually, load, model, round_trip

REQUESTS = 20
EPOLL = {"epoll_wait": 1, "recvfrom": 1, "sendto": 1}
BLOCKING = {"recvfrom": 1, "sendto": 1}
PER_REQUEST = {
    "threads": BLOCKING, "fork": BLOCKING, "pool": BLOCKING,
    "select": BLOCKING | {"select": 1}, "select-1024": BLOCKING | {"select": 1},
    "poll": BLOCKING | {"poll": 1},
    "epoll-lt": EPOLL, "libev": EPOLL, "offload": EPOLL, "workers": EPOLL,
    "epoll-et": EPOLL, "epoll-et --drain eagain": EPOLL | {"recvfrom": 2},
    "fibers": EPOLL | {"recvfrom": 2, "rt_sigprocmask": 2},
    "libuv": {"epoll_wait": 1, "read": 1, "write": 1},
    "uring": {"io_uring_enter": 1}, "uring-plain": {"io_uring_enter": 2},
}
ALIASES = {"pselect6": "select", "ppoll": "poll", "epoll_pwait": "epoll_wait"}


def sleeps(thread):
    """One that waits for a CPU, or for strace, is in another state."""
    try:
        return "State:\tS" in Path(f"/proc/{thread}/status").read_text()
    except OSError:
        return True  # it has exited


def test_every_model_that_waits_is_pinned():
    """scan's count is as high as its core allows, and test_other_kernels.py has the other two."""
    assert set(MODELS) - set(PER_REQUEST) == {"scan", "kqueue", "evport"}


@pytest.mark.parametrize("name", PER_REQUEST)
def test_system_calls_per_request(name, tmp_path):
    def trace():
        """Of the threads that serve. With io_uring, strace cannot see which those are."""
        texts = [path.read_text() for path in sorted(tmp_path.iterdir())]
        if "uring" not in name:
            texts = [text for text in texts if "HTTP/1.1" in text]
        return "".join(text + "\n" for text in texts)

    def ask(path="/"):
        """One request, and then the server is left to fall asleep again."""
        reply = round_trip(client, path)
        eventually(lambda: all(sleeps(path.suffix[1:]) for path in tmp_path.iterdir()))
        return reply

    def calls():
        names = re.findall(r"^(\w+)\(", trace(), re.M)
        return Counter(ALIASES.get(call, call) for call in names)

    def counted():
        return int(re.search(rb'"syscalls":(\d+)', ask("/stats"))[1])

    options = ["--threads", "2"] if name == "pool" else []
    with model(name, *options, under=["strace", "-ff", "-o", tmp_path / "trace"]) as server:
        with server.connect() as client:
            ask()
            own, before = counted(), calls()
            for _ in range(REQUESTS):
                ask()
            seen = calls() - before
            own = counted() - own
    assert seen == {call: count * REQUESTS for call, count in PER_REQUEST[name].items()}
    assert own == sum(PER_REQUEST[name].values()) * (REQUESTS + 1)


@pytest.mark.parametrize("name", ["select", "poll", "epoll-lt", "epoll-et", "libev", "libuv",
                                  "offload", "workers"])
def test_a_reply_that_takes_two_writes_takes_one_wakeup(name):
    with model(name) as server:
        counted = load("-c", 1, server.url("/bytes/16384"))["server"]
    assert counted["wakeups_per_request"] < 1.1 and counted["syscalls_per_request"] < 4.2


@pytest.mark.parametrize("name", ["uring", "uring-plain"])
def test_a_read_that_finds_no_buffer_waits_for_one(name):
    """Asking again at once would take a completion for every connection in every turn."""
    with model(name, "--buffers", 2, build=ASAN) as server:
        record = load("-c", 500, "--timeout", "20s", server.url())
    assert_clean(record)
    assert record["server"]["wakeups_per_request"] * record["server"]["events_per_wakeup"] < 4


@pytest.mark.parametrize("name", ["uring", "uring-plain"])
def test_a_finished_send_is_not_a_wakeup(name):
    with model(name) as server:
        assert load("-c", 1, server.url())["server"]["wakeups_per_request"] < 1.1


def test_libuvs_count_covers_its_calls_to_io_uring(tmp_path):
    """From 1.45 on it can batch epoll_ctl there. Long replies make it change what it watches."""
    def counted():
        return int(re.search(rb'"syscalls":(\d+)', round_trip(client, "/stats"))[1])

    with model("libuv", under=["strace", "-o", tmp_path / "trace"]) as server:
        with server.connect() as client:
            before = counted()
            assert_clean(load("-c", 4, "--timeout", "20s", server.url("/bytes/8000000")))
            own = counted() - before
    trace = (tmp_path / "trace").read_text()
    trace = re.sub(r"openat.*statm.*\n(?:.*\n)*?close.*\n", "", trace)  # /stats is not counted
    between = "".join(trace.split('"GET /stats')[1:-1])
    seen = re.findall(r"^(epoll_\w+|io_uring_enter|read|write|accept4|close)\(", between, re.M)
    assert own == len(seen)
