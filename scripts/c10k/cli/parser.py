"""The commands and options of c10k."""
import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .. import layout
from ..analysis.verdicts import TAIL_TOLERANCE
from ..config import experiment_file, options
from ..data.options import Row
from ..errors import UsageError
from ..report.screen import terminal
from ..run import ranks
from ..selftest import benchmark
from ..teach import autograder, grade, live, starter, trace
from ..teach.replay import scenes
from . import commands, measuring, questions

GROUPS = {
    "Compare servers": ["run", "versus", "capacity", "compare", "report"],
    "Reproduce published results": ["reproduce"],
    "Teach": ["lesson", "live", "trace", "exercise", "grade"],
    "Look around": ["list", "serve"],
    "Check the machine and c10k": ["doctor", "calibrate", "benchmark"],
}
REPORTING = ["run", "reproduce", "versus", "capacity", "compare", "report"]
EXAMPLES = {
    "run": ["run --quick", "run --models poll,epoll-lt --connections 100,10k",
            "run --server 'mine=./server --port {port}'", "run my.ini --out results/mine --resume",
            "run api", "run push", "run c1m", "run --hosts lab.ini"],
    "versus": ["versus epoll-lt uring threads --why", "versus epoll-lt uring --rate closed",
               "versus 'old=./old {port}' 'new=./new {port}' --fail-on-regression"],
    "capacity": ["capacity epoll-lt threads --p99 10ms --path /compute/100"],
    "reproduce": ["reproduce", "reproduce kerrisk lemon --quick"],
    "compare": ["compare results/before results/after --fail-on-regression"],
    "report": ["report results/reference/idle"],
    "lesson": ["lesson", "lesson et-stall", "lesson idle --recorded", "lesson --slides",
               "lesson --notes course"],
    "live": ["live poll epoll-lt"],
    "trace": ["trace poll", "trace ./server", "trace nginx",
              "trace et-read-once --html replay.html --scene long-message"],
    "exercise": ["exercise epoll lab2", "exercise echo-epoll --autograder autograder.zip"],
    "grade": ["grade ./server", "grade --exercise epoll --json mark.json 'python3 my.py {port}'",
              "grade --class handed-in --csv marks.csv"],
    "list": ["list"],
    "serve": ["serve epoll-lt", "serve libev --backend poll --listen 127.0.0.1:9000"],
    "doctor": ["doctor --connections 50k"],
    "calibrate": ["calibrate"],
    "benchmark": ["benchmark --pairs 20", "benchmark --only scale"],
}


class Parser(argparse.ArgumentParser):
    def print_help(self, file: object = None) -> None:
        terminal.out.file.write(self.format_help())

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


def examples(lines: list[str]) -> str:
    return "Examples:\n" + "\n".join(f"  c10k {line}" for line in lines)


def help_of(row: Row, command: str) -> str:
    """With the default, unless an experiment's file has its own."""
    about = row.option.about
    default = experiment_file.COMMAND_DEFAULTS.get(command, {}).get(row.key, row.option.default)
    default = experiment_file.FITTED.get(command, {}).get(row.key, default)
    if default and command in experiment_file.COMMAND_DEFAULTS:
        about += f"; default {default}"
    return about.replace("%", "%%")


def add_table_options(parser: argparse.ArgumentParser, command: str) -> None:
    """The rows of the table that this command has. Each is stored under its key."""
    groups = {"": parser.add_argument}
    for key, row in options.TABLE.items():
        option = row.option
        if not option.about or command not in option.commands:
            continue
        if option.heading not in groups:
            groups[option.heading] = parser.add_argument_group(option.heading).add_argument
        how: dict[str, Any] = {"metavar": option.value}
        if row.is_switch:
            how = {"action": "store_const", "const": "yes"}
        elif option.many:
            how["action"] = "append"
        flags = [option.letter, row.flag] if option.letter else [row.flag]
        groups[option.heading](*flags, dest=key, help=help_of(row, command), **how)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--quick", action="store_true", help="fewer points and repeats")
    add("--server", action="append", default=[], metavar="NAME=COMMAND",
        help="add your own server; {port} in the command is where it must listen, and a URL "
        "in its place is a server that is already running")
    add_table_options(parser, "run")
    add("--capacity", metavar="R", help="the rate that 100%% stands for; default: measure it")
    add("--hosts", type=Path, metavar="FILE", help="put the server and the generators on the "
        "hosts that FILE names, through MPI")
    add("--out", type=Path, metavar="DIR", help="default: a new folder under results/")
    add("--resume", action="store_true", help="run only the trials that DIR lacks")
    add("--dry-run", action="store_true", help="check everything and list the trials")


