"""A lesson as the slides and the notes show it: its figures, its tables and its answer."""
from dataclasses import dataclass
from pathlib import Path

from .. import scratch
from ..analysis.results import Run
from ..config import lessons
from ..data.environment import Lesson
from ..report.chapters import class_figures
from ..report.chapters import lessons as lesson_report
from ..report.pages import page, summary
from ..report.sentences import captions
from ..report.tables import Table
from . import answers


@dataclass
class Figure:
    name: str
    title: str
    svg: bytes
    table: Table


@dataclass
class ShownLesson:
    lesson: Lesson
    run: Run
    figures: list[Figure]
    verdict: str
    answer: list[str]
    reasons: list[str]
    origin: str


def of(name: str, recorded: bool) -> ShownLesson:
    lesson = lessons.load(name)[1]
    run = answers.run_for(lesson, recorded)
    lesson.capped_at = run.environment.lesson.capped_at if run.environment.lesson else 0
    exhibits = class_figures.exhibits(run)
    with scratch.folder() as temporary:
        drawn = page.draw(Path(temporary), [figure for figure, _ in exhibits],
                          {"summary.csv": summary.as_csv(run)})
    verdict, *reasons = lesson_report.chapter(run, lesson).findings[:1 + len(lesson.claims)]
    return ShownLesson(
        lesson, run,
        [Figure(each.name, each.title, drawn[f"{each.name}.svg"], table)
         for each, table in exhibits],
        verdict, answers.answer(run, lesson), reasons, captions.machine(run))
