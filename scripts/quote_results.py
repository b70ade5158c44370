"""Write the reference results into the manual, so that its figures are those of the records.

A page asks for them with a line such as <!-- quote answer size/pipeline -->, and all from there to
<!-- end --> is replaced. With --check, nothing is written, and it exits 1 if a page is out of date.
"""
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from c10k import layout
from c10k.analysis import conclusions, results
from c10k.config import lessons
from c10k.data.measures import MEASURES
from c10k.report import tables
from c10k.report.chapter import Chapter
from c10k.report.chapters import run_report
from c10k.report.chapters import lessons as lesson_report
from c10k.report.pages import page, terms
from c10k.report.sentences import notes
from c10k.report.tables import Table
from c10k.teach import answers

BLOCK = re.compile(r"(<!-- quote (\S+)([^>]*) -->\n).*?(<!-- end -->)", re.DOTALL)


@cache
def stored(name: str) -> results.Run:
    return results.load(layout.DATA / "results/reference" / name)


@cache
def concluded(name: str) -> conclusions.Conclusions:
    return conclusions.of(stored(name))


def outcome_of(place: str) -> tuple[results.Run, results.Outcome]:
    """FOLDER, or FOLDER/PART."""
    name, _, part = place.partition("/")
    run = stored(name)
    return run, next(each for each in run.outcomes if each.name == (part or name))


def markdown(table: Table) -> list[str]:
    head = [text.replace("\n", " ") for text in table.head]
    rows = [[text.replace("\n", " ") for text in row] for row in table.rows]
    return page.markdown_table(Table("", head, rows))


def chapter_of(place: str) -> Chapter:
    run, outcome = outcome_of(place)
    if outcome.experiment.shown_as == "map":
        return run_report.chapters(concluded(place.partition("/")[0]))[0]
    return run_report.chapter(concluded(place.partition("/")[0]), outcome)


def answer(place: str) -> list[str]:
    """What the run prints under its table."""
    terms_of_the_table = notes.about_the_tail(outcome_of(place)[1])
    return [f"- {page.markdown_text(text)}" for text in chapter_of(place).findings
            if text not in terms_of_the_table]


def table(place: str) -> list[str]:
    return markdown(chapter_of(place).overview[0])


def measure(place: str, name: str, *models: str) -> list[str]:
    """At each point, for these models."""
    whole = tables.measure_table(outcome_of(place)[1], MEASURES[name], intervals=False)
    return markdown(Table("", [whole.title, *whole.head[1:]],
                          [row for row in whole.rows if row[0] in models]))


def classics() -> list[str]:
    """Each one's verdict, and the claims that do not hold."""
    names = [each.name for each in stored("classics").environment.classics]
    lines = []
    for name, chapter in zip(names, run_report.chapters(concluded("classics"))):
        text = f"{chapter.title.partition(': ')[2]}. {chapter.findings[0]}"
        for claim, _, today, bound, result in chapter.overview[0].rows:
            if result != "holds":
                text += f' "{claim}": {result}, with a ratio of {today} where it needs {bound}.'
        lines.append(f"- [{name}](../plots/reference/classics/{name}.svg): "
                     + page.markdown_text(text.replace("\n", " ")))
    return lines


def lesson_answers(*names: str) -> list[str]:
    rows = []
    for name in names:
        lesson = lessons.load(name)[1]
        run = answers.run_for(lesson, recorded=True)
        rows.append([name, lesson.claim,
                     lesson_report.verdict_words(lesson_report.judge(run, lesson.claims)),
                     " ".join(answers.answer(run, lesson))])
    return markdown(Table("", ["Lesson", "Claim", "Verdict", "Answer"], rows))


QUOTES: dict[str, Callable[..., list[str]]] = {
    "answer": answer, "table": table, "measure": measure, "classics": classics,
    "lessons": lesson_answers, "terms": lambda: markdown(terms.TERMS)}


def filled(text: str) -> str:
    def block(match: re.Match[str]) -> str:
        lines = QUOTES[match[2]](*match[3].split())
        return "\n".join([match[1], *lines, "", match[4]])
    return BLOCK.sub(block, text)


def main(only_checks: bool) -> int:
    models = sorted(path.stem.replace("_", "-") for path in layout.DATA.glob("servers/*.c"))
    layout.configure("", [], models)
    stale: list[Path] = []
    for path in [layout.DATA / "README.md", *sorted(layout.DATA.glob("docs/*.md")),
                 *sorted(layout.DATA.glob("teaching/homework/guides/*.md"))]:
        if (text := filled(path.read_text())) == path.read_text():
            continue
        if only_checks:
            stale.append(path)
            print(f"{path.name} disagrees with results/reference. Run scripts/redraw.")
        else:
            path.write_text(text)
    return int(bool(stale))


if __name__ == "__main__":
    sys.exit(main("--check" in sys.argv))
