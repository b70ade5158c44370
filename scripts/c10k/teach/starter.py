"""c10k exercise: a starter that builds on its own, anywhere, with its handout."""
import re
import shutil
import textwrap
from pathlib import Path

from .. import layout
from ..data import folder
from ..errors import UsageError
from ..report.screen import terminal
from ..report.tables import Table
from ..text import listing
from ..values.words import normal
from . import examination, exercises
from .exercises import CHECKER_FOLDER, FOLDER, MARK, OTHER_POINTS, Exercise

CHECKER = ["tools/check/starter_main.c", "tools/check/runner.c", "tools/check/peer.c",
           "tools/check/checks_general.c", "tools/check/checks_echo.c", "tools/check/checks_chat.c",
           "tools/check/checks_timeouts.c",
           "lib/os/address.c", "lib/os/address_connect.c", "lib/os/unix.c", "lib/os/posix/system.c",
           "lib/protocol/pattern.c"]
CHECKER_HEADERS = ["tools/check/*.h", "lib/os/*.h", "lib/protocol/pattern.h"]


def instructions(exercise: Exercise) -> list[str]:
    lines = [f"{exercise.title}.", "", *textwrap.wrap(exercise.task, 76), ""]
    if exercise.after and not exercise.starter_code():
        lines.append(f"Start from your own answer to the {exercise.after} exercise.")
    if exercise.is_plain:
        arguments = "8080 5000" if "idle-closed" in exercise.marks else "8080"
        lines += ["Build with make. Try it with make check, and on Linux c10k grade ./server.",
                  f"To try it by hand: ./server {arguments}, and then nc 127.0.0.1 8080."]
    else:
        lines += ["Build with make. Check with c10k grade ./server.",
                  "lib/servers/common/conn.h explains what a connection wants."]
    return [*lines, "README.md is the handout."]


def marking(exercise: Exercise) -> str:
    claims = examination.all_claims(exercise)
    rows = [f"| {points} | `{name}`: {claims[name]} |" for name, points in exercise.marks.items()]
    others = [f"`{name}`" for name in examination.names_for(exercise) if name not in exercise.marks]
    required = listing(f"`{name}`" for name in exercise.requires)
    return "\n".join([
        "## What is marked", "", "| Points | For |", "| --- | --- |", *rows,
        f"| {OTHER_POINTS} | passing every other check: {', '.join(others)} |", "",
        f"The points above the last row count only once it passes {required}.",
        f"It is graded under a limit of {exercise.descriptors:,} descriptors, which it cannot "
        f"raise. The check `descriptors`, where there is one, gives it "
        f"{examination.FEW_DESCRIPTORS}.",
        "`c10k grade ./server` gives the mark, and `--hint 2` and `--hint 3` give more away.", ""])


def handout(exercise: Exercise) -> str:
    written = (FOLDER / f"handouts/{exercise.name}.md").read_text()
    goal = textwrap.fill(exercise.task, 100)
    if exercise.after and exercise.is_plain:
        goal += f"\nStart from your answer to `{exercise.after}`. What it had to do still holds."
    return f"# {exercise.title}\n\n## The goal\n\n{goal}\n\n{written}\n{marking(exercise)}"


def copy_checker(path: Path) -> None:
    for pattern in CHECKER + CHECKER_HEADERS:
        for file in layout.DATA.glob(pattern):
            copy = path / CHECKER_FOLDER / file.relative_to(layout.DATA)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def makefile(exercise: Exercise) -> str:
    if not exercise.is_plain:
        return (FOLDER / "Makefile.in").read_text()
    values = {"CHECKS": [exercise.protocol, *examination.names_for(exercise)], "CHECKER": CHECKER}
    return re.sub(r"@(\w+)@", lambda match: " ".join(values[match[1]]),
                  (FOLDER / "Makefile.libc.in").read_text())


def show_list() -> None:
    for title, plain in (("From an empty file, with libc alone", True),
                         ("On c10k's connections, with HTTP", False)):
        rows = [[name, each.title] for name, each in exercises.known().items()
                if each.is_plain == plain]
        terminal.table(Table(title, ["name", "task"], rows), numbers=False)


def write(name: str | None, path: Path | None) -> int:
    if not name:
        show_list()
        return 0
    exercise = exercises.find(name)
    path = path or Path(normal(name))
    if not (exercise.is_plain or exercise.after or exercise.starter_code()):
        raise UsageError("this installation leaves out the solutions, and the starter of "
                         f"{exercise.name} is nearly one. Ask your lecturer for it.")
    with folder.locked(path):
        if any(path.iterdir()):
            raise UsageError(f"{path} is not empty. Name a new folder, so that no work is lost.")
        if exercise.is_plain:
            copy_checker(path)
        else:
            exercises.copy_library(path)
        (path / "Makefile").write_text(makefile(exercise))
        (path / "README.md").write_text(handout(exercise))
        (path / MARK).write_text(exercise.name + "\n")
        comment = "".join(f" * {line}".rstrip() + "\n" for line in instructions(exercise))
        (path / "server.c").write_text(f"/*\n{comment} */\n{exercise.starter_code()}")
    for line in [*instructions(exercise), "", f"Your file is {path / 'server.c'}."]:
        terminal.say(line)
    return 0
