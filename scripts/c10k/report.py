"""Everything that is derived from a run's records: summary.csv, plots/ and the report."""
import base64
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from . import figures, findings, folder, gnuplot, prose, stats, summary, tables
from .quantities import printable
from .results import Run, lookup


@dataclass
class Chapter:
    title: str
    findings: list[str]
    method: str
    exhibits: list[tuple[str, tables.Table]]  # a figure's name, and its numbers
    extras: list[tables.Table] = field(default_factory=list)


def chapters(run: Run) -> list[Chapter]:
    return [Chapter(outcome.title, findings.find(outcome), prose.load(outcome),
                    [(figures.name_of(outcome, measure), tables.measure_table(outcome, measure))
                     for measure in outcome.figures], [tables.flagged_trials(outcome)])
            for outcome in run.outcomes]


def facts(environment: dict[str, Any]) -> tables.Table:
    rows = [[key, environment.get(key)] for key in ("started", "version", "commit")]
    for part in ("machine", "versions"):
        found = lookup(environment, part)
        rows += [[key.replace("_", " "), value] for key, value in
                 (found.items() if isinstance(found, dict) else ())
                 if value != environment.get("version")]
    return tables.Table("The machine", ["fact", "value"],
                        [list(map(printable, row)) for row in rows if row[1] is not None])


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", text).replace("\n", "<br>")


def publish(path: Path, files: dict[str, str], scripts: dict[str, str], **page: Any) -> None:
    """Draw in a folder of our own, so that no script that came with `path` is ever run."""
    for name, text in files.items():
        folder.replace(path / name, text.encode())
    with tempfile.TemporaryDirectory() as temporary:
        plots = Path(temporary, "plots")
        plots.mkdir()
        for name, text in files.items():
            Path(temporary, name).write_text(text, "utf-8")
        gnuplot.draw(scripts, plots)
        drawn = {file.name: file.read_bytes() for file in plots.iterdir()}
    if (path / "plots").is_symlink():
        (path / "plots").unlink()
    (path / "plots").mkdir(exist_ok=True)
    for name, content in drawn.items():
        folder.replace(path / "plots" / name, content)

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), trim_blocks=True,
        lstrip_blocks=True, autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined)
    templates.filters["md"] = markdown_text
    templates.filters["embedded"] = lambda name: base64.b64encode(drawn[f"{name}.svg"]).decode()
    for name in ("report.html", "report.md"):
        text = templates.get_template(name).render(confidence=f"{stats.CONFIDENCE:.0%}", **page)
        folder.replace(path / name, text.encode())


def write(run: Run) -> None:
    publish(run.path, {"summary.csv": summary.as_csv(run)}, figures.scripts(run),
            chapters=chapters(run), machine=prose.machine(run), facts=facts(run.environment),
            command=printable(run.environment.get("command")))
