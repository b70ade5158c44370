"""A measured figure beside its target."""
import statistics
from dataclasses import dataclass

from ..analysis import ratios, stats
from ..analysis.cells import Cell
from ..analysis.results import Outcome
from ..data.measures import Measure
from ..host.process import TrialError
from ..report.sentences import wording
from ..report.tables import Table
from ..text import brief, show


@dataclass
class Check:
    what: str
    measured: str
    detail: str
    target: str
    met: bool | None  # None for a control, which has no target
    judged: bool = True

    @property
    def result(self) -> str:
        if not self.judged:
            return "NOT JUDGED"
        return {True: "met", False: "MISSED", None: ""}[self.met]


def known(value: float | None) -> float:
    if value is None:
        raise TrialError("failed", "a figure of the benchmark could not be measured")
    return value


def values_in(cell: Cell, measure: Measure) -> list[float]:
    if not cell.worst.ran:
        raise TrialError(cell.status, f"{cell.worst.model}: {cell.reason}")
    return [known(measure.of(trial)) for trial in cell.counted]


def unjudged_check(what: str, state: str, reason: str) -> Check:
    """A figure that could not be had. It does not pass, and says nothing about the target."""
    return Check(what, state, reason, "", False, judged=False)


def ratio_check(what: str, evidence: ratios.Evidence | None, target: float | None,
                scale: float = 1) -> Check:
    found = evidence.log_ratio.exp() if evidence else stats.Interval(0)
    if not found.low or not found.high:
        return unjudged_check(what, "none", "too few valid trials")
    return Check(what, f"{scale * found.value:.3f}",
                 f"{scale * found.low:.3f} to {scale * found.high:.3f}",
                 brief(target) if target else "",
                 None if target is None else scale * found.value <= target)


def peer_check(what: str, outcome: Outcome, measure: Measure, target: float | None) -> Check:
    """The second server against the first, at the one point."""
    peer, ours = outcome.series
    by_point = ratios.between_servers(outcome, ours, peer, measure)
    return ratio_check(what, by_point.get(outcome.xs[0]), target)


def bound_check(what: str, values: list[float], unit: str, target: float,
                every: bool = False) -> Check:
    """Judged on the median, unless `every` value must meet the target."""
    if not values:
        return unjudged_check(what, "none", "no run gave the figure")
    median = statistics.median(values)
    return Check(what, show(median, unit), f"worst {show(max(values), unit)}", show(target, unit),
                 (max(values) if every else median) <= target)


def count_check(what: str, count: int, runs: int, share: float | None, detail: str = "") -> Check:
    if share is None:
        return Check(what, f"{count} of {runs}", detail, "", None)
    return Check(what, f"{count} of {runs}", detail, wording.percent(share), count <= share * runs)


def table(title: str, checks: list[Check]) -> Table:
    return Table(title, ["figure", "measured", "95% interval, or detail", "at most", "target"],
                 [[check.what, check.measured, check.detail, check.target, check.result]
                  for check in checks])
