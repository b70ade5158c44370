"""Lecture files: the one source of the slides, the speaker's notes and the students' notes.

Each section is an entry, and its kind is the first word of its name. `notes` is for the speaker,
and `text`, in Markdown, for the reader.
"""
from dataclasses import dataclass, field
from pathlib import Path

from .. import layout
from . import ini, lessons

LISTINGS = layout.DATA / "teaching/listings"


@dataclass
class Entry:
    kind: str
    name: str
    title: str = ""
    text: str = ""
    notes: str = ""
    on_slides: bool = True
    ask: str = ""  # a question for the reader
    answer: str = ""  # with places for figures from the entry's recording


@dataclass
class Idea(Entry):
    """A picture is the macro of its name in the template pictures.html. A list has none."""
    points: list[str] = field(default_factory=list)


@dataclass
class Line:
    text: str
    is_marked: bool


@dataclass
class Code(Entry):
    files: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


@dataclass
class Measurement(Entry):
    shows_source: bool = False  # a lecture has its own slides of code
    figure_notes: str = ""
    verdict_notes: str = ""


@dataclass
class Lecture:
    title: str
    subtitle: str
    notes: str
    entries: list[Entry]

    def named(self, kind: str) -> list[str]:
        return [each.name for each in self.entries if each.kind == kind]


def built_in() -> list[Path]:
    return sorted(layout.DATA.glob("teaching/lectures/*.ini"))


def lines_of(text: str) -> list[str]:
    return list(filter(None, text.splitlines()))


def prose(section: ini.Section, key: str) -> str:
    return " ".join(section.read(key, lines_of))


def code(entry: Entry, section: ini.Section) -> Code:
    excerpts = section.read("source", lambda text: lessons.excerpts(text, LISTINGS))
    marks = section.read("marks", lines_of)
    lines = [text for _, *own in excerpts
             for text in (*own, "" if own[-1].startswith("}") else "...")][:-1]
    return Code(**vars(entry),
                files=list(dict.fromkeys(place.partition(":")[0] for place, *_ in excerpts)),
                lines=[Line(text, any(mark in text for mark in marks)) for text in lines])


def entry_of(heading: str, section: ini.Section) -> Entry:
    """A chapter and a replay are for the notes alone, and a trace for the slides."""
    kind, _, name = heading.partition(" ")
    on_slides = kind not in ("chapter", "replay") and section.word("slides") != "no"
    entry = Entry(kind, name, section.text("title"), section.read("text", str),
                  prose(section, "notes"), on_slides, prose(section, "ask"),
                  prose(section, "answer"))
    if kind == "code":
        return code(entry, section)
    if kind == "lesson":
        return Measurement(**vars(entry), figure_notes=prose(section, "figure"),
                           verdict_notes=prose(section, "verdict"))
    if kind in ("picture", "list"):
        return Idea(**vars(entry), points=section.read("points", lines_of))
    return entry


def load(path: Path) -> Lecture:
    sections = ini.read(path, "[lecture]")
    head = sections.pop("lecture")
    return Lecture(head.text("title"), head.text("subtitle"), prose(head, "notes"),
                   [entry_of(heading, section) for heading, section in sections.items()])
