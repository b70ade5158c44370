"""Examining one server: the probes, c10k-check and the growth of its cost, and then its points."""
import contextlib
import dataclasses
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from functools import cache

from .. import layout
from ..config import ini
from ..data import server as server_data
from ..data.record import LoadRecord
from ..data.server import Program, Server
from ..host import launch, limits, machine, process
from ..host.process import TrialError
from ..run import generator
from ..run.load import Load
from ..text import brief, show
from . import exercises, probes, traced
from .exercises import Exercise, Protocol
from .scene import Fault, Scene
from .scoring import Mark, Result, add_up

FEW, MANY, CHAT_CLIENTS = 50, 3000, 5000
FOLLOWS_IDLE_FROM = 3  # poll's cost grows about twentyfold from FEW to MANY, and epoll's not at all
FEW_DESCRIPTORS, IDLE_TIMEOUT_S, START_S = 48, 0.3, 10
TIME_LIMIT_S, PATIENCE = 180, 5
STARVED_FROM_NS = 200_000_000
LAST_CHECK = "descriptors"  # those after it are for routes that no exercise asks for
PROBED = {  # the checks that only a probe can make
    "wait-call": "it waits as the exercise asks, and reads only the sockets that a wait reports",
    "no-epoll": "it uses no epoll",
    "one-thread": "one thread serves every client", "non-blocking": "its listener does not block",
    "edge-triggered": "every connection is edge-triggered",
    "drains": "one wake-up empties the socket", "registers-once": "a request needs no epoll_ctl"}
MEASURED = {"scaling": "the cost of a request does not grow with the idle connections",
            "holds-many": f"it holds {MANY:,} connections"}


class Stop(Exception):
    """Nothing more can be learnt from this server."""

    def __init__(self, name: str, detail: str) -> None:
        self.mark = Mark(name, False, detail)


@cache
def hints() -> dict[str, ini.Section]:
    return ini.read(exercises.FOLDER / "hints.ini")


def check_command(protocol: Protocol, port: int, *options: str) -> list[str]:
    url = f"{'http' if protocol == 'http' else 'tcp'}://{launch.HOST}:{port}/"
    return ["c10k-check", *options, *(["--chat"] if protocol == "chat" else []), url]


@cache
def claims(protocol: Protocol) -> dict[str, str]:
    listed = process.run_helper(check_command(protocol, 1, "--list"))[1]
    found = dict(line.split(maxsplit=1) for line in listed.splitlines())
    names = list(found)
    return {name: found[name] for name in names[:names.index(LAST_CHECK) + 1]}


def all_claims(exercise: Exercise) -> dict[str, str]:
    return claims(exercise.protocol) | PROBED | MEASURED


def names_for(exercise: Exercise | None) -> list[str]:
    """Of its checks."""
    every = [*claims("http"), "non-blocking", "holds-many"]
    if not exercise:
        return [name for name in every if name not in ("non-blocking", "descriptors")]
    also = every if exercise.also == ["all"] else exercise.also
    return list(dict.fromkeys([*exercise.requires, *exercise.marks, *also]))


def last_client_us(output: str) -> float | None:
    """What the chat's check of many clients has timed."""
    timed = re.search(r"^# the last of \d+ clients had a line after (\d+) us", output, re.MULTILINE)
    return float(timed[1]) if timed else None


def ending(code: int, output: str) -> str:
    if 128 < code < 160:
        how = f"it was killed by {signal.Signals(code - 128).name}"
    else:
        how = f"it exited with status {code}"
    last_output = output.strip()[-200:]
    return f"{how}: {last_output}" if last_output else how


def cpu_wait_ns(pid: int) -> int:
    """How long it has been ready to run, but without a CPU."""
    fields = machine.read(f"/proc/{pid}/schedstat").split()
    return int(fields[1]) if len(fields) > 1 else 0


def stop_at_breach(code: int | None) -> None:
    if code and code in process.BREACHES:
        raise Stop("limits", process.BREACHES[code])


def under_load(client: Server, up: launch.Serving, connections: int) -> LoadRecord:
    """A server that an earlier load has killed fails this one, and keeps its other marks."""
    load = Load(connections=connections, active=10, rate=300, duration_s=0.3, warmup_s=0.05,
                timeout_s=PATIENCE, pacing="sleep")
    try:
        return generator.run(load, generator.target_of(client, up), [])
    except TrialError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            reason = ending(up.process.supervisor.wait(PATIENCE), up.process.output())
            return LoadRecord(status="failed", reason=reason)
        raise


