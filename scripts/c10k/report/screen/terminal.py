"""All that the command prints. Colour appears only on a terminal, and never under NO_COLOR."""
import contextlib
import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from typing import IO, cast

import rich.box
import rich.console
import rich.table
from rich.text import Text

from ...text import printable
from .. import tables

SERVER_LINES = 10
GAP = 2  # between columns
SHORT_CELL = 10  # letters; such a cell, like a number with its unit, is never broken


class Stream:
    """stdout or stderr. A reader that leaves, such as head, must not cost the run its report."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __getattr__(self, attribute: str) -> object:
        return getattr(getattr(sys, self.name), attribute)

    def write(self, text: str) -> int:
        stream = getattr(sys, self.name)
        try:
            stream.write(text)
            stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return len(text)


def make_console(stderr: bool) -> rich.console.Console:
    stream = cast(IO[str], Stream("stderr" if stderr else "stdout"))
    descriptor = 2 if stderr else 1
    return rich.console.Console(file=stream, markup=False, highlight=False, emoji=False,
                                color_system=None if os.environ.get("NO_COLOR") else "auto",
                                width=None if os.isatty(descriptor) else 160)


out, err = make_console(False), make_console(True)


class Screens:
    """On a terminal, a lesson waits for Enter before its output would scroll off the screen."""
    on, rows_used = False, 0

    def start(self) -> None:
        self.on = sys.stdin.isatty() and sys.stdout.isatty()

    def pause(self, prompt: str = "Press Enter to go on.") -> None:
        if self.on:
            say(prompt, "dim")
            sys.stdin.readline()
        self.rows_used = 0

    @contextlib.contextmanager
    def together(self, console: rich.console.Console = out) -> Iterator[None]:
        """What is printed meanwhile stays on one screen, if it can."""
        if not self.on:
            yield
            return
        with console.capture() as captured:
            yield
        rows = captured.get().splitlines(keepends=True)
        max_rows = out.height - 2
        for index, row in enumerate(rows):
            needed = len(rows) if index == 0 else 1
            if self.rows_used and self.rows_used + needed > max_rows:
                self.pause()
            console.file.write(row)
            self.rows_used += 1


screens = Screens()


def say(text: str = "", style: str = "") -> None:
    out.print(printable(text), style=style, soft_wrap=not out.is_terminal)


def unbroken(text: str) -> None:
    """For a path, which the user will copy."""
    out.print(printable(text), soft_wrap=True)


def screen_width() -> int:
    """80 without a terminal."""
    return shutil.get_terminal_size().columns


def paragraph(text: str, style: str = "") -> None:
    """Broken only between words, also without a terminal."""
    for line in textwrap.wrap(printable(text), screen_width(), break_long_words=False,
                              break_on_hyphens=False):
        out.print(line, style=style, soft_wrap=True)


def note(text: str) -> None:
    with screens.together(err):
        err.print(Text.assemble(("Note: ", "yellow"), printable(text)),
                  soft_wrap=not err.is_terminal)


def servers_words(output: str) -> None:
    """The end of what a server printed or sent, which is stored nowhere."""
    for line in output.splitlines()[-SERVER_LINES:]:
        err.print(f"    | {printable(line)}", soft_wrap=True)


def narrowest(cells: list[str]) -> int:
    """The width at which a column breaks no word."""
    lines = [line for cell in cells for line in cell.split("\n")]
    return max(len(line) if len(line) <= SHORT_CELL else max(map(len, line.split(" ")))
               for line in lines)


def widest(cells: list[str]) -> int:
    return max((len(line) for cell in cells for line in cell.split("\n")), default=0)


def fitted(columns: list[list[str]], least: list[int], width: int) -> list[int]:
    """The headings are broken first, and then the cells."""
    widths = list(map(widest, columns))
    whole_cells = [max(widest(column[1:]), lowest) for column, lowest in zip(columns, least)]
    for floors in (whole_cells, least):
        while sum(widths) + GAP * (len(widths) - 1) > width and widths != floors:
            slack = [now - floor for now, floor in zip(widths, floors)]
            widths[slack.index(max(slack))] -= 1
    return widths


def print_columns(columns: list[list[str]], widths: list[int], numbers: bool) -> None:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, GAP - 1, 0, 0),
                            pad_edge=False)
    for index, column in enumerate(columns):
        grid.add_column(Text(column[0]), justify="right" if numbers and index else "left",
                        overflow="fold", width=max(widths[index], 1))
    for row in zip(*(column[1:] for column in columns)):
        grid.add_row(*map(Text, row))
    out.print(grid)
    say()


def table(content: tables.Table, numbers: bool = True, width: int = 0) -> None:
    """Columns that do not fit go on in another table, beside the first column again."""
    width = min(width or out.width, out.width) - 1  # rich ends each row with a space
    columns = [list(column) for column in zip(content.head, *content.rows)]
    least = [min(narrowest(column), (width - GAP) // 2) for column in columns]
    parts = [[0]]
    for index in range(1, len(columns)):
        if sum(least[each] + GAP for each in parts[-1]) + least[index] > width:
            parts.append([0])
        parts[-1].append(index)
    if content.title:
        paragraph(content.title, "bold")
    for part in parts:
        own = [columns[each] for each in part]
        print_columns(own, fitted(own, [least[each] for each in part], width), numbers)
