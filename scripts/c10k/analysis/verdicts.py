"""A finding, and its verdict: where its interval lies against the tolerance."""
import math
from dataclasses import dataclass
from typing import Literal

from ..data.measures import Measure
from ..data.record import Method
from .ratios import Evidence
from .results import Series
from .stats import Interval

Verdict = Literal["lower", "higher", "same", "unresolved"]
Obstacle = Literal["one_repeat", "only_a_floor", "disturbed", "drift"]

TAIL_TOLERANCE = 1.0  # a few requests set a tail, and those of equal servers differ by this much
ROUTE_TOLERANCE = 0.25  # for the p50 of one route, of which a run may have dozens


@dataclass(frozen=True)
class Tolerances:
    plain: float
    tail: float = TAIL_TOLERANCE

    def of(self, measure: Measure) -> float:
        if measure.tail:
            return max(self.plain, self.tail)
        if measure.request:
            return max(self.plain, min(self.tail, ROUTE_TOLERANCE))
        return self.plain


def verdict_of(low: float, high: float, tolerance: float) -> Verdict:
    if low > 1 + tolerance:
        return "higher"
    if high < 1 / (1 + tolerance):
        return "lower"
    if low >= 1 / (1 + tolerance) and high <= 1 + tolerance:
        return "same"
    return "unresolved"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """An entry of findings.json: one model's figure, as a ratio to the baseline's."""
    experiment: str
    measure: Measure
    x: float | None  # None if it covers all the points
    model: str
    label: str
    baseline: str
    value: float
    baseline_value: float
    ratio: float
    low: float | None
    high: float | None
    tolerance: float
    method: Method
    sets: int
    disturbed: bool  # some of those were
    obstacle: Obstacle | None  # why it has no verdict, wherever its interval lies
    drift: float = 1  # between two runs: the machine's share, which was taken out of the ratio

    @property
    def interval(self) -> Interval:
        return Interval(self.ratio, self.low, self.high)

    @property
    def verdict(self) -> Verdict:
        if self.obstacle or self.low is None or self.high is None:
            return "unresolved"
        return verdict_of(self.low, self.high, self.tolerance)

    @property
    def differs(self) -> bool:
        return self.verdict in ("lower", "higher")

    @property
    def worse(self) -> bool:
        return self.differs and self.measure.better not in (self.verdict, "neither")

    @property
    def gap(self) -> float:
        return max(self.ratio, 1 / self.ratio)

    @property
    def half_width(self) -> float:
        """0.03 for an interval of about ±3%."""
        return self.high / self.ratio - 1 if self.high else math.inf


def finding_of(experiment: str, series: Series, baseline: Series, measure: Measure,
               x: float | None, evidence: Evidence, tolerances: Tolerances) -> Finding:
    ratio = evidence.log_ratio.exp()
    return Finding(experiment=experiment, measure=measure, x=x, model=series.model,
                   label=series.label, baseline=baseline.model, value=evidence.value,
                   baseline_value=evidence.baseline_value, ratio=ratio.value, low=ratio.low,
                   high=ratio.high, tolerance=tolerances.of(measure), method=evidence.method,
                   sets=evidence.sets, disturbed=evidence.disturbed,
                   obstacle=None if ratio.high else "one_repeat")
