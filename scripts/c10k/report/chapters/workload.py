"""What a workload adds to a report: each kind of request, the slow clients, statuses and a ramp."""
from collections import Counter
from collections.abc import Callable

from ...analysis import designs, stats
from ...analysis.cells import Cell
from ...analysis.results import Outcome, Run, Series
from ...analysis.verdicts import Finding
from ...data.experiments import LoadExperiment
from ...data.measures import P50, P99, REPLY_RATE, for_request
from ...data.record import LoadRecord, Part, RampStep
from ...text import brief, printable, show, slug
from ..chapter import Exhibit
from ..plots import chart, figures
from ..sentences import captions, labels, wording
from ..tables import Table, cell_text


def shown_trials(outcome: Outcome, series: Series) -> list[LoadRecord]:
    """Those at the largest point, or at the server's capacity."""
    if not outcome.experiment.shares_points:
        return designs.of(outcome, series).held
    cell = series.at(outcome.xs[-1])
    return [trial for trial in cell.loads if not trial.broke] if cell else []


def request_rows(outcome: Outcome, series: Series, found: list[Finding]) -> list[list[str]]:
    trials = shown_trials(outcome, series)
    cell = Cell(outcome.xs[-1], list(trials))
    parts: dict[str, list[Part]] = {}
    for trial in trials:
        for name, part in trial.parts.items():
            parts.setdefault(name, []).append(part)
    rows: list[list[str]] = []
    ratios = {each.measure: wording.cell(each) for each in found
              if each.model == series.model and each.x == outcome.xs[-1]}
    for name, own in parts.items():
        p50, p99 = for_request(P50, name), for_request(P99, name)
        rows.append(["" if rows else series.label, printable(name),
                     f"{sum(each.completed for each in own):,}",
                     cell_text(cell, p50, False), cell_text(cell, p99, False), ratios.get(p50, "")])
    return rows


def status_rows(outcome: Outcome, series: Series) -> list[list[str]]:
    seen: Counter[str] = Counter()
    for trial in shown_trials(outcome, series):
        seen.update(trial.statuses)
    return [[series.label, printable(status), f"{count:,}"]
            for status, count in sorted(seen.items())]


def tables(outcome: Outcome, found: list[Finding]) -> list[Table]:
    experiment, where = outcome.experiment, "each one's capacity"
    if experiment.shares_points:
        where = labels.phrase(outcome, outcome.xs[-1])
    head = ["model", "request", "replies", "p50", "p99", f"p50 against {outcome.baseline.label}"]
    rows = [row for series in outcome.series for row in request_rows(outcome, series, found)]
    if not any(row[-1] for row in rows):
        head, rows = head[:-1], [row[:-1] for row in rows]
    shown = [Table(f"Latency by request, at {where}", head, rows)]
    if isinstance(experiment, LoadExperiment) and experiment.workload.status:
        shown.append(Table(f"Statuses at {where}", ["model", "status", "replies"],
                           [row for each in outcome.series for row in status_rows(outcome, each)]))
    return [table for table in shown if table.rows]


def ramp_lines(outcome: Outcome, dot_of: Callable[[list[RampStep]], chart.Dot]) -> list[chart.Line]:
    """`dot_of` gets one step of each repeat."""
    lines = []
    for series in outcome.series:
        ramps = [trial.ramp for trial in shown_trials(outcome, series) if trial.ramp]
        if dots := [dot_of(list(steps)) for steps in zip(*ramps)]:
            lines.append(chart.Line(0, series.label, *chart.style_of(series), dots))
    return lines


def dot_at(time_s: float, values: list[float]) -> chart.Dot:
    if not values:
        return chart.Dot(time_s, None)
    found = stats.typical(values)
    if found.low is None or found.high is None:
        return chart.Dot(time_s, found.value)
    return chart.Dot(time_s, found.value, (found.low, found.high))


def rate_dot(steps: list[RampStep]) -> chart.Dot:
    return dot_at(steps[0].time_s, [step.rate_per_s for step in steps])


def tail_dot(steps: list[RampStep]) -> chart.Dot:
    dot = dot_at(steps[0].time_s, [step.latency_us.p99 for step in steps if step.latency_us.p99])
    if any(step.unanswered for step in steps):
        dot.status = "overloaded"
    return dot


def ramp_table(drawn: chart.Chart, offered: list[RampStep]) -> Table:
    rows = []
    for index, step in enumerate(offered):
        values = [line.dots[index].value for line in drawn.lines]
        rows.append([f"{step.time_s:.3g} s", f"{brief(step.offered_per_s)}/s",
                     *("-" if each is None else show(each, drawn.measure.unit) for each in values)])
    return Table(drawn.title, ["time", "offered", *(line.label for line in drawn.lines)], rows)


def ramp_exhibits(run: Run, outcome: Outcome) -> list[Exhibit]:
    ramps = [trial.ramp for series in outcome.series for trial in shown_trials(outcome, series)
             if trial.ramp]
    if not ramps:
        return []
    name, x_name = slug(outcome.name), "seconds into the ramp"
    setting = captions.setting(run, outcome)
    rates = chart.Chart(
        f"{name}-ramp-{REPLY_RATE.name}", "Does the reply rate follow the ramp?",
        [*setting, f"{figures.INTERVALS} A reply counts when it came."], [""],
        ramp_lines(outcome, rate_dot), REPLY_RATE, x_name, y_name="replies a second", linear="xy")
    tails = chart.Chart(
        f"{name}-ramp-{P99.name}", "How does the tail follow the ramp?",
        [*setting, f"{figures.INTERVALS} A request counts when it was due. Rings: some had no "
         "reply, so p99 may be higher."], [""], ramp_lines(outcome, tail_dot), P99, x_name,
        linear="x")
    exhibits: list[Exhibit] = [(drawn, ramp_table(drawn, ramps[0])) for drawn in (rates, tails)]
    offered = [chart.Dot(step.time_s, step.offered_per_s) for step in ramps[0]]
    rates.lines.append(chart.Line(0, "offered", "777777", 0, offered, dashed=True))
    return exhibits
