"""For scripts: summary.csv, with a row for each model at each point, and findings.json."""
import csv
import dataclasses
import io
import json

from ...analysis import capacity, stats
from ...analysis.cells import Cell, Estimate
from ...analysis.results import Outcome, Run, Series
from ...analysis.verdicts import Finding
from ...data.measures import CAPACITY, JUDGED, MEASURES, Measure
from ...data.points import SWEEPS
from ...data.record import STATUSES

SUFFIXES = ["", "_min", "_max", "_low", "_high"]
COLUMNS = ["experiment", "model", "label", "series", "x", "status", "mark", "reason", "method",
           "repeats", "repeats_planned", "disturbed", *SWEEPS, "reply_bytes", "confidence", "rough",
           "lower_bound", *(name + suffix for name in JUDGED for suffix in SUFFIXES)]


def as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def estimates_of(outcome: Outcome, series: Series, cell: Cell) -> dict[str, Estimate]:
    found = {name: estimate for name, measure in MEASURES.items()
             if (estimate := cell.estimate(measure))}
    if bound_s := outcome.experiment.capacity_bound_s:
        held = capacity.of(series, bound_s)
        if held.value:
            found[CAPACITY.name] = Estimate(held.value, list(held.rates.values()), held.interval,
                                            lower_bound=bool(held.floor or held.disturbed
                                                             or held.fails))
    return found


def row(outcome: Outcome, series: Series, cell: Cell) -> dict[str, object]:
    estimates, point = estimates_of(outcome, series, cell), outcome.point(cell.x)
    values: dict[str, object] = {
        "experiment": as_text(outcome.name), "model": as_text(series.model),
        "label": as_text(series.label), "series": series.number, "x": f"{cell.x:.10g}",
        "status": cell.status, "mark": STATUSES[cell.status], "reason": as_text(cell.reason),
        "method": " ".join(cell.methods), "repeats": len(cell.trials),
        "repeats_planned": outcome.experiment.repeats, "disturbed": cell.disturbed,
        "reply_bytes": cell.reply_bytes, "confidence": stats.CONFIDENCE,
        "rough": " ".join(name for name, each in estimates.items() if each.rough),
        "lower_bound": " ".join(name for name, each in estimates.items() if each.lower_bound)}
    for key, value in dataclasses.asdict(point).items():
        values[key] = f"{value:.10g}"
    if not point.rate:
        values["rate"] = ""
    for name, each in estimates.items():
        figures = [each.value, min(each.repeats), max(each.repeats), *(each.interval or ())]
        for suffix, figure in zip(SUFFIXES, figures):
            values[name + suffix] = f"{figure:.6g}"
    return values


def as_csv(run: Run) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(row(outcome, series, cell) for outcome in run.outcomes
                     for series in outcome.series for cell in series.cells)
    return text.getvalue()


def for_json(value: object) -> object:
    if isinstance(value, Measure):
        return value.name
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() and value < 1e15 else float(f"{value:.6g}")


def findings_json(found: list[Finding]) -> str:
    """A finding on each line."""
    lines = (json.dumps({key: for_json(value) for key, value in vars(each).items()}
                        | {"verdict": each.verdict, "request": each.measure.request or None})
             for each in found)
    return "[" + ",".join(f"\n{line}" for line in lines) + "\n]\n"
