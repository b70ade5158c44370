"""A figure drawn in the terminal, with letters."""
import math

from rich.text import Text

from ...text import show
from ..plots import gnuplot
from ..plots.chart import Chart, Line
from .terminal import out, paragraph, say, screen_width

MAX_WIDTH, LABEL_WIDTH = 60, 12


def points_of(line: Line, linear_y: bool) -> list[tuple[float, float]]:
    """The ok points. A logarithmic scale has no place for 0."""
    points = []
    for dot in line.dots:
        if dot.status != "ok" or dot.value is None:
            continue
        if linear_y or dot.value != 0:
            points.append((dot.x, dot.value))
    return points


def letter_of(index: int, line: Line) -> Text:
    style = "bold" if line.colour == "000000" else f"bold #{line.colour}"
    return Text(chr(ord("a") + index % 26), style)


def draw(chart: Chart, height: int = 7) -> None:
    """On the figure's scales. Only ok points are drawn, and ties sit side by side."""
    width = min(MAX_WIDTH, screen_width() - LABEL_WIDTH)
    linear_x, linear_y = "x" in chart.linear, "y" in chart.linear
    lines = [points_of(line, linear_y) for line in chart.lines]
    xs = sorted({x for line in lines for x, _ in line})
    ys = [y for line in lines for _, y in line]
    if len(xs) < 2:
        return
    unit, top = chart.measure.unit, max(ys) or 1
    _, low, high = gnuplot.log_axis("y", ys, unit)

    def row_of(y: float) -> int:
        share = y / top if linear_y else math.log(y / low, high / low)
        return round((height - 1) * (1 - share))

    def column_of(x: float) -> int:
        share = x / xs[-1] if linear_x else math.log(x / xs[0], xs[-1] / xs[0])
        return round((width - 8) * share)

    canvas = [[Text(" ") for _ in range(width + 1)] for _ in range(height)]
    keys = [letter_of(index, line) for index, line in enumerate(chart.lines)]
    for key, line in zip(keys, lines):
        for row, column in {(row_of(y), column_of(x)) for x, y in line}:
            if not linear_x:
                while column < width and canvas[row][column].plain != " ":
                    column += 1
            canvas[row][column] = key

    tick_values = [0, top] if linear_y else gnuplot.log_ticks(low, high, unit)
    ticks = {row_of(tick): show(tick, unit) for tick in tick_values}
    paragraph(f"{chart.y_name or chart.measure.noun} against {chart.x_name}", "bold")
    for index, cells in enumerate(canvas):
        text = Text.assemble(f"{ticks.get(index, ''):>9} │", *cells)
        text.rstrip()
        out.print(text, no_wrap=True)

    labels = ""
    stride = len(xs) // 10 + 1
    for x in xs[::stride]:
        if len(labels) <= column_of(x):
            name = (chart.x_ticks or {}).get(x) or show(x, chart.x_unit)
            labels = labels.ljust(column_of(x)) + name + " "
    say(f"{'':>9} └{'─' * width}")
    say(f"{'':>11}{labels}")
    legend = [Text()]
    for key, label in ((key, each.label) for key, each, points in zip(keys, chart.lines, lines)
                       if points):
        if len(legend[-1]) + len(f"a {label}") > screen_width():
            legend.append(Text())
        legend[-1].append_text(Text.assemble(key, f" {label}  "))
    for text in legend:
        text.rstrip()
        out.print(text, soft_wrap=True)
    say()
