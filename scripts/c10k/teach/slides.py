"""c10k lesson --slides: each lecture as one HTML file that needs no network."""
import base64
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .. import scratch
from ..config import lectures, lessons
from ..config.lectures import Lecture, Measurement, Trace
from ..data import folder, outputs
from ..data.environment import Lesson
from ..report.chapters import lessons as lesson_report
from ..report.pages import page, summary
from ..report.screen import terminal
from ..report.sentences import captions
from . import answers, wakeups

SOURCE_ROWS, ANSWER_LETTERS = 15, 400  # what one slide holds
EXCERPT_ROWS = SOURCE_ROWS - 2  # its place and a gap take the others
ROW_LETTERS = 60  # the gap after a sentence takes the room of so many

T = TypeVar("T")


@dataclass
class Part:
    lesson: Lesson
    sources: list[list[list[str]]]  # by slide
    figures: list[tuple[str, str]]  # the title, and the SVG in base64
    verdict: str
    answers: list[list[str]]  # by slide
    reasons: list[str]
    origin: str
    recorded: bool


def in_groups(items: list[T], size_of: Callable[[T], int], most: int) -> list[list[T]]:
    groups: list[list[T]] = []
    for item in items:
        if not groups or sum(map(size_of, [*groups[-1], item])) > most:
            groups.append([])
        groups[-1].append(item)
    return groups


def part(name: str, recorded: bool) -> Part:
    lesson = lessons.load(name)[1]
    run = answers.run_for(lesson, recorded)
    lesson.capped_at = run.environment.lesson.capped_at if run.environment.lesson else 0
    chapter = lesson_report.chapter(run, lesson)
    figures = lesson_report.lead_figures(chapter)
    with scratch.folder() as temporary:
        drawn = page.draw(Path(temporary), figures, {"summary.csv": summary.as_csv(run)})
    excerpts = [[place, *lines[start:start + EXCERPT_ROWS]] for place, *lines in lesson.source
                for start in range(0, len(lines), EXCERPT_ROWS)]
    verdict, *reasons = chapter.findings[:1 + len(lesson.claims)]
    return Part(
        lesson=lesson,
        sources=in_groups(excerpts, lambda excerpt: len(excerpt) + 1, SOURCE_ROWS),
        figures=[(each.title, base64.b64encode(drawn[f"{each.name}.svg"]).decode())
                 for each in figures],
        verdict=verdict,
        answers=in_groups(answers.answer(run, lesson), lambda text: len(text) + ROW_LETTERS,
                          ANSWER_LETTERS),
        reasons=reasons, origin=captions.machine(run), recorded=run.environment.recorded)


def write_deck(lecture: Lecture, path: Path, recorded: bool) -> None:
    parts = {each.lesson: part(each.lesson, recorded) for each in lecture.entries
             if isinstance(each, Measurement)}
    traces = {each.model: wakeups.of_model(each.model, recorded) for each in lecture.entries
              if isinstance(each, Trace)}
    text = page.templates().get_template("slides.html").render(
        lecture=lecture, parts=parts, traces=traces)
    outputs.write(path, text)
    own = sum(not each.recorded for each in parts.values())
    terminal.say(f"Slides: {path}")
    terminal.say(f"Lessons from this machine's runs: {own}. From recordings: {len(parts) - own}.")


def write(name: str | None, out: Path | None, recorded: bool) -> int:
    """The lectures, or the one lesson that is named."""
    decks = list(map(lectures.load, lectures.built_in()))
    if name:
        decks = [Lecture("The C10K problem", "Predict, read, measure.", "", [Measurement(name)])]
    path = out or folder.fresh_path("slides")
    if path.suffix.lower() != ".html":
        path /= "slides.html"
    for number, lecture in enumerate(decks, 1):
        write_deck(lecture, path.with_stem(f"{path.stem}-{number}") if number > 1 else path,
                   recorded)
    return 0
