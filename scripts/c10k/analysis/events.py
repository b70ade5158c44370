"""Stalls and errors, which are too rare for a mean of sets. Their counts are compared."""
import math
from http import HTTPStatus
from typing import NamedTuple

from ..data.record import LoadRecord
from . import stats
from .cells import Cell

# No rise from none has a ratio. So a few are allowed on top of any allowance: one in so many
# requests, but no more than one a second.
FEW_IN = 1000


class Count(NamedTuple):
    events: int
    requests: int  # in which one would have been seen
    seconds: float  # of load, that those stand for

    @property
    def few(self) -> float:
        return min(self.requests / FEW_IN, self.seconds or math.inf)


def ok_trials(cells: list[Cell]) -> list[LoadRecord]:
    return [trial for cell in cells for trial in cell.loads if trial.status == "ok"]


def total(counts: list[Count]) -> Count:
    return Count(sum(each.events for each in counts), sum(each.requests for each in counts),
                 sum(each.seconds for each in counts))


def count_among(events: int, requests: int, trial: LoadRecord) -> Count:
    rate_per_s = trial.settings.rate_per_s or trial.rate_per_s
    return Count(events, max(requests, events), requests / rate_per_s if rate_per_s else 0)


def stalls(cells: list[Cell]) -> Count | None:
    """None if they could not be told from the machine's pauses."""
    counts = [count_among(trial.stalls.count, trial.stalls.among, trial)
              for trial in ok_trials(cells) if trial.stalls]
    return total(counts) if counts else None


def errors(cells: list[Cell]) -> Count:
    """Those that --status allows. Any other fails its trial."""
    def among(statuses: dict[str, int]) -> int:
        return sum(count for status, count in statuses.items()
                   if status.isdigit() and int(status) >= HTTPStatus.BAD_REQUEST)
    return total([count_among(among(trial.statuses), sum(trial.statuses.values()), trial)
                  for trial in ok_trials(cells)])


def against(own: Count, base: Count, allowed: float) -> tuple[stats.Interval, float]:
    """The count as a ratio to a reference, and that reference: what the baseline would have in so
    many requests, and a few more. Each end of the interval sets the opposite ends of theirs
    against each other."""
    def counts(of: Count) -> list[float]:
        share = stats.binomial(of.events, of.requests)
        return [own.requests * (each or 0) for each in (share.value, share.low, share.high)]
    value, low, high = counts(own)
    reference, least, most = (each + own.few / (1 + allowed) for each in counts(base))
    return stats.Interval(value / reference, low / most, high / least), reference
