"""The targets for telling close servers apart, measured through the commands' own code."""
import dataclasses
import math
import statistics

from ..analysis import capacity, findings
from ..analysis.verdicts import Finding
from ..config import experiment_file, servers
from ..data.measures import CPU_PER_REQUEST
from ..data.server import Protocol, Server
from ..report.sentences import wording
from ..run import trial
from ..run.load import Load
from .measuring import between, measure, neighbour
from .targets import Check, bound_check, count_check, known, unjudged_check

PLANTED, TOLERANCE = 0.05, "2%"
BOUND_US = 10_000


def planted_pair(rate: int) -> list[Server]:
    """One program, asked for more computing by one side. That comes in whole microseconds, so
    both sides get just enough to make the difference 5%."""
    server = servers.find("epoll-lt")
    load = Load(active=10 if rate else 0, rate=rate, duration_s=3, warmup_s=0.2)
    cost_us = known(trial.run(trial.TrialSpec(server, load)).server.cpu_us_per_request)
    more_us = math.ceil(PLANTED * cost_us)
    both_us = round(more_us / PLANTED - cost_us)
    return [dataclasses.replace(each, protocol=Protocol(path=f"/compute/{work_us}"))
            for each, work_us in ((server, both_us), (server.renamed("slower"), both_us + more_us))]


def cpu_finding(pair: list[Server], rate: int) -> Finding | None:
    experiment = between(pair, tolerance=TOLERANCE, rate=rate or "closed",
                         active=10 if rate else "all")
    return next((each for each in findings.find(measure(experiment))
                 if each.measure is CPU_PER_REQUEST), None)


def versus_checks(setting: str, runs: int, rate: int, busy: bool = False) -> list[Check]:
    """Beside a busy neighbour the one target is that nothing false is said."""
    server = servers.find("epoll-lt")
    with neighbour(busy):
        equal = list(filter(None, (cpu_finding([server, server.renamed("copy")], rate)
                                   for _ in range(runs))))
        slowed = list(filter(None, (cpu_finding(planted_pair(rate), rate) for _ in range(runs))))
    widths = [100 * each.half_width for each in equal if each.high]
    missed = runs - sum(each.verdict == "higher" for each in slowed)
    as_measured = statistics.median([each.ratio for each in slowed] or [1])
    return [bound_check(f"{setting}: the interval between equal servers, ±", widths, "%", 3),
            count_check(f"{setting}: runs in which they differ",
                        sum(each.differs for each in equal), runs, 0.05),
            count_check(f"{setting}: runs that miss a planted 5%", missed, runs,
                        None if busy else 0.1, f"{as_measured:.2f} as measured")]


def waits_at_most(wait: float, load: float) -> float:
    """Erlang's formula for the M/D/1 queue, with the wait in service times."""
    return (1 - load) * sum((load * (k - wait)) ** k / math.factorial(k)
                            * math.exp(load * (wait - k)) for k in range(int(wait) + 1))


def capacity_in_theory(service_us: float, bound_us: float) -> float:
    load = max(step / 1000 for step in range(1000)
               if waits_at_most(bound_us / service_us - 1, step / 1000) >= 0.99)
    return 1e6 * load / service_us


def capacity_check() -> Check:
    settings = experiment_file.preset({"path": "/compute/1000", "p99_bound": f"{BOUND_US}us"})
    outcome = measure(experiment_file.from_options(
        "capacity", experiment_file.Overrides(settings, [servers.find("epoll-lt")])))
    what = "capacity with 1 ms of work and p99 under 10 ms, off queueing theory by"
    if not (found := capacity.of(outcome.baseline, BOUND_US / 1e6).value):
        return unjudged_check(what, "none", "the search found no rate to compare")
    theory = capacity_in_theory(statistics.median(
        known(CPU_PER_REQUEST.of(each)) for each in outcome.trials), BOUND_US)
    error = abs(found / theory - 1)
    return Check(what, wording.percent(error), f"{found:.0f}/s against {theory:.0f}/s", "10%",
                 error <= 0.1)


def checks(runs: int) -> list[Check]:
    return [*versus_checks("500/s", runs, 500), *versus_checks("closed loop", runs, 0),
            *versus_checks("500/s, busy neighbour", runs, 500, busy=True), capacity_check()]
