"""The estimator and the stop rule on made-up trials, of which the true ratios are known.

Everything but the measuring is the product's own code.
"""
import math
import random
from collections.abc import Callable
from dataclasses import dataclass

from ..analysis import findings, results
from ..analysis.verdicts import Finding
from ..config import experiment_file, servers
from ..data.experiments import Experiment
from ..data.record import Latency, LoadRecord, Record, ServerUsage
from ..data.server import Server
from ..report.chapters import idle_cost
from ..report.sentences import answer
from ..run import stop_rules
from ..run.plan import PlannedSet
from .measuring import between
from .targets import Check, count_check

RUNS_PER_PAIR = 50
SPREAD = 0.03  # of one trial's CPU, which gives the default run the intervals that it really has
DRIFT = 0.2  # of the machine, from set to set
TRIAL_S = 0.4
PLANTED = 1.2
MAX_MISSED_BY_INTERVAL, MAX_FALSE_RUNS = 0.07, 0.05

Noise = Callable[[random.Random, PlannedSet, bool], float]  # whether the trial is the baseline's


def with_outliers(draw: random.Random, *_: object) -> float:
    """One trial in twenty meets a pause."""
    return draw.gauss(0, 1) + (8 if draw.random() < 0.05 else 0)


def growing(draw: random.Random, planned: PlannedSet, _: bool) -> float:
    """Twice as large at 10,000 connections as at 100."""
    return draw.gauss(0, 2 ** math.log(planned.point.connections / 100, 100))


NOISES: dict[str, Noise] = {
    "normal noise": lambda draw, *_: draw.gauss(0, 1),
    "skewed noise": lambda draw, *_: draw.expovariate(1) - 1,
    "unequal noise": lambda draw, _, is_baseline: draw.gauss(0, 0.5 if is_baseline else 2),
    "noise that grows with the size": growing,
    "outliers": with_outliers}


@dataclass
class Simulation:
    noise: Noise
    seed: str
    ratio: float = 1  # of every other server to the baseline

    def trial(self, planned: PlannedSet, server: Server, level: float,
              draw: random.Random) -> LoadRecord:
        is_baseline = server is planned.experiment.baseline_server
        true_us = level if is_baseline else level * self.ratio
        cpu_us, p50_us = (true_us * math.exp(SPREAD * self.noise(draw, planned, is_baseline))
                          for _ in range(2))
        return LoadRecord(
            experiment=planned.experiment.name, model=server.name, x=planned.x,
            repeat=planned.repeat, status="ok", took_s=TRIAL_S, latency_us=Latency(p50=p50_us),
            server=ServerUsage(cpu_percent=cpu_us * planned.point.rate / 1e4,
                               cpu_us_per_request=cpu_us))

    def run(self, experiment: Experiment) -> tuple[list[Finding], list[Finding]]:
        """The findings of the lead measure, and those of them that the answer states."""
        records: list[Record] = []

        def so_far() -> results.Outcome:
            return results.make_outcome(experiment, records)

        for planned in stop_rules.sets_to_measure(experiment, so_far):
            draw = random.Random(f"{self.seed} {planned.x} {planned.repeat}")
            level = 10 * math.exp(draw.gauss(0, DRIFT))
            records += [self.trial(planned, each, level, draw) for each in planned.servers]
        outcome = so_far()
        found = findings.find(outcome)
        stated = answer.told(outcome, found)
        if experiment.sweeps_sizes:
            overall, at_the_last = idle_cost.told(outcome, found)
            stated = overall + at_the_last
        return answer.of_lead(outcome, found), stated


def idle(quick: bool) -> Experiment:
    return experiment_file.load(["idle"], experiment_file.Overrides(quick=quick))[0]


def until_precise() -> Experiment:
    """The stop rule looks at the results."""
    server = servers.find("epoll-lt")
    return between([server, server.renamed("copy")], budget="20s")


def checks_of(name: str, experiment: Experiment, noise: Noise, runs: int) -> list[Check]:
    seeds = [f"{name} {number}" for number in range(runs)]
    equal = [Simulation(noise, seed).run(experiment)[1] for seed in seeds]
    found = [each for seed in seeds for each in Simulation(noise, seed, PLANTED).run(experiment)[0]]

    def misses(each: Finding) -> bool:
        return not (each.low or 0) <= PLANTED <= (each.high or math.inf)

    at_the_last = [each for each in found if each.x == experiment.points[-1].connections]
    return [
        count_check(f"{name}: runs that state a false difference among equal servers",
                    sum(any(each.differs for each in stated) for stated in equal), runs,
                    MAX_FALSE_RUNS),
        count_check(f"{name}: intervals that miss the true ratio", sum(map(misses, found)),
                    len(found), MAX_MISSED_BY_INTERVAL,
                    f"{sum(map(misses, at_the_last)) / len(at_the_last):.1%} at the last point")]


def checks(pairs: int) -> list[Check]:
    found = []
    for design, experiment in (("run", idle(quick=False)), ("run --quick", idle(quick=True)),
                               ("run --budget", until_precise())):
        for kind, noise in NOISES.items():
            if experiment.sweeps_sizes or noise is not growing:
                found += checks_of(f"{design}, {kind}", experiment, noise, RUNS_PER_PAIR * pairs)
    return found
