"""The gate and capacity with their default settings, on services like their users' and with planted
changes. tools/services has the services. Every other run is beside a busy process."""
import configparser
import itertools
import json
import shutil
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .. import layout, scratch
from ..analysis import capacity
from ..analysis.gate import EXIT_UNDECIDED, EXIT_WORSE
from ..config import experiment_file, ini, servers
from ..data.measures import CPU_PER_REQUEST
from ..host import launch, process
from ..host.process import TrialError
from ..report.screen import terminal
from ..report.sentences import wording
from ..run import profile, trial
from ..text import show
from .measuring import measure, neighbour
from .targets import Check, bound_check, count_check, known, unjudged_check

FOLDER = layout.DATA / "tools/services"
SERVICES = ["Express", "gunicorn", "Go", "Java", "backend"]
CLEAR_CASE_S, SLOW_TO_WARM, LONGEST_S = 75, "Java", 180
MORE_CPU = 0.2
MIX = ("--mix", "9:/,1:/pay")
KEPT_UP_S = 30


@dataclass(frozen=True)
class Case:
    """`old` and `new` are the planted changes, each a name and perhaps an amount."""
    what: str
    service: str
    old: str = "none"
    new: str = "none"
    right_exits: tuple[int, ...] = (EXIT_WORSE,)
    options: tuple[str, ...] = ()


CHANGES = [
    Case("a backend's wait doubles", "backend", new="wait 100"),
    Case("a route goes from 40 to 70 ms", "Express", "slow-route 40", "slow-route 70", options=MIX),
    Case("one in 25 of a route waits 30 ms", "Express", new="route-tail 30", options=MIX),
    Case("work moves to a thread, and doubles", "gunicorn", "cpu 150", "thread 300"),
    Case("more work in an orphan", "gunicorn", new="orphan 150"),
    Case("work moves to unwaited children", "gunicorn", "cpu 150", "children 300",
         right_exits=(EXIT_WORSE, EXIT_UNDECIDED)),
    Case("none, with a fixed second port", "Express", "second-port {free}", "second-port {free}",
         right_exits=(0,)),
    Case("one crash", "Express", new="crash 20000", right_exits=(EXIT_UNDECIDED,)),
    Case("none, closing idle clients", "Express", "closes-idle 500", "closes-idle 500",
         right_exits=(0,), options=("--connections", "100")),
    Case("a pause in one request of 500", "Express", new="pause"),
    Case("a pause in one request of 500", "Go", new="pause"),
    Case("emptied replies", "Express", new="empty")]


@dataclass
class Gated:
    case: Case
    exit_status: int
    took_s: float
    baseline_cpu_us: float | None

    @property
    def is_wrong(self) -> bool:
        return self.exit_status not in self.case.right_exits


def write_experiment(case: Case, folder: Path, free_port: int) -> Path:
    shutil.copytree(FOLDER, folder, dirs_exist_ok=True)
    known_services, own = (configparser.ConfigParser(interpolation=None) for _ in range(2))
    known_services.read(FOLDER / "services.ini")
    for name, change in (("old", case.old), ("new", case.new)):
        kind, _, amount = change.format(free=free_port).partition(" ")
        keys = dict(known_services[f"server {case.service}"])
        program, _, rest = keys["command"].partition(" ")
        program = process.locate(program) or program  # env might find another java than c10k's
        keys["command"] = (f"env CHANGE={kind} AMOUNT={amount or 0} MARK={folder}/marks/crashed "
                           f"{program} {rest}")
        own[f"server {name}"] = keys
    (folder / "marks").mkdir()
    (folder / "marks").chmod(0o777)  # the servers may run as nobody
    folder.chmod(0o755)
    with (folder / "gate.ini").open("w") as file:
        own.write(file)
    return folder / "gate.ini"


def gated(case: Case, busy: bool) -> Gated:
    """The whole command, as a user would run it. Each run gets a line."""
    with scratch.folder() as name, launch.reserved_port() as port, neighbour(busy):
        out = Path(name, "out")
        command = [layout.launcher, "versus", str(write_experiment(case, Path(name), port)),
                   *case.options, "--fail-on-regression", "--out", str(out)]
        started = time.monotonic()
        with process.supervised(command, []) as running:
            exit_status = running.supervisor.wait()
            took_s = time.monotonic() - started
            if not (out / "gate.json").exists():
                raise TrialError("failed", f"the gate did not run: {running.output()[-300:]}")
        checks = json.loads((out / "gate.json").read_text())["checks"]
    cpu = {each["measure"]: each for each in checks}.get(CPU_PER_REQUEST.name, {})
    ratio = f", CPU {wording.signed(cpu['ratio'])}%" if cpu.get("ratio") else ""
    against = [f"{each['request'] or ''} {each['measure']} {each['result']}".strip()
               for each in checks if each["result"] != "pass"]
    terminal.unbroken(f"{case.service}, {case.what}, {'busy' if busy else 'quiet'}: exit "
                      f"{exit_status} in {took_s:.0f} s{ratio}. {'; '.join(against)}")
    return Gated(case, exit_status, took_s, cpu.get("baseline_value"))


