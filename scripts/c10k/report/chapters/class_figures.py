"""A lesson's figures for a class, which has seconds for each: an amount is a bar from zero."""
import dataclasses

from ...analysis.results import Outcome, Run
from .. import tables
from ..chapter import Exhibit, Figure
from ..plots import figures
from ..plots.bars import Bar
from ..sentences import labels
from . import lessons

MAX_BARS = 12


def is_closed(outcome: Outcome) -> bool:
    return not outcome.point(outcome.xs[0]).rate


def bars_of(outcome: Outcome) -> list[Bar]:
    found = []
    for series in outcome.series:
        for x in outcome.xs:
            bar = figures.bar_of(series, series.at(x), outcome.measures[0])
            if len(outcome.xs) > 1 and outcome.experiment.x_name:
                bar.label += f" at {labels.tick(outcome, x)}"
            elif len(outcome.xs) > 1:
                bar.label += f", {labels.phrase(outcome, x)}"
            found.append(bar)
    return found


def beside_the_open_loop(closed: Outcome, first: Outcome) -> list[Bar]:
    """A single bar would show nothing."""
    [own] = bars_of(closed)
    return [*(dataclasses.replace(bar, label=f"{bar.label}, open loop") for bar in bars_of(first)
              if bar.label == own.label),
            dataclasses.replace(own, label=f"{own.label}, closed loop")]


def figure(run: Run, outcome: Outcome) -> Figure:
    measure, first, bars = outcome.measures[0], run.outcomes[0], bars_of(outcome)
    if len(bars) == 1 and is_closed(outcome) and not is_closed(first) and (
            measure is first.measures[0]):
        drawn = figures.as_bars(run, outcome, measure, beside_the_open_loop(outcome, first))
        drawn.caption.append("The open loop is the trial of the figure before.")
        return drawn
    if len(bars) > MAX_BARS or lessons.has_timeline(outcome):
        return lessons.figure(run, outcome, measure)
    return figures.as_bars(run, outcome, measure, bars)


def exhibits(run: Run) -> list[Exhibit]:
    """One for each experiment."""
    return [(lessons.titled(figure(run, outcome), outcome, outcome.measures[0]),
             tables.measure_table(outcome, outcome.measures[0], False)) for outcome in run.outcomes]
