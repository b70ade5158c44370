"""The forest plot: ratios to the baseline with their intervals, drawn by plots/forest.gp."""
import math
from dataclasses import dataclass, field

from ...analysis import stats
from ...analysis.results import Outcome, Run, Series
from ...analysis.verdicts import Finding
from ...data.measures import Measure
from ...text import slug
from ..sentences import captions, labels, wording
from ..tables import Table
from . import chart, gnuplot
from .gnuplot import assign

TICKS = [1.1, 1.2, 1.5, 2, 3, 5, 10, 20, 50, 100, 1000, 10_000]
FAR = 2  # a ratio beyond this is an arrow, if drawing it would flatten the close ones
FILLED, HOLLOW, NO_MARKER = 7, 6, 0
MAX_PANELS = 5
LEGEND = (f"Lines are {stats.CONFIDENCE:.0%} intervals. Dashed: the tolerance. Hollow: the "
          "interval lies across it. Arrow: off the scale.")


@dataclass
class Panel:
    title: str
    found: dict[str, Finding]  # by model
    absent: dict[str, str] = field(default_factory=dict)  # why a model has no finding

    @property
    def reach(self) -> float:
        drawn = [each for each in self.found.values() if each.low and each.high]
        near = [each for each in drawn if each.gap < FAR]
        ends = [max(min(each.high or 1, FAR * each.ratio), 1 / max(each.low or 1, each.ratio / FAR))
                for each in near or drawn]
        return 1.04 * max([1.12, *ends])

    @property
    def tolerance(self) -> float:
        return max((each.tolerance for each in self.found.values()), default=0)

    def words(self, model: str) -> str:
        if not (finding := self.found.get(model)):
            return self.absent.get(model, "no figure")
        return wording.amount(finding.interval)

    def mark(self, model: str) -> tuple[float, float, float, int]:
        """Its ratio, the ends of its interval, and its marker."""
        if not (finding := self.found.get(model)):
            return 1, 1, 1, NO_MARKER
        marker = HOLLOW if finding.verdict == "unresolved" else FILLED
        return finding.ratio, finding.low or finding.ratio, finding.high or finding.ratio, marker


@dataclass
class Forest:
    name: str
    title: str
    caption: list[str]
    rows: list[Series]
    panels: list[Panel]
    x_name: str

    def own_csv(self) -> str:
        return ""

    def script(self) -> str:
        ratios, axes = [], []
        one_measure = len({each.measure for panel in self.panels
                           for each in panel.found.values()}) == 1
        for number, panel in enumerate(self.panels, 1):
            reach = max(each.reach for each in self.panels) if one_measure else panel.reach
            axes.append((reach, max(each for each in TICKS if each <= reach), panel.tolerance))
            for row, series in enumerate(self.rows, 1):
                ratio, low, high, marker = panel.mark(series.model)
                ratios.append((number, row, ratio, low, high, f"0x{chart.style_of(series)[0]}",
                               marker, panel.words(series.model)))
        names = [gnuplot.shorten(series.label, 20) for series in self.rows]
        return "\n".join([
            *gnuplot.heading(self.name, self.title, self.caption,
                             [gnuplot.shorten(each.title, 90 // len(self.panels))
                              for each in self.panels]),
            assign("ROW_NAME", names), assign("NAME_WIDTH", 0.03 + 0.009 * max(map(len, names))),
            *gnuplot.assign_columns("PANEL ROW RATIO LOW HIGH COLOUR MARKER WORDS", ratios),
            *gnuplot.assign_columns("REACH TICK TOLERANCE", axes),
            assign("XLABEL", self.x_name),
            'load "forest.gp"', ""])


def panel_of(outcome: Outcome, title: str, found: list[Finding]) -> Panel:
    x = found[0].x
    return Panel(title, {each.model: each for each in found},
                 {series.model: cell.status for series in outcome.series
                  if x is not None and (cell := series.at(x)) and cell.status != "ok"})


def by_point(outcome: Outcome, found: list[Finding], measure: Measure) -> list[Panel]:
    own = [each for each in found if each.measure == measure]
    overall = "over all sizes" if measure.from_trials else measure.noun
    return [panel_of(outcome, overall if x is None else labels.phrase(outcome, x),
                     [each for each in own if each.x == x])
            for x in sorted({each.x for each in own}, key=lambda x: math.inf if x is None else x)]


def by_measure(outcome: Outcome, found: list[Finding]) -> list[Panel]:
    return [panel_of(outcome, measure.noun,
                     [each for each in found if each.measure == measure])
            for measure in dict.fromkeys(each.measure for each in found)]


def table(outcome: Outcome, panels: list[Panel], what: str) -> Table:
    rows = [[series.label, *(wording.cell(panel.found[series.model])
                             if series.model in panel.found else panel.words(series.model)
                             for panel in panels)]
            for series in outcome.series if series is not outcome.baseline]
    return Table(f"{what}, against {outcome.baseline.label}'s",
                 ["model", *(panel.title for panel in panels)], rows)


def exhibit(run: Run, outcome: Outcome, found: list[Finding],
            lead: Measure) -> tuple[Forest, Table] | None:
    """At one point it has a panel for each measure, and otherwise the lead one at a few points."""
    rows = [series for series in outcome.series if series is not outcome.baseline]
    found = [each for each in found if not each.measure.request]
    one_point = len(outcome.xs) == 1 and outcome.experiment.shares_points
    panels = by_measure(outcome, found) if one_point else by_point(outcome, found, lead)
    if not any(panel.found for panel in panels):
        return None
    if one_point:
        shown, what = panels[:MAX_PANELS], "Each figure"
    else:
        if len(panels) > 2 and outcome.experiment.sweeps_sizes:
            shown = [panels[0], *panels[-2:]]  # the last is of all the sizes
        else:
            shown = [panels[at] for at in sorted({0, (len(panels) - 1) // 2, len(panels) - 1})]
        what = labels.capitalised(lead.noun)
    return (Forest(f"{slug(outcome.name)}-ratios", f"Which differ from {outcome.baseline.label}?",
                   [*captions.setting(run, outcome), LEGEND,
                    *captions.flags(outcome, with_marks=False)], rows, shown,
                   f"{what}, as a ratio to {outcome.baseline.label}'s"),
            table(outcome, panels, what))
