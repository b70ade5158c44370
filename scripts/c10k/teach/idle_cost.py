"""Whether a request costs a server more when it has more idle clients."""
import contextlib
import ctypes
import mmap
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from .. import layout, scratch
from ..data.record import LoadRecord
from ..data.server import Server
from ..errors import UsageError
from ..host import launch, limits, process
from ..host.process import TrialError
from ..run import generator
from ..run.load import Load
from ..text import brief, show
from . import scene, traced
from .scoring import Mark

FEW, COUNTED_AMONG, TIMED_AMONG = 50, 1000, 3000
FOLLOWS_IDLE_FROM = 3  # poll's time grows about twentyfold, and epoll's not at all
MAX_INSTRUCTIONS = 300_000  # which take seconds to count. A request in Python has a tenth of that.
READINGS, PATIENCE_S = 4, 5
ONE_AT_A_TIME = threading.Lock()  # so that a class needs no more descriptors than one student


class Counter(ctypes.Structure):
    """Shared with c10k-instructions."""
    _fields_ = [("count", ctypes.c_uint64), ("count_until", ctypes.c_uint64)]


@contextlib.contextmanager
def counting() -> Iterator[tuple[list[str], Counter]]:
    """With the wrapper that a server must run under. Single steps are so slow that its work on a
    timer would always be due, so its clocks are stopped."""
    with ONE_AT_A_TIME, scratch.folder() as folder:
        (path := Path(folder, "counter")).write_bytes(bytes(Counter()))
        with path.open("r+b") as file:
            counter = Counter.from_buffer(mmap.mmap(file.fileno(), 0))
        yield [layout.program("c10k-instructions"), str(path),
               *process.preloading("c10k-stopped-clock.so", folder),
               "C10K_STOP_ALL_CLOCKS=1"], counter


def ask(client: socket.socket) -> None:
    client.sendall(scene.request())
    if not client.recv(1 << 16):
        raise ConnectionError("it closed a client")


def instructions(up: launch.Serving, counter: Counter, client: socket.socket) -> int:
    """Of one request, until the server sleeps again."""
    before = counter.count
    counter.count_until = before + MAX_INSTRUCTIONS
    ask(client)
    tasks, seen, give_up = process.threads_of(up.process.pid), None, time.monotonic() + 60
    while counter.count < counter.count_until and time.monotonic() < give_up:
        asleep = all(traced.state(task) in ("S", "Z", "") for task in tasks)
        if asleep and seen == counter.count:
            break
        seen = counter.count
        time.sleep(0.001)
    counter.count_until = 0
    return int(counter.count - before)


def grows_with_clients(few: int, middle: int, many: int) -> bool:
    """No loop over the clients takes under half an instruction for each. In an interpreter a count
    also moves with the state of the heap, so the growth must be large, or lie on a line."""
    growth = many - few
    is_on_a_line = abs(middle - (few + many) / 2) <= growth / 50
    return growth >= (COUNTED_AMONG - FEW) / 2 and (growth >= few / 4 or is_on_a_line)


def counted(up: launch.Serving, counter: Counter) -> Mark:
    """A request may meet the server's work on a timer, so the least of several readings counts."""
    clients: list[socket.socket] = []
    least = []
    with contextlib.ExitStack() as stack:
        for number in (FEW, (FEW + COUNTED_AMONG) // 2, COUNTED_AMONG):
            while len(clients) < number:
                clients.append(stack.enter_context(
                    socket.create_connection((launch.HOST, up.port), 12 * PATIENCE_S)))
                ask(clients[-1])
            least.append(min(instructions(up, counter, clients[number // 2])
                             for _ in range(READINGS)))
            if least[-1] >= MAX_INSTRUCTIONS:
                return Mark("scaling", False, f"among {number:,} clients, one request takes over "
                            f"{MAX_INSTRUCTIONS:,} instructions, as a walk over a table would")
    few, middle, many = least
    if not few:
        raise UsageError("the process that was started does not serve the clients, so it cannot be "
                         "graded. Give the program itself, or start it with exec.")
    follows_idle = grows_with_clients(few, middle, many)
    return Mark("scaling", not follows_idle,
                f"its cost follows the {'idle' if follows_idle else 'active'} connections: a "
                f"request takes {few:,} instructions among {FEW}, and {many:,} among "
                f"{COUNTED_AMONG:,}")


def under_load(up: launch.Serving, connections: int) -> LoadRecord:
    """A server that an earlier load has killed fails this one, and keeps its other marks."""
    load = Load(connections=connections, active=10, rate=300, duration_s=0.3, warmup_s=0.05,
                timeout_s=PATIENCE_S, pacing="sleep")
    try:
        return generator.run(load, generator.target_of(Server("yours"), up), [])
    except TrialError as error:
        reason = error.reason
        with contextlib.suppress(subprocess.TimeoutExpired):
            reason = process.ending(up.process.supervisor.wait(PATIENCE_S), up.process.output())
        return LoadRecord(status="failed", reason=reason)


def timed(up: launch.Serving) -> list[Mark]:
    """For a server of any design, as a note. A window holds a few ms of CPU, so one pause can
    triple it: two readings must agree."""
    many = min(TIMED_AMONG, limits.one_process(TIMED_AMONG).connections)
    verdicts: list[bool] = []
    while True:
        records = [under_load(up, count) for count in (FEW, many)]
        few_us, many_us = (record.server.cpu_us_per_request for record in records)
        failures = [record.reason for record in records if record.broke]
        if failures or not few_us or not many_us:
            reason = failures[0] if failures else "no CPU was used"
            return [Mark("holds-many", False, f"under load: {reason}")]
        follows_idle = many_us / few_us >= FOLLOWS_IDLE_FROM
        if follows_idle in verdicts:
            break
        verdicts.append(follows_idle)
    return [Mark("holds-many", True, f"it holds {many:,} connections"),
            Mark("scaling", None,
                 f"its cost follows the {'idle' if follows_idle else 'active'} connections: "
                 f"{show(few_us, 'us')} a request among {FEW}, {show(many_us, 'us')} among "
                 f"{many:,} ({brief(many_us / few_us)} times)"),
            Mark("one-thread", None, f"threads: {records[1].server.threads}")]
