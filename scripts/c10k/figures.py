"""The script for each figure of a run: its words and ranges. plots/sweep.gp does the drawing."""
from . import gnuplot, prose
from .gnuplot import assign
from .measures import MEASURES, SWEEPS
from .quantities import slug
from .results import Outcome, Run

MOST_LINES_IN_A_PANEL = 9


def name_of(outcome: Outcome, measure: str) -> str:
    return f"{slug(outcome.name)}-{measure}"


def caption(run: Run, outcome: Outcome, measure: str) -> list[str]:
    cells = [(series, cell, cell.estimate(measure))
             for series in outcome.series for cell in series.cells]
    notes = []
    if any(len(cell.trials) > 1 for _, cell, _ in cells):
        notes.append("Bars span the repeats.")
    if any(estimate and estimate.rough for _, _, estimate in cells):
        notes.append("Some points are rough: under ten samples lie above them.")
    if any(estimate and estimate.lower_bound for _, _, estimate in cells):
        notes.append("Ringed points with unanswered requests are lower bounds.")
    if disturbed := sum(bool(cell.disturbed) for _, cell, _ in cells):
        notes.append(f"Points with a disturbed repeat: {disturbed}.")
    absent = dict.fromkeys(series.label for series, cell, estimate in cells
                           if cell.status == "ok" and not (estimate and estimate.value))
    if absent:
        notes.append(f"Missing points are zero or not measurable: {prose.listing(absent)}.")
    return [f"{prose.load(outcome)} {prose.machine(run)}", " ".join(notes + prose.flags(outcome))]


def script(run: Run, outcome: Outcome, measure: str) -> str:
    series, about = outcome.series, MEASURES[measure]
    grouped = len(series) > MOST_LINES_IN_A_PANEL
    panels = list(dict.fromkeys(each.group for each in series)) if grouped else [""]
    cells = [(cell, cell.estimate(measure)) for each in series for cell in each.cells]
    values = [value for cell, estimate in cells if estimate for value in
              [estimate.value, *(estimate.repeats if cell.status == "ok" else [])]]
    valueless = any(cell.status != "ok" and not estimate for cell, estimate in cells)
    x_name, x_unit, _ = SWEEPS[outcome.sweep]
    x_axis, x_low, x_high = gnuplot.log_axis(
        "x", outcome.xs, x_unit, outcome.xs if len(outcome.xs) <= (3 if grouped else 8) else None)
    y_axis, y_low, y_high = gnuplot.log_axis("y", values, about.unit, None, 0.1 * valueless)
    labels = [gnuplot.shorten(each.label, 24) for each in series]
    title = about.question if measure != outcome.figures[0] else outcome.title
    return "\n".join([
        *gnuplot.heading(name_of(outcome, measure), title, caption(run, outcome, measure), panels),
        assign("DATA", "../summary.csv"), assign("MEASURE", measure),
        assign("XLABEL", x_name), assign("YLABEL", about.noun),
        assign("YFLOOR", y_low * (y_high / y_low) ** 0.05),
        assign("NUDGE", (x_high / x_low) ** (0.04 / max(len(series), 7))),
        assign("KEY_WIDTH", 0.065 + max(map(len, labels)) * (0.0066 if grouped else 0.0088)),
        assign("SERIES", [each.number for each in series]), assign("LABEL", labels),
        assign("COLOUR", ["0x" + each.colour for each in series]),
        assign("MARKER", [each.marker for each in series]),
        assign("PANEL", [panels.index(each.group) + 1 if grouped else 1 for each in series]),
        *x_axis, *y_axis, 'load "sweep.gp"', ""])


def scripts(run: Run) -> dict[str, str]:
    return {name_of(outcome, measure): script(run, outcome, measure)
            for outcome in run.outcomes for measure in outcome.figures}
