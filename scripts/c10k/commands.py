"""What each subcommand does, given its parsed arguments. Each returns the exit status."""
import contextlib
import dataclasses
import os
from argparse import Namespace
from pathlib import Path

from . import (benchmark, calibrate, classics, cluster, compare, doctor, experiments, folder, hosts,
               ini, launch, layout, lessons, page, quantities, report, results, runner, servers,
               sites, terminal)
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
        if (text := getattr(arguments, key)) is not None}), own, arguments.quick, arguments.hosts)


def say_where(path: Path) -> None:
    terminal.say()
    terminal.say(f"Report:  {path / 'report.html'}")
    terminal.say(f"Figures: {path / 'plots'}")


def show_and_draw(path: Path) -> results.Run:
    run = results.load(path)
    chapters = report.chapters(run)
    for chapter, outcome in zip(chapters, run.outcomes):
        if "lesson" in run.environment:
            lessons.present(chapter)
        else:
            terminal.present(chapter, None if "classics" in run.environment else outcome)
    if run.torn:
        terminal.note("The last line of trials.jsonl is half written, and was left out.")
    report.write(run, chapters)
    say_where(path)
    terminal.say(f"Data:    {path / 'summary.csv'} and trials.jsonl")
    return run


def site_for(hosts_file: Path | None, chosen: list[experiments.Experiment]) -> sites.Site:
    if not hosts_file:
        return sites.Site()
    for experiment in chosen:
        if experiment.bench or experiment.demo:
            raise Refusal(f"{experiment.name} sends no load between hosts. Run it without --hosts.")
    return cluster.Cluster(hosts.read(hosts_file), [s for each in chosen for s in each.servers],
                           max(point.connections for each in chosen for point in each.points))


def measure(arguments: Namespace, chosen: list[experiments.Experiment], **extra: object) -> int:
    if arguments.capacity is not None:
        extra["capacity_per_s"] = option_count("capacity", arguments.capacity, 100, 10**8)
    site = site_for(arguments.hosts, chosen)
    if arguments.dry_run:
        runner.dry_run(chosen, site)
        return 0
    with runner.opened(chosen, arguments.out, arguments.resume, arguments.argv,
                       extra, site) as (path, tasks):
        runner.run_tasks(path, tasks, site)
        return int(show_and_draw(path).failed)


def run(arguments: Namespace) -> int:
    return measure(arguments, experiments.load(arguments.experiments or ["idle"],
                                               overrides(arguments)))


def reproduce(arguments: Namespace) -> int:
    chosen, definitions = classics.load(arguments.experiments, overrides(arguments))
    for definition in definitions:
        for text in definition["scaled"]:
            terminal.note(f"{definition['name']}: {text}")
    return measure(arguments, chosen, classics=definitions)


def compare_runs(arguments: Namespace) -> int:
    tolerance = ini.Section(value=ini.Value(arguments.tolerance, "--tolerance")).read(
        "value", lambda text: quantities.parse(text, {"%": 0.01}, "5%"))
    runs = results.load(arguments.a), results.load(arguments.b)
    chapters, regressed = compare.compare(runs, tolerance, arguments.raw)
    path = arguments.out or folder.fresh_path("compare")
    with folder.claimed_empty(path):
        terminal.table(differences := compare.differences(runs), numbers=False)
        for chapter in chapters:
            terminal.present(dataclasses.replace(chapter, extras=[]))
        page.publish(path, chapters, f"A is {runs[0].name} and B is {runs[1].name}.",
                     differences, {})
    say_where(path)
    return int(regressed and arguments.fail_on_regression)


def teach(arguments: Namespace) -> int:
    if not arguments.name:
        terminal.table(Table("Lessons", ["name", "the claim"], [
            [name, ini.read(path)["lesson"].text("claim")]
            for name, path in lessons.built_in().items()]), numbers=False)
        return 0
    chosen, lesson = lessons.load(arguments.name)
    if arguments.recorded:
        with folder.claimed_empty(path := arguments.out or folder.fresh_path(lesson["name"])):
            lessons.copy_recording(lesson["name"], path)
            lessons.introduce(lesson)
            show_and_draw(path)
        return 0
    with runner.opened(chosen, arguments.out, False, arguments.argv,
                       {"lesson": lesson}) as (path, tasks):
        lessons.introduce(lesson)
        lessons.try_first(lesson, chosen[0], path)
        runner.run_tasks(path, tasks)
        return int(show_and_draw(path).failed)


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
    for title, known in (("Models", servers.models()), ("Real systems", servers.real_systems()),
                         ("Broken on purpose", servers.broken())):
        terminal.table(Table(title, ["name", "what it is"],
                             [[name, about(server)] for name, server in known.items()]), False)
    for title, paths in (("Experiments", experiments.built_in()), ("Classics, for c10k reproduce", {
            name: classics.FOLDER / f"{name}.ini" for name in classics.NAMES})):
        terminal.table(Table(title, ["name", "question"], [
            [name, next(iter(ini.read(path).values())).text("title")]
            for name, path in paths.items()]), False)
    return 0


def serve(arguments: Namespace) -> int:
    server = servers.named(arguments.model)
    if reason := launch.missing(server):
        raise Refusal(reason)
    if server.announces:
        program = layout.program(server.command[0])
        sizes = launch.sizes(1, len(os.sched_getaffinity(0)))
        os.execv(program, [program, *(launch.fill(word, sizes) for word in server.command[1:]),
                           *arguments.options])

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
    return benchmark.benchmark(option_count("pairs", arguments.pairs, 2, 1000), arguments.only)
