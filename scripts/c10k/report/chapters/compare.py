"""c10k compare: two runs side by side, with what differs and what that changed."""
import dataclasses
import statistics

from ...analysis import changes, findings, stats
from ...analysis.comparison import Compared
from ...analysis.results import Outcome, Run
from ...analysis.verdicts import Finding
from ...data import options
from ...data.experiments import LoadExperiment
from ...data.measures import Measure
from ...text import printable
from ..chapter import Chapter
from ..plots import chart, figures
from ..sentences import captions, labels, wording
from ..tables import Table
from . import gate

FOR_THE_READER = {"title", "panel", "x_name", "y_name"}  # options that change no measurement
ALWAYS_DIFFER = {"started", "command"}


def overlay(runs: tuple[Run, Run], a: Outcome, b: Outcome, measure: Measure) -> chart.Chart:
    drawn = figures.figure(runs[1], b, measure)
    panel_of = {series.model: line.panel for series, line in zip(b.series, drawn.lines)}
    for series in a.series:
        series = dataclasses.replace(series, beside=[*b.experiment.servers, *series.beside])
        drawn.lines.insert(0, chart.line_of(series, measure, panel_of.get(series.model, 1)))
        drawn.lines[0].dashed = True
        drawn.lines[0].label = "" if series.model in panel_of else series.label
    drawn.data = ""
    drawn.caption[:0] = [*captions.unfinished(runs[0]),
                         f"Dashed or small: A, {runs[0].name}. {captions.machine(runs[0])} "
                         f"Solid: B, {runs[1].name}."]
    return drawn


def table(title: str, found: list[Finding], columns: list[str]) -> Table:
    """`columns` has each finding's heading."""
    cells = {(each.label, column): wording.cell(each) for each, column in zip(found, columns)}
    head = list(dict.fromkeys(columns))
    return Table(title, ["model", *head], [
        [model, *(cells.get((model, column), "-") for column in head)]
        for model in dict.fromkeys(each.label for each in found)])


def overview(overall: list[Finding]) -> Table:
    """One that has a stand-in, such as the raw p99, is left to the full table."""
    measures = {each.measure for each in overall}
    shown = [each for each in overall if each.measure.stand_in not in measures]
    head = list(dict.fromkeys(each.measure.noun for each in shown))
    cells = {(each.label, each.measure.noun): wording.change(each, "\n") for each in shown}
    return Table("B against A, over all the points", ["", *head], [
        [label, *(cells.get((label, noun), "-") for noun in head)]
        for label in dict.fromkeys(each.label for each in shown)])


def unlike_accounting(runs: tuple[Run, Run]) -> list[str]:
    a, b = (run.environment.machine for run in runs)
    return [f"Only in {'A' if first else 'B'} does the kernel count {what} as the server's CPU "
            "time, so the CPU figures differ for that reason too."
            for what, first, second in (
                ("softirqs", a.cpu_time_has_softirqs, b.cpu_time_has_softirqs),
                ("stolen time", a.cpu_time_has_stolen_time, b.cpu_time_has_stolen_time))
            if {first, second} == {True, False}]


def notes(compared: Compared, b: Outcome) -> list[str]:
    found = []
    if drifts := [each.drift for each in compared.found if each.drift != 1]:
        found.append("The timings are net of the machine's drift between the runs, which the "
                     f"generator's own work puts at {wording.signed(statistics.median(drifts))}%. "
                     "If that is the change under test, add --raw.")
    if any(before.methods != after.methods for _, pairs in changes.shared_cells(compared.a, b)
           for before, after in pairs if before.worst.ran and after.worst.ran):
        found.append("One run took paired turns and the other unbroken load, which can move a "
                     "figure by some percent. To rule that out, run both with --method unbroken.")
    return found


def improvements(a: Outcome, found: list[Finding]) -> list[str]:
    lead = findings.lead_measure(a)
    return [f"Improvement: {each.label}'s {lead.noun}, {wording.change(each)}."
            for each in changes.overall(found)
            if each.measure is lead and each.verdict == lead.better]


def chapter(runs: tuple[Run, Run], compared: Compared) -> Chapter:
    a, b, found = compared.a, compared.b, compared.found
    has_points, tolerances = len(a.xs) > 1, compared.tolerances
    answer = gate.between_runs(compared.gate, has_points)
    content = Chapter(
        a.title, answer + improvements(a, found),
        f"Ratios are B over A, with {stats.CONFIDENCE:.0%} intervals. The tolerance is "
        f"{wording.percent(tolerances.plain)}, or for a tail {wording.percent(tolerances.tail)}.",
        [], [], runs[1].rerun(b) if b else runs[0].rerun(a),
        notes=[line for line in gate.reasons(compared.gate, "A", has_points) if line not in answer])
    if not b:
        return content
    overall = [each for each in changes.overall(found)
               if not each.measure.request or each.differs]
    content.overview = [overview(overall)]
    content.tables = content.extras = [
        table("B over A, over all the points", overall, [each.measure.noun for each in overall])]
    for measure in b.measures:
        own = [each for each in found if each.measure == measure and each.x is not None]
        content.exhibits.append((overlay(runs, a, b, measure), table(
            f"B over A: {measure.noun} by {labels.axis(a)}", own,
            [labels.tick(a, each.x or 0) for each in own])))
    content.lead = content.exhibits.pop(0)
    content.findings += notes(compared, b) + unlike_accounting(runs)
    return content


def settings_of(outcome: Outcome) -> dict[str, object]:
    experiment = outcome.experiment
    found = {row.key: value for row, value in options.given(experiment)
             if row.key not in FOR_THE_READER}
    if isinstance(experiment, LoadExperiment) and experiment.workload.body:
        found["body"] = f"{experiment.workload.body} ({experiment.workload.body_digest})"
    if isinstance(experiment, LoadExperiment) and (read := experiment.workload.requests_read):
        found["requests"] = f"{experiment.workload.request_file} ({read.digest})"
    for name, digest in experiment.secrets.items():
        found[f"digest of {name}"] = digest
    for series in outcome.series:
        found[f"{series.model} command"] = series.server.program.command
        for row, value in options.given(series.server.listening):
            found[f"{series.model} {row.key}"] = value
    return found


def described(run: Run) -> dict[str, str]:
    found = captions.facts(run)
    for outcome in run.outcomes:
        for key, value in settings_of(outcome).items():
            text = " ".join(value) if isinstance(value, list) else value
            found[f"{outcome.name} {key}" if len(run.outcomes) > 1 else key] = printable(text)
    return found


def differences(runs: tuple[Run, Run]) -> Table:
    a, b = map(described, runs)
    return Table("What differs between the runs", ["fact", "A", "B"],
                 [[key, a.get(key, "-"), b.get(key, "-")] for key in a | b
                  if a.get(key) != b.get(key)])
