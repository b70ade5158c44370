"""What each subcommand does, given its parsed arguments. Each returns the exit status."""
import contextlib
import os
import shlex
from argparse import Namespace
from pathlib import Path

from . import (benchmark, calibrate, doctor, experiments, ini, launch, layout, quantities, report,
               results, runner, servers, terminal)
from .errors import Refusal
from .tables import Table


def option_count(option: str, text: str, least: int, most: int) -> int:
    return ini.Section(value=ini.Value(text, f"--{option}")).read(
        "value", lambda text: quantities.count(text, least, most))


def overrides(arguments: Namespace) -> experiments.Overrides:
    own = [servers.from_option(text) for text in arguments.server]
    if len({ini.normal(server.name) for server in own}) < len(own):
        raise Refusal("two --server options have the same name. Rename one.")
    return experiments.Overrides(ini.Section({
        key: ini.Value(text, f"--{key}") for key in ("models", "connections", "repeats", "duration")
        if (text := getattr(arguments, key)) is not None}), own, arguments.quick)


def show_and_draw(path: Path) -> results.Run:
    run = results.load(path)
    terminal.present(run)
    report.write(run)
    terminal.say(f"Report:  {path / 'report.html'}")
    terminal.say(f"Figures: {path / 'plots'}")
    terminal.say(f"Data:    {path / 'summary.csv'} and trials.jsonl")
    return run


def run(arguments: Namespace) -> int:
    chosen = experiments.load(arguments.experiments or ["idle"], overrides(arguments))
    if arguments.dry_run:
        runner.dry_run(chosen)
        return 0
    with runner.opened(chosen, arguments.out, arguments.resume, arguments.argv) as (path, tasks):
        try:
            runner.run_tasks(path, tasks)
        except (KeyboardInterrupt, OSError):
            terminal.note(f"The finished trials are kept. To go on, repeat the command with "
                          f"--resume --out {shlex.quote(str(path))}")
            raise
        finished = show_and_draw(path)
    return int(any(cell.status == "failed" for outcome in finished.outcomes
                   for series in outcome.series for cell in series.cells))


def redraw(arguments: Namespace) -> int:
    inner = sorted(file.parent for file in arguments.folder.glob("*/environment.json"))
    whole = (arguments.folder / "environment.json").exists()
    for path in inner if inner and not whole else [arguments.folder]:
        show_and_draw(path)
    return 0


def about(server: servers.Server) -> str:
    if reason := launch.missing(server):
        return f"{server.summary} ({reason})".strip()
    return server.summary or launch.run_helper([server.command[0], "--help"])[1].splitlines()[1]


def list_all(_: Namespace) -> int:
    for title, known in (("Models", servers.models()), ("Real systems", servers.real_systems())):
        terminal.table(Table(title, ["name", "what it is"],
                             [[name, about(server)] for name, server in known.items()]), False)
    terminal.table(Table("Experiments", ["name", "question"], [
        [name, next(iter(ini.read(path).values())).text("title")]
        for name, path in experiments.built_in().items()]), False)
    return 0


def serve(arguments: Namespace) -> int:
    server = ini.Section(model=ini.Value(arguments.model, "serve")).read("model", servers.find)
    if reason := launch.missing(server):
        raise Refusal(reason)
    if server.announces:
        program = layout.program(server.command[0])
        os.execv(program, [program, *server.command[1:], *arguments.options])

    option, _, port = "=".join(arguments.options or [f"--listen={launch.HOST}:8080"]).partition(":")
    if option != f"--listen={launch.HOST}" or not port.isdigit() or int(port) > 65535:
        raise Refusal(f"{server.name} takes only --listen {launch.HOST}:PORT.")
    with contextlib.suppress(KeyboardInterrupt), launch.serving(server, [], 256, int(port)) as up:
        print(f"listening on {launch.HOST}:{up.port}", flush=True)
        up.process.leash.wait()
        raise launch.NotServing("failed", f"{server.name} exited: {up.process.output()[-300:]}")
    return 0


def examine(arguments: Namespace) -> int:
    doctor.examine(option_count("connections", arguments.connections, 1, 10**7))
    return 0


def test_instrument(_: Namespace) -> int:
    return calibrate.calibrate()


def check_speed(arguments: Namespace) -> int:
    return benchmark.benchmark(option_count("pairs", arguments.pairs, 2, 1000))
