"""After a search: what each design costs at its capacity, what limits it, and whether it suits."""
import math
from dataclasses import dataclass
from statistics import median
from typing import Literal

from ..data.measures import COMMONEST_P99, CPU_PER_REQUEST, CPU_SHARE, Measure
from ..data.record import LoadRecord, RequestKind, Stalls
from . import capacity
from .capacity import Capacity
from .results import Outcome, Series

Fit = Literal["suits", "falls_short", "unresolved"]
Limit = Literal["cannot_run", "fails", "connections", "generator", "disturbed", "cpu", "blocking",
                "not_reached", "slow_kind", "one_at_a_time", "pauses", "sleeps",
                "queueing", "unexplained"]

FULL_CPU_PERCENT = 75  # with random arrivals, a queue forms well before 100%
MIN_BUSY = 0.3  # a server that is busy for less of the time has no queue to speak of
MAX_ONE_AT_A_TIME = 2  # the rate just past the limit is at most this much too high
QUEUE_TAIL = math.log(100)  # p99 of the M/M/1 queue, as a multiple of its mean
MIN_SLOWER = 10  # times the commonest request's fastest reply, for a kind to count as slow


@dataclass
class Design:
    series: Series
    capacity: Capacity
    held: list[LoadRecord]  # the trial that kept it, or else each repeat's highest that held
    above: list[LoadRecord]  # each repeat's lowest that did not

    def figure(self, measure: Measure, above: bool = False) -> float | None:
        trials = self.above if above else self.held
        values = [value for value in map(measure.of, trials) if value is not None]
        return median(values) if values else None

    @property
    def slow_kind(self) -> RequestKind | None:
        trial = self.above[0]
        if not trial.commonest or not (usual_us := trial.commonest.latency_us.min):
            return None
        slowest = max(trial.by_request, key=lambda kind: kind.latency_us.min or 0)
        return slowest if (slowest.latency_us.min or 0) > MIN_SLOWER * usual_us else None

    @property
    def stalls(self) -> list[Stalls]:
        return [trial.stalls for trial in self.above if trial.stalls and trial.stalls.count]

    @property
    def limit_of_one_kind(self) -> Limit:
        """With CPU to spare. Rate times the fastest reply is how many are in the server at once."""
        fastest_us = median(trial.latency_us.min or 0 for trial in self.above)
        at_once = median(trial.x for trial in self.above) * fastest_us / 1e6
        cores = (self.figure(CPU_SHARE, above=True) or 0) / 100
        if MIN_BUSY < at_once < MAX_ONE_AT_A_TIME and at_once > 2 * cores:
            return "one_at_a_time"
        queue_us = QUEUE_TAIL * (self.figure(CPU_PER_REQUEST, above=True) or 0) / (1 - cores)
        tail_us = median(capacity.tail_us(trial) or 0 for trial in self.above)
        if tail_us < 2 * queue_us + fastest_us:
            return "queueing"
        if not self.stalls:
            return "unexplained"
        computing = sum(each.computing for each in self.stalls)
        return "pauses" if 2 * computing >= sum(each.count for each in self.stalls) else "sleeps"

    @property
    def limit(self) -> Limit:
        if not self.held and (not self.above or not self.above[0].ran):
            return "cannot_run"
        if self.capacity.fails:
            return "fails"
        if self.capacity.floor == "connections":
            return "connections"
        if self.capacity.floor == "top" or not self.above:
            return "not_reached"
        if self.capacity.floor:
            return "generator"
        if all(trial.noise.disturbed for trial in self.above):
            return "disturbed"
        if (self.figure(CPU_SHARE, above=True) or 0) >= FULL_CPU_PERCENT:
            return "cpu"
        if not (slow := self.slow_kind):
            return self.limit_of_one_kind
        waits = (self.figure(COMMONEST_P99, above=True) or 0) > (slow.latency_us.min or 0) / 2
        return "blocking" if waits else "slow_kind"

    def fit(self, needed_per_s: float) -> Fit:
        """A rate that held did so in spite of any noise. One that failed may be noise."""
        found, rates = self.capacity, list(self.capacity.rates.values())
        if found.fails:
            return "unresolved"
        if found.kept and found.kept.x >= needed_per_s:
            return "suits"
        if len(rates) > 1 and min(found.interval or rates) >= needed_per_s:
            return "suits"
        quiet = [trial for trial in self.above if not trial.noise.disturbed]
        if not quiet:
            return "unresolved"
        if found.interval and found.interval[1] < needed_per_s:
            return "falls_short"
        refused = not self.held and all(trial.status in ("limit", "overloaded", "ok")
                                        for trial in quiet)
        return "falls_short" if refused else "unresolved"


def of(outcome: Outcome, series: Series) -> Design:
    bound_s = outcome.experiment.capacity_bound_s
    searches = capacity.by_repeat(capacity.trials_of(series)).values()
    edges, found = [capacity.edge(each, bound_s) for each in searches], capacity.of(series, bound_s)
    at_capacity = [found.kept] if found.kept else [held for held, _ in edges if held]
    return Design(series, found, at_capacity, [above for _, above in edges if above])
