"""A server under strace: the calls that it makes, the one that it sleeps in, and its sockets."""
import contextlib
import os
import re
import signal
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import scratch
from ..data.server import Server
from ..data.typed import Signed
from ..errors import UsageError
from ..host import launch, machine, process
from . import sockets
from .sockets import Socket

CALLS_BY_KIND = {  # by the kernel's names and the C library's
    "poll": ["poll", "ppoll"],
    "select": ["select", "pselect", "pselect6"],
    "io_uring": ["io_uring_enter"],
    "epoll": ["epoll_wait", "epoll_pwait", "epoll_pwait2"],
    "sleep": ["nanosleep", "clock_nanosleep", "usleep", "sleep"],
    "accept": ["accept", "accept4"],
    "read": ["read", "recv", "recvfrom", "recvmsg", "readv"],
    "write": ["write", "send", "sendto", "sendmsg", "writev", "sendfile"]}
KINDS = {name: kind for kind, names in CALLS_BY_KIND.items() for name in names}
WAITS = ("poll", "select", "epoll", "io_uring")
RESTLESS_CALLS, RESTLESS_SLEEPS, RESTLESS_CPU_S, MAX_SETTLE_S = 1500, 4, 1, 20
MAX_WAKE_S = 2
EAGAIN_WEIGHT = 15
NARROW_WINDOW_BYTES = 16384


@dataclass
class Call:
    line: str
    name: str
    fd: int | None  # its first argument
    result: Signed | None  # None while it has not returned
    error: str
    task: int

    @property
    def kind(self) -> str:
        return KINDS.get(self.name, self.name)

    @property
    def moved_bytes(self) -> bool:
        return self.kind in ("read", "write") and (self.fd or 0) > 2 and (self.result or 0) > 0

    @property
    def accepted_client(self) -> bool:
        return self.kind == "accept" and (self.result or 0) > 0


def parse(text: str, task: int) -> list[Call]:
    calls = []
    for line in text.splitlines():
        start = re.match(r"(\w+)\((\d+\b)?", line)
        if not start:
            continue
        fd = int(start[2]) if start[2] else None
        result, error = None, ""
        if end := re.search(r'\) += (-?\d+)(?: (E[A-Z]+))?[^"]*$', line):
            result, error = Signed(int(end[1])), end[2] or ""
        calls.append(Call(line, start[1], fd, result, error, task))
    return calls


def state(task: int) -> str:
    return machine.read(f"/proc/{task}/stat").rpartition(") ")[2][:1]


class Traced:
    def __init__(self, serving: launch.Serving, folder: Path, stack: contextlib.ExitStack) -> None:
        self.serving, self.folder, self.stack = serving, folder, stack
        self.calls: list[Call] = []
        self.taken: dict[Path, int] = {}
        self.unfinished: dict[int, Call] = {}

    def tasks(self) -> list[int]:
        ids = sorted(int(file.suffix[1:]) for file in self.folder.iterdir())
        return [each for each in ids if state(each) not in ("", "Z", "X")]

    def cpu_s(self) -> float:
        return sum(int(machine.read(f"/proc/{task}/schedstat").partition(" ")[0] or 0)
                   for task in self.tasks()) / 1e9

    def take(self) -> list[Call]:
        """The calls since the last take. A thread's last line is the call that it is still in."""
        fresh = []
        for file in sorted(self.folder.iterdir()):
            with file.open("rb") as stream:
                stream.seek(self.taken.get(file, 0))
                whole, newline, rest = stream.read().rpartition(b"\n")
            self.taken[file] = self.taken.get(file, 0) + len(whole + newline)
            task = int(file.suffix[1:])
            fresh += parse(whole.decode(errors="replace"), task)
            self.unfinished.pop(task, None)
            for call in parse(rest.decode(errors="replace"), task):
                self.unfinished[task] = call
        self.calls += fresh
        return fresh

    def settle(self) -> bool:
        """Waits until it has done all that it will do. False if it goes on without getting
        anywhere. That is told by calls and CPU time, so a busy machine changes nothing."""
        self.take()  # what it did before says nothing about what it will do
        quiet_rounds = wasted_calls = sleeps = 0
        cpu_s, give_up = self.cpu_s(), time.monotonic() + MAX_SETTLE_S
        while quiet_rounds < 2 and self.serving.process.supervisor.poll() is None:
            time.sleep(0.008)
            tasks = [*self.tasks(), self.serving.process.pid]
            asleep = all(state(task) == "S" for task in tasks)
            fresh = self.take()
            for call in fresh:
                if call.moved_bytes or call.accepted_client:
                    wasted_calls = sleeps = 0
                    continue
                wasted_calls += EAGAIN_WEIGHT if call.error == "EAGAIN" else 1
                if call.kind == "sleep":
                    sleeps += 1
            if any(call.moved_bytes for call in fresh):
                cpu_s = self.cpu_s()

            on_timer = len(self.unfinished) == 1 and self.sleeps_in("sleep")
            only_timeouts = all(call.kind in WAITS and not call.result for call in fresh)
            if asleep and only_timeouts and not on_timer:
                quiet_rounds += 1
            else:
                quiet_rounds = 0

            if wasted_calls > RESTLESS_CALLS or sleeps > RESTLESS_SLEEPS:
                return False
            if time.monotonic() > give_up or self.cpu_s() - cpu_s > RESTLESS_CPU_S:
                return False
        return True

    def sleeps_in(self, *kinds: str) -> Call | None:
        return next((call for call in self.unfinished.values() if call.kind in kinds), None)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """With strace stopped, the server stops at its next call, and then meets all at once."""
        tracer = self.serving.process.pid
        os.kill(tracer, signal.SIGSTOP)
        try:
            while state(tracer) not in ("T", "Z", ""):
                time.sleep(0.001)
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(tracer, signal.SIGCONT)

    def wait_until_stopped(self) -> None:
        """While paused: until a call has returned, with the events that it had by then."""
        give_up = time.monotonic() + MAX_WAKE_S
        while all(state(task) != "t" for task in self.tasks()) and time.monotonic() < give_up:
            time.sleep(0.001)

    def connect(self, narrow: bool = False) -> socket.socket:
        return sockets.connect(self.stack.enter_context(socket.socket()), self.serving.port,
                               NARROW_WINDOW_BYTES if narrow else 0)

    def sockets(self) -> list[Socket]:
        accepted = {call.result for call in self.calls if call.kind == "accept"}
        return sockets.of_server(self.serving.port, self.tasks(), accepted)

    def socket_of(self, client: socket.socket) -> Socket | None:
        return next((each for each in self.sockets()
                     if each.peer_port == client.getsockname()[1]), None)


def require_strace() -> None:
    if not process.locate("strace"):
        raise UsageError("this needs strace. Install it.")
    works, output = process.run_helper(["strace", "-o", os.devnull, "true"])
    if not works:
        raise UsageError(f"this needs strace, which does not work here: {output.strip()[-200:]}")


@contextlib.contextmanager
def serving(server: Server, as_user: Sequence[str] = (), confined: bool = False,
            timeout_s: float = 30) -> Iterator[Traced]:
    with scratch.folder() as folder, contextlib.ExitStack() as stack:
        wrapper = [process.locate("strace") or "strace", "-ff", "-s", "16", "-o", f"{folder}/trace"]
        up = stack.enter_context(launch.serving(server, [], 16, timeout_s=timeout_s,
                                                wrapper=[*wrapper, *as_user], confined=confined))
        yield Traced(up, Path(folder), stack)
