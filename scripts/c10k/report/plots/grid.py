"""A grid of boxes with a few lines of text in each, and its script for plots/grid.gp."""
from dataclasses import dataclass

from . import gnuplot
from .gnuplot import assign


@dataclass
class Box:
    column: int  # these two count from 1, and the rows from the bottom
    row: int
    colours: list[str]  # side by side
    lines: list[str]  # the first is its heading


@dataclass
class Grid:
    name: str
    title: str
    caption: list[str]
    boxes: list[Box]
    columns: list[str]
    rows: list[str]
    x_name: str
    y_name: str

    def own_csv(self) -> str:
        return ""

    def script(self) -> str:
        stripes = [(box.column + place / len(box.colours),
                    box.column + (place + 1) / len(box.colours), box.row, f"0x{colour}")
                   for box in self.boxes for place, colour in enumerate(box.colours)]
        texts = [(box.column, box.row, place, gnuplot.shorten(line, 30))
                 for box in self.boxes for place, line in enumerate(box.lines)]
        return "\n".join([
            *gnuplot.heading(self.name, self.title, self.caption, [""]),
            *gnuplot.assign_columns("FROM TO STRIPE_ROW COLOUR", stripes),
            *gnuplot.assign_columns("TEXT_COLUMN TEXT_ROW LINE WORDS", texts),
            assign("COLUMN_NAME", self.columns), assign("ROW_NAME", self.rows),
            assign("XLABEL", self.x_name), assign("YLABEL", self.y_name),
            assign("LINES", max(len(box.lines) for box in self.boxes)),
            'load "grid.gp"', ""])
