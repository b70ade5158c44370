"""A cell: one server's trials at one point, and the figures that they give."""
import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from ..data.measures import Measure
from ..data.record import STATUSES, Histogram, LoadRecord, Method, Record, Status
from ..text import printable
from . import stats

MIN_BEYOND_PERCENTILE = 10  # requests; with fewer, the percentile is rough


def fell_behind_blamelessly(trial: Record) -> bool:
    is_the_machines = trial.status == "overloaded" and trial.noise.disturbed
    return is_the_machines or trial.status == "generator_limited"


@dataclass(frozen=True)
class Estimate:
    value: float
    repeats: list[float]
    interval: tuple[float, float] | None = None
    rough: bool = False
    lower_bound: bool = False


@dataclass
class Pool:
    """One server's cells at all the sizes, which have about the same noise."""
    cells: list["Cell"] = field(default_factory=list)
    variances: dict[Measure, stats.Variance | None] = field(default_factory=dict)

    def variance(self, measure: Measure) -> stats.Variance | None:
        if measure not in self.variances:
            self.variances[measure] = stats.pooled_variance(
                [list(map(math.log, cell.by_repeat(measure).values())) for cell in self.cells])
        return self.variances[measure]


@dataclass(eq=False)
class Cell:
    x: float
    trials: list[Record]
    pool: Pool | None = field(default=None, repr=False)
    estimates: dict[Measure, Estimate | None] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def counted(self) -> list[Record]:
        """A trial that fell behind through the generator or the machine says nothing about the
        server. If that is most of them, it is the point's result."""
        others = [trial for trial in self.trials if not fell_behind_blamelessly(trial)]
        return others if 2 * len(others) >= len(self.trials) else self.trials

    @property
    def loads(self) -> list[LoadRecord]:
        return [trial for trial in self.counted if isinstance(trial, LoadRecord)]

    @property
    def worst(self) -> Record:
        return max(self.counted, key=lambda trial: list(STATUSES).index(trial.status))

    @property
    def status(self) -> Status:
        return self.worst.status

    @property
    def reason(self) -> str:
        return printable(self.worst.reason or "")

    @property
    def disturbed(self) -> int:
        return sum(trial.noise.disturbed for trial in self.trials)

    @property
    def reply_bytes(self) -> int | None:
        return max((each.reply_bytes for each in self.loads if each.reply_bytes is not None),
                   default=None)

    @property
    def methods(self) -> list[Method]:
        return sorted({trial.measured_by for trial in self.loads
                       if not trial.long_lived}) or ["unbroken"]

    def can_judge(self, measure: Measure) -> bool:
        return all(trial.status in ("ok", measure.result_at) for trial in self.counted)

    def figures(self, measure: Measure) -> list[tuple[Record, float]]:
        """One for each set. The extra set of 0.2.0 had other connections and another method."""
        return [(trial, value) for trial in self.counted
                if trial.status != "failed" and not trial.long_lived
                and (value := measure.of(trial)) is not None]

    def by_repeat(self, measure: Measure) -> dict[int, float]:
        """The figures that a ratio may rest on."""
        if not self.can_judge(measure):
            return {}
        return {trial.repeat: value for trial, value in self.figures(measure) if value}

    def pooled(self, measure: Measure) -> stats.Variance | None:
        return self.pool.variance(measure) if self.pool and self.can_judge(measure) else None

    def log_mean(self, measure: Measure) -> stats.Mean | None:
        values = list(self.by_repeat(measure).values())
        return stats.log_mean(values, self.pooled(measure)) if values else None

    def estimate(self, measure: Measure) -> Estimate | None:
        """Its figure, also if its status flags it."""
        if measure not in self.estimates:
            self.estimates[measure] = self.worked_out(measure)
        return self.estimates[measure]

    def worked_out(self, measure: Measure) -> Estimate | None:
        if not (figures := self.figures(measure)):
            return None
        trials, values = [trial for trial, _ in figures], [value for _, value in figures]
        found = stats.typical(values, self.pooled(measure))
        if any(map(measure.is_lower_bound, trials)):
            return Estimate(found.value, values, lower_bound=True)
        interval = None
        if found.low is not None and found.high is not None:
            interval = found.low, max(min(found.high, measure.most), found.value)
        beyond = sum(requests_behind(trial, measure) for trial in trials) * (
            100 - measure.percentile) / 100
        return Estimate(found.value, values, interval,
                        rough=bool(measure.percentile) and beyond < MIN_BEYOND_PERCENTILE)


def requests_behind(trial: Record, measure: Measure) -> int:
    """How many latencies its percentile was taken from."""
    if not measure.percentile or not isinstance(trial, LoadRecord):
        return 0
    if measure.request:
        part = trial.parts.get(measure.request)
        set_aside = (trial.net_latency.set_aside_percent or 0) / 100 if measure.net else 0
        return round(part.completed * (1 - set_aside)) if part else 0
    return sum(count for _, count in histogram(trial, measure.net))


def histogram(trial: LoadRecord, net: bool) -> Histogram:
    return trial.net_latency.histogram_ns if net else trial.histogram_ns


class Latencies:
    """Those of several trials together, which must have had all their replies."""

    def __init__(self, trials: list[LoadRecord], net: bool = False) -> None:
        counts: Counter[int] = Counter()
        for trial in trials:
            for value_ns, count in histogram(trial, net):
                counts[value_ns] += count
        self.counts = sorted(counts.items())
        self.total = sum(counts.values())

    def us_at(self, percent: float) -> float:
        rank, seen = math.ceil(self.total * percent / 100), 0
        for value_ns, count in self.counts:
            seen += count
            if seen >= rank:
                break
        return value_ns / 1000
