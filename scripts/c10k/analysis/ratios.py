"""The evidence for a ratio: one logarithm from each set that has both of its sides."""
import math
from dataclasses import dataclass
from statistics import fmean, geometric_mean, mode
from typing import NamedTuple

from ..data.measures import Measure
from ..data.record import Method, Record
from . import stats
from .cells import Cell
from .results import Outcome, Series

BUCKET_WIDTH = 1 / 64  # the widest in the generator's histogram, as a share of its value
ROUNDING_VARIANCE = 2 * BUCKET_WIDTH ** 2 / 12  # of a ratio of two values, each anywhere in one


@dataclass
class Evidence:
    log_ratio: stats.Mean
    value: float  # these two are of the same sets as the ratio
    baseline_value: float
    sets: int
    disturbed: bool = False  # some of those were
    method: Method = "unbroken"


class Pair(NamedTuple):
    """Two servers' figures in one set."""
    top: float
    bottom: float
    trials: tuple[Record, Record]

    @property
    def log_ratio(self) -> float:
        return math.log(self.top / self.bottom)


def pairs_of(top: Cell, bottom: Cell | None, measure: Measure) -> list[Pair]:
    if not bottom or not top.can_judge(measure) or not bottom.can_judge(measure):
        return []
    others = {trial.repeat: trial for trial, _ in bottom.figures(measure)}
    pairs = []
    for trial, value in top.figures(measure):
        other = others.get(trial.repeat)
        control = trial.control  # an older folder has one where the set's baseline is no match
        if control and control.model == bottom.worst.model and control.status == "ok":
            other = control
        if value and other and (other_value := measure.of(other)):
            pairs.append(Pair(value, other_value, (trial, other)))
    return pairs


def evidence_of(pairs: list[Pair], pooled: stats.Variance | None, measure: Measure) -> Evidence:
    trials = [trial for pair in pairs for trial in pair.trials]
    paired = sum(bool(trial.paired_set) for trial in trials)
    log_ratio = stats.mean([pair.log_ratio for pair in pairs], pooled)
    if measure.percentile:
        log_ratio = log_ratio.with_error_of(math.sqrt(ROUNDING_VARIANCE / len(pairs)))
    return Evidence(log_ratio, geometric_mean(pair.top for pair in pairs),
                    geometric_mean(pair.bottom for pair in pairs), len(pairs),
                    measure.timed and any(trial.noise.disturbed for trial in trials),
                    "paired" if 2 * paired >= len(trials) else "unbroken")


def over_all(sizes: list[Evidence], freedom: int) -> Evidence:
    """Each size counts the same, however many sets a budget has given it."""
    variance = sum(each.log_ratio.error.value for each in sizes if each.log_ratio.error)
    log_ratio = stats.Mean(fmean(each.log_ratio.value for each in sizes),
                           stats.Variance(variance / len(sizes) ** 2, freedom))
    return Evidence(log_ratio, geometric_mean(each.value for each in sizes),
                    geometric_mean(each.baseline_value for each in sizes),
                    sum(each.sets for each in sizes), any(each.disturbed for each in sizes),
                    mode(each.method for each in sizes))


def between_servers(outcome: Outcome, top: Series, bottom: Series,
                    measure: Measure) -> dict[float | None, Evidence]:
    """By point. Where the points are sizes, None has the ratio over all, if each has one."""
    by_x = {cell.x: pairs for cell in top.cells
            if (pairs := pairs_of(cell, bottom.at(cell.x), measure))}
    pooled = None
    if outcome.experiment.sweeps_sizes:
        pooled = stats.pooled_variance([[pair.log_ratio for pair in pairs]
                                        for pairs in by_x.values()])
    found: dict[float | None, Evidence] = {x: evidence_of(pairs, pooled, measure)
                                           for x, pairs in by_x.items()}
    if pooled and len(found) == len(outcome.xs) > 1:
        found[None] = over_all(list(found.values()), pooled.freedom)
    return found


def between_cells(top: Cell, bottom: Cell, measure: Measure) -> Evidence | None:
    """For cells that share no set, such as those of two points."""
    above, below = top.log_mean(measure), bottom.log_mean(measure)
    if not above or not below:
        return None
    same_pool = top.pool is not None and top.pool is bottom.pool
    return Evidence(above.minus(below, same_pool), stats.exp(above.value), stats.exp(below.value),
                    min(len(cell.by_repeat(measure)) for cell in (top, bottom)),
                    measure.timed and bool(top.disturbed or bottom.disturbed))
