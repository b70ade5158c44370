"""A figure of bars, for models side by side at one point, and its script for plots/bars.gp."""
import math
from dataclasses import dataclass, field

from ...text import show
from . import gnuplot
from .gnuplot import assign

WHITE = "ffffff"


@dataclass
class Bar:
    label: str
    parts: list[tuple[float, str]]  # stacked: a length and a colour for each
    words: str  # its value, or why it has none
    whisker: tuple[float, float] | None = None


def axis_ticks(top: float, unit: str) -> dict[float, str]:
    """Round values from 0 to just past `top`, with their labels."""
    base = 2 if unit == "bytes" else 10
    power = base ** math.floor(math.log(top / 3, base))
    step = next(each * power for each in (1, 2, 5, 10) if top / (each * power) < 6)
    values = [step * index for index in range(int(top / step) + 2)]
    return {value: show(value, unit) for value in values}


@dataclass
class Bars:
    name: str
    title: str
    caption: list[str]
    bars: list[Bar]
    x_name: str
    unit: str
    key: dict[str, str] = field(default_factory=dict)  # the colours of stacked parts, by name

    def own_csv(self) -> str:
        return ""

    def script(self) -> str:
        rows, parts = [], []
        longest = max(sum(length for length, _ in bar.parts) for bar in self.bars) or 1
        name_width = words_width = 0
        for row, bar in enumerate(self.bars, 1):
            end = 0.0
            for length, colour in bar.parts or [(0, WHITE)]:
                parts.append((row, end, end + length, f"0x{colour}"))
                end += length
            low, high = bar.whisker or (end, end)
            high = min(max(high, end), 1.5 * longest)
            name = gnuplot.shorten(bar.label, 32)
            words = gnuplot.shorten(bar.words, 40 if end else 90)
            rows.append((name, low, high, words))
            name_width = max(name_width, len(name))
            if bar.parts:
                words_width = max(words_width, len(words))

        top = max(high for _, _, high, _ in rows) or 1
        axis_end = top / (0.97 - 0.012 * words_width)
        key = self.key or {"": WHITE}
        key_rows = [(name, f"0x{colour}") for name, colour in key.items()]
        return "\n".join([
            *gnuplot.heading(self.name, self.title, self.caption, [""]),
            *gnuplot.assign_columns("ROW_NAME LOW HIGH WORDS", rows),
            *gnuplot.assign_columns("ROW FROM TO COLOUR", parts),
            *gnuplot.assign_columns("KEY_NAME KEY_COLOUR", key_rows),
            assign("NAME_WIDTH", 0.03 + 0.01 * name_width),
            assign("XLABEL", self.x_name),
            f"set xrange [0:{axis_end:.6g}]",
            gnuplot.ticks("x", axis_ticks(top, self.unit)),
            'load "bars.gp"',
            ""])
