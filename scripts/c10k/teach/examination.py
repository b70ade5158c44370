"""Examining one server: the probes, c10k-check and the growth of its cost, and then its points."""
import contextlib
import dataclasses
import re
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from functools import cache

from .. import layout, scratch
from ..config import ini
from ..data.server import Program, Server
from ..errors import UsageError
from ..host import launch, limits, machine, process
from ..host.process import TrialError, ending
from ..text import show
from ..values import bounds
from . import exercises, idle_cost, probes, traced
from .exercises import Exercise, Protocol
from .scene import Fault, Scene
from .scoring import Mark, Result, add_up

MANY_CLIENTS = {"http": 600, "echo": 1000, "chat": 5000}  # holds-many has the exercise's number
FEW_DESCRIPTORS, IDLE_TIMEOUT_S, START_S = 48, 0.3, 10
TIME_LIMIT_S, PATIENCE = 180, 5
STARVED_FROM_NS = 200_000_000
LAST_CHECK = "descriptors"  # those after it are for routes that no exercise asks for
# Whatever fails the last probes may fail these too.
LATE_CHECKS = ("frees-unsent", "closes-dropped", "expiry-frees", "expiry-resumes")
WITH_TIMEOUT = ("idle-closed", "busy-kept", "own-time", "stalled-closed", "reader-kept")
# A second try of these has the same timeout, since a longer one would pass a server that is late.
WITH_SHORT_TIMEOUT = ("on-time", "expiry-frees", "expiry-resumes")
WITH_FEW_DESCRIPTORS = ("descriptors", "expiry-resumes")
PROBED = {  # the checks that only a probe can make
    "wait-call": "it waits as the exercise asks, and reads only the sockets that a wait reports",
    "no-epoll": "it uses no epoll",
    "one-thread": "one thread serves every client", "non-blocking": "its listener does not block",
    "edge-triggered": "every connection is edge-triggered",
    "drains": "one wake-up empties the socket", "registers-once": "a request needs no epoll_ctl",
    "adds-once": "a socket is added to epoll once", "loopback": "it listens on 127.0.0.1 alone",
    "no-signal": "it keeps time without a signal",
    "stalled-client": "a client that does not read holds up nobody, and loses nothing if kept",
    "leavers": "a client's leaving loses no line, and spoils none",
    "fresh-start": "a new client inherits nothing from one that has left"}
OWN_CHECKS = {"scaling": "the cost of a request does not grow with the idle connections",
              "holds-many": "it holds thousands of connections",
              "reports-errors": "when its port is taken, it says so and exits",
              "monotonic": "its timeouts end while the wall clock stands still",
              "timers": "its wait ends when the library's timers are due"}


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
    return claims(exercise.protocol) | PROBED | OWN_CHECKS


def names_for(exercise: Exercise | None) -> list[str]:
    """Of its checks."""
    every = [*claims("http"), "non-blocking", "holds-many"]
    if not exercise:
        return [name for name in every if name not in ("non-blocking", "descriptors")]
    also = [each for name in exercise.also for each in (every if name == "all" else [name])]
    return list(dict.fromkeys([*exercise.requires, *exercise.marks, *also]))


def last_client_us(output: str) -> float | None:
    """What the chat's check of many clients has timed."""
    timed = re.search(r"^# the last of \d+ clients had a line after (\d+) us", output, re.MULTILINE)
    return float(timed[1]) if timed else None


def require_room(exercise: Exercise) -> None:
    """With fewer clients a server with a ceiling would pass, so the mark would be another."""
    traced.require_strace()
    for limit in limits.descriptors(exercise.descriptors):
        if limit.connections + bounds.RESERVED_DESCRIPTORS < exercise.descriptors:
            raise UsageError(f"{exercise.name} is graded with {exercise.descriptors:,} "
                             f"descriptors, and {limit.cause}. To lift that: {limit.remedy}")


def cpu_wait_ns(pid: int) -> int:
    """How long it has been ready to run, but without a CPU."""
    fields = machine.read(f"/proc/{pid}/schedstat").split()
    return int(fields[1]) if len(fields) > 1 else 0


def stop_at_breach(code: int | None) -> None:
    if code and code in process.BREACHES:
        raise Stop("limits", process.BREACHES[code])


