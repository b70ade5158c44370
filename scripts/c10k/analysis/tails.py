"""The net p99 of all the requests of a run that has a long set.

A short window's p99 is set by one or two requests, and misses a stall that comes by the clock. The
ranks between which a percentile lies follow from the binomial distribution.
"""
import math
from typing import NamedTuple

from .cells import Cell, Latencies

PERCENT, NORMAL_95 = 99, 1.96


class Range(NamedTuple):
    low: float
    value: float
    high: float


class Pooled(NamedTuple):
    label: str
    own_us: Range
    base_us: Range

    def is_within(self, allowance: float) -> bool:
        return self.own_us.high <= (1 + allowance) * self.base_us.low

    def is_beyond(self, allowance: float) -> bool:
        return self.own_us.low > (1 + allowance) * self.base_us.high


def net_p99_us(cell: Cell) -> Range | None:
    trials = [trial for trial in cell.loads
              if trial.status == "ok" and trial.net_latency.histogram_ns]
    if not any(trial.long_lived for trial in trials):
        return None
    latencies = Latencies(trials, net=True)
    margin = NORMAL_95 * math.sqrt(PERCENT * (100 - PERCENT) / latencies.total)
    return Range(*(latencies.us_at(percent)
                   for percent in (PERCENT - margin, PERCENT, PERCENT + margin)))


def compare(label: str, pairs: list[tuple[Cell, Cell]]) -> list[Pooled]:
    """Each pair has the baseline's cell, and then the server's."""
    ranges = [(net_p99_us(own), net_p99_us(base)) for base, own in pairs]
    return [Pooled(label, own, base) for own, base in ranges if own and base]
