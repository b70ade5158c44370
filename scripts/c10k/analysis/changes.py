"""How much each model changed between two runs. docs/comparing.md has the rule.

The trials of one repeat ran close together and share the machine's drift, so the unit of evidence
is the repeat.
"""
import dataclasses
import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from ..data import options
from ..data.experiments import LoadExperiment
from ..data.measures import CAPACITY, MEMORY, NET_P99, P99, PEAK_MEMORY, Measure
from ..data.server import Server
from ..values import requests
from . import capacity, drift, findings, stats
from .cells import Cell
from .drift import Drift, Reading
from .ratios import Evidence
from .results import Outcome, Series
from .verdicts import Finding, Tolerances, finding_of

ALWAYS_JUDGED = [P99, NET_P99, MEMORY, PEAK_MEMORY]
NO_PART_OF_THE_LOAD = {"ca", "insecure", "status", "reopen_idle", "idle_timeout", "varying", "key",
                       "connect_to"}


@dataclass
class Readings:
    """One model's, at one point."""
    before: list[Reading]
    after: list[Reading]
    disturbed: bool


def load_of(outcome: Outcome, server: Server) -> dict[str, object]:
    """What the clients do, by the key of each option. A credential may change between runs."""
    experiment = outcome.experiment
    if not isinstance(experiment, LoadExperiment):
        return {}
    workload = experiment.workload
    found: dict[str, object] = {
        row.key: value for row, value in options.given(workload) + options.given(server.listening)
        if row.key not in NO_PART_OF_THE_LOAD}
    headers = [name if name.lower() in requests.CREDENTIAL_HEADERS else name + value
               for name, _, value in (line.partition(":") for line in workload.headers)]
    return found | {"headers": sorted(headers),
                    "path": server.protocol.path or experiment.path or "/",
                    "requests": workload.requests_read and workload.requests_read.digest,
                    "cert": bool(workload.cert),
                    "body": workload.body_digest, "ramp": workload.ramp,
                    "send": server.protocol.send, "arrivals": experiment.arrivals,
                    "new_connection": experiment.new_connection}


def unlike_load(a: Outcome, b: Outcome, series: Series) -> list[str]:
    """The keys in which the load on this model differs between the runs."""
    other = next((each.server for each in b.series if each.model == series.model), series.server)
    before, after = load_of(a, series.server), load_of(b, other)
    return [key for key in before | after if before.get(key) != after.get(key)]


def shared_cells(a: Outcome, b: Outcome) -> list[tuple[Series, list[tuple[Cell, Cell]]]]:
    """For each model that both runs have, the points at which they applied the same load."""
    if a.sweep != b.sweep:
        return []
    later = {series.model: series for series in b.series}
    shared = []
    for series in a.series:
        if series.model not in later or unlike_load(a, b, series):
            continue
        pairs = []
        for cell in series.cells:
            other = later[series.model].at(cell.x)
            if other and a.point(cell.x) == b.point(cell.x):
                pairs.append((cell, other))
        shared.append((series, pairs))
    return shared


def judged_measures(a: Outcome, b: Outcome) -> list[Measure]:
    if not a.experiment.shares_points:
        return []
    return list(dict.fromkeys([*a.measures, *b.measures, *ALWAYS_JUDGED,
                               *findings.request_measures(a)]))


def readings_of(before: Cell, after: Cell, measure: Measure, controlled: bool) -> Readings | None:
    controlled = controlled and measure.timed and before.methods == after.methods
    sides = [[Reading(trial.repeat, math.log(value), drift.control_of(trial) if controlled else 0)
              for trial, value in cell.figures(measure) if value and cell.can_judge(measure)]
             for cell in (before, after)]
    disturbed = measure.timed and bool(before.disturbed or after.disturbed)
    return Readings(sides[0], sides[1], disturbed) if all(sides) else None


def mean_over_repeats(cells: list[list[Reading]], fitted: Drift) -> stats.Mean:
    """The mean over the points. Its error is that of each repeat's mean distance from them."""
    levels = []
    distances = defaultdict(list)
    for cell in cells:
        net = {each.repeat: each.value - fitted.follows * each.control for each in cell}
        levels.append(fmean(net.values()))
        for repeat, value in net.items():
            distances[repeat].append(value - levels[-1])
    return stats.Mean(fmean(levels), stats.mean([fmean(each) for each in distances.values()]).error)


def mean_reading(cells: list[list[Reading]]) -> tuple[float, float]:
    """Of the value, and of the control."""
    return (fmean(fmean(each.value for each in cell) for cell in cells),
            fmean(fmean(each.control for each in cell) for cell in cells))


def change(points: list[Readings], fitted: Drift) -> tuple[Evidence, float]:
    """B over A without the drift, and that drift."""
    before, after = [each.before for each in points], [each.after for each in points]
    (earlier, earlier_control), (later, later_control) = mean_reading(before), mean_reading(after)
    moved = later_control - earlier_control
    log_ratio = mean_over_repeats(after, fitted).minus(mean_over_repeats(before, fitted))
    of_drift = stats.Variance(fitted.variance.value * moved ** 2, fitted.variance.freedom)
    evidence = Evidence(log_ratio.minus(stats.Mean(0, of_drift)), stats.exp(later),
                        stats.exp(earlier), min(map(len, before + after)),
                        any(each.disturbed for each in points))
    return evidence, stats.exp(fitted.follows * moved)


def of_measure(measure: Measure, cells: list[tuple[Cell, Cell]],
               controlled: bool) -> dict[float | None, tuple[Evidence, float]]:
    """First over all the points. Then at each, since a change at one size would be diluted."""
    points = {before.x: readings for before, after in cells
              if (readings := readings_of(before, after, measure, controlled))}
    fitted = drift.fit([cell for each in points.values() for cell in (each.before, each.after)])
    found: dict[float | None, tuple[Evidence, float]] = {}
    if len(points) > 1:
        found[None] = change(list(points.values()), fitted)
    for x, readings in points.items():
        found[x] = change([readings], fitted)
    return found


def of_capacity(before: Series, after: Series, bound_s: float) -> Evidence | None:
    earlier, later = (capacity.of(each, bound_s) for each in (before, after))
    if not earlier.value or not later.value or any(each.floor or each.fails
                                                   for each in (earlier, later)):
        return None
    log_ratio = later.log_mean.minus(earlier.log_mean)
    return Evidence(log_ratio.with_error_of(capacity.ratio_error(later, earlier)),
                    later.value, earlier.value,
                    min(len(earlier.rates), len(later.rates)), earlier.disturbed or later.disturbed)


def between(a: Outcome, b: Outcome, tolerances: Tolerances, controlled: bool) -> list[Finding]:
    """Each model's baseline is the same model in A."""
    later = {series.model: series for series in b.series}
    bound_s = a.experiment.capacity_bound_s
    found = []
    for series, cells in shared_cells(a, b):
        for measure in judged_measures(a, b):
            for x, (evidence, drifted) in of_measure(measure, cells, controlled).items():
                finding = finding_of(a.name, series, series, measure, x, evidence, tolerances)
                found.append(dataclasses.replace(finding, drift=drifted))
        if bound_s and bound_s == b.experiment.capacity_bound_s:
            if held := of_capacity(series, later[series.model], bound_s):
                found.append(finding_of(a.name, series, series, CAPACITY, None, held, tolerances))
    return found


def overall(found: list[Finding]) -> list[Finding]:
    """One for each model and measure: over all its points, or at its only one."""
    first: dict[tuple[str, str, Measure], Finding] = {}
    for each in found:
        first.setdefault((each.experiment, each.model, each.measure), each)
    return list(first.values())
