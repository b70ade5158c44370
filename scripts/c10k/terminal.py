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

from . import findings, gnuplot, prose, tables
from .measures import MEASURES, SWEEPS
from .quantities import printable, show
from .results import Outcome, Run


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


def plot(outcome: Outcome, measure: str, width: int = 60, height: int = 12) -> None:
    """Log-log, as the figures are. Only ok points are drawn; ties sit side by side."""
    lines = [[(cell.x, estimate.value) for cell in series.cells if cell.status == "ok"
              and (estimate := cell.estimate(measure)) and estimate.value > 0]
             for series in outcome.series]
    ys = [y for line in lines for _, y in line]
    if not ys or len(outcome.xs) < 2:
        return
    unit = MEASURES[measure].unit
    _, low, high = gnuplot.log_axis("y", ys, unit)

    def row_of(y: float) -> int:
        return round((height - 1) * math.log(high / y) / math.log(high / low))

    def column_of(x: float) -> int:
        return round((width - 8) * math.log(x / outcome.xs[0], outcome.xs[-1] / outcome.xs[0]))

    canvas = [[Text(" ") for _ in range(width + len(lines))] for _ in range(height)]
    keys = [Text(chr(ord("a") + index % 26), "bold" if series.colour == "000000"
                 else f"bold #{series.colour}") for index, series in enumerate(outcome.series)]
    for key, line in zip(keys, lines):
        for x, y in line:
            row = canvas[row_of(y)]
            row[next(at for at in range(column_of(x), len(row)) if row[at].plain == " ")] = key
    ticks = {row_of(tick): show(tick, unit) for tick in gnuplot.log_ticks(low, high, unit)}
    say(f"{MEASURES[measure].noun} against {SWEEPS[outcome.sweep][0]}", "bold")
    for index, row in enumerate(canvas):
        text = Text.assemble(f"{ticks.get(index, ''):>9} │", *row)
        text.rstrip()
        out.print(text, no_wrap=True)
    labels = ""
    for x in outcome.xs:
        if len(labels) <= column_of(x):
            labels = labels.ljust(column_of(x)) + outcome.tick(x) + " "
    say(f"{'':>9} └{'─' * width}")
    say(f"{'':>11}{labels}")
    out.print(Text("  ").join(Text.assemble(key, " ", series.label)
                              for key, series in zip(keys, outcome.series)))
    say()


def present(run: Run) -> None:
    for outcome in run.outcomes:
        say()
        say(outcome.title, "bold underline")
        say(prose.load(outcome))
        say()
        for measure in dict.fromkeys([outcome.figures[0], "p50_us"]):
            table(tables.measure_table(outcome, measure, intervals=False))
        plot(outcome, outcome.figures[0])
        for sentence in findings.find(outcome):
            say(f"- {sentence}")
    if run.torn:
        note("The last line of trials.jsonl is half written, and was left out.")
    say()
