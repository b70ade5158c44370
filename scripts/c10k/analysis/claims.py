"""Claims about a ratio between two points of a run, and the rule that judges them."""
import math
from dataclasses import dataclass, field
from typing import Literal

from ..data.environment import Claim, Classic
from ..data.measures import MEASURES, Measure
from ..values.words import normal
from . import ratios, stats
from .cells import Cell, Estimate
from .results import Outcome, Series

Result = Literal["holds", "fails", "cannot tell"]
Overall = Literal["holds", "holds in part", "no longer holds", "cannot tell"]

COUNT_MARGIN = 1.3  # stands in for the interval of a count or a size that was taken once


def pick(xs: list[float], where: str) -> float:
    if where == "first":
        return xs[0]
    return xs[-1] if where == "last" else float(where)


@dataclass
class Side:
    outcome: Outcome
    series: Series
    cell: Cell
    value: float | None = None


@dataclass
class Judgement:
    claim: Claim
    ratio: stats.Interval | None
    published: float | None
    bound: float
    at_least: bool
    unit: str = ""  # of a claim about one value
    measure: Measure | None = None
    sides: list[Side] = field(default_factory=list)

    @property
    def result(self) -> Result:
        if not self.ratio or not self.measure:
            return "cannot tell"
        if self.measure.timed and self.ratio.low is None:
            return "cannot tell"
        low = self.ratio.value / COUNT_MARGIN if self.ratio.low is None else self.ratio.low
        high = self.ratio.value * COUNT_MARGIN if self.ratio.high is None else self.ratio.high
        if low <= self.bound <= high:
            return "cannot tell"
        return "holds" if (low > self.bound) == self.at_least else "fails"


def published_ratio(classic: Classic, claim: Claim) -> float | None:
    """The published figures are those of the first measure."""
    if claim.measure:
        return None
    values = []
    for name, model, where in claim.sides:
        points = {float(x): y for row in classic.published for x, y in row.points
                  if (row.experiment, row.model) == (name, model)}
        values.append(points.get(pick(sorted(points), where)) if points else None)
    return values[0] / values[1] if len(values) == 2 and values[0] and values[1] else None


def find_side(outcome: Outcome, model: str, where: str) -> Side | None:
    x = pick(sorted(point.value(outcome.sweep) for point in outcome.experiment.points), where)
    for series in outcome.series:
        if normal(series.model) == model and (cell := series.at(x)):
            return Side(outcome, series, cell)
    return None


def estimate_of(side: Side, measure: Measure) -> Estimate | None:
    return side.cell.estimate(measure) if side.cell.can_judge(measure) else None


def ratio_of(top: Side, bottom: Side, measure: Measure) -> stats.Interval | None:
    """Within sets, if the two share any."""
    evidence = None
    if top.outcome is bottom.outcome and top.cell.x == bottom.cell.x:
        evidence = ratios.between_servers(top.outcome, top.series, bottom.series,
                                          measure).get(top.cell.x)
    evidence = evidence or ratios.between_cells(top.cell, bottom.cell, measure)
    return evidence.log_ratio.exp() if evidence else None


def judge(claim: Claim, outcomes: dict[str, Outcome],
          published: float | None = None) -> Judgement:
    """A claim with no bound of its own must reach half of the published effect, on a log scale."""
    stated = claim.at_least or claim.at_most
    bound = float(stated or math.sqrt(published or 1))
    judged = Judgement(claim, None, published, bound,
                       bool(claim.at_least) if stated else bound >= 1)
    sides = []
    for name, model, where in claim.sides:
        if name in outcomes and (side := find_side(outcomes[name], model, where)):
            sides.append(side)
    if len({id(side.cell) for side in sides}) < len(claim.sides):
        return judged

    measure = sides[0].outcome.experiment.measures[0]
    if claim.measure:
        measure = MEASURES[claim.measure]
    judged.measure, judged.sides = measure, sides
    for side in sides:
        if estimate := estimate_of(side, measure):
            side.value = estimate.value
    if len(sides) == 2:
        judged.ratio = ratio_of(sides[0], sides[1], measure)
    elif estimate := estimate_of(sides[0], measure):
        judged.ratio = stats.Interval(estimate.value, *(estimate.interval or ()))
        judged.unit = measure.unit
    return judged


def verdict(judgements: list[Judgement]) -> Overall:
    results = {each.result for each in judgements}
    if "holds" in results:
        return "holds" if len(results) == 1 else "holds in part"
    return "no longer holds" if "fails" in results else "cannot tell"
