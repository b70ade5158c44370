"""Writing chapters out: the figures, report.html and report.md."""
import base64
import re
from pathlib import Path

import jinja2

from ... import scratch
from ...data import folder
from ..chapter import Chapter, Figure
from ..plots import gnuplot, plot_files
from ..screen import terminal
from ..tables import Table
from .terms import TERMS

MAX_SUMMARY_LINES = 25


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", text).replace("\n", "<br>")


def markdown_table(table: Table) -> list[str]:
    rule = "|" + " --- |" * len(table.head)
    head, *rows = (f"| {' | '.join(map(markdown_text, row))} |"
                   for row in (table.head, *table.rows))
    return [head, rule, *rows]


def draw(path: Path, charts: list[Figure], data: dict[str, str]) -> dict[str, bytes]:
    """Draw in a folder of our own, so that no script that came with `path` is ever run."""
    with scratch.folder() as temporary:
        plots = Path(temporary, "plots")
        plots.mkdir()
        files = dict(data)
        for chart in charts:
            if text := chart.own_csv():
                files[f"plots/{chart.name}.csv"] = text
        for name, text in files.items():
            folder.replace(Path(temporary, name), text.encode())
        gnuplot.draw({chart.name: chart.script() for chart in charts}, plots)
        drawn = {file.name: file.read_bytes() for file in plots.iterdir()}
    for name in plot_files.write(path / "plots", drawn):
        terminal.note(f"plots/{name} has been edited, so it was kept. Delete it to get a new one.")
    return drawn


def templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), trim_blocks=True,
        lstrip_blocks=True, autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined)


def summary(chapters: list[Chapter], warnings: list[str]) -> str:
    """summary.md: the answer, short enough to post on a pull request."""
    lines = [f"**{markdown_text(text)}**\n" for text in warnings]
    for chapter in chapters:
        lines.append(f"**{markdown_text(chapter.title)}**\n")
        lines += [f"- {markdown_text(text)}" for text in [*chapter.findings, chapter.load] if text]
        for table in chapter.overview[:1]:
            lines += ["", *markdown_table(table), ""]
    lines = "\n".join(lines).strip().splitlines()
    if len(lines) > MAX_SUMMARY_LINES:
        lines[MAX_SUMMARY_LINES - 2:] = ["", "report.md has the rest."]
    return "\n".join(lines) + "\n"


def publish(path: Path, chapters: list[Chapter], machine: str, facts: Table,
            data: dict[str, str], warnings: list[str]) -> None:
    for name, text in (data | {"summary.md": summary(chapters, warnings)}).items():
        folder.replace(path / name, text.encode())
    drawn = draw(path, [chart for each in chapters for chart in each.figures], data)
    pages = templates()
    pages.filters["md"] = markdown_text
    pages.filters["md_table"] = lambda table: "\n".join(markdown_table(table))
    pages.filters["embedded"] = lambda name: base64.b64encode(drawn[f"{name}.svg"]).decode()
    for name in ("report.html", "report.md"):
        page = pages.get_template(name).render(
            chapters=chapters, machine=machine, facts=facts, warnings=warnings, terms=TERMS)
        folder.replace(path / name, page.encode())
