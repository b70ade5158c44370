"""Servers against each other, where no one of them is the baseline."""
import itertools

from . import findings, ratios
from .results import Outcome, Series
from .verdicts import Finding, Tolerances, finding_of


def between(outcome: Outcome, series: Series, other: Series) -> dict[float | None, Finding]:
    """In the measure that leads, by point."""
    measure, tolerances = findings.lead_measure(outcome), Tolerances(outcome.experiment.tolerance)
    return {x: finding_of(outcome.name, series, other, measure, x, evidence, tolerances)
            for x, evidence in ratios.between_servers(outcome, series, other, measure).items()}


def steps(outcome: Outcome) -> list[Finding]:
    """Each server against the one before it."""
    return [finding for before, series in itertools.pairwise(outcome.series)
            for finding in between(outcome, series, before).values()]


def against_lowest(outcome: Outcome, x: float) -> tuple[Series, list[Finding]] | None:
    """The server with the lowest figure there, and the others' ratios to it, the nearest first."""
    measure = findings.lead_measure(outcome)
    figures = [(mean.value, series) for series in outcome.series
               if (cell := series.at(x)) and (mean := cell.log_mean(measure))]
    if not figures:
        return None
    lowest = min(figures, key=lambda each: each[0])[1]
    others = [between(outcome, series, lowest).get(x) for _, series in figures
              if series is not lowest]
    return lowest, sorted(filter(None, others), key=lambda each: each.ratio)
