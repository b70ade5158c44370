"""A check of a gate, and the one rule that judges it."""
from dataclasses import dataclass, field
from typing import Literal

from ..data.allowances import EVERY_ROUTE, Allowance
from ..data.measures import Measure
from ..data.record import Uncounted
from .stats import Interval
from .verdicts import Obstacle, Tolerances

Result = Literal["pass", "fail", "unresolved"]
# What decides a check in place of its interval.
Cause = Obstacle | Uncounted | Literal[
    "no_figure", "too_few", "other_load", "fell_behind", "varies",
    "baseline_failed", "failed_once", "failed_again", "missing"]
FAILING: tuple[Cause, ...] = ("failed_again", "missing")
MORE_SETS_MAY_SETTLE: tuple[Cause | None, ...] = (None, "one_repeat", "failed_once")


def judge(worse_by: Interval, allowed: float) -> Result:
    """`worse_by` is a ratio, and over 1 if it is for the worse."""
    if worse_by.low is None or worse_by.high is None:
        return "unresolved"
    if worse_by.high <= 1 + allowed:
        return "pass"
    if worse_by.value > 1 + allowed and worse_by.low > 1 + allowed / 2:
        return "fail"
    return "unresolved"


@dataclass(frozen=True, kw_only=True)
class Check:
    """An entry of gate.json."""
    model: str
    label: str
    measure: Measure
    x: float | None = None  # None if it covers all the points
    value: float | None = None
    baseline_value: float | None = None
    ratio: Interval | None = None  # of the value to the bound, or else to the baseline's
    allowed: float = 0
    bound: float | None = None
    cause: Cause | None = None
    detail: str = ""  # of the cause, such as a failed trial's reason
    disturbed: bool = False
    net_of_drift: bool = False  # the ratio is, and the two figures are not

    @property
    def worse_by(self) -> Interval | None:
        if not self.ratio:
            return None
        better = self.measure.better
        is_turned = better == "higher" or better == "neither" and self.ratio.value < 1
        return self.ratio.inverse() if is_turned else self.ratio

    @property
    def result(self) -> Result:
        if self.cause or not self.worse_by:
            return "fail" if self.cause in FAILING else "unresolved"
        return judge(self.worse_by, self.allowed)

    @property
    def has_users_bound(self) -> bool:
        return self.bound is not None and not self.measure.is_count

    @property
    def is_open(self) -> bool:
        return self.result == "unresolved" and self.cause in MORE_SETS_MAY_SETTLE


@dataclass(frozen=True)
class Allowances:
    tolerances: Tolerances
    given: list[Allowance] = field(default_factory=list)

    def asked(self, measure: Measure) -> Allowance | None:
        """The last that covers it, but one that names its route goes before one for all."""
        covering = [each for each in self.given if each.covers(measure)]
        covering.sort(key=lambda each: each.route not in ("", EVERY_ROUTE))
        return covering[-1] if covering else None

    def change(self, measure: Measure, default: float | None = None) -> float:
        if (asked := self.asked(measure)) and asked.change is not None:
            return asked.change
        return self.tolerances.of(measure) if default is None else default

    def is_off(self, measure: Measure) -> bool:
        return bool((asked := self.asked(measure)) and asked.is_off)
