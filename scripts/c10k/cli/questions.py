"""versus and capacity: one question about servers that the command line or a file names."""
import shlex
from argparse import Namespace
from pathlib import Path

from ..analysis.conclusions import Conclusions
from ..config import experiment_file, ini, servers
from ..data.experiments import LoadExperiment
from ..errors import UsageError
from ..report.screen import terminal
from ..report.screen.progress import Progress
from ..run import loop, profile, session, versus
from ..run.executor import Executor
from ..values import quantities, words
from .commands import exit_status, given_settings, show_and_draw


def is_file_name(word: str) -> bool:
    return word.lower().endswith(".ini") and "=" not in word


def experiment_of(name: str, arguments: Namespace) -> LoadExperiment:
    """Servers on the command line join those of the file, and the first of them is the baseline."""
    files = list(filter(is_file_name, arguments.servers))
    chosen = servers.from_arguments([word for word in arguments.servers if word not in files])
    overrides = experiment_file.Overrides(given_settings(arguments), chosen)
    if len(files) > 1:
        raise UsageError(f"{name} takes one experiment file, not {len(files)}.")
    if files:
        experiment = experiment_file.for_command(name, Path(files[0]), overrides)
    else:
        experiment = experiment_file.from_options(name, overrides)
    if len(experiment.points) > 1:
        where = f"{files[0]}: {experiment.sweep}" if files else f"--{experiment.sweep}"
        raise UsageError(f"{where} takes one value here. For a sweep, use c10k run.")
    experiment.baseline = experiment.baseline or (chosen or experiment.servers)[0].name
    experiment.rerun = shlex.join(["c10k", *arguments.argv])
    return experiment


def answer(request: session.Request, arguments: Namespace) -> Conclusions:
    with session.opened(request, Executor(), Progress()) as opened:
        loop.run(opened)
        if arguments.why:
            profile.run(opened)
        concluded = show_and_draw(opened.path, arguments.verbose)
    if (opened.path / "stacks").exists():
        terminal.unbroken(f"Stacks, for a flame graph tool: {opened.path / 'stacks'}")
    return concluded


def versus_experiment(arguments: Namespace) -> LoadExperiment:
    if words.normal(arguments.rate or "") == "search":
        raise UsageError("--rate: give a number or closed. To search, use c10k capacity.")
    experiment = experiment_of("versus", arguments)
    if not experiment.shares_points:
        raise UsageError("the file's rate is search. Give --rate, or use c10k capacity.")
    only_profiles = arguments.why and not arguments.fail_on_regression
    if len(experiment.servers) < 2 and not only_profiles:
        raise UsageError("versus needs two servers, the baseline first. Try: c10k versus epoll-lt "
                         "uring")
    if arguments.budget and not experiment.budget_s:
        raise UsageError("--budget: give a time, such as 20s.")
    versus.require_enough_requests(experiment)
    return experiment


def versus_command(arguments: Namespace) -> int:
    tail_tolerance = ini.option("--tail-tolerance", arguments.tail_tolerance, quantities.share)
    request = session.Request([versus_experiment(arguments)], arguments.argv, arguments.out,
                              resumable=False)
    if arguments.fail_on_regression:
        request.gate_tail_tolerance = tail_tolerance
    concluded = answer(request, arguments)
    return concluded.gate.exit_status if concluded.gate else exit_status(concluded.run)


def capacity_command(arguments: Namespace) -> int:
    if not arguments.p99_bound and not any(map(is_file_name, arguments.servers)):
        raise UsageError("capacity needs a bound, such as --p99 10ms.")
    request = session.Request([experiment_of("capacity", arguments)], arguments.argv,
                              arguments.out, arguments.resume)
    return exit_status(answer(request, arguments).run)
