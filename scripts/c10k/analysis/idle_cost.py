"""What one more idle connection costs each server.

A server whose core is busy serves several requests for each wake-up, so that its CPU per request
stops growing. The slope is therefore taken only where the core has room.
"""
from ..data.measures import CPU_PER_REQUEST, CPU_SHARE
from . import stats
from .cells import Cell
from .designs import FULL_CPU_PERCENT
from .results import Outcome, Series

ROOMY_CPU_PERCENT = 50


def is_asked(outcome: Outcome) -> bool:
    """Whether it asks what share of a core goes to idle connections that are added to one load."""
    points = [outcome.point(x) for x in outcome.xs]
    return (outcome.sweep == "connections" and len(points) > 1
            and outcome.measures[0] is CPU_SHARE and CPU_PER_REQUEST in outcome.measures
            and len({point.active for point in points}) == 1 and points[0].rate > 0)


def cpu_percent(cell: Cell) -> float:
    estimate = cell.estimate(CPU_SHARE)
    return estimate.value if estimate else 0


def is_full(cell: Cell | None) -> bool:
    return cell is not None and cpu_percent(cell) >= FULL_CPU_PERCENT


def in_microseconds(log_mean: stats.Mean) -> stats.Mean:
    value, error = stats.exp(log_mean.value), log_mean.error
    return stats.Mean(value, error._replace(value=error.value * value ** 2) if error else None)


def slope_us(series: Series) -> stats.Interval | None:
    """On every request, between the smallest and the largest size that have room."""
    costs = [(cell.x, in_microseconds(cost)) for cell in series.cells
             if (cost := cell.log_mean(CPU_PER_REQUEST)) and cpu_percent(cell) < ROOMY_CPU_PERCENT]
    if len(costs) < 2:
        return None
    (fewest, first), (most, last) = costs[0], costs[-1]
    rise, added = last.minus(first, same_pool=True), most - fewest
    if not rise.error:
        return stats.Interval(rise.value / added)
    half = rise.half_width()
    return stats.Interval(rise.value / added, (rise.value - half) / added,
                          (rise.value + half) / added)