def add_question_options(parser: argparse.ArgumentParser, command: str) -> None:
    add = parser.add_argument
    add("servers", nargs="+", metavar="SERVER", help="a model's name, NAME=COMMAND with {port} in "
        "it, or NAME=URL of one that is running; the first is the baseline. Or FILE.ini, an "
        "experiment file with the load and the servers")
    add_table_options(parser, command)
    add("--out", type=Path, metavar="DIR", help="default: a new folder under results/")


def add_tail_tolerance(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tail-tolerance", metavar="P%", default=f"{TAIL_TOLERANCE:.0%}",
                        help="the rise that a gate allows in each p99 and in stalls; default 100%%")


def add_questions(command: Callable[..., argparse.ArgumentParser]) -> None:
    versus = command("versus", questions.versus_command, "tell close servers apart")
    add_question_options(versus, "versus")
    add = versus.add_argument
    add("--why", action="store_true", help="then profile each server, to show where its CPU goes")
    add("--fail-on-regression", action="store_true",
        help="exit 1 if a server is worse than the baseline, and 3 if that cannot be told")
    add_tail_tolerance(versus)
    capacity = command("capacity", questions.capacity_command,
                       "find the highest rate that holds a p99 bound")
    add_question_options(capacity, "capacity")
    capacity.add_argument("--why", action="store_true",
                          help="then profile each server at its capacity")
    capacity.add_argument("--resume", action="store_true", help="go on with the search in DIR")


def exercise(given: argparse.Namespace) -> int:
    if not given.autograder:
        return starter.write(given.name, given.folder)
    if not given.name or given.folder:
        raise UsageError("--autograder needs an exercise's name, and takes no folder.")
    return autograder.write(given.name, given.autograder)


def add_classroom(command: Callable[..., argparse.ArgumentParser]) -> None:
    add = command("lesson", measuring.lesson, "list the lessons, or run one").add_argument
    add("name", nargs="?", metavar="NAME", help="a built-in name or an INI file")
    add("--connections", metavar="N", help="the most that it opens; default: what fits")
    add("--recorded", action="store_true", help="show the reference results and measure nothing")
    add("--slides", action="store_true", help="write the two lectures, or NAME alone, as HTML; "
        "each lesson is from its newest clear run under results/, or else its recording")
    add("--notes", type=Path, metavar="DIR", help="write the course as web pages, from the "
        "recordings")
    add("--out", type=Path, metavar="DIR", help="default: a new folder under results/; for "
        "--slides it may be an .html file")
    command("live", lambda given: live.show_live(given.models), "watch two models side by side"
            ).add_argument("models", nargs="*", metavar="MODEL", help="default: poll epoll-lt")
    add = command("trace", lambda given: trace.show(given.server, given.json, given.html,
                                                    given.scene),
                  "show a server's system calls, or record a replay of them").add_argument
    add("server", nargs="+", metavar="SERVER",
        help="a model's name, a program, or a command with {port} in it")
    add("--html", type=Path, metavar="FILE", help="record scenes, and write a page that steps "
        "through them")
    add("--scene", metavar="NAME", help=f"only this one of them: {', '.join(scenes.SCENES)}. "
        "Without --html its steps are printed")
    add("--json", type=Path, metavar="FILE", help="also write the calls, or the scenes' steps")
    add = command("exercise", exercise, "list the exercises, or write a starter or an autograder"
                  ).add_argument
    add("name", nargs="?", metavar="NAME")
    add("folder", nargs="?", type=Path, metavar="DIR", help="default: the exercise's name")
    add("--autograder", type=Path, metavar="FILE.zip", help="write what Gradescope needs to grade "
        "it, in place of a starter")
    add = command("grade", grade.grade, "mark a student's server or a whole class, with hints"
                  ).add_argument
    add("server", nargs="*", metavar="COMMAND", help="a program, a command with {port} in it, or "
        "a source file, a folder or a zip file to build")
    add("--exercise", metavar="NAME", help="default: the one whose starter is in that folder")
    add("--hint", metavar="N", default="1", help="how much a hint gives away, from 1 to 3")
    add("--json", metavar="FILE", help="write the result for an autograder; - is stdout")
    add("--gradescope", nargs="?", const="results.json", metavar="FILE",
        help="write it for Gradescope; with --class, beside each student's feedback")
    add("--class", dest="class_folder", type=Path, metavar="DIR",
        help="build and grade each student's folder, zip file or source file in DIR, which may be "
        "the export of Moodle or Canvas, or a zip file")
    add("--csv", type=Path, metavar="FILE", help="with --class, the gradebook")


