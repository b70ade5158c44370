"""A figure as data, and the script that has plots/sweep.gp draw it."""
import csv
import io
import re
from dataclasses import dataclass
from typing import TypeVar

from ...analysis.results import Series
from ...data.measures import Measure
from ...data.record import STATUSES, Status
from . import gnuplot
from .bars import axis_ticks
from .gnuplot import assign

SPARE_COLOURS = ["EE3377", "33BBEE", "EE7733", "009988", "CC3311", "5555AA", "888888", "999933",
                 "882255", "117733", "663300", "AA4499"]
SPARE_MARKERS = [4, 6, 8, 10, 12, 14, 5, 7, 9, 11, 13, 15, 2, 1, 3]

BAR_ROOM = 3  # a longer bar may run off the figure, where it would flatten all the lines

T = TypeVar("T")


@dataclass
class Dot:
    x: float
    value: float | None
    interval: tuple[float, float] | None = None
    status: Status = "ok"


@dataclass
class Line:
    number: int  # its rows in the CSV file have this in their series column
    label: str
    colour: str
    marker: int
    dots: list[Dot]
    panel: int = 1
    dashed: bool = False


def first_unused(spares: list[T], used: list[T]) -> T:
    return min(spares, key=used.count)


def style_of(series: Series) -> tuple[str, int]:
    """Its colour and marker. A model has its own in every run, and the other servers of an
    experiment each get ones that are not yet in use."""
    styles: dict[str, tuple[str, int]] = {}
    for server in series.beside:
        own = server.appearance.colour.upper(), server.appearance.marker
        if re.fullmatch("[0-9A-F]{6}", own[0]) and own[1] and own not in styles.values():
            styles.setdefault(server.name, own)
    for server in series.beside:
        if server.name in styles:
            continue
        colours, markers = ([style[0] for style in styles.values()],
                            [style[1] for style in styles.values()])
        colour, marker = server.appearance.colour.upper(), server.appearance.marker
        if not re.fullmatch("[0-9A-F]{6}", colour) or (colour, marker) in styles.values():
            colour = first_unused(SPARE_COLOURS, colours)
        if not marker or marker in markers:
            marker = first_unused(SPARE_MARKERS, markers)
        styles[server.name] = colour, marker
    return styles[series.server.name]


def line_of(series: Series, measure: Measure, panel: int = 1) -> Line:
    dots = []
    for cell in series.cells:
        if estimate := cell.estimate(measure):
            dots.append(Dot(cell.x, estimate.value, estimate.interval, cell.status))
        else:
            dots.append(Dot(cell.x, None, None, cell.status))
    return Line(series.number, series.label, *style_of(series), dots, panel)


