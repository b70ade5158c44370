"""Which set to measure next, and when to stop.

Each rule decides from the results so far, so a run that was stopped resumes where it was.
"""
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean

from ..analysis import findings, gate, ratios, search, stats
from ..analysis.results import Outcome
from ..analysis.server_checks import gave_out
from ..analysis.verdicts import TAIL_TOLERANCE
from ..data.experiments import MAX_REPEATS, Experiment, SearchExperiment
from ..data.measures import Measure
from ..data.points import Point
from ..data.server import Server
from . import sizing
from .plan import PlannedSet

Results = Callable[[], Outcome]  # gives those of the experiment as they now stand

MIN_SETS = 6  # before a ratio counts as precise: fewer can look so by luck
MIN_LONG_SETS = 3
FIRST_SEARCH_TRIALS, LATER_SEARCH_TRIALS = 9, 4  # what to expect of a repeat


def missing_sets(outcome: Outcome) -> list[PlannedSet]:
    """So many repeats, and any later trial that was to be repeated. Each repeat visits the points
    in a new order."""
    experiment = outcome.experiment
    begun = {(each.model, each.x, each.repeat) for each in outcome.trials}
    done = {(each.model, each.x, each.repeat) for each in outcome.trials if not each.repeated}

    def is_missing(server: Server, point: Point, repeat: int) -> bool:
        trial = server.name, point.value(experiment.sweep), repeat
        return trial not in done and (repeat <= experiment.repeats or trial in begun)

    last = max([experiment.repeats, *(repeat for _, _, repeat in begun - done)])
    missing = []
    for repeat in range(1, last + 1):
        for point in random.sample(experiment.points, len(experiment.points)):
            servers = [each for each in experiment.servers if is_missing(each, point, repeat)]
            if servers:
                missing.append(PlannedSet(experiment, point, repeat, servers))
    return missing


def awaited_measures(outcome: Outcome) -> list[Measure]:
    """The lead first. The others only if they are steady: a tail would take minutes."""
    lead = findings.lead_measure(outcome)
    steady = [measure for measure in outcome.measures if measure.steady]
    return list(dict.fromkeys([lead, *steady]))


def means_of(outcome: Outcome, measure: Measure) -> Iterator[tuple[float | None, stats.Mean]]:
    """With their points: the ratios to the baseline or, for a single server, its own figures."""
    for series, _ in outcome.beside_baseline():
        by_point = ratios.between_servers(outcome, series, outcome.baseline, measure)
        yield from ((x, evidence.log_ratio) for x, evidence in by_point.items())
    if len(outcome.series) == 1:
        yield from ((cell.x, own) for cell in outcome.cells if (own := cell.log_mean(measure)))


def widest_intervals(outcome: Outcome) -> dict[float | None, float]:
    widest: dict[float | None, float] = defaultdict(float)
    for measure in awaited_measures(outcome):
        for x, mean in means_of(outcome, measure):
            widest[x] = max(widest[x], mean.half_width())
    return widest


def further_set(outcome: Outcome, point: Point) -> PlannedSet | None:
    """With all the servers that ran there; None if that leaves nothing to compare."""
    experiment, x = outcome.experiment, point.value(outcome.sweep)
    servers = [series.server for series in outcome.series
               if (cell := series.at(x)) and cell.worst.ran]
    if experiment.baseline_server not in servers or len(servers) < min(len(outcome.series), 2):
        return None
    repeat = 1 + max(trial.repeat for trial in outcome.trials if trial.x == x)
    return PlannedSet(experiment, point, repeat, servers)


def spent_s(outcome: Outcome, x: float | None = None) -> float:
    return math.fsum(trial.took_s for trial in outcome.trials if x in (None, trial.x))


def likely_s(outcome: Outcome, planned: PlannedSet) -> float:
    """From what the same servers took before."""
    return sum(fmean(trial.took_s for trial in outcome.trials
                     if (trial.model, trial.x) == (server.name, planned.x))
               for server in planned.servers)


def fits_budget(outcome: Outcome, planned: PlannedSet) -> bool:
    left_s = outcome.experiment.budget_s - spent_s(outcome)
    return planned.repeat <= MAX_REPEATS and likely_s(outcome, planned) <= left_s


