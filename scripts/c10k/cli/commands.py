"""The commands that measure nothing new. Each takes its arguments, and returns the exit status."""
import contextlib
import os
from argparse import Namespace
from pathlib import Path

from .. import layout
from ..analysis import comparison, conclusions, findings, gate, results
from ..analysis.verdicts import Tolerances
from ..config import classics, experiment_file, ini, options, servers
from ..data import allowances, folder
from ..data.server import Server
from ..errors import UsageError
from ..host import launch, process, server_files
from ..host.process import TrialError
from ..report.chapters import compare, lessons, run_report
from ..report.chapters import gate as gate_report
from ..report.pages import page, summary
from ..report.screen import console, terminal
from ..report.sentences import captions
from ..report.tables import Table
from ..selftest import benchmark, calibrate, doctor
from ..text import listing
from ..values import bounds, quantities


def count_option(name: str, text: str, low: int, high: int) -> int:
    return ini.option(name, text, lambda text: quantities.count(text, low, high))


def given_settings(arguments: Namespace) -> ini.Section:
    """The options that are keys of an experiment, of those that this command has."""
    given = {}
    for key, row in options.TABLE.items():
        if (text := getattr(arguments, key, None)) is not None:
            given[key] = "\n".join(text) if row.option.many else text
    return options.from_command_line(given)


def say_where(path: Path) -> None:
    with terminal.screens.together():
        terminal.say()
        terminal.unbroken(f"Report: {path / 'report.html'}")


def show_and_draw(path: Path, verbose: bool = False) -> conclusions.Conclusions:
    run = results.load(path)
    concluded = conclusions.of(run)
    chapters = run_report.chapters(concluded)
    for index, chapter in enumerate(chapters):
        if index:
            terminal.say()
        if run.environment.lesson:
            lessons.present(chapter)
        else:
            console.present(chapter, verbose)
    for warning in captions.unfinished(run):
        terminal.say(warning, "bold red")
    if run.torn:
        terminal.note("The last line of trials.jsonl is half written, and was left out.")
    run_report.write(concluded, chapters)
    say_where(path)
    if verbose or run.environment.lesson:
        terminal.unbroken(f"Figures: {path / 'plots'}")
    if verbose:
        terminal.unbroken(f"Data: {path / 'summary.csv'}, findings.json and trials.jsonl")
    return concluded


def comes_with_c10k(server: Server) -> bool:
    return bool(server.program.install or server.name in servers.built_in()
                or server.program.is_ours)


def exit_status(run: results.Run) -> int:
    """Of a command that measures. Ours may be unsupported here, but a user came for their own."""
    missing = run.unmeasured()
    every = {server.name for each in run.environment.experiments for server in each.servers}
    wanted = [server.name for server in missing
              if len(missing) == len(every) or not comes_with_c10k(server)]
    if wanted:
        terminal.say(f"Nothing was measured for {listing(wanted)}.", "bold red")
    return int(run.failed or bool(wanted))


def report(arguments: Namespace) -> int:
    folders = sorted(file.parent for file in arguments.folder.glob("*/environment.json"))
    if not folders or (arguments.folder / "environment.json").exists():
        folders = [arguments.folder]
    for path in folders:
        show_and_draw(path, arguments.verbose)
    return 0