def make_parser() -> Parser:
    parser = Parser(prog="c10k", description="A laboratory for the C10K problem.",
                    formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"c10k {layout.version}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True,
                                       help="one of those below; each has its own --help")
    summaries = {}

    def command(name: str, action: Callable[[argparse.Namespace], int],
                about: str) -> argparse.ArgumentParser:
        summaries[name] = about
        sub = subparsers.add_parser(name, description=f"{about.capitalize()}.",
                                    epilog=examples(EXAMPLES[name]), allow_abbrev=False,
                                    formatter_class=argparse.RawDescriptionHelpFormatter)
        sub.set_defaults(action=action)
        if name in REPORTING:
            sub.add_argument("--verbose", action="store_true",
                             help="also show every table, the notes and the method")
        return sub

    run = command("run", measuring.run, "measure, then write figures and a report")
    run.add_argument("experiments", nargs="*", metavar="EXPERIMENT",
                     help="a built-in name or an INI file; default idle")
    add_run_options(run)
    reproduce = command("reproduce", measuring.reproduce,
                        "rerun the classics beside the originals")
    reproduce.add_argument("experiments", nargs="*", metavar="NAME", help="default: all ten")
    add_run_options(reproduce)
    add_questions(command)
    compare = command("compare", commands.compare_command, "set two runs side by side")
    add = compare.add_argument
    add("a", type=Path, metavar="A", help="the folder of the earlier run")
    add("b", type=Path, metavar="B", help="the folder of the later run")
    add("--fail-on-regression", action="store_true",
        help="exit 1 if B is worse or lacks a server, and 3 if that cannot be told")
    add_tail_tolerance(compare)
    add("--raw", action="store_true", help="leave in the machine's drift between the runs")
    add("--tolerance", metavar="P%", default="10%", help="ignore smaller changes; default 10%%")
    allow = options.TABLE["allow"]
    add(allow.flag, action="append", default=[], metavar=allow.option.value,
        help=help_of(allow, "compare"))
    add("--out", type=Path, metavar="DIR", help="default: a new folder under results/")
    command("report", commands.report, "redraw a run's summary, figures and report").add_argument(
        "folder", type=Path, metavar="DIR", help="a run's folder, or a folder of them")
    add_classroom(command)
    command("list", commands.list_all, "name the models and the experiments")
    serve = command("serve", commands.serve, "run one server")
    serve.add_argument("model", metavar="MODEL")
    serve.add_argument("options", nargs=argparse.REMAINDER, help="passed on to the server")
    doctor = command("doctor", commands.doctor_command, "show this machine's limits and noise")
    doctor.add_argument("--connections", metavar="N", default="10k",
                        help="the count that remedies should allow")
    command("calibrate", commands.calibrate_command, "test the instrument on known effects")
    add = command("benchmark", commands.benchmark_command,
                  "check our targets for speed and resolution").add_argument
    add("--pairs", metavar="N", default="12", help="pairs of runs for a ratio, or runs for a count")
    add("--only", choices=benchmark.CHOICES, help="default: all the parts")
    rank = subparsers.add_parser("rank", description="What run --hosts starts on other hosts.")
    rank.set_defaults(action=lambda given: ranks.act(given.role, given.request))
    rank.add_argument("role", choices=["survey", "lead"])
    rank.add_argument("request")
    parser.epilog = "\n\n".join([
        *(f"{title}:\n" + "\n".join(f"  {name:<12}{summaries[name]}" for name in names)
          for title, names in GROUPS.items()),
        examples([EXAMPLES[names[0]][0] for names in GROUPS.values()])])
    return parser
