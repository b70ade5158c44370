"""Finding how long a server takes to get warm, once for a run.

A runtime compiles its hot paths only after thousands of requests. So one process is loaded until
its cost has stopped changing, and every later one gets that much load before its trial.
"""
import dataclasses
import time
from statistics import median

from ..data.experiments import LoadExperiment, WarmUp
from ..data.record import LoadRecord
from ..data.server import Server
from ..host.process import TrialError
from . import generator, trial
from .load import Load, Target
from .trial import BURN_IN_ROUND_S as ROUND_S

MAX_S, OVER_A_SECOND = 30, 1.1
BAND = 1.15
MIN_LEVEL_ROUNDS, ENOUGH_LEVEL_ROUNDS = 8, 12
LIGHT_RATE, RESTING_PERCENT = 20, 5
RESTS_IN_A_ROW = 4  # since a compiler's backlog can be empty for a moment
MIN_MARGIN_S, MAX_MARGIN_S = 0.75, 3
# With long sets: the longest look, and the most that a set's processes get. Three sets of a server
# that never settles then take 75 s.
MAX_LOOK_S, MAX_BURN_IN_S = 8, 7
# A server that waits for a backend takes too few requests to get warm in any time that we have, so
# more sets are worth more.
MAX_WAITING_BURN_IN_S = 2


def one_round(load: Load, target: Target, cpu: int) -> LoadRecord:
    """Raises TrialError if the server fails."""
    record = generator.run(load, target, [cpu])
    if not record.ran:
        raise TrialError(record.status, record.reason or "", record.server_output or "")
    return record


def rounds_to_settle(costs: list[float]) -> int | None:
    """When it first came to its last level; None until it has stayed there for a while. One odd
    round does not count, unless it is the last and cheaper: that may begin a new level."""
    level = median(costs[-MIN_LEVEL_ROUNDS // 2:])
    smoothed = costs[:1] + [median(three) for three in zip(costs, costs[1:], costs[2:])]
    is_level = [level / BAND < cost < level * BAND for cost in smoothed]
    if not any(is_level) or costs[-1] <= level / BAND:
        return None
    first = is_level.index(True)
    needed = min(max(first, MIN_LEVEL_ROUNDS), ENOUGH_LEVEL_ROUNDS)
    has_stayed = len(costs) - first >= needed and all(is_level[2 - needed:])
    return first if has_stayed else None


def rests(busy: Load, target: Target, cpu: int, cost_us: float) -> bool:
    """A compiler with a backlog keeps the cost level for seconds, and works on under light load."""
    light = dataclasses.replace(busy, connections=1, active=1, rate=LIGHT_RATE)
    used_percent = one_round(light, target, cpu).server.cpu_percent or 0
    return used_percent < RESTING_PERCENT + 100 * LIGHT_RATE * cost_us / 1e6


def varying_routes(load: Load, target: Target, cpu: int) -> list[str]:
    """A trial's own warm-up is too short to see a reply that changes once a second."""
    if not load.workload.has_routes or load.any_body:
        return []
    light = dataclasses.replace(trial.burn_in_round(load, target.server, 0.001), connections=1,
                                active=1, rate=LIGHT_RATE, warmup_s=OVER_A_SECOND, any_body=False)
    return one_round(light, target, cpu).varying


def settle(load: Load, target: Target, cpu: int, most_s: float,
           loaded_s: float = 0) -> WarmUp | None:
    """None if its cost cannot be read. `loaded_s` is the load that it has had already."""
    server = target.server
    varying = varying_routes(load, target, cpu)
    busy = trial.burn_in_round(load, server, ROUND_S)
    costs_us: list[float] = []
    relative = []  # to the generator's own cost, which follows the speed of the machine
    rested = 0
    worked_in: list[int] = []  # the rounds after which it did not rest
    rounds, deadline = None, time.monotonic() + most_s
    while rested < RESTS_IN_A_ROW and time.monotonic() < deadline:
        record = one_round(busy, target, cpu)
        own_us, generator_us = record.server.cpu_us_per_request, record.generator.cpu_us_per_request
        if not own_us or not generator_us:
            return None
        costs_us.append(own_us)
        relative.append(own_us / generator_us)
        rounds = rounds_to_settle(relative)
        if rounds is None:
            continue
        if rests(busy, target, cpu, own_us):
            rested += 1
        else:
            rested = 0
            worked_in.append(len(costs_us))
    if rounds:  # its compiler also had the time of those looks
        rounds += sum(each <= rounds for each in worked_in)
    after_s = loaded_s + (most_s if rounds is None else rounds * ROUND_S)
    return WarmUp(server.name, rounds is not None, after_s, round(costs_us[0], 1),
                  round(median(costs_us[-MIN_LEVEL_ROUNDS:]), 1), varying)


def burn_in_s(warm_up: WarmUp) -> float:
    """With a margin, since rarer paths are compiled after the cost is level."""
    if not warm_up.after_s:
        return 0
    return warm_up.after_s + min(max(warm_up.after_s, MIN_MARGIN_S), MAX_MARGIN_S)


def with_burn_in(server: Server, time_s: float) -> Server:
    if server.program.url or server.program.is_ours:
        return server
    return dataclasses.replace(server,
                               program=dataclasses.replace(server.program, burn_in_s=time_s))


def applied(experiment: LoadExperiment) -> LoadExperiment:
    """With long sets all get the same, since a runtime's cost and memory depend on the load that it
    has had. Among many short trials, one that never settles is not waited for."""
    times_s = {server.name: server.program.burn_in_s for server in experiment.servers}
    if experiment.long_sets:
        most_s = MAX_WAITING_BURN_IN_S if experiment.simultaneous else MAX_BURN_IN_S
        found_s = [min(burn_in_s(each), most_s) for each in experiment.warm_ups]
        times_s = dict.fromkeys(times_s, max([*found_s, *times_s.values()]))
    else:
        times_s |= {each.model: burn_in_s(each) for each in experiment.warm_ups if each.settled}
    return dataclasses.replace(experiment, finds_warm_ups=False, servers=[
        with_burn_in(server, times_s[server.name]) for server in experiment.servers])