def next_long_set(outcome: Outcome, tail_tolerance: float) -> PlannedSet | None:
    """A server is done with when a check fails, or when none is open."""
    experiment = outcome.experiment
    if all(gave_out(trial) for cell in outcome.baseline.cells for trial in cell.trials):
        return None
    checks = gate.of_outcome(outcome, findings.find(outcome, tail_tolerance), tail_tolerance).checks
    repeat = 1 + max(trial.repeat for trial in outcome.trials)
    is_vague = experiment.precision and (max(widest_intervals(outcome).values(), default=0)
                                         > math.log1p(experiment.precision))
    servers, is_open = [experiment.baseline_server], False
    for series, _ in outcome.beside_baseline():
        own = [each for each in checks if each.model == series.model]
        if any(each.cause == "failed_again" for each in own):
            continue
        servers.append(series.server)
        has_failed = any(each.result == "fail" for each in own)
        is_open |= bool(repeat <= MIN_LONG_SETS or is_vague
                        or not has_failed and any(each.is_open for each in own))
    planned = PlannedSet(experiment, experiment.points[0], repeat, servers)
    return planned if is_open and fits_budget(outcome, planned) else None


def next_open_set(outcome: Outcome) -> PlannedSet | None:
    """Of those that fit the budget, the one at the point that has had the least time. It goes by
    the intervals' width: to stop when one first excludes 1 would make false verdicts."""
    experiment = outcome.experiment
    precise = math.log1p(experiment.precision or experiment.tolerance / 3)
    widest, open_sets = widest_intervals(outcome), []
    for planned in filter(None, (further_set(outcome, point) for point in experiment.points)):
        is_open = planned.repeat <= MIN_SETS or widest[planned.x] > precise
        if is_open and fits_budget(outcome, planned):
            open_sets.append(planned)
    return min(open_sets, key=lambda each: spent_s(outcome, each.x)) if open_sets else None


def next_rates(experiment: SearchExperiment, results: Results) -> Iterator[PlannedSet]:
    """The servers of one repeat advance together, so that drift favours none."""
    for repeat in range(1, experiment.repeats + 1):
        searching = random.sample(experiment.servers, len(experiment.servers))
        while searching:
            server = searching.pop(0)
            if rate := search.next_rate(experiment, server.name, repeat, results().trials):
                yield sizing.search_set(experiment, results().trials, server, rate, repeat)
                searching.append(server)
    for server in experiment.servers:
        while rate := search.rate_to_confirm(experiment, server.name, results().trials):
            yield sizing.confirming(sizing.search_set(experiment, results().trials, server, rate,
                                                      experiment.repeats + 1))


def sets_to_measure(experiment: Experiment, results: Results,
                    gate_tail_tolerance: float | None = None) -> Iterator[PlannedSet]:
    if isinstance(experiment, SearchExperiment):
        yield from next_rates(experiment, results)
        return
    yield from missing_sets(results())
    if experiment.long_sets:
        tail_tolerance = TAIL_TOLERANCE if gate_tail_tolerance is None else gate_tail_tolerance
        while planned := next_long_set(results(), tail_tolerance):
            yield planned
        return
    while experiment.budget_s and (planned := next_open_set(results())):
        yield planned


def expected_s(outcome: Outcome, pace: float = 1) -> float:
    """The time that is left. `pace` is how many times as long as expected the sets take here."""
    experiment = outcome.experiment
    if experiment.shares_points:
        needed_s = pace * sum(planned.expected_s for planned in missing_sets(outcome))
        return max(needed_s, experiment.budget_s - spent_s(outcome))
    trials = FIRST_SEARCH_TRIALS + LATER_SEARCH_TRIALS * (experiment.repeats - 1)
    one_each_s = PlannedSet(experiment, experiment.points[0], 1, experiment.servers).expected_s
    to_confirm = len(experiment.servers) - len({each.model for each in outcome.trials
                                                if each.confirms})
    confirming_s = to_confirm * sizing.WINDOWS_TO_CONFIRM * experiment.duration_s
    return pace * (one_each_s * max(trials - len(outcome.trials) / len(experiment.servers), 0)
                   + max(confirming_s, one_each_s))
