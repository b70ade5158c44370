"""An experiment's findings: each model against the baseline, at each point."""
import dataclasses
import math
from statistics import geometric_mean

from ..data.measures import (CAPACITY, CPU_PER_REQUEST, NET_P50, NET_P99, P50, P99, Measure,
                             for_request)
from . import capacity, ratios, stats
from .results import Outcome, Series
from .verdicts import TAIL_TOLERANCE, Finding, Tolerances, finding_of


def lead_measure(outcome: Outcome) -> Measure:
    """The first that it names. A closed loop fills every server's core, so there a share of it
    gives way to its stand-in."""
    if outcome.experiment.capacity_bound_s:
        return CAPACITY
    first = outcome.measures[0]
    is_closed = not outcome.experiment.points[0].rate
    if is_closed and first.stand_in is CPU_PER_REQUEST and first.stand_in in outcome.measures:
        return CPU_PER_REQUEST
    return first


def latencies(outcome: Outcome) -> list[Measure]:
    """Beside a busy process about half of the requests meet a pause, so the raw p50 is luck: that
    of one Express program ranged from 99 to 264 µs, and its net p50 from 63 to 73."""
    if outcome.experiment.long_sets and any(cell.disturbed for cell in outcome.cells):
        return [P50, NET_P50, P99, NET_P99]
    return [P50, P99, NET_P99]


def judged_measures(outcome: Outcome) -> list[Measure]:
    """Those that it names, and both tails whenever it shows a latency."""
    named = outcome.measures
    if any(measure.shows_tails for measure in named):
        return list(dict.fromkeys([*named, *latencies(outcome)[1:]]))
    return named


def request_measures(outcome: Outcome) -> list[Measure]:
    """Those of each kind of request, if there is a mix."""
    names = dict.fromkeys(kind.name for cell in outcome.cells for trial in cell.loads
                          for kind in trial.by_request)
    if len(names) < 2:
        return []
    return [for_request(measure, name) for name in names for measure in latencies(outcome)]


def of_capacity(outcome: Outcome, series: Series, tolerances: Tolerances) -> Finding | None:
    """A repeat gives every server the same due times, so the ratios are taken within repeats."""
    bound_s = outcome.experiment.capacity_bound_s
    own, base = capacity.of(series, bound_s), capacity.of(outcome.baseline, bound_s)
    shared = [(rate, base.rates[repeat]) for repeat, rate in own.rates.items()
              if repeat in base.rates]
    if not shared or own.fails or base.fails:
        return None
    log_ratio = stats.mean([math.log(rate / base_rate) for rate, base_rate in shared])
    evidence = ratios.Evidence(log_ratio.with_error_of(capacity.ratio_error(own, base)),
                               geometric_mean(rate for rate, _ in shared),
                               geometric_mean(rate for _, rate in shared), len(shared),
                               own.disturbed or base.disturbed)
    finding = finding_of(outcome.name, series, outcome.baseline, CAPACITY, None, evidence,
                         tolerances)
    if own.floor or base.floor:
        return dataclasses.replace(finding, obstacle="only_a_floor")
    return finding


def find(outcome: Outcome, tail_tolerance: float = TAIL_TOLERANCE) -> list[Finding]:
    experiment, baseline = outcome.experiment, outcome.baseline
    tolerances = Tolerances(experiment.tolerance, tail_tolerance)
    others = [series for series in outcome.series if series is not baseline]
    found: list[Finding] = []
    if experiment.capacity_bound_s:
        found += filter(None, (of_capacity(outcome, series, tolerances) for series in others))
    if not experiment.shares_points:
        return found
    for measure in [*judged_measures(outcome), *request_measures(outcome)]:
        for series in others:
            by_point = ratios.between_servers(outcome, series, baseline, measure)
            found += [finding_of(outcome.name, series, baseline, measure, x, evidence, tolerances)
                      for x, evidence in by_point.items()]
    return found
