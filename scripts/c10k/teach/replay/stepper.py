"""A server that stops before and after each call. tools/watch/stepper.c is the other end."""
import contextlib
import json
import secrets
import select
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass

from ... import scratch
from ...data.server import Server
from ...host import launch, process
from .. import traced

MAX_COMPUTING_S = 10


class Ended(Exception):
    """The scene cannot go on. It says why, in a sentence."""


@dataclass
class Call:
    name: str
    task: int
    fd: int  # -1 if it is about none
    size: int
    timeout_ms: int
    operation: int
    flags: int
    returned: bool
    result: int
    error: int
    listed: list[list[int]]  # a wait's descriptors, or epoll's data, each with its events
    frames: list[int]

    @property
    def kind(self) -> str:
        return traced.KINDS.get(self.name, self.name)

    @property
    def is_wait(self) -> bool:
        return self.kind in traced.WAITS


class Stepper:
    def __init__(self, serving: launch.Serving, listener: socket.socket) -> None:
        self.serving, self.listener = serving, listener
        self.held: dict[int, Call] = {}  # by task
        self.lines: dict[int, socket.socket] = {}

    def tasks(self) -> list[int]:
        return [task for task in process.threads_of(self.serving.process.pid)
                if traced.state(task) not in ("", "Z", "X")]

    def collect(self, timeout_s: float) -> bool:
        """Whether another thread has stopped."""
        if not select.select([self.listener], [], [], timeout_s)[0]:
            return False
        line = self.listener.accept()[0]
        with line.makefile("rb") as stream:
            text = stream.readline()
        if text.endswith(b"\n"):
            call = Call(**json.loads(text))
            self.held[call.task], self.lines[call.task] = call, line
        else:  # it was killed meanwhile
            line.close()
        return True

    def settle(self) -> None:
        """Until each thread is held or asleep. One may wake another, so it looks twice."""
        quiet_rounds, give_up = 0, time.monotonic() + MAX_COMPUTING_S
        while quiet_rounds < 2:
            if not (tasks := self.tasks()):
                running = self.serving.process
                how = process.ending(running.supervisor.wait(), "")
                raise Ended(f"The server is gone: {how}.")
            if time.monotonic() > give_up:
                raise Ended(f"The server has run for {MAX_COMPUTING_S} s with no call that c10k "
                            "can see.")
            asleep = all(traced.state(task) == "S" for task in tasks)
            quiet_rounds = quiet_rounds + 1 if not self.collect(0.001) and asleep else 0

    def release(self, task: int) -> None:
        del self.held[task]
        self.lines.pop(task).close()
        self.settle()


@contextlib.contextmanager
def serving(server: Server) -> Iterator[Stepper]:
    """It runs freely until it listens."""
    name = f"c10k-stepper-{secrets.token_hex(8)}"
    with scratch.folder() as folder, socket.socket(socket.AF_UNIX) as listener:
        wrapper = [*process.preloading("c10k-stepper.so", folder), f"C10K_STEPPER={name}"]
        with launch.serving(server, [], 16, wrapper=wrapper) as up:
            listener.bind(f"\0{name}")
            listener.listen(socket.SOMAXCONN)
            stepper = Stepper(up, listener)
            try:
                yield stepper
            finally:
                for line in (listener, *stepper.lines.values()):
                    line.close()
