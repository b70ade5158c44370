"""Latency by percentile at an experiment's largest point, as measured and net of pauses."""
from statistics import fmean

from ...analysis.cells import Cell, Latencies
from ...analysis.results import Outcome, Run, Series
from ...data.measures import NET_P99, P50, P90, P99, P99_9, SET_ASIDE
from ...text import show, slug
from ..sentences import captions, labels
from ..tables import Table, cell_text
from . import chart

PERCENTS = [50, 75, 90, 95, 98, 99, 99.5, 99.8, 99.9, 99.97, 99.99]
NAMED = {50: "p50", 90: "p90", 99: "p99", 99.9: "p99.9", 99.99: "p99.99"}
COLUMNS = {"p50": P50, "p90": P90, "p99": P99, "p99.9": P99_9, "net p99": NET_P99}
MIN_ABOVE = 3  # samples beyond a percentile that is drawn


def position(percent: float) -> float:
    """Each further nine takes the same room on a log axis."""
    return 100 / (100 - percent)


def line_of(series: Series, cell: Cell, net: bool) -> chart.Line:
    merged = Latencies(cell.loads, net)
    dots = [chart.Dot(position(percent), merged.us_at(percent))
            for percent in PERCENTS if merged.total >= MIN_ABOVE * position(percent)]
    return chart.Line(0, "" if net else series.label, *chart.style_of(series), dots, dashed=net)


def row(series: Series, cell: Cell) -> list[str]:
    aside = cell.estimate(SET_ASIDE)
    return [series.label, *(cell_text(cell, measure, False) for measure in COLUMNS.values()),
            show(fmean(aside.repeats), "%") if aside else "-"]


def exhibit(run: Run, outcome: Outcome) -> list[tuple[chart.Chart, Table]]:
    x = max((cell.x for cell in outcome.cells if cell.status == "ok"), default=0)
    lines, rows = [], []
    for series in outcome.series:
        if (cell := series.at(x)) and cell.status == "ok":
            lines += [line for net in (False, True) if (line := line_of(series, cell, net)).dots]
            rows.append(row(series, cell))
    if not lines:
        return []
    where, top = f"at {labels.phrase(outcome, x)}", max(line.dots[-1].x for line in lines)
    note = f"A line has all the sets' requests, and ends where under {MIN_ABOVE} are slower."
    if any(line.dashed for line in lines):
        note = f"Solid: as measured. Dashed: without the machine's pauses, as in net p99. {note}"
    ticks = {position(percent): name for percent, name in NAMED.items() if position(percent) <= top}
    return [(chart.Chart(f"{slug(outcome.name)}-percentiles", f"How long is the tail {where}?",
                         [*captions.setting(run, outcome), note, *captions.flags(outcome)], [""],
                         lines, P99, "percentile", y_name="latency", x_ticks=ticks),
             Table(f"Latency {where}", ["model", *COLUMNS, "set aside"], rows))]
