"""run --dry-run: the checks, and a list of the trials."""
import itertools

from ..analysis import results
from ..data.experiments import Experiment, LoadExperiment
from ..data.points import Point
from ..data.server import Server
from ..report.screen import terminal
from ..run import admission, load, stop_rules
from ..run.executor import Executor


def rate_words(experiment: Experiment, point: Point) -> str:
    if not experiment.shares_points:
        return "search"
    if isinstance(experiment, LoadExperiment) and experiment.rates_are_shares:
        return f"{point.rate}%"
    return str(point.rate or "closed")


def trial_words(experiment: Experiment, point: Point, server: Server, repeat: int) -> str:
    path = "/"
    if isinstance(experiment, LoadExperiment):
        path = experiment.workload.route_words or load.path_at(experiment, point, server)
    parts = [server.label, f"{point.connections} connections", f"{point.active} active",
             f"rate {rate_words(experiment, point)}", f"pipeline {point.pipeline}", path]
    if point.cores > 1:
        parts.append(f"{point.cores} cores")
    return f"{experiment.name}: {', '.join(parts)}, repeat {repeat}"


def show(chosen: list[Experiment], executor: Executor) -> None:
    connection_limits = admission.check(chosen, executor, terminal.note)
    count = 0
    for experiment in chosen:
        for repeat, point, server in itertools.product(range(1, experiment.repeats + 1),
                                                       experiment.points, experiment.servers):
            text = trial_words(experiment, point, server, repeat)
            if point.connections > connection_limits[experiment.name, server.name].connections:
                text += " (too large)"
            terminal.say(text)
            count += 1
    total = f"{count} {'trial' if count == 1 else 'trials'}"
    if any(experiment.budget_s for experiment in chosen):
        total += ", and more while a ratio is not yet precise"
    expected_s = sum(stop_rules.expected_s(results.make_outcome(each, [])) for each in chosen)
    terminal.say(f"{total}, about {expected_s:.0f} s. Nothing was run.")
