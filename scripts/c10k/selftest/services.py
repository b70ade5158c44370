"""The gate with its default settings, on services like its users' and with planted changes."""
import dataclasses
import statistics
import time
from dataclasses import dataclass

from .. import layout
from ..analysis import findings, gate
from ..analysis.gate import EXIT_UNDECIDED, EXIT_WORSE
from ..analysis.verdicts import TAIL_TOLERANCE
from ..config import ini, servers
from ..config.experiment_file import COMMAND_DEFAULTS
from ..data.measures import CPU_PER_REQUEST
from ..data.server import Server
from ..host import launch
from ..run import trial
from ..run.load import Load
from ..text import show
from .measuring import between, measure
from .targets import Check, bound_check, count_check, known, unjudged_check

LONG_RUN_S, LONG_BURN_IN_S = 30, 10
MAX_S, MAX_MISSED = 60, 0.1
# The processes of one Java program differ so much that it needs a larger change and more time.
UNSTEADY, UNSTEADY_MORE_CPU, UNSTEADY_MAX_S = "Java", 0.3, 180
MORE_CPU = 0.12
MIX = "9:/,1:/pay"


@dataclass
class Gated:
    exit_status: int
    took_s: float
    cpu_us: float | None  # the baseline's, for each request


def changed(service: Server, name: str, extra_us: float = 0, pause: str = "none",
            pay_ms: int = 1) -> Server:
    command = [*service.program.command, f"{extra_us:.1f}", pause, str(pay_ms)]
    return dataclasses.replace(service.renamed(name),
                               program=dataclasses.replace(service.program, command=command))


def long_run_cpu_us(server: Server) -> float:
    warmed = dataclasses.replace(
        server, program=dataclasses.replace(server.program, burn_in_s=LONG_BURN_IN_S))
    load = Load(connections=10, rate=500, duration_s=LONG_RUN_S, warmup_s=1)
    return known(trial.run(trial.TrialSpec(warmed, load)).server.cpu_us_per_request)


def gated(old: Server, new: Server, mix: str = "") -> Gated:
    started = time.monotonic()
    experiment = between([old, new], warmup=COMMAND_DEFAULTS["versus"]["warmup"], budget="",
                         mix=mix)
    outcome = measure(experiment, fits_windows=True)
    cpu = outcome.baseline.cells[0].estimate(CPU_PER_REQUEST)
    return Gated(gate.of_outcome(outcome, findings.find(outcome), TAIL_TOLERANCE).exit_status,
                 time.monotonic() - started, cpu.value if cpu else None)


def exits_check(what: str, runs: list[Gated], wanted: int, share: float | None,
                max_s: float) -> Check:
    """A run that took too long misses too."""
    missed = sum(run.exit_status != wanted or run.took_s > max_s for run in runs)
    exits = " ".join(str(run.exit_status) for run in runs)
    longest = show(max(run.took_s for run in runs), " s")
    return count_check(f"{what}: runs without exit {wanted} in {max_s:g} s", missed, len(runs),
                       share, f"exits {exits}; up to {longest}")


def unchanged_checks(name: str, runs: list[Gated], long_run_us: float) -> list[Check]:
    errors = [100 * abs(run.cpu_us / long_run_us - 1) for run in runs if run.cpu_us]
    failed = sum(run.exit_status not in (0, EXIT_UNDECIDED) for run in runs)
    cpu = bound_check(f"{name}: CPU per request, off that of {LONG_RUN_S} s by", errors, "%", 15)
    cpu.detail += f"; {show(long_run_us, 'us')}, and " + show(
        statistics.median(known(run.cpu_us) for run in runs), "us")
    return [exits_check(f"{name}, no change", runs, 0, None if name == UNSTEADY else MAX_MISSED,
                        UNSTEADY_MAX_S if name == UNSTEADY else MAX_S),
            count_check(f"{name}, no change: false failures", failed, len(runs), 0), cpu]


def service_checks(service: Server, count: int) -> list[Check]:
    name, old = service.name, changed(service, "old")
    if reason := launch.missing(old):
        return [unjudged_check(name, "unsupported", reason)]

    def runs_of(new: Server, **keys: str) -> list[Gated]:
        return [gated(old, new, **keys) for _ in range(count)]
    long_run_us = long_run_cpu_us(old)
    found = unchanged_checks(name, runs_of(changed(service, "new")), long_run_us)
    if name == UNSTEADY:
        dearer = changed(service, "new", extra_us=UNSTEADY_MORE_CPU * long_run_us)
        return [*found, exits_check(f"{name}, {UNSTEADY_MORE_CPU:.0%} more CPU",
                                    runs_of(dearer), EXIT_WORSE, MAX_MISSED, UNSTEADY_MAX_S)]
    by_change = {
        f"{MORE_CPU:.0%} more CPU": runs_of(changed(service, "new", MORE_CPU * long_run_us)),
        "a pause by count": runs_of(changed(service, "new", pause="count")),
        "a pause at random": runs_of(changed(service, "new", pause="random")),
        "a slow route": runs_of(changed(service, "new", pay_ms=5), mix=MIX)}
    return found + [exits_check(f"{name}, {change}", runs, EXIT_WORSE, MAX_MISSED, MAX_S)
                    for change, runs in by_change.items()]


def checks(count: int) -> list[Check]:
    path = layout.DATA / "tools/services/services.ini"
    services = servers.from_sections(ini.read(path), path.parent).values()
    return [check for service in services for check in service_checks(service, count)]