@dataclass
class Chart:
    name: str
    title: str
    caption: list[str]
    panels: list[str]
    lines: list[Line]
    measure: Measure
    x_name: str
    x_unit: str = ""
    y_name: str = ""
    linear: str = ""  # the axes that are not logarithmic: "x", "y" or "xy"
    data: str = ""  # a CSV file that holds the dots; without one, it has its own
    x_ticks: dict[float, str] | None = None  # in place of round numbers
    bound: float = 0  # drawn as a level line

    def own_csv(self) -> str:
        if self.data:
            return ""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["series", "x", "status", "mark",
                         *(self.measure.name + suffix for suffix in ("", "_low", "_high")),
                         "panel"])
        for number, line in enumerate(self.lines, 1):
            writer.writerows([number, dot.x, dot.status, STATUSES[dot.status], dot.value,
                              *(dot.interval or (None, None)), line.panel] for dot in line.dots)
        return text.getvalue()

    @property
    def dots(self) -> list[Dot]:
        return [dot for line in self.lines for dot in line.dots]

    def x_axis(self, xs: list[float]) -> tuple[list[str], float]:
        """Its commands, and the factor that it spans."""
        grouped = len(self.panels) > 1
        least_step = (xs[-1] / xs[0]) ** 0.09
        has_room_for_each = len(xs) <= (3 if grouped else 7) and all(
            after / before > least_step for before, after in zip(xs, xs[1:]))
        if "x" in self.linear:
            return [f"set xrange [0:{1.02 * xs[-1]:.6g}]"], 1
        commands, low, high = gnuplot.log_axis("x", xs, self.x_unit,
                                               xs if has_room_for_each else None,
                                               most=4 if grouped else 8)
        if self.x_ticks:
            commands.append(gnuplot.ticks("x", self.x_ticks))
        return commands, high / low

    def y_axis(self) -> tuple[list[str], float]:
        """Its commands, and the level of the rings that stand for dots without a value."""
        values = [self.bound]
        for dot in self.dots:
            if dot.value:
                values.append(dot.value)
            if dot.value and dot.interval and dot.status == "ok":
                low, high = dot.interval
                values += [max(low, dot.value / BAR_ROOM), min(high, dot.value * BAR_ROOM)]
        if "y" in self.linear:
            top = max(values)
            return [f"set yrange [{-0.05 * top:.6g}:{1.08 * top:.6g}]",
                    gnuplot.ticks("y", axis_ticks(top or 1, self.measure.unit))], 0
        has_rings = any(dot.status != "ok" and dot.value is None for dot in self.dots)
        commands, low, high = gnuplot.log_axis("y", values, self.measure.unit, None,
                                               0.15 if has_rings else 0,
                                               most=5 if len(self.panels) > 2 else 8)
        return commands, low * (high / low) ** 0.07

    def nudge(self, line: Line, step: float) -> float:
        """Models that tie would hide each other, so each moves slightly sideways."""
        mates = [(other.colour, other.marker) for other in self.lines
                 if other.panel == line.panel and not other.dashed]
        if (line.colour, line.marker) not in mates:
            return 1
        return float(step ** (mates.index((line.colour, line.marker)) - (len(mates) - 1) / 2))

    def axis_names(self) -> tuple[str, str]:
        """Each says if it is logarithmic. A low panel has no room for that at its side."""
        names = {"x": self.x_name, "y": self.y_name or self.measure.noun}
        if len(self.panels) > 2 and not self.linear:
            return f"{names['x']}, log scales", names["y"]
        x_name, y_name = (name if axis in self.linear else f"{name}, log scale"
                          for axis, name in names.items())
        return x_name, y_name

    def script(self) -> str:
        lines, grouped = self.lines, len(self.panels) > 1
        xs = sorted({dot.x for dot in self.dots})
        (x_axis, x_span), (y_axis, y_floor) = self.x_axis(xs), self.y_axis()
        labels = [gnuplot.shorten(line.label, 24) for line in lines]
        step_share = 0.007 if grouped else 0.004
        if len(xs) < 3:
            step_share = 0.012
        nudges = [self.nudge(line, x_span ** step_share) for line in lines]
        return "\n".join([
            *gnuplot.heading(self.name, self.title, self.caption, self.panels),
            assign("DATA", self.data or f"{self.name}.csv"), assign("MEASURE", self.measure.name),
            *map(assign, ("XLABEL", "YLABEL"), self.axis_names()),
            assign("YFLOOR", y_floor),
            assign("KEY_WIDTH", 0.06 + max(map(len, labels)) * (0.0066 if grouped else 0.0088)),
            assign("JOINED", int(len(xs) > 2)), assign("BOUND", self.bound),
            assign("SERIES", [line.number if self.data else number
                              for number, line in enumerate(lines, 1)]),
            assign("LABEL", labels), assign("COLOUR", ["0x" + line.colour for line in lines]),
            assign("MARKER", [line.marker for line in lines]), assign("NUDGE", nudges),
            assign("DASH", [2 if line.dashed else 1 for line in lines]),
            assign("PANEL", [line.panel for line in lines]),
            *x_axis, *y_axis, 'load "sweep.gp"', ""])
