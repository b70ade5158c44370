"""Lesson files: an experiment with a claim, a question and some source to show."""
import re
import shlex
import textwrap
from pathlib import Path

from .. import layout
from ..data.environment import Lesson
from ..data.experiments import Experiment
from ..errors import UsageError
from ..values import quantities
from ..values.words import normal, suggest
from . import claims, experiment_file, ini


def built_in() -> dict[str, Path]:
    """In the order of the lectures."""
    order = {path: int(sections["lesson"].text("order"))
             for path in layout.DATA.glob("teaching/lessons/*.ini")
             if "lesson" in (sections := ini.read(path))}
    return {path.stem: path for path in sorted(order, key=order.__getitem__)}


def recording(name: str) -> Path:
    return layout.DATA / f"results/reference/lesson-{name}"


def block_length(lines: list[str]) -> int:
    """Up to the line that closes the first brace."""
    depth = 0
    for count, line in enumerate(lines, 1):
        depth += line.count("{") - line.count("}")
        if "}" in line and depth <= 0:
            return count
    return len(lines)


def excerpts(text: str, beside: Path) -> list[list[str]]:
    """For each line FILE [COUNT] TEXT: from the first line of the file that holds TEXT, that many
    lines, or else the block that begins there."""
    found = []
    for line in filter(None, text.splitlines()):
        parts = re.fullmatch(r"(\S+)\s+(?:(\d+)\s+)?(.+)", line)
        name, count, start = parts.groups() if parts else ("", "", "")
        path = next((folder / name for folder in (beside, layout.DATA)
                     if (folder / name).is_file()), None)
        if not path:
            raise ValueError(f"'{line}' is not FILE [COUNT] TEXT, with a file that exists")
        lines = path.read_text("utf-8-sig", "replace").expandtabs(4).splitlines()
        first = next((index for index, each in enumerate(lines) if start in each), None)
        if first is None:
            raise ValueError(f"{name} has no line with '{start}'")
        length = int(count) if count else block_length(lines[first:])
        found.append([f"{name}:{first + 1}", *textwrap.dedent(
            "\n".join(lines[first:first + length])).splitlines()])
    return found


def table(text: str) -> list[list[str]]:
    rows = [[cell.strip() for cell in line.split("|")] for line in text.splitlines() if line]
    if len(set(map(len, rows))) > 1:
        raise ValueError("its rows differ in length. Put | between the cells")
    return rows


def load(name: str) -> tuple[list[Experiment], Lesson]:
    path = built_in().get(normal(name), Path(name))
    if not path.is_file():
        raise UsageError(f"there is no lesson or file called '{name}'. "
                         + suggest(normal(name), built_in()))
    chosen = experiment_file.load([str(path.absolute())], experiment_file.Overrides())
    sections = ini.read(path)
    section = sections.get("lesson", ini.Section())
    section.allow(["claim", "question", "answer", "source", "try", "table", "order", "needs"])
    stated = claims.read(sections, path.stem)
    if "claim" not in section or not stated:
        raise UsageError(f"{path} is not a lesson. Add [lesson] with a claim, and a [claim TEXT].")
    known = {(each.name, normal(server.name)) for each in chosen for server in each.servers}
    for claim in stated:
        has_bound = claim.at_least or claim.at_most
        if not has_bound or any(side[:2] not in known for side in claim.sides):
            raise UsageError(f"{path}: [claim {claim.text}] needs at_least or at_most above 0, and "
                             "only models that the experiment runs.")
    for figure in section.read("answer", lambda text: claims.in_answer(text, path.stem)):
        if any(side[:2] not in known for side in figure.sides):
            raise UsageError(f"{path}: the answer's {figure.text} names a model that is not run.")
    for experiment in chosen:
        experiment.rerun = shlex.join(["c10k", "lesson", name])
    return chosen, Lesson(path.stem, section.text("claim"), stated, section.text("question"),
                          section.read("try", shlex.split),
                          section.read("source", lambda text: excerpts(text, path.parent)),
                          section.read("table", table),
                          " ".join(section.read("answer", str).split()),
                          section.read("needs", quantities.counter(0, 10**7), "0"))
