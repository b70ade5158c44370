"""Everything that is derived from a run's records: the summary, findings, figures and report."""
from ...analysis import findings, idle_cost
from ...analysis.conclusions import Conclusions
from ...analysis.results import Outcome, Run
from ...analysis.verdicts import Finding
from ...data.measures import BUSIEST_WORKER, MEMORY_PER_CONNECTION, NET_P99, P99, Measure
from .. import overview, side_by_side, tables
from ..chapter import Chapter
from ..pages import page, summary
from ..plots import figures, forest, percentiles
from ..sentences import answer, captions, conditions, notes
from . import capacity, cheapest, classics, designs, lessons, steps, why, workers, workload
from . import gate as gate_report
from . import idle_cost as idle_report


def add_capacity(content: Chapter, run: Run, outcome: Outcome, found: list[Finding]) -> None:
    if outcome.experiment.needed_per_s:  # that is the question, so the ratios are only notes
        content.notes, content.findings = content.findings + content.notes, []
    else:
        content.findings.insert(0, capacity.answer(outcome))
    content.findings += designs.answer(outcome)
    content.overview = [designs.table(outcome, found)]
    content.extras.insert(0, capacity.searches(outcome))
    content.exhibits.insert(0, (capacity.exhibit(run, outcome), content.overview[0]))


def add_overview(content: Chapter, concluded: Conclusions, outcome: Outcome) -> None:
    run, found, checked = concluded.run, concluded.found(outcome), concluded.checks(outcome)
    if concluded.gate:
        content.title = gate_report.headline_of(checked, outcome)
        content.overview = [gate_report.table(checked, outcome)]
        content.findings = gate_report.beside_table(checked, outcome)
        content.notes[:0] = [line for line in gate_report.reasons(checked, outcome.baseline.label,
                                                                  has_points=False)
                             if line not in content.findings]
    elif idle_cost.is_asked(outcome):
        content.overview = [idle_report.table(outcome)]
    elif side_by_side.fits(outcome, found):
        content.overview = [side_by_side.table(outcome, found, checked)]
        content.findings += side_by_side.left_out(found)
    else:
        content.overview = [overview.table(outcome, answer.told(outcome, found))]
        content.findings += side_by_side.more_events(outcome, checked)
    content.tables.append(tables.overview(outcome))
    if MEMORY_PER_CONNECTION in outcome.measures:
        content.tables.append(split := tables.memory_split(outcome))
        content.extras.insert(0, split)
    if any(measure.shows_tails for measure in outcome.measures):
        for drawn, numbers in percentiles.exhibit(run, outcome):
            content.exhibits.append((drawn, numbers))
            content.tables.append(numbers)


def add_ratios(content: Chapter, run: Run, outcome: Outcome, found: list[Finding]) -> None:
    """Their figure shows the answer at one point. Along a sweep, the first measure's does."""
    experiment, lead = outcome.experiment, findings.lead_measure(outcome)
    if ratios := forest.exhibit(run, outcome, found, lead):
        shows_answer = len(outcome.xs) == 1 and not experiment.capacity_bound_s
        content.exhibits.insert(0 if shows_answer else 1, ratios)
        content.tables.append(ratios[1])
    if len(outcome.xs) > 1 and experiment.shares_points:
        content.extras[-1:-1] = [
            forest.table(outcome, panels, tables.heading(outcome, measure))
            for measure in findings.judged_measures(outcome)
            if measure is not lead and (panels := forest.by_point(outcome, found, measure))]


def add_requests(content: Chapter, run: Run, outcome: Outcome, found: list[Finding]) -> None:
    by_request = workload.tables(outcome, found)
    content.exhibits[:0] = workload.ramp_exhibits(run, outcome)
    content.extras[:0] = by_request
    if len(outcome.series) == 1:  # nothing else tells its routes apart
        content.overview += by_request
    elif outcome.experiment.shares_points:
        content.tables += by_request


def drawn_measures(outcome: Outcome) -> list[Measure]:
    """Those that it names. The net p99 goes before the raw one, which mostly shows the machine."""
    measures = list(outcome.measures)
    if P99 in measures and any(cell.figures(NET_P99) for cell in outcome.cells):
        measures.insert(measures.index(P99), NET_P99)
    return list(dict.fromkeys(measures))


def chapter(concluded: Conclusions, outcome: Outcome) -> Chapter:
    run, found = concluded.run, concluded.found(outcome)
    sentences = idle_report.sentences if idle_cost.is_asked(outcome) else answer.answer
    content = Chapter(
        title=outcome.title, load=conditions.load(outcome), method=conditions.describe(outcome),
        findings=[*captions.unlike_work(outcome), *sentences(outcome, found)],
        exhibits=[(figures.of_measure(run, outcome, each), tables.measure_table(outcome, each))
                  for each in drawn_measures(outcome)],
        extras=[tables.flagged_trials(outcome)], command=run.rerun(outcome),
        notes=notes.notes(run, outcome))
    if outcome.experiment.capacity_bound_s:
        add_capacity(content, run, outcome, found)
    else:
        add_overview(content, concluded, outcome)
    add_ratios(content, run, outcome, found)
    add_requests(content, run, outcome, found)
    if outcome.experiment.shown_as == "steps":
        steps.add_to(content, run, outcome)
    if BUSIEST_WORKER in outcome.measures:
        content.exhibits[:0] = workers.exhibits(run, outcome)
    content.findings += notes.caveats(run, outcome, concluded.gate)
    content.lead = content.exhibits.pop(0)
    why.add_to(content, run, outcome)
    return content


def chapters(concluded: Conclusions) -> list[Chapter]:
    run = concluded.run
    if run.environment.classics:
        return classics.chapters(run)
    if run.environment.lesson:
        return [lessons.chapter(run, run.environment.lesson)] if run.outcomes else []
    mapped = [outcome for outcome in run.outcomes if outcome.experiment.shown_as == "map"]
    found = [cheapest.chapter(run, mapped)] if mapped else []
    return found + [chapter(concluded, outcome) for outcome in run.outcomes
                    if outcome.experiment.shown_as != "map"]


def data_files(concluded: Conclusions) -> dict[str, str]:
    found = [each for own in concluded.by_experiment.values() for each in own]
    return {"summary.csv": summary.as_csv(concluded.run),
            "findings.json": summary.findings_json(found)}


def write(concluded: Conclusions, content: list[Chapter]) -> None:
    run = concluded.run
    facts = tables.Table("The machine", ["fact", "value"],
                         [[key, value] for key, value in captions.facts(run).items()])
    files = data_files(concluded)
    if checked := concluded.gate:
        outcome = run.outcomes[0]
        files["gate.json"] = gate_report.as_json(
            [(checked, outcome)], checked.exit_status, outcome.baseline.label,
            notes.overloaded_baseline(outcome))
    page.publish(run.path, content, captions.machine(run), facts, files, captions.unfinished(run))
