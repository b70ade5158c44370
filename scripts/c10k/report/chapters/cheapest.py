"""The map: which design is cheapest, over the connections and the share of them that is active."""
from collections import Counter

from ...analysis import findings, rankings
from ...analysis.results import Outcome, Run
from ...analysis.verdicts import Finding
from ...text import listing, show
from ..chapter import Chapter
from ..plots import chart
from ..plots.grid import Box, Grid
from ..sentences import captions, conditions, labels, wording
from ..tables import Table

NO_FIGURE = "dddddd"


def active_share(outcome: Outcome) -> float:
    point = outcome.experiment.points[-1]
    return point.active / point.connections


def may_be_as_cheap(finding: Finding) -> bool:
    """Such a one is never shown as a tie, nor as dearer."""
    return finding.verdict == "unresolved" and (finding.low or 0) <= 1


def line_for(finding: Finding) -> str:
    doubt = " ?" if may_be_as_cheap(finding) else ""
    return f"{finding.label} {wording.amount(finding.interval)}{doubt}"


def winner(outcome: Outcome, x: float, box: Box) -> str:
    _, others = rankings.against_lowest(outcome, x) or (None, [])
    return "could not tell" if any(map(may_be_as_cheap, others)) else box.lines[0]


def box_of(outcome: Outcome, x: float, column: int, row: int) -> Box:
    if not (ranked := rankings.against_lowest(outcome, x)):
        return Box(column, row, [NO_FIGURE], ["no figure"])
    lowest, others = ranked
    tied = {each.model for each in others if each.verdict == "same"}
    best = [series for series in outcome.series if series is lowest or series.model in tied]
    compared = {lowest.model, *(each.model for each in others)}
    return Box(column, row, [chart.style_of(series)[0] for series in best],
               [" = ".join(series.label for series in best),
                *(line_for(each) for each in others if each.model not in tied),
                *(f"{each.label}: no figure" for each in outcome.series
                  if each.model not in compared)])


def chapter(run: Run, parts: list[Outcome]) -> Chapter:
    title, parts = parts[0].title, sorted(parts, key=active_share)
    first, xs = parts[0], sorted({x for outcome in parts for x in outcome.xs})
    boxes = [box_of(outcome, x, column, row) for row, outcome in enumerate(parts, 1)
             for column, x in enumerate(xs, 1)]
    columns = [show(x, "") for x in xs]
    rows = [wording.percent(active_share(outcome)) for outcome in parts]
    noun = findings.lead_measure(first).noun
    legend = (f"A box starts with the lowest {noun}, and then gives how much more each other "
              'design takes. "=" marks a tie, shown to be within '
              f'{wording.percent(first.experiment.tolerance)}. "?" marks a design that may be as '
              "low, since the run could not tell.")
    table = Table("", ["active", *(f"{each} connections" for each in columns)], [
        [name, *("\n".join(box.lines) for box in boxes if box.row == row)]
        for row, name in reversed(list(enumerate(rows, 1)))], numbers=False)
    load = "An open loop" if first.experiment.points[0].rate else (
        "An active connection sends its next request as soon as it has a reply")
    wins = Counter(winner(parts[box.row - 1], xs[box.column - 1], box) for box in boxes)
    conditions_line = f"{load}; {conditions.repeats(first)}."
    disturbed = captions.disturbances(parts, starred=False)
    flags = [flag for outcome in parts for flag in captions.flags(outcome, with_marks=False)]
    drawn = Grid("map", title, [legend, conditions_line, captions.machine(run),
                                *captions.unfinished(run), *disturbed],
                 boxes, columns, rows, labels.axis(first), "share that is active")
    answer = (f"The lowest {noun}: "
              f"{listing(f'{name} in {count}' for name, count in wins.most_common())} of the "
              f"{len(boxes)} boxes.")
    return Chapter(title, [answer, legend, conditions_line, *flags, *disturbed],
                   " ".join(map(conditions.describe, parts)), [], [], run.rerun(first),
                   lead=(drawn, table), overview=[table])
