"""The commands that run experiments into a result folder."""
from argparse import Namespace
from pathlib import Path

from ..config import classics, experiment_file, hosts, ini, lessons, servers
from ..data import folder
from ..data.environment import Classic
from ..data.experiments import Experiment, LoadExperiment, PushExperiment
from ..errors import UsageError
from ..host import limits
from ..report.screen import terminal
from ..report.screen.progress import Progress
from ..report.tables import Table
from ..run import cluster, loop, session
from ..run.executor import Executor
from ..teach import notes, slides
from ..teach import lessons as teaching
from ..values import bounds, words
from . import dry_run
from .commands import count_option, exit_status, given_settings, show_and_draw


def overrides(arguments: Namespace) -> experiment_file.Overrides:
    own = [servers.from_option(text) for text in arguments.server]
    if len({words.normal(server.name) for server in own}) < len(own):
        raise UsageError("two --server options have the same name. Rename one.")
    return experiment_file.Overrides(given_settings(arguments), own, arguments.quick,
                                     arguments.hosts)


def executor_for(hosts_file: Path | None, chosen: list[Experiment]) -> Executor:
    if not hosts_file:
        return Executor()
    for experiment in chosen:
        if not isinstance(experiment, LoadExperiment):
            raise UsageError(f"{experiment.name} sends no load between hosts. "
                             "Run it without --hosts.")
        own = experiment.workload
        if isinstance(experiment, PushExperiment):
            raise UsageError(f"{experiment.name}: push is timed on one clock, by one generator. "
                             "Run it without --hosts.")
        listening = [server.listening for server in experiment.servers]
        needs_certificate = any(each.tls for each in listening) and not own.insecure
        files = own.body or own.request_file or own.ca or own.cert
        if files or needs_certificate or any(each.unix for each in listening):
            raise UsageError(f"{experiment.name}: Unix sockets, files to send and certificates do "
                             "not reach other hosts. Use TCP, mix, body_bytes and insecure.")
    return cluster.Cluster(hosts.read(hosts_file), [s for each in chosen for s in each.servers],
                           max(point.connections for each in chosen for point in each.points))


def measure(arguments: Namespace, chosen: list[Experiment], published: list[Classic]) -> int:
    request = session.Request(chosen, arguments.argv, arguments.out, arguments.resume,
                              classics=published)
    if arguments.capacity is not None:
        request.capacity_per_s = count_option("--capacity", arguments.capacity, 1, 10**8)
    if arguments.p99_bound and not any(each.sweep == "rate" for each in chosen):
        raise UsageError(f"--p99 finds the highest rate that holds, and {chosen[0].name} does not "
                         "vary the rate. Drop it, or use c10k capacity.")
    executor = executor_for(arguments.hosts, chosen)
    if arguments.dry_run:
        dry_run.show(chosen, executor)
        return 0
    with session.opened(request, executor, Progress()) as opened:
        loop.run(opened)
        return exit_status(show_and_draw(opened.path, arguments.verbose).run)


def run(arguments: Namespace) -> int:
    chosen = experiment_file.load(arguments.experiments or ["idle"], overrides(arguments))
    return measure(arguments, chosen, [])


def reproduce(arguments: Namespace) -> int:
    chosen, published = classics.load(arguments.experiments, overrides(arguments))
    for classic in published:
        classic.scaled = sorted({note for part in chosen if part.name in classic.parts
                                 for note in limits.scale_down(part)})
        for text in classic.scaled:
            terminal.note(f"{classic.name}: {text}")
    return measure(arguments, chosen, published)


def lesson(arguments: Namespace) -> int:
    if arguments.notes:
        if arguments.name or arguments.slides or arguments.out or arguments.connections:
            raise UsageError("--notes writes the whole course into its folder, and takes no "
                             "lesson, --slides, --out or --connections.")
        return notes.write(arguments.notes)
    if arguments.slides:
        return slides.write(arguments.name, arguments.out, arguments.recorded)
    if not arguments.name:
        terminal.table(Table("Lessons", ["name", "the claim"], [
            [name, ini.read(path)["lesson"].text("claim")]
            for name, path in lessons.built_in().items()]), numbers=False)
        return 0
    chosen, content = lessons.load(arguments.name)
    terminal.screens.start()
    if arguments.recorded:
        with folder.locked_empty(path := arguments.out or folder.fresh_path(content.name)):
            teaching.copy_recording(content.name, path)
            teaching.introduce(content)
            show_and_draw(path)
        return 0
    most = None
    if arguments.connections:
        most = count_option("--connections", arguments.connections, 1, bounds.MAX_CONNECTIONS)
    teaching.fit(content, chosen, most)
    request = session.Request(chosen, arguments.argv, arguments.out, lesson=content,
                              resumable=False)
    with session.opened(request, Executor(), Progress()) as opened:
        teaching.introduce(content)
        teaching.try_first(content, chosen[0].servers[0], opened.path)
        loop.run(opened)
        shown = show_and_draw(opened.path).run
    cells = [cell for outcome in shown.outcomes for cell in outcome.cells]
    problem = ""
    if any(cell.status == "unsupported" for cell in cells):
        problem = "Some of it could not be measured here."
    elif any(cell.disturbed for cell in cells):
        problem = "The machine was busy, so the figures may be off."
    if problem and lessons.recording(content.name).is_dir():
        terminal.note(f"{problem} For the reference run: c10k lesson {content.name} --recorded")
    return exit_status(shown)