class Examination:
    """Each check gets a fresh server, so that one failure cannot cause the next. Nothing is pinned
    to a CPU, because many graders may run at once."""

    def __init__(self, server: Server, exercise: Exercise | None,
                 as_user: Sequence[str] = ()) -> None:
        self.server, self.exercise, self.as_user = server, exercise, as_user
        self.protocol: Protocol = exercise.protocol if exercise else "http"
        self.deadline = time.monotonic() + TIME_LIMIT_S
        self.faults: list[Fault] = []
        self.marks: dict[str, Mark] = {}
        self.names = names_for(exercise)
        self.last_client_us: float | None = None

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        if time.monotonic() > self.deadline:
            raise Stop("limits", f"the checks took over {TIME_LIMIT_S} s")
        try:
            yield
        except TrialError as error:
            stop_at_breach(error.exit_code)
            raise Stop("starts", error.in_full) from None

    @contextlib.contextmanager
    def serving(self, server: Server, wrapper: Sequence[str] = ()) -> Iterator[launch.Serving]:
        with self.guarded(), launch.serving(
                server, [], MANY, timeout_s=START_S, wrapper=[*wrapper, *self.as_user],
                confined=bool(self.exercise)) as up:
            yield up
            stop_at_breach(up.process.supervisor.poll())

    def play(self, probe: probes.Probe, exercise: Exercise) -> list[Fault]:
        checks = probes.PROBES[probe]
        faults: list[Fault] = []
        with self.guarded(), traced.serving(self.server, self.as_user, True, START_S) as up:
            running = up.serving.process
            try:
                faults.extend(probe(Scene(up, exercise)))
            except OSError as error:
                faults += [Fault(check, "no-reply", f"a client's call failed: {error}")
                           for check in checks]
                with contextlib.suppress(subprocess.TimeoutExpired):
                    running.supervisor.wait(0.2)
            code = running.supervisor.poll()
            stop_at_breach(code)
            if code is None or any(fault.diagnosis == "sigpipe" for fault in faults):
                return faults
            diagnosis = "sigpipe" if code == 128 + signal.SIGPIPE else "ends"
            return [Fault(check, diagnosis, ending(code, running.output())) for check in checks]

    def probe(self, exercise: Exercise) -> None:
        for probe, checks in probes.PROBES.items():
            has_failed = {fault.check for fault in self.faults}.issuperset(checks)
            if has_failed or not any(check in self.names for check in checks):
                continue
            faults = self.play(probe, exercise)
            self.faults += [fault for fault in faults if fault.check in self.names]
            if probe is probes.design and self.is_wrong_kind():
                self.faults.append(Fault("drains", "not-tried", probes.NOT_TRIED))
                return

    def is_wrong_kind(self) -> bool:
        """Whether it is not the design that was asked for, so that no check can earn much."""
        if not self.exercise:
            return False
        required = set(self.exercise.requires) & set(probes.PROBES[probes.design])
        return any(fault.check in required for fault in self.faults)

    def check(self, name: str, patience: int) -> tuple[Mark, bool]:
        """Also whether the server had to wait long for a CPU."""
        timeout_s = IDLE_TIMEOUT_S * patience if name in ("idle-closed", "busy-kept") else 0.0
        few = ["prlimit", f"--nofile={FEW_DESCRIPTORS}"] if name == "descriptors" else []
        listening = dataclasses.replace(self.server.listening, idle_timeout_s=timeout_s)
        with self.serving(dataclasses.replace(self.server, listening=listening), few) as up:
            options = ["--only", name, "--timeout", f"{patience}s", "--server-pid",
                       str(up.process.pid), "--descriptors", str(FEW_DESCRIPTORS)]
            if timeout_s:
                options += ["--idle-timeout", f"{timeout_s:g}s"]
            if self.protocol == "chat":
                room = limits.one_process(CHAT_CLIENTS).connections - FEW_DESCRIPTORS
                options += ["--clients", str(min(CHAT_CLIENTS, room))]
            passed, output = process.run_helper(check_command(self.protocol, up.port, *options))
            self.last_client_us = last_client_us(output) or self.last_client_us
            starved = cpu_wait_ns(up.process.pid) > STARVED_FROM_NS
            mark = Mark(name, passed, claims(self.protocol)[name])
            if skipped := re.search(r"^ok .* # SKIP (.*)", output, re.MULTILINE):
                mark = Mark(name, None, f"not judged: {skipped[1]}")
            if not passed:
                said = dict(re.findall(r"#   ([a-z ]+): +(.*)", output))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    said["problem"] = ending(up.process.supervisor.wait(0.05), up.process.output())
                    mark.diagnosis = "out-of-descriptors" if few else "ends"
                problem = said.get("problem", "the check did not finish")
                mark.detail = f"wanted: {mark.detail}. Seen: {problem}"
                mark.likely = said.get("likely", "")
        return mark, starved

    def conformance(self) -> None:
        """A failure that watching the server has not explained may be the busy machine's."""
        already_failed = {fault.check for fault in self.faults}
        retries = 2
        for name in claims(self.protocol):
            if name not in self.names or name in already_failed:
                continue
            mark, starved = self.check(name, 1)
            unexplained = mark.passed is False and not mark.diagnosis
            may_be_noise = starved or not self.faults
            if unexplained and may_be_noise and retries:
                mark, _ = self.check(name, PATIENCE)
                if mark.passed is False:
                    retries -= 1
            self.marks[name] = mark
            if name == "hello" and not mark.passed:
                return

    def scaling(self) -> None:
        """A window holds a few ms of CPU, so one pause can triple it: two readings must agree."""
        many = min(MANY, limits.one_process(MANY).connections)
        verdicts: list[bool] = []
        client = Server("yours")
        if self.protocol == "echo":
            client = Server("yours", protocol=server_data.Protocol(send="hello", expect="hello"))
        with self.serving(self.server) as up:
            while True:
                records = [under_load(client, up, count) for count in (FEW, many)]
                few_us, many_us = (record.server.cpu_us_per_request for record in records)
                failures = [record.reason for record in records if record.broke]
                if failures or not few_us or not many_us:
                    reason = failures[0] if failures else "no CPU was used"
                    self.marks["holds-many"] = Mark("holds-many", False, f"under load: {reason}")
                    return
                follows_idle = many_us / few_us >= FOLLOWS_IDLE_FROM
                if follows_idle in verdicts:
                    break
                verdicts.append(follows_idle)
        self.marks["holds-many"] = Mark("holds-many", True, f"it holds {many:,} connections")
        passed = None
        if self.exercise and self.exercise.waits == "epoll":
            passed = not follows_idle
        self.marks["scaling"] = Mark(
            "scaling", passed,
            f"its cost follows the {'idle' if follows_idle else 'active'} connections: "
            f"{show(few_us, 'us')} a request among {FEW}, {show(many_us, 'us')} among {many:,} "
            f"({brief(many_us / few_us)} times)")
        if not self.exercise:
            self.marks["one-thread"] = Mark("one-thread", None,
                                            f"threads: {records[1].server.threads}")

    def time_beside_solution(self) -> None:
        """It is told, and earns nothing, since it depends on the machine."""
        solution = Examination(Server("solution", Program([layout.program("c10k-chat"), "{port}"])),
                               self.exercise)
        with contextlib.suppress(Stop):  # our failure must not cost the student marks
            solution.check("many-clients", PATIENCE)
        if self.last_client_us and solution.last_client_us:
            self.marks["speed"] = Mark(
                "speed", None,
                f"a line reaches the last client in {show(self.last_client_us, 'us')}, and with "
                f"our solution in {show(solution.last_client_us, 'us')}")

    def all_marks(self) -> list[Mark]:
        """What the probes found comes first, and what was never tried comes last."""
        marks: dict[str, Mark] = {}
        for fault in self.faults:
            if fault.check in self.names and fault.check not in marks:
                marks[fault.check] = Mark(fault.check, False, fault.seen, fault.diagnosis)
        marks |= self.marks
        for name in self.names:
            if name in marks:
                continue
            if name in PROBED:
                marks[name] = Mark(name, True, PROBED[name])
            else:
                marks[name] = Mark(name, False, probes.NOT_TRIED, "not-tried")
        return list(marks.values())

    def run(self) -> Result:
        try:
            if self.exercise:
                self.probe(self.exercise)
            if not self.is_wrong_kind():
                self.conformance()
            answers = "hello" in self.marks and self.marks["hello"].passed
            if answers and "holds-many" in self.names:
                self.scaling()
            if self.last_client_us:
                self.time_beside_solution()
        except Stop as stop:
            return scored(self.exercise, [stop.mark])
        return scored(self.exercise, self.all_marks())


def default_diagnosis(check: str) -> str:
    for name, section in hints().items():
        if check in section.text("checks").split():
            return name
    return "protocol"


def scored(exercise: Exercise | None, marks: list[Mark]) -> Result:
    for mark in marks:
        if mark.passed is False and not mark.diagnosis:
            mark.diagnosis = default_diagnosis(mark.name)
    return add_up(exercise, marks)
