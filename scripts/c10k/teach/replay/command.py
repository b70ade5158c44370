"""c10k trace --html and --scene."""
import json
import textwrap
from pathlib import Path

from ...config import ini
from ...data import outputs, typed
from ...data.server import Server
from ...errors import UsageError
from ...report.pages import page
from ...report.screen import terminal
from ...values.words import one_of
from . import scenes
from .steps import Replay

COLUMNS = 79


def say_steps(replay: Replay) -> None:
    terminal.say(f"{replay.server}: {replay.title}", "bold")
    for step in replay.steps:
        if step.call:
            line = f"{step.place.file}:{step.place.lines[0]}  " if step.place.lines else ""
            terminal.say(f"  {line}{step.call}", "cyan")
        indent = " " * 6 if step.actor == "server" else ""
        terminal.say(textwrap.fill(step.says, COLUMNS, initial_indent=indent,
                                   subsequent_indent=indent))


def show(server: Server, scene: str | None, html_path: Path | None, json_path: Path | None) -> int:
    names = [ini.option("--scene", scene, one_of(scenes.SCENES))] if scene else list(scenes.SCENES)
    for path in filter(None, (html_path, json_path)):
        outputs.check(path)
    if html_path and json_path and html_path.resolve() == json_path.resolve():
        raise UsageError("--html and --json name the same file. Give each its own.")
    replays = [scenes.record(server, name) for name in names]
    if not any(each.sources for each in replays):
        terminal.note("The replay has no source lines. They need a program that was built with -g, "
                      "its source where it was then, and addr2line from binutils.")
    if json_path:
        outputs.write(json_path, json.dumps(typed.dump(replays), ensure_ascii=False) + "\n")
    if html_path:
        outputs.write(html_path, page.templates().get_template("replay.html").render(
            replays=typed.dump(replays)))
        terminal.unbroken(f"Replay: {html_path}")
    else:
        say_steps(replays[0])
    return 0
