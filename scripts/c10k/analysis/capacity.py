"""The highest rate that a server holds under a p99 bound, from trials at several rates."""
import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Literal

from ..data.record import LoadRecord
from . import stats
from .cells import Cell
from .results import Series

# What gave out: "top" if nothing did, and "connections" if the load had too few active ones.
Limit = Literal["latency", "server", "failure", "generator", "connections", "top"]
BUSY_CONNECTIONS = 0.8
STEPS_PER_DOUBLING = 16  # a search's rates are 4.4% apart
GRID_ERROR = math.log(2) / STEPS_PER_DOUBLING / math.sqrt(12)  # of a value anywhere in one step
BUSY_GENERATOR_PERCENT = 50
REQUESTS_FOR_P99 = 300


def tail_us(trial: LoadRecord) -> float | None:
    """Net of the machine's pauses, where they were watched. The few requests that a disturbed
    machine spares may all be lucky ones, so they cannot show that a rate holds."""
    set_aside = trial.requests.completed * (trial.net_latency.set_aside_percent or 0) / 100
    remaining = trial.requests.completed - set_aside
    if trial.noise.disturbed and remaining < min(set_aside, REQUESTS_FOR_P99):
        return trial.latency_us.p99
    return trial.net_latency.p99_us or trial.latency_us.p99


def holds(trial: LoadRecord, bound_s: float) -> bool:
    return trial.status == "ok" and (tail_us(trial) or math.inf) <= 1e6 * bound_s


def answered_per_s(trial: LoadRecord) -> float:
    """A short window can hold a rate that is too high, by leaving a queue to be worked off after
    it. So that time counts too."""
    time_s = max(trial.watched_s, trial.settings.duration_s or 0)
    return trial.requests.completed / time_s if time_s else trial.x


@dataclass
class Crossing:
    """One repeat's result."""
    rate_per_s: float  # 0 if it held none
    limit: Limit
    disturbed: bool


def edge(trials: list[LoadRecord], bound_s: float) -> tuple[LoadRecord | None, LoadRecord | None]:
    """The trial at the highest rate that held, and the one at the next."""
    held = max((trial for trial in trials if holds(trial, bound_s)), key=lambda trial: trial.x,
               default=None)
    rate = held.x if held else 0
    above = min((trial for trial in trials if trial.x > rate), key=lambda trial: trial.x,
                default=None)
    return held, above


def generators_limit(trial: LoadRecord) -> bool:
    """Replies queue in a busy generator too. If it is the busier side, the tail may be its own."""
    return trial.status == "generator_limited" or (trial.generator.busy_percent or 0) > max(
        trial.server.cpu_percent or 0, BUSY_GENERATOR_PERCENT)


def connections_bind(trial: LoadRecord) -> bool:
    """Each carries one request at a time, however quickly the server would answer more."""
    sends_per_s = trial.x / (trial.settings.pipeline or 1)
    busy = sends_per_s * (trial.latency_us.min or 0) / 1e6
    return busy > BUSY_CONNECTIONS * (trial.connections.active or math.inf)


def limit_at(trial: LoadRecord) -> Limit:
    if trial.status == "failed" and not trial.requests.unanswered:
        return "failure"
    if generators_limit(trial):
        return "generator"
    if connections_bind(trial):
        return "connections"
    return "latency" if trial.status == "ok" else "server"


def crossing(trials: list[LoadRecord], bound_s: float) -> Crossing:
    """Between the rate that held and the next, as far as p99 at each suggests, and no more than
    the server answered."""
    held, above = edge(trials, bound_s)
    rate = held.x if held else 0
    if not above:
        return Crossing(rate, "top", False)
    low = tail_us(held) if held else None
    high = tail_us(above)
    if above.status == "ok" and low and high:
        rate *= (above.x / rate) ** math.log(1e6 * bound_s / low, high / low)
    rate = min(rate, max(map(answered_per_s, trials)))
    return Crossing(rate, limit_at(above), above.noise.disturbed)


