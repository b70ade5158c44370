"""Writing gnuplot scripts in which text stays text, and running them."""
import math
import os
import shutil
import subprocess
import textwrap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ... import layout
from ...data.folder import replace
from ...errors import OutputError, UsageError
from ...text import printable, show

FORMATS = ["svg", "png", "pdf"]
SPECIAL_CHARACTERS = "\"'`\\@#;$"
Value = str | float


def assign_columns(names: str, rows: Sequence[Sequence[Value]]) -> list[str]:
    """An array for each column. gnuplot has no empty arrays, so there must be a row."""
    return [assign(name, column) for name, column in zip(names.split(), zip(*rows))]


def literal(value: Value) -> str:
    """Octal escapes leave nothing for gnuplot to take as a quote, a command or a macro.
    They have four digits, because after a leading zero gnuplot reads that many."""
    if not isinstance(value, str):
        return f"{value:.10g}"
    escaped = "".join(f"\\{ord(char):04o}" if char in SPECIAL_CHARACTERS else char
                      for char in printable(value))
    return f'"{escaped}"'


def assign(name: str, value: Value | Sequence[Value]) -> str:
    if isinstance(value, (str, int, float)):
        return f"{name} = {literal(value)}"
    return f"array {name}[{len(value)}] = [{', '.join(map(literal, value))}]"


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[:width - 1] + "…"


def heading(name: str, title: str, caption: list[str], panels: list[str]) -> list[str]:
    """The variables that style.gp needs."""
    lines = [line for text in caption for line in textwrap.wrap(text, 160)]
    if len(lines) > 6:
        lines[5:] = ["… and more: the report lists them all."]
    return [f"# Edit freely, and redraw with: gnuplot {name}.gp", assign("NAME", name),
            assign("TITLE", shorten(title, 84)), assign("CAPTION", lines),
            assign("PANELS", panels), assign("COLUMNS", min(len(panels), 2))]


def in_every_decade(steps: Sequence[float]) -> list[float]:
    return [step * 10.0 ** power for power in range(-9, 19) for step in steps]


def log_ticks(low: float, high: float, unit: str, most: int = 8) -> list[float]:
    """Round values from `low` to `high`: the finest kind that gives no more than `most`."""
    if unit == "bytes":
        kinds = [[base ** power for power in range(-2, 60)] for base in (2.0, 4.0, 32.0)]
    else:
        kinds = [in_every_decade(steps)
                 for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))]
    for kind in kinds:
        in_range = [tick for tick in kind if low <= tick <= high]
        if len(in_range) <= most:
            return in_range
    return in_range[::2]


def ticks(axis: str, marks: dict[float, str]) -> str:
    pairs = (f"{literal(text.replace('%', '%%'))} {at:.10g}" for at, text in marks.items())
    return f"set {axis}tics ({', '.join(pairs)})"


def log_axis(axis: str, values: list[float], unit: str, chosen: list[float] | None = None,
             margin_below: float = 0, most: int = 8) -> tuple[list[str], float, float]:
    """The commands for an axis that holds `values`, and its two ends."""
    positive = [value for value in values if value > 0] or [1]
    low, high = min(positive), max(positive)
    pad = max((high / low) ** 0.06, math.sqrt(2.5 * low / high))
    low, high = low / pad, high * pad
    shown = chosen or log_ticks(low, high, unit, most)
    low /= (high / low) ** margin_below
    commands = [f"set logscale {axis}", f"set {axis}range [{low:.6g}:{high:.6g}]",
                ticks(axis, {tick: show(tick, unit) for tick in shown}), f"unset m{axis}tics"]
    return commands, low, high


def draw(scripts: dict[str, str], folder: Path) -> None:
    """Write the scripts and our shared ones to `folder`, and draw each in every format."""
    if not shutil.which("gnuplot"):
        raise UsageError("gnuplot is not installed, so no figure was drawn. Install gnuplot-nox "
                         "and run c10k report on the folder.")
    for shared in layout.DATA.glob("plots/*.gp"):
        replace(folder / shared.name, shared.read_bytes())
    for name, script in scripts.items():
        replace(folder / f"{name}.gp", script.encode())

    def run(job: tuple[str, str]) -> None:
        name, ending = job
        done = subprocess.run(["gnuplot", "--default-settings", "-e", f"FORMAT='{ending}'",
                               f"{name}.gp"], cwd=folder, capture_output=True, text=True,
                              errors="replace", stdin=subprocess.DEVNULL,
                              env=os.environ | {"LC_ALL": "C.UTF-8"})
        if done.returncode:
            said = " ".join(done.stderr.split())[-300:] or f"status {done.returncode}"
            raise OutputError(f"gnuplot could not draw plots/{name}.{ending}: {said}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(run, [(name, ending) for name in scripts for ending in FORMATS]))
