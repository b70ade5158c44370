"""What c10k lesson does before it measures."""
import dataclasses
from pathlib import Path

from ..config import lessons
from ..data import folder
from ..data.environment import Lesson
from ..data.experiments import Experiment
from ..data.server import Server
from ..errors import UsageError
from ..host import launch, limits, process, server_files
from ..report.screen import terminal
from ..report.tables import Table


def introduce(lesson: Lesson) -> None:
    screens = terminal.screens
    with screens.together():
        terminal.say()
        terminal.say(f"The claim: {lesson.claim}", "bold")
        terminal.say()
        terminal.say(f"Predict: {lesson.question}", "yellow")
    screens.pause("Press Enter to see the code.")
    for place, *lines in lesson.source:
        with screens.together():
            terminal.say()
            terminal.say(place, "cyan")
            for line in lines:
                terminal.say("  " + line)
    with screens.together():
        terminal.say()
        if lesson.table:
            terminal.table(Table("Side by side", lesson.table[0], lesson.table[1:]), False)
    screens.pause("Press Enter to see what happens.")


def as_one_process(server: Server) -> Server:
    """And without the ceiling of its design, which a lesson may be about."""
    footprint = dataclasses.replace(server.footprint, ceiling=0, spreads=False)
    return dataclasses.replace(server, footprint=footprint)


def fit(lesson: Lesson, chosen: list[Experiment], asked: int | None) -> None:
    """Makes it as small as was asked, or as this machine's limits demand."""
    wanted = max(point.connections for each in chosen for point in each.points)
    limit = min(limits.tightest(as_one_process(server), wanted)
                for each in chosen for server in each.servers)
    most = asked or limit.connections // 100 * 100 or max(limit.connections, 1)
    if wanted <= (asked or limit.connections):
        return
    why = "--connections says so" if asked else limit.cause
    if most < lesson.needs:
        raise UsageError(f"{lesson.name} shows nothing below {lesson.needs:,} connections, and can "
                         f"have {most:,}, because {why}. Add --recorded to see the reference run.")
    terminal.note(f"It runs with {most:,} connections, and not {wanted:,}, because {why}. "
                  "--recorded shows the full size.")
    lesson.capped_at = most
    for experiment in chosen:
        experiment.cap(most)


def try_first(lesson: Lesson, server: Server, path: Path) -> None:
    """Run the lesson's everyday command against its first server, and keep how it went."""
    if lesson.try_command:
        with launch.serving(server, [], 10) as serving:
            worked, output = process.run_helper([server_files.fill(
                word, {"host": launch.HOST, "port": serving.port}) for word in lesson.try_command])
        tried = (f"{Path(lesson.try_command[0]).name} {'works' if worked else 'fails'} against "
                 f"{server.label}")
        if lesson.name in lessons.built_in() and server.program.is_ours:
            tried += f": {output.strip()}"
        else:
            terminal.servers_words(output)
        folder.write_environment(path, dataclasses.replace(folder.read_environment(path),
                                                           tried=tried))


def copy_recording(name: str, path: Path) -> None:
    if not (source := lessons.recording(name)).is_dir():
        raise UsageError(f"{name} has no recording. Run it without --recorded.")
    folder.write_environment(path, dataclasses.replace(folder.read_environment(source),
                                                       recorded=True))
    folder.replace(path / "trials.jsonl", (source / "trials.jsonl").read_bytes())