class Examination:
    """Each check gets a fresh server, so that one failure cannot cause the next. Nothing is pinned
    to a CPU, because many graders may run at once."""

    def __init__(self, server: Server, exercise: Exercise | None,
                 as_user: Sequence[str] = ()) -> None:
        self.server, self.exercise, self.as_user = server, exercise, as_user
        self.protocol: Protocol = exercise.protocol if exercise else "http"
        self.deadline = time.monotonic() + TIME_LIMIT_S
        self.faults: list[Fault] = []
        self.probed: set[str] = set()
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

    def prefix(self, descriptors: int = 0) -> list[str]:
        """What the server's command runs under."""
        descriptors = descriptors or (self.exercise.descriptors if self.exercise else 0)
        return [*(["prlimit", f"--nofile={descriptors}"] if descriptors else []), *self.as_user]

    @contextlib.contextmanager
    def serving(self, server: Server, wrapper: Sequence[str] = (),
                descriptors: int = 0) -> Iterator[launch.Serving]:
        with self.guarded(), launch.serving(
                server, [], idle_cost.TIMED_AMONG, timeout_s=START_S,
                wrapper=[*wrapper, *self.prefix(descriptors)], confined=bool(self.exercise)) as up:
            yield up
            stop_at_breach(up.process.supervisor.poll())

    def play(self, probe: probes.Probe, checks: list[str], exercise: Exercise) -> list[Fault]:
        faults: list[Fault] = []
        self.probed.update(checks)
        with self.guarded(), traced.serving(self.server, self.prefix(), True, START_S) as up:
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
            faults = self.play(probe, checks, exercise)
            self.faults += [fault for fault in faults if fault.check in self.names]
            if probe is probes.design and self.is_wrong_kind():
                return

    def probe_last(self, exercise: Exercise) -> None:
        """These wait for bytes by the clock, so a fault must show twice."""
        for probe, checks in probes.LAST_PROBES.items():
            if set(checks) & set(self.names) and self.play(probe, checks, exercise):
                self.marks |= {fault.check: Mark(fault.check, False, fault.seen, fault.diagnosis)
                               for fault in self.play(probe, checks, exercise)
                               if fault.check in self.names}

    def is_wrong_kind(self) -> bool:
        """Whether it is not the design that was asked for, so that no check can earn much."""
        if not self.exercise:
            return False
        required = set(self.exercise.requires) & set(probes.PROBES[probes.design])
        return any(fault.check in required for fault in self.faults)

    def check(self, name: str, patience: int, clients: int = 0,
              wrapper: Sequence[str] = ()) -> tuple[Mark, bool]:
        """Also whether the server had to wait long for a CPU."""
        timeout_s = IDLE_TIMEOUT_S * patience if name in WITH_TIMEOUT else 0.0
        if name in WITH_SHORT_TIMEOUT:
            timeout_s = IDLE_TIMEOUT_S
        few = FEW_DESCRIPTORS if name in WITH_FEW_DESCRIPTORS else 0
        listening = dataclasses.replace(self.server.listening, idle_timeout_s=timeout_s)
        with self.serving(dataclasses.replace(self.server, listening=listening), wrapper,
                          few) as up:
            options = ["--only", name, "--timeout", f"{patience}s", "--server-pid",
                       str(up.process.pid), "--descriptors", str(FEW_DESCRIPTORS)]
            if timeout_s:
                options += ["--idle-timeout", f"{timeout_s:g}s"]
            if name == "many-clients":
                options += ["--clients", str(clients or MANY_CLIENTS[self.protocol])]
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

    def conformance(self, names: list[str]) -> None:
        """A failure that watching the server has not explained may be the busy machine's."""
        already_failed = {fault.check for fault in self.faults}
        retries = 2
        for name in claims(self.protocol):
            if name not in names or name in already_failed:
                continue
            mark, starved = self.check(name, 1)
            unexplained = mark.passed is False and not mark.diagnosis
            may_be_noise = starved or not self.faults
            is_timed = name in (*WITH_TIMEOUT, *WITH_SHORT_TIMEOUT)
            if unexplained and (is_timed or may_be_noise and retries > 0):
                mark, _ = self.check(name, PATIENCE)
                if mark.passed is False:
                    retries -= 1
            self.marks[name] = mark
            if name == "hello" and not mark.passed:
                return

    def holds_many(self, exercise: Exercise) -> Mark:
        mark, _ = self.check("many-clients", PATIENCE, exercise.clients)
        detail = f"it holds {exercise.clients:,} connections" if mark.passed else mark.detail
        return Mark("holds-many", mark.passed, detail, mark.diagnosis)

    def scaling(self, _: Exercise) -> Mark:
        if any(fault.check == "idle-cpu" for fault in self.faults):  # idle turns would be counted
            return Mark("scaling", False, probes.NOT_TRIED, "not-tried")
        asked_at = time.monotonic()
        with idle_cost.counting() as (wrapper, counter):
            self.deadline += time.monotonic() - asked_at  # which it waited for other students
            try:
                with self.serving(self.server, wrapper) as up:
                    return idle_cost.counted(up, counter)
            except OSError as error:
                return Mark("scaling", False, f"on the way to {idle_cost.COUNTED_AMONG:,} clients, "
                            f"one failed: {error}", "too-few-clients")

    def reports_errors(self, _: Exercise) -> Mark:
        """The port is bound and does not listen, so the server alone could answer there."""
        with socket.socket() as taken:
            taken.bind((launch.HOST, 0))
            try:
                with launch.serving(self.server, [], 1, taken.getsockname()[1], PATIENCE,
                                    wrapper=self.prefix(), confined=True):
                    seen = "it went on"
            except TrialError as error:
                has_exited = not isinstance(error, launch.NeverListened)
                if has_exited and error.output.strip():
                    return Mark("reports-errors", True, OWN_CHECKS["reports-errors"])
                seen = "it said nothing" if has_exited else "it went on"
        return Mark("reports-errors", False, f"its port was taken, so bind failed, and {seen}")

    def monotonic(self, _: Exercise) -> Mark:
        if "idle-closed" not in self.marks or not self.marks["idle-closed"].passed:
            return Mark("monotonic", False, probes.NOT_TRIED, "not-tried")
        with scratch.folder() as folder:
            wrapper = process.preloading("c10k-stopped-clock.so", folder)
            if any(self.check("idle-closed", patience, wrapper=wrapper)[0].passed
                   for patience in (1, PATIENCE)):
                return Mark("monotonic", True, OWN_CHECKS["monotonic"])
        return Mark("monotonic", False, "with the wall clock stopped, a silent client stays open")

    def timers(self, _: Exercise) -> Mark:
        """An answer that is not built on our library takes no --listen, and has no such timers."""
        program = self.server.program
        if "--listen" not in program.command:
            return Mark("timers", None, "not judged: it does not take the library's options")
        command = [*program.command, "--idle-timeout", "100ms"]
        program = dataclasses.replace(program, command=command)
        with (self.serving(dataclasses.replace(self.server, program=program)) as up,
              contextlib.suppress(OSError),
              socket.create_connection((launch.HOST, up.port), PATIENCE) as client):
            if not client.recv(1):
                return Mark("timers", True, OWN_CHECKS["timers"])
        return Mark("timers", False, "with --idle-timeout 100ms, a silent client is still open "
                    f"after {PATIENCE} s")

    def own_checks(self, exercise: Exercise) -> None:
        for name, check in (("holds-many", self.holds_many), ("scaling", self.scaling),
                            ("reports-errors", self.reports_errors), ("monotonic", self.monotonic),
                            ("timers", self.timers)):
            if name in self.names:
                try:
                    self.marks[name] = check(exercise)
                except Stop as stop:  # it ran before, so this costs only the one check
                    self.marks[name] = Mark(name, False, stop.mark.detail)

    def time_beside_solution(self) -> None:
        """It is told, and earns nothing, since it depends on the machine."""
        if not (program := layout.find_program("c10k-chat")):  # an autograder has none
            return
        solution = Examination(Server("solution", Program([str(program), "{port}"])), self.exercise)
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
            if name in PROBED and name in self.probed:
                marks[name] = Mark(name, True, PROBED[name])
            else:
                marks[name] = Mark(name, False, probes.NOT_TRIED, "not-tried")
        return list(marks.values())

    def run(self) -> Result:
        try:
            if self.exercise:
                self.probe(self.exercise)
            if not self.is_wrong_kind():
                self.conformance([name for name in self.names if name not in LATE_CHECKS])
            answers = "hello" in self.marks and self.marks["hello"].passed
            if answers and self.exercise:
                self.probe_last(self.exercise)
                self.conformance([name for name in self.names if name in LATE_CHECKS])
                self.own_checks(self.exercise)
            elif answers:
                with self.serving(self.server) as up:
                    self.marks |= {mark.name: mark for mark in idle_cost.timed(up)}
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
