"""Tables as rows of plain text, for the terminal, the page and Markdown alike."""
from dataclasses import dataclass

from ..analysis.cells import Cell
from ..analysis.results import Outcome
from ..data.measures import (KERNEL_PER_CONNECTION, MEMORY_PER_CONNECTION, PROCESS_PER_CONNECTION,
                             Measure)
from ..text import printable, show
from .sentences import labels


@dataclass
class Table:
    title: str
    head: list[str]
    rows: list[list[str]]
    numbers: bool = True  # as opposed to words, which are aligned left


def cell_text(cell: Cell | None, measure: Measure, intervals: bool) -> str:
    """A second line holds the interval."""
    if cell is None:
        return ""
    estimate, unit = cell.estimate(measure), measure.unit
    if cell.status != "ok":
        return f"{labels.value(estimate, unit)}\n{cell.status}" if estimate else cell.status
    if estimate is None:
        return "-"
    text = labels.value(estimate, unit)
    if cell.disturbed:
        text += "*"
    if intervals and estimate.interval:
        text += "\n" + " to ".join(show(end, unit) for end in estimate.interval)
    return text


def heading(outcome: Outcome, measure: Measure) -> str:
    return labels.capitalised(labels.noun(outcome, measure))


def measure_table(outcome: Outcome, measure: Measure, intervals: bool = True) -> Table:
    if not outcome.experiment.shares_points:  # each server has rates of its own
        return Table(f"{heading(outcome, measure)} at each rate, over the searches that tried it",
                     ["model", "rate", "value"],
                     [[series.label, labels.tick(outcome, cell.x), cell_text(cell, measure, False)]
                      for series in outcome.series for cell in series.cells])
    panel = f" ({printable(text)})" if (text := outcome.experiment.panel) else ""
    return Table(f"{heading(outcome, measure)} by {labels.axis(outcome)}{panel}",
                 ["model", *(labels.tick(outcome, x) for x in outcome.xs)],
                 [[series.label, *(cell_text(series.at(x), measure, intervals) for x in outcome.xs)]
                  for series in outcome.series])


def overview(outcome: Outcome) -> Table:
    """The lead measure at each point or, if there is one point, every measure but the latencies."""
    if len(outcome.xs) > 1:
        return measure_table(outcome, outcome.measures[0], intervals=False)
    shown = [each for each in outcome.measures if not each.percentile] or outcome.measures
    return Table(f"At {labels.phrase(outcome, outcome.xs[0])}",
                 ["model", *(labels.noun(outcome, measure) for measure in shown)],
                 [[series.label, *(cell_text(series.at(outcome.xs[0]), measure, False)
                                   for measure in shown)] for series in outcome.series])


def memory_split(outcome: Outcome) -> Table:
    """At the largest point; without rows if the kernel's part is not known there."""
    parts = {"in the process": PROCESS_PER_CONNECTION, "in the kernel": KERNEL_PER_CONNECTION,
             "whole": MEMORY_PER_CONNECTION}
    x = outcome.xs[-1]
    return Table(f"The memory of one connection, at {labels.phrase(outcome, x)}", ["model", *parts],
                 [[series.label, *(cell_text(cell, each, True) for each in parts.values())]
                  for series in outcome.series
                  if (cell := series.at(x)) and cell.figures(MEMORY_PER_CONNECTION)])


def flagged_trials(outcome: Outcome) -> Table:
    rows = []
    for trial in outcome.trials:
        if trial.status != "ok" or trial.noise.disturbed:
            why = trial.reason or " ".join(trial.warnings)
            state = "disturbed" if trial.status == "ok" else trial.status
            rows.append([printable(text) for text in (
                trial.model, labels.tick(outcome, trial.x), trial.repeat,
                state + (", repeated" if trial.repeated else ""), why)])
    return Table("Flagged trials", ["model", outcome.sweep, "repeat", "status", "reason"], rows)
