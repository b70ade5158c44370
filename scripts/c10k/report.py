"""Everything that is derived from a run's records: summary.csv, plots/ and the report."""
from . import classics, figures, findings, lessons, page, prose, summary, tables
from .results import Run, as_written


def chapters(run: Run) -> list[page.Chapter]:
    with as_written(run.path):
        if "classics" in run.environment:
            return classics.chapters(run)
        if "lesson" in run.environment:
            return [lessons.chapter(run)] if run.outcomes else []
        return [page.Chapter(
            outcome.title, findings.find(outcome), prose.load(outcome),
            [(figures.figure(run, outcome, measure), tables.measure_table(outcome, measure))
             for measure in outcome.figures], [tables.flagged_trials(outcome)], run.rerun(outcome))
            for outcome in run.outcomes]


def write(run: Run, content: list[page.Chapter]) -> None:
    facts = tables.Table("The machine", ["fact", "value"],
                         [[key, value] for key, value in run.facts.items()])
    with as_written(run.path):
        page.publish(run.path, content, prose.machine(run), facts,
                     {"summary.csv": summary.as_csv(run)})
