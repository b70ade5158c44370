"""The contest is fair: each model's system calls a request, by strace and by its own count."""
import re
import time
from collections import Counter

import pytest

from harness import MODELS, eventually, model, round_trip

REQUESTS = 20
EPOLL = {"epoll_wait": 1, "recvfrom": 1, "sendto": 1}
BLOCKING = {"recvfrom": 1, "sendto": 1}
PER_REQUEST = {
    "threads": BLOCKING, "fork": BLOCKING, "pool": BLOCKING,
    "select": BLOCKING | {"select": 1}, "select-1024": BLOCKING | {"select": 1},
    "poll": BLOCKING | {"poll": 1},
    "epoll-lt": EPOLL, "libev": EPOLL, "offload": EPOLL, "workers": EPOLL,
    "epoll-et": EPOLL | {"recvfrom": 2},
    "fibers": EPOLL | {"recvfrom": 2, "rt_sigprocmask": 2},
    "libuv": {"epoll_wait": 1, "read": 1, "write": 1},
    "uring": {"io_uring_enter": 2},
}
ALIASES = {"pselect6": "select", "ppoll": "poll", "epoll_pwait": "epoll_wait"}
WAITS = "recvfrom|select|pselect6|poll|ppoll|epoll_p?wait|io_uring_enter"


def test_every_model_that_waits_is_pinned():
    assert set(PER_REQUEST) == set(MODELS) - {"scan"}  # whose count is as high as its core allows


@pytest.mark.alone
@pytest.mark.parametrize("name", PER_REQUEST)
def test_system_calls_per_request(name, tmp_path):
    def trace():
        return "".join(path.read_text() + "\n" for path in sorted(tmp_path.iterdir())
                       if "HTTP/1.1" in path.read_text() or name == "uring")

    def ask(path="/"):
        """One request, and then the server is left to fall asleep again."""
        reply = round_trip(client, path)

        def asleep():
            before = trace()
            time.sleep(0.005)
            return before == trace() and re.search(rf"^({WAITS})\([^=]*\n\Z", re.sub(
                r"=(?! )", "", before), re.M)
        eventually(asleep)
        return reply

    def calls():
        names = re.findall(r"^(\w+)\(", trace(), re.M)
        return Counter(ALIASES.get(call, call) for call in names)

    def counted():
        return int(re.search(rb'"syscalls":(\d+)', ask("/stats"))[1])

    options = ["--threads", "2"] * (name == "pool")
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
