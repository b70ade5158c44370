"""The exercises, as exercises.ini describes them."""
import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from .. import layout
from ..config import ini
from ..errors import UsageError
from ..values.words import normal, one_of, suggest

FOLDER = layout.DATA / "teaching/exercises"
MARK = ".c10k-exercise"  # tells c10k grade which exercise a folder holds
LIBRARY = ["lib/cli", "lib/os", "lib/protocol", "servers/common"]
OTHER_POINTS = 10  # shared by the checks with no points of their own, if all of them pass
CHECKER_FOLDER = "checker"  # in a starter, for make check

Protocol = Literal["http", "echo", "chat"]
PROTOCOLS: list[Protocol] = ["http", "echo", "chat"]


@dataclass
class Exercise:
    """exercises.ini describes the fields."""
    name: str
    title: str
    task: str
    protocol: Protocol
    starter: str
    solution: str
    after: str
    waits: str
    clients: int
    descriptors: int
    marks: dict[str, int]
    requires: list[str]
    also: list[str]

    @property
    def is_plain(self) -> bool:
        """Whether it is written from an empty file, with libc alone."""
        return self.protocol != "http"

    @property
    def max_score(self) -> int:
        return sum(self.marks.values()) + OTHER_POINTS

    def starter_code(self) -> str:
        """Empty if there is none, or if this installation leaves it out as another's solution."""
        path = layout.DATA / self.starter
        return path.read_text().partition(" */\n")[2] if path.is_file() else ""

    def is_unchanged(self, source: str) -> bool:
        return code_in(source) in ("", code_in(self.starter_code()))


def code_in(source: str) -> str:
    """Without its comments and spaces."""
    return re.sub(r"/\*.*?\*/|//[^\n]*|\s", "", source, flags=re.DOTALL)


@cache
def known() -> dict[str, Exercise]:
    found = {}
    for heading, section in ini.read(FOLDER / "exercises.ini").items():
        name = heading.removeprefix("exercise ")
        marks = re.findall(r"(\S+):(\d+)", section.text("marks"))
        found[name] = Exercise(
            name=name,
            title=section.text("title"),
            task=section.text("task"),
            protocol=section.read("protocol", one_of(PROTOCOLS), "http"),
            starter=section.text("starter"),
            solution=section.text("solution"),
            after=section.text("after"),
            waits=section.text("waits"),
            clients=section.read("clients", int),
            descriptors=section.read("descriptors", int),
            marks={check: int(points) for check, points in marks},
            requires=section.text("requires").split(),
            also=section.text("also").split())
    return found


def find(name: str) -> Exercise:
    if normal(name) not in known():
        raise UsageError(f"there is no exercise called '{name}'. {suggest(name, known())}")
    return known()[normal(name)]


def name_in_mark(mark: bytes) -> str:
    return normal(mark.decode("utf-8-sig", "replace")[:80])


def named_in(path: Path) -> str:
    """The exercise that a folder's mark names; empty if it has none."""
    mark = path / MARK
    return name_in_mark(mark.read_bytes()) if mark.is_file() else ""


def copy_library(path: Path) -> None:
    for part in LIBRARY:
        shutil.copytree(layout.DATA / part, path / "lib" / part.removeprefix("lib/"),
                        ignore=shutil.ignore_patterns("meson.build", "websocket.c", "windows"))