@dataclass
class Capacity:
    """What the searches found, lowered to the rate that was then kept in a long trial."""
    crossings: dict[int, Crossing]  # by repeat
    kept: LoadRecord | None
    not_kept: list[LoadRecord]
    most_answered_per_s: float

    @property
    def found(self) -> dict[int, float]:
        """By repeat: those that found the server's own limit or, without one, all that held."""
        held = {repeat: each for repeat, each in self.crossings.items() if each.rate_per_s}
        own = {repeat: each for repeat, each in held.items() if each.limit in ("latency", "server")}
        counted = own if own and not self.floor else held
        return {repeat: each.rate_per_s for repeat, each in counted.items()}

    @property
    def lowered_by(self) -> float:
        return self.kept.x / geometric_mean(self.found.values()) if self.kept and self.found else 1

    @property
    def rates(self) -> dict[int, float]:
        """By repeat. Their geometric mean is the capacity."""
        if self.not_kept and not self.kept:
            return {}
        return {repeat: rate * self.lowered_by for repeat, rate in self.found.items()}

    @property
    def floor(self) -> Limit | None:
        """Set if the server may hold more, because something else ended half of the repeats."""
        limits = [each.limit for each in self.crossings.values()
                  if each.limit in ("generator", "connections", "top") and each.rate_per_s]
        return limits[0] if limits and 2 * len(limits) >= len(self.crossings) else None

    @property
    def disturbed(self) -> bool:
        """Whether noise may have ended a search early. It cannot make a rate hold."""
        return (any(each.disturbed for each in self.crossings.values())
                or any(trial.noise.disturbed for trial in self.not_kept))

    @property
    def log_mean(self) -> stats.Mean:
        return stats.log_mean(list(self.rates.values())).with_error_of(GRID_ERROR)

    @property
    def value(self) -> float | None:
        return self.log_mean.exp().value if self.rates else None

    @property
    def fails(self) -> bool:
        """Whether a fault, and not the load, ended half of the repeats."""
        limits = [each.limit for each in self.crossings.values()]
        return bool(limits) and 2 * limits.count("failure") >= len(limits)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Its top is that of the searches, unless the server was seen not to reach it."""
        if self.floor or not self.rates:
            return None
        mean = self.log_mean.exp()
        if not mean.low or not mean.high:
            return None
        high = min(mean.high / self.lowered_by, self.most_answered_per_s,
                   *(trial.x for trial in self.not_kept))
        return mean.low, max(high, mean.value)


def trials_of(series: Series) -> list[LoadRecord]:
    return [trial for cell in series.cells for trial in cell.trials
            if isinstance(trial, LoadRecord)]


def by_repeat(trials: list[LoadRecord]) -> dict[int, list[LoadRecord]]:
    """The searches."""
    found = defaultdict(list)
    for trial in trials:
        if not trial.confirms:
            found[trial.repeat].append(trial)
    return found


def cell_to_explain(series: Series, bound_s: float) -> Cell | None:
    """At the highest rate that held the bound or, without a bound, at the first point."""
    if not bound_s:
        return series.cells[0] if series.cells else None
    if kept := of(series, bound_s).kept:
        return series.at(kept.x)
    return next((cell for cell in reversed(series.cells)
                 if any(holds(trial, bound_s) for trial in cell.loads)), None)


def of_trials(trials: list[LoadRecord], bound_s: float) -> Capacity:
    long = [trial for trial in trials if trial.confirms]
    return Capacity({repeat: crossing(own, bound_s) for repeat, own in by_repeat(trials).items()},
                    next((trial for trial in long if holds(trial, bound_s)), None),
                    [trial for trial in long if not holds(trial, bound_s)],
                    max(map(answered_per_s, trials), default=0))


def of(series: Series, bound_s: float) -> Capacity:
    return of_trials(trials_of(series), bound_s)


def ratio_error(own: Capacity, base: Capacity) -> float:
    """The least standard error of their ratio. The searches' spread has neither their grid in it,
    nor that one may have been lowered further than it needed."""
    return max(GRID_ERROR, abs(math.log(own.lowered_by / base.lowered_by)) / 2)
