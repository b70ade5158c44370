"""c10k lesson --slides: each lecture as one HTML file that needs no network."""
import base64
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..config import lectures
from ..config.lectures import Lecture, Measurement
from ..data import folder, outputs
from ..report.pages import page
from ..report.screen import terminal
from . import shown_lessons, wakeups
from .shown_lessons import ShownLesson

SOURCE_ROWS, ANSWER_LETTERS = 17, 400  # what one slide holds
EXCERPT_ROWS = SOURCE_ROWS - 2  # its place and a gap take the others
ROW_LETTERS = 60  # the gap after a sentence takes the room of so many

T = TypeVar("T")


@dataclass
class Part:
    shown: ShownLesson
    sources: list[list[list[str]]]  # these two by slide
    answers: list[list[str]]


def in_groups(items: list[T], size_of: Callable[[T], int], most: int) -> list[list[T]]:
    groups: list[list[T]] = []
    for item in items:
        if not groups or sum(map(size_of, [*groups[-1], item])) > most:
            groups.append([])
        groups[-1].append(item)
    return groups


def part(name: str, recorded: bool) -> Part:
    shown = shown_lessons.of(name, recorded)
    excerpts = [[place, *lines[start:start + EXCERPT_ROWS]] for place, *lines in shown.lesson.source
                for start in range(0, len(lines), EXCERPT_ROWS)]
    return Part(shown, in_groups(excerpts, lambda excerpt: len(excerpt) + 1, SOURCE_ROWS),
                in_groups(shown.answer, lambda text: len(text) + ROW_LETTERS, ANSWER_LETTERS))


def write_deck(lecture: Lecture, path: Path, recorded: bool) -> None:
    lecture.entries = [each for each in lecture.entries if each.on_slides]
    parts = {name: part(name, recorded) for name in lecture.named("lesson")}
    traces = {name: wakeups.of_model(name, recorded) for name in lecture.named("trace")}
    text = page.templates().get_template("slides.html").render(
        lecture=lecture, parts=parts, traces=traces,
        embedded=lambda svg: base64.b64encode(svg).decode())
    outputs.write(path, text)
    own = sum(not each.shown.run.environment.recorded for each in parts.values())
    terminal.say(f"Slides: {path}")
    terminal.say(f"Lessons from this machine's runs: {own}. From recordings: {len(parts) - own}.")


def write(name: str | None, out: Path | None, recorded: bool) -> int:
    """The lectures, or the one lesson that is named."""
    decks = list(map(lectures.load, lectures.built_in()))
    if name:
        decks = [Lecture("The C10K problem", "Predict, read, measure.", "",
                         [Measurement("lesson", name, shows_source=True)])]
    path = out or folder.fresh_path("slides")
    if path.suffix.lower() != ".html":
        path /= "slides.html"
    for number, lecture in enumerate(decks, 1):
        write_deck(lecture, path.with_stem(f"{path.stem}-{number}") if number > 1 else path,
                   recorded)
    return 0
