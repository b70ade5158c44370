"""The figures of an experiment: their lines, panels and captions."""
from ...analysis import stats
from ...analysis.cells import Cell
from ...analysis.results import Outcome, Run, Series
from ...data.measures import Measure
from ...data.points import SWEEPS
from ...text import listing, printable, slug
from ..sentences import captions, labels
from . import chart
from .bars import Bar, Bars

MAX_LINES_IN_A_PANEL = 9
BOUND_PERCENTILE = 99
INTERVALS = f"Whiskers are {stats.CONFIDENCE:.0%} intervals."


def caption(run: Run, outcome: Outcome, measure: Measure) -> list[str]:
    cells = [(series, cell, cell.estimate(measure))
             for series in outcome.series for cell in series.cells]
    notes = []
    if not outcome.experiment.shares_points:
        notes.append("Each repeat tries rates of its own, so the lines are uneven.")
    if measure.net:
        notes.append("Requests that met a pause of the machine are left out.")
    if any(estimate and estimate.interval for _, _, estimate in cells):
        notes.append(INTERVALS)
    if any(estimate and estimate.rough for _, _, estimate in cells):
        notes.append("Some points are rough: under ten samples lie above them.")
    if any(estimate and estimate.lower_bound for _, _, estimate in cells):
        notes.append("Ringed points with unanswered requests are lower bounds.")
    if any(cell.status != "ok" and not estimate for _, cell, estimate in cells):
        notes.append("Rings along the bottom have no value.")
    if disturbed := sum(bool(cell.disturbed) for _, cell, estimate in cells if estimate):
        notes.append(f"Points with a disturbed repeat: {disturbed}.")
    absent = dict.fromkeys(series.label for series, cell, estimate in cells
                           if cell.status == "ok" and not (estimate and estimate.value)
                           and not measure.is_count)
    if absent and measure.part:
        notes.append("The kernel's part is measured from 1,000 connections on.")
    elif absent:
        notes.append(f"Missing points are zero or not measurable: {listing(absent)}.")
    return [*captions.setting(run, outcome), " ".join(captions.flags(outcome) + notes)]


def figure(run: Run, outcome: Outcome, measure: Measure) -> chart.Chart:
    grouped = len(outcome.series) > MAX_LINES_IN_A_PANEL
    groups = [printable(series.server.appearance.group or "Others") if grouped else ""
              for series in outcome.series]
    panels = list(dict.fromkeys(groups))
    title = labels.in_own_terms(outcome, measure.question)
    drawn = chart.Chart(
        f"{slug(outcome.name)}-{measure.name}", title, caption(run, outcome, measure), panels,
        [chart.line_of(series, measure, panels.index(group) + 1)
         for series, group in zip(outcome.series, groups)],
        measure, labels.axis(outcome), SWEEPS[outcome.sweep].unit, labels.noun(outcome, measure),
        "y" if measure.is_count else "", "../summary.csv")
    if measure.percentile == BOUND_PERCENTILE:
        drawn.bound = 1e6 * outcome.experiment.capacity_bound_s
    if outcome.xs[0] == 0 and len(outcome.xs) > 1:  # a log axis has no 0, so it gets a place
        place = {x: x or outcome.xs[1] / 3 for x in outcome.xs}
        drawn.data, drawn.x_ticks = "", {place[x]: labels.tick(outcome, x) for x in place}
        for dot in drawn.dots:
            dot.x = place[dot.x]
    return drawn


def bar_of(series: Series, cell: Cell | None, measure: Measure) -> Bar:
    if not cell:
        return Bar(series.label, [], "not measured")
    unit = measure.unit
    if not (estimate := cell.estimate(measure)):
        return Bar(series.label, [],
                   "not measurable" if cell.status == "ok" else f"{cell.status}: {cell.reason}")
    text = labels.value(estimate, unit)
    if cell.status != "ok":
        text += f", {cell.status}"
    return Bar(series.label, [(estimate.value, chart.style_of(series)[0])], text,
               estimate.interval)


def as_bars(run: Run, outcome: Outcome, measure: Measure, bars: list[Bar]) -> Bars:
    drawn = figure(run, outcome, measure)
    notes = captions.flags(outcome)
    if any(len(cell.trials) > 1 for cell in outcome.cells):
        notes.append(INTERVALS)
    notes += captions.disturbances([outcome])
    name = drawn.y_name
    if len(outcome.xs) > 1 and outcome.experiment.x_name:
        name += f" (at N {drawn.x_name})"
    return Bars(drawn.name, drawn.title, [*captions.setting(run, outcome), " ".join(notes)], bars,
                name, measure.unit)


def of_measure(run: Run, outcome: Outcome, measure: Measure) -> chart.Chart | Bars:
    """At one point the models are the only thing that varies, so they get bars."""
    if len(outcome.xs) > 1:
        return figure(run, outcome, measure)
    return as_bars(run, outcome, measure, [bar_of(series, next(iter(series.cells), None), measure)
                                           for series in outcome.series])
