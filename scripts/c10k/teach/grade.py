"""c10k grade: what the command line names, and where the result goes."""
import os
import shlex
from argparse import Namespace
from pathlib import Path

from ..config import ini
from ..data import outputs
from ..data.server import Server
from ..errors import OutputError, UsageError
from ..host import launch
from ..host.process import TrialError
from ..report.screen import terminal
from ..values import commands, quantities
from . import exercises, feedback, gradebook, handed_in, sources, submissions
from .examination import Examination, require_room, scored
from .exercises import Exercise
from .scoring import Mark, Result


def is_source(word: str) -> bool:
    if os.path.isdir(word):
        return True
    return word.lower().endswith((*sources.COMPILED, ".zip")) and os.path.isfile(word)


def are_several_submissions(words: list[str]) -> bool:
    """As a shell pattern gives them: sources, or programs of one name in different folders."""
    if len(words) < 2:
        return False
    if all(is_source(word) for word in words):
        return True
    names = {Path(word).name for word in words}
    return len(names) == 1 and all(os.path.isfile(word) for word in words)


def looks_like_exercise(folder: Path) -> bool:
    if not (folder / "server.c").is_file():
        return False
    return (folder / "lib/servers/common").is_dir() or bool(
        sources.exercise_of([handed_in.one(folder / "server.c")]))


def program(words: list[str], name: str | None) -> tuple[Server, Exercise | None]:
    """A command, and the exercise that is named, or else the one of its folder."""
    if len(words) == 1 and not os.path.exists(words[0]):
        command = words[0]
    else:
        command = shlex.join(words)
    words = ini.option("COMMAND", command, commands.command)
    if not words:
        raise UsageError("the command is empty. Give a program, such as ./server.")
    if "/" not in words[0] and os.path.isfile(words[0]):
        words[0] = f"./{words[0]}"
    name = name or exercises.named_in(Path(words[0]).parent)
    exercise = exercises.find(name) if name else None
    server = submissions.server_of(words, exercise, Path.cwd())
    if launch.missing(server):
        raise UsageError(f"{words[0]} is not here. Build it first, with make.")
    built = Path(words[0])
    if exercise and built.is_file() and (source := built.with_name(f"{built.name}.c")).is_file():
        if source.stat().st_mtime > built.stat().st_mtime:
            terminal.note(f"{source} has changed since {words[0]} was built. Run make.")
    return server, exercise


def grade_source(path: Path, name: str | None) -> Result:
    folders = [each.parent for each in path.glob("*/server.c")]
    if len(folders) > 1 and not name:
        raise UsageError(f"{path} holds several programs. Choose one with --exercise NAME. For "
                         f"a class, run: c10k grade --class {shlex.quote(str(path))} --csv FILE")
    submission = handed_in.one(path)
    if path.is_file() and not name:
        name = exercises.named_in(path.parent)
    exercise = exercises.find(name) if name else sources.exercise_of([submission])
    if not exercise:
        raise UsageError(f"{path} is source, and does not say which exercise it is for. Add "
                         "--exercise NAME, or build it and give the program.")
    require_room(exercise)
    try:
        with submissions.builder(exercise) as builder:
            return builder.grade(sources.of(submission, exercise))
    except handed_in.CannotGrade as reason:
        raise UsageError(f"{path} cannot be graded: {reason}.") from None


def grade_one(words: list[str], name: str | None) -> Result:
    if are_several_submissions(words):
        raise UsageError("that names several submissions, and grade takes one. For a class, put "
                         "them in one folder and run: c10k grade --class DIR --csv FILE")
    if len(words) == 1 and is_source(words[0]):
        return grade_source(Path(words[0]), name)
    server, exercise = program(words, name)
    executable = server.program.command[0]
    if exercise:
        require_room(exercise)
    elif "/" in executable and looks_like_exercise(Path(executable).parent):
        return scored(None, [Mark(
            "exercise", False, f"this is an exercise's folder, but its {exercises.MARK} is gone",
            likely="Give --exercise NAME. c10k exercise lists the names.")])
    return Examination(server, exercise).run()


def tell_gradescope(given: Namespace, text: str) -> None:
    outputs.write(Path(given.gradescope), text, feedback.is_for_gradescope)


def grade(given: Namespace) -> int:
    """Gradescope shows whatever its file holds, so that never stays as an earlier run left it."""
    if not given.gradescope or given.class_folder:
        return grade_as_asked(given)
    tell_gradescope(given, feedback.not_graded("the grader did not finish."))
    try:
        return grade_as_asked(given)
    except (UsageError, OutputError, TrialError, OSError) as error:
        tell_gradescope(given, feedback.not_graded(str(error)))
        raise


def grade_as_asked(given: Namespace) -> int:
    step = ini.option("--hint", given.hint,
                      lambda text: quantities.count(text, 1, feedback.HINT_STEPS))
    if given.class_folder:
        names_gradescope_file = given.gradescope not in (None, "results.json")
        has_single_options = given.server or given.json or names_gradescope_file
        if has_single_options or not given.csv:
            raise UsageError("--class needs --csv FILE. It takes no command and no --json, and "
                             "its --gradescope no file.")
        return gradebook.grade(given.class_folder, given.csv, given.exercise, step,
                               bool(given.gradescope))
    if given.csv:
        raise UsageError("--csv is the gradebook of --class DIR. For one program, use --json.")
    if not given.server:
        raise UsageError("give a program, such as ./server, or --class DIR with --csv FILE.")
    if given.json and given.json != "-":
        outputs.check(Path(given.json))
        if given.gradescope and Path(given.json).resolve() == Path(given.gradescope).resolve():
            raise UsageError("--json and --gradescope name the same file. Give each its own.")
    result = grade_one(given.server, given.exercise)
    if given.json == "-":
        terminal.out.file.write(feedback.as_json(result, step))
    else:
        for text, style in feedback.lines(result, step):
            terminal.say(text, style)
        if given.json:
            outputs.write(Path(given.json), feedback.as_json(result, step))
    if given.gradescope:
        tell_gradescope(given, feedback.for_gradescope(result, step))
    return 1 if result.failures else 0
