"""The estimator: Student's t interval for the mean of a few independent values.

Noise here scales a figure, so the values are logarithms. Every value counts, so noise makes an
interval wider and does nothing else.
"""
import math
import statistics
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

CONFIDENCE = 0.95
NORMAL_CRITICAL = statistics.NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
MAX_FREEDOM = 300  # t is then within 1% of its limit
MAX_LOG = 200  # math.exp overflows not far beyond


def t_within(t: float, freedom: int) -> float:
    """P(|T| < t) for Student's t, by the finite series in Abramowitz and Stegun, 26.7.3-4."""
    angle = math.atan(t / math.sqrt(freedom))
    is_odd = freedom % 2 == 1
    term = math.cos(angle) if is_odd else 1.0
    total = 0.0
    for power in range(freedom % 2, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    if is_odd:
        return 2 / math.pi * (angle + math.sin(angle) * total)
    return math.sin(angle) * total


@cache
def t_critical(freedom: int) -> float:
    low, high = 0.0, 1e9
    for _ in range(60):
        middle = (low + high) / 2
        if t_within(middle, freedom) < CONFIDENCE:
            low = middle
        else:
            high = middle
    return high


def exp(log: float) -> float:
    return math.exp(min(max(log, -MAX_LOG), MAX_LOG))


class Variance(NamedTuple):
    value: float
    freedom: int


def welch(parts: list[Variance]) -> Variance:
    """The sum of variances that were estimated apart, with Satterthwaite's degrees of freedom."""
    total = sum(part.value for part in parts)
    if total <= 0:
        return Variance(0, 1)
    freedom = 1 / sum((part.value / total) ** 2 / part.freedom for part in parts)
    return Variance(total, max(int(freedom + 1e-9), 1))


@dataclass(frozen=True)
class Interval:
    """A value and its 95% interval, if it has one."""
    value: float
    low: float | None = None
    high: float | None = None

    def over(self, divisor: float) -> "Interval":
        if self.low is None or self.high is None:
            return Interval(self.value / divisor)
        return Interval(self.value / divisor, self.low / divisor, self.high / divisor)

    def inverse(self) -> "Interval":
        def of(value: float) -> float:
            return 1 / value if value else math.inf
        if self.low is None or self.high is None:
            return Interval(of(self.value))
        return Interval(of(self.value), of(self.high), of(self.low))


@dataclass(frozen=True)
class Mean:
    """It has no error if it is of a single value."""
    value: float
    error: Variance | None = None

    def half_width(self) -> float:
        if not self.error:
            return math.inf
        return t_critical(min(self.error.freedom, MAX_FREEDOM)) * math.sqrt(self.error.value)

    def minus(self, other: "Mean", same_pool: bool = False) -> "Mean":
        """By Welch's method, unless both errors come from one pooled variance."""
        if not self.error or not other.error:
            return Mean(self.value - other.value)
        error = welch([self.error, other.error])
        if same_pool:
            error = error._replace(freedom=self.error.freedom)
        return Mean(self.value - other.value, error)

    def with_error_of(self, least: float) -> "Mean":
        """For values on a grid, which may agree more closely than they are known."""
        if not self.error:
            return self
        return Mean(self.value, Variance(max(self.error.value, least ** 2), self.error.freedom))

    def exp(self) -> Interval:
        """For a mean of logarithms."""
        if not self.error:
            return Interval(exp(self.value))
        half = self.half_width()
        return Interval(exp(self.value), exp(self.value - half), exp(self.value + half))


def pooled_variance(groups: list[list[float]]) -> Variance | None:
    """Of one value, where each group has a mean of its own and all have the same noise."""
    squares, freedom = 0.0, 0
    for group in filter(None, groups):
        middle = statistics.fmean(group)
        squares += sum((value - middle) ** 2 for value in group)
        freedom += len(group) - 1
    return Variance(squares / freedom, freedom) if freedom else None


def mean(values: list[float], pooled: Variance | None = None) -> Mean:
    """Noise can grow with the size, so a pooled variance never stands for a larger one of the
    values' own."""
    variance = pooled_variance([values])
    if pooled:
        variance = Variance(max(pooled.value, variance.value if variance else 0), pooled.freedom)
    error = Variance(variance.value / len(values), variance.freedom) if variance else None
    return Mean(statistics.fmean(values), error)


def log_mean(values: list[float], pooled: Variance | None = None) -> Mean:
    return mean([math.log(value) for value in values], pooled)


def binomial(events: int, trials: int) -> Interval:
    """The chance of an event, with Wilson's interval."""
    spread = NORMAL_CRITICAL ** 2
    half = NORMAL_CRITICAL * math.sqrt(events * (1 - events / trials) + spread / 4)
    low, high = ((events + spread / 2 + side * half) / (trials + spread) for side in (-1, 1))
    return Interval(events / trials, min(max(low, 0), events / trials), min(high, 1))


def typical(values: list[float], pooled: Variance | None = None) -> Interval:
    """The geometric mean, or the plain one if a value is 0. `pooled` is of logarithms."""
    if min(values) == max(values) and not (pooled and pooled.value):  # a count must stay exact
        return Interval(values[0], values[0], values[0]) if len(values) > 1 else Interval(values[0])
    if min(values) > 0:
        return log_mean(values, pooled).exp()
    plain = mean(values)
    if not plain.error:
        return Interval(plain.value)
    return Interval(plain.value, max(plain.value - plain.half_width(), 0),
                    plain.value + plain.half_width())