def in_turn(cases: list[Case], count: int) -> list[Gated]:
    return [gated(case, busy=(number + place) % 2 == 1)
            for number in range(count) for place, case in enumerate(cases)]


def exits_check(what: str, runs: list[Gated], share: float) -> Check:
    return count_check(f"{what}: runs with a wrong exit", sum(run.is_wrong for run in runs),
                       len(runs), share, " ".join(str(run.exit_status) for run in runs))


def time_checks(what: str, runs: list[Gated]) -> list[Check]:
    """A case is clear if it has a verdict."""
    usual = [run.took_s for run in runs
             if run.case.service != SLOW_TO_WARM and run.exit_status != EXIT_UNDECIDED]
    return [bound_check(f"{what}: time to a verdict, but for {SLOW_TO_WARM}", usual, " s",
                        CLEAR_CASE_S),
            bound_check(f"{what}: the longest run", [run.took_s for run in runs], " s", LONGEST_S,
                        every=True)]


def unchanged_checks(pairs: int) -> list[Check]:
    runs = in_turn([Case("no change", name, right_exits=(0,)) for name in SERVICES], pairs)
    return [exits_check("no change", runs, 0.05),
            count_check("no change: false alarms",
                        sum(run.exit_status == EXIT_WORSE for run in runs), len(runs), 0),
            *time_checks("no change", runs)]


@cache
def cpu_us(service: str, busy: bool) -> float:
    return known(gated(Case("to size the change", service, options=("--budget", "16s")),
                       busy).baseline_cpu_us)


def cpu_checks(pairs: int) -> list[Check]:
    places = [*((name, "cpu") for name in SERVICES), ("gunicorn", "thread"), ("gunicorn", "orphan")]
    runs = []
    for (service, change), busy in zip(places * max(pairs // 4, 1), itertools.cycle((False, True))):
        amount_us = MORE_CPU * cpu_us(service, busy)
        runs.append(gated(Case(f"{MORE_CPU:.0%} more CPU ({change})", service,
                               new=f"{change} {amount_us:.1f}"), busy))
    what = f"{MORE_CPU:.0%} more CPU"
    return [exits_check(what, runs, 0.1),
            count_check(f"{what}: passes", sum(not run.exit_status for run in runs), len(runs), 0),
            *time_checks(what, runs)]


def change_checks(pairs: int) -> list[Check]:
    runs = in_turn(CHANGES, max(pairs // 4, 1))
    return [*(exits_check(f"{case.service}, {case.what}", [run for run in runs if run.case is case],
                          0) for case in CHANGES), *time_checks("those changes", runs)]


def capacity_check(name: str) -> Check:
    """A fresh process is given that rate again, and judged with no request left out."""
    known_services = servers.from_sections(ini.read(FOLDER / "services.ini"), FOLDER)
    bound_s = 0.25 if name == "backend" else 0.05
    asked = experiment_file.Overrides(experiment_file.preset({"p99_bound": f"{bound_s}s"}),
                                      [servers.find(name, known_services)])
    outcome = measure(experiment_file.from_options("capacity", asked))
    what = f"{name}: p99 over {KEPT_UP_S} s at its capacity"
    if not (kept := capacity.of(outcome.baseline, bound_s).kept):
        return unjudged_check(what, "none", "no rate was kept")
    spec = profile.spec_like(outcome.experiment, outcome.baseline.server.in_folder(FOLDER), kept)
    spec.load.duration_s, spec.load.seed = KEPT_UP_S, kept.repeat + 1
    again = trial.run(spec)
    p99_us = known(again.latency_us.p99)
    return Check(what, show(p99_us, "us"), f"{kept.x:,g}/s, {again.status}",
                 show(1e6 * bound_s, "us"), again.status == "ok" and p99_us <= 1e6 * bound_s)


def capacity_checks(_: int) -> list[Check]:
    return list(map(capacity_check, SERVICES))