def compare_command(arguments: Namespace) -> int:
    runs = results.load(arguments.a), results.load(arguments.b)
    warnings = [f"{name}: {text}" for name, run in zip("AB", runs)
                for text in captions.unfinished(run)]
    for warning in warnings:
        terminal.say(warning, "bold red")
    tolerances = Tolerances(
        ini.option("--tolerance", arguments.tolerance, quantities.share),
        ini.option("--tail-tolerance", arguments.tail_tolerance, quantities.share))
    allow = ini.option("--allow", "\n".join(arguments.allow), allowances.checked_lines)
    allow = list(map(allowances.concealed, allow))
    allowances.require_routes(allow, sorted({each.request for outcome in runs[0].outcomes
                                             for each in findings.request_measures(outcome)}))
    compared = comparison.compare(runs, tolerances, arguments.raw, allow)
    chapters = [compare.chapter(runs, each) for each in compared]
    files = {"findings.json": summary.findings_json(
        [finding for each in compared for finding in each.found])}
    status, verdict = 0, []
    if arguments.fail_on_regression:
        status = comparison.exit_status(compared)
        if warnings and not status:
            status = gate.EXIT_UNDECIDED
        verdict = [gate_report.headline(status, f"B ({runs[1].name})", f"A ({runs[0].name})")]
        files["gate.json"] = gate_report.as_json([(each.gate, each.a) for each in compared], status,
                                                 "A", warnings)
    path = arguments.out or folder.fresh_path("compare")
    with folder.locked_empty(path):
        differences = compare.differences(runs)
        page.publish(path, chapters, f"A is {runs[0].name} and B is {runs[1].name}.", differences,
                     files, verdict + warnings)
    for text in verdict:
        terminal.say(text, "bold")
    differences.rows = [row for row in differences.rows
                        if arguments.verbose or row[0] not in compare.ALWAYS_DIFFER]
    if differences.rows:
        terminal.table(differences, False, terminal.screen_width())
    for chapter in chapters:
        console.present(chapter, arguments.verbose)
    say_where(path)
    return status


def about(server: Server) -> str:
    text = server.appearance.summary
    if reason := launch.missing(server):
        return f"{text} ({reason})".strip()
    return text or process.run_helper([server.program.command[0], "--help"])[1].splitlines()[1]


def list_all(_: Namespace) -> int:
    others = {name: server for name, server in servers.models().items() if server.appearance.tested}
    own = {name: server for name, server in servers.models().items() if name not in others}
    for title, known in (("Models, which run on Linux", own),
                         ("Real systems", servers.real_systems()),
                         ("Broken on purpose", servers.broken())):
        terminal.table(Table(title, ["name", "what it is"],
                             [[name, about(server)] for name, server in known.items()]), False)
        if known is own:
            terminal.table(Table("Other kernels' models", ["name", "what it is", "been through"], [
                [name, about(each), each.appearance.tested] for name, each in others.items()]),
                False)
    for title, paths in (("Experiments", experiment_file.built_in()),
                         ("Classics, for c10k reproduce", {
                             name: classics.FOLDER / f"{name}.ini" for name in classics.NAMES})):
        terminal.table(Table(title, ["name", "question"], [
            [name, next(iter(ini.read(path).values())).text("title")]
            for name, path in paths.items()]), False)
    return 0


def serve(arguments: Namespace) -> int:
    server = servers.named(arguments.model)
    if reason := launch.missing(server):
        raise UsageError(reason)
    if server.program.announces:
        program = layout.program(server.program.command[0])
        sizes = launch.sizes(1, len(os.sched_getaffinity(0)))
        words = [server_files.fill(word, sizes) for word in server.program.command[1:]]
        os.execv(program, [program, *words, *arguments.options])

    option, _, port = "=".join(arguments.options or [f"--listen={launch.HOST}:8080"]).partition(":")
    if option != f"--listen={launch.HOST}" or not port.isdigit() or int(port) > 65535:
        raise UsageError(f"{server.name} takes only --listen {launch.HOST}:PORT.")
    with contextlib.suppress(KeyboardInterrupt), launch.serving(server, [], 256, int(port)) as up:
        print(f"listening on {launch.HOST}:{up.port}", flush=True)
        up.process.supervisor.wait()
        raise TrialError("failed", f"{server.name} exited: {up.process.output()[-300:]}")
    return 0


def doctor_command(arguments: Namespace) -> int:
    doctor.examine(count_option("--connections", arguments.connections, 1, bounds.MAX_CONNECTIONS))
    return 0


def calibrate_command(_: Namespace) -> int:
    return calibrate.calibrate()


def benchmark_command(arguments: Namespace) -> int:
    return benchmark.benchmark(count_option("--pairs", arguments.pairs, 2, 1000), arguments.only)
