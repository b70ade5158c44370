"""All that the command prints. Colour appears only on a terminal, and never under NO_COLOR."""
import datetime
import math
import os
import time
from typing import Any

import rich.box
import rich.console
import rich.progress
import rich.table
from rich.text import Text

from . import gnuplot, tables
from .chart import Chart
from .measures import MEASURES
from .page import Chapter
from .quantities import printable, show
from .results import Outcome


def make_console(stderr: bool) -> rich.console.Console:
    return rich.console.Console(stderr=stderr, markup=False, highlight=False, emoji=False,
                                color_system=None if os.environ.get("NO_COLOR") else "auto",
                                width=None if os.isatty(2 if stderr else 1) else 160)


out, err = make_console(False), make_console(True)


def say(text: str = "", style: str = "") -> None:
    out.print(printable(text), style=style, soft_wrap=not out.is_terminal)


def note(text: str) -> None:
    err.print(Text.assemble(("Note: ", "yellow"), printable(text)), soft_wrap=not err.is_terminal)


def table(content: tables.Table, numbers: bool = True) -> None:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False)
    for index, text in enumerate(content.head):
        grid.add_column(Text(text), justify="right" if numbers and index else "left",
                        overflow="fold")
    for row in content.rows:
        grid.add_row(*map(Text, row))
    say(content.title, "bold")
    out.print(grid)
    say()


class Progress:
    """Redrawn only between trials, so that it takes no CPU from one."""

    def __init__(self, expected_s: list[float]) -> None:
        self.expected_s, self.done, self.what = expected_s, 0, ""
        self.started = time.monotonic()
        self.bar = rich.progress.Progress(
            rich.progress.BarColumn(20), rich.progress.TextColumn("{task.description}",
                                                                  markup=False),
            console=err, auto_refresh=False, transient=True, disable=not err.is_terminal)
        self.task = self.bar.add_task("", total=sum(expected_s))

    def __enter__(self) -> "Progress":
        self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if err.is_terminal:
            self.bar.stop()

    def start(self, what: str) -> None:
        spent_s, left_s = sum(self.expected_s[:self.done]), sum(self.expected_s[self.done:])
        pace = (time.monotonic() - self.started + 10) / (spent_s + 10)
        left = str(datetime.timedelta(seconds=round(left_s * pace))).removeprefix("0:")
        self.what = f"{self.done + 1}/{len(self.expected_s)}, {left} left  {printable(what)}"
        self.bar.update(self.task, completed=spent_s, description=self.what, refresh=True)

    def finish(self, record: dict[str, Any]) -> None:
        self.done += 1
        if record["status"] != "ok" or not err.is_terminal:
            reason = f" ({printable(record['reason'])})" if record["reason"] else ""
            err.print(f"{self.what}: {record['status']}{reason}", soft_wrap=True)
        if record["status"] == "failed":
            for line in (record.get("server_output") or "").splitlines()[-10:]:
                err.print(f"    | {printable(line)}", soft_wrap=True)


def plot(chart: Chart, width: int = 60, height: int = 12) -> None:
    """On the figure's scales. Only ok points are drawn, and ties sit side by side."""
    lines = [[(dot.x, dot.value) for dot in line.dots if dot.status == "ok"
              and dot.value is not None and (dot.value or chart.linear == "y")]
             for line in chart.lines]
    xs, ys = sorted({x for line in lines for x, _ in line}), [y for line in lines for _, y in line]
    if len(xs) < 2:
        return
    unit, top = MEASURES[chart.measure].unit, max(ys) or 1
    _, low, high = gnuplot.log_axis("y", ys, unit)

    def row_of(y: float) -> int:
        share = y / top if chart.linear == "y" else math.log(y / low, high / low)
        return round((height - 1) * (1 - share))

    def column_of(x: float) -> int:
        share = x / xs[-1] if chart.linear == "x" else math.log(x / xs[0], xs[-1] / xs[0])
        return round((width - 8) * share)

    canvas = [[Text(" ") for _ in range(width + len(lines))] for _ in range(height)]
    keys = [Text(chr(ord("a") + index % 26), "bold" if line.colour == "000000"
                 else f"bold #{line.colour}") for index, line in enumerate(chart.lines)]
    for key, line in zip(keys, lines):
        for row, column in {(row_of(y), column_of(x)) for x, y in line}:
            while chart.linear != "x" and column < width and canvas[row][column].plain != " ":
                column += 1
            canvas[row][column] = key
    ticks = {row_of(tick): show(tick, unit) for tick in (
        (0, top) if chart.linear == "y" else gnuplot.log_ticks(low, high, unit))}
    say(f"{chart.y_name or MEASURES[chart.measure].noun} against {chart.x_name}", "bold")
    for index, cells in enumerate(canvas):
        text = Text.assemble(f"{ticks.get(index, ''):>9} │", *cells)
        text.rstrip()
        out.print(text, no_wrap=True)
    labels = ""
    for x in xs[::len(xs) // 10 + 1]:
        if len(labels) <= column_of(x):
            labels = labels.ljust(column_of(x)) + show(x, chart.x_unit) + " "
    say(f"{'':>9} └{'─' * width}")
    say(f"{'':>11}{labels}")
    out.print(Text("  ").join(Text.assemble(key, " ", line.label)
                              for key, line in zip(keys, chart.lines)))
    say()


def present(chapter: Chapter, outcome: Outcome | None = None) -> None:
    """With `outcome`, its lead figure is drawn too."""
    say()
    say(chapter.title, "bold underline")
    say(chapter.method)
    say()
    if outcome:
        for measure in dict.fromkeys([outcome.figures[0], *({"p50_us"} & set(outcome.figures))]):
            table(tables.measure_table(outcome, measure, intervals=False))
        plot(chapter.exhibits[0][0])
    else:
        for shown in [*(numbers for _, numbers in chapter.exhibits), *chapter.extras[:1]]:
            table(shown, numbers=False)
    for sentence in chapter.findings:
        say(f"- {sentence}")
