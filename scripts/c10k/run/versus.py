"""The plan of c10k versus: a load that fits the servers, and a few long sets."""
import dataclasses
import time

from ..data.experiments import SHARE_OF_PEAK, LoadExperiment, PushExperiment
from ..errors import UsageError
from . import rehearsal, sizing, warm_up
from .listener import Listener
from .plan import PlannedSet
from .rehearsal import Seen
from .stop_rules import MIN_LONG_SETS

BUDGET_S, REPORT_S = 180, 5
SET_S, MIN_WINDOW_S = 10, 0.1
MIN_REQUESTS, MIN_MESSAGES = 50, 1  # in one trial
MIN_UNBROKEN_S = 1  # for a ramp or a slow client
MOST_OF_ANY_PEAK = 2 / 3
MIN_CONNECTIONS = 20
# For gunicorn's CPU, five sets gave ±4% with no renewal, and ±1.4% with this or with 50.
REQUESTS_PER_CONNECTION = 200
MIN_WAIT_S, MAX_OTHERS_SHARE = 0.005, 0.05  # of the CPU


def fitted_rate(experiment: LoadExperiment, seen: dict[str, Seen], is_gate: bool) -> LoadExperiment:
    """A server that is far slower than the baseline is measured at a rate that it can take. In a
    gate it is left to fall behind, since that is the regression."""
    peak_per_s = seen[experiment.baseline_server.name].peak_per_s
    if not peak_per_s:
        return experiment
    rate = SHARE_OF_PEAK * peak_per_s
    if not is_gate:
        rate = min(rate, *(MOST_OF_ANY_PEAK * each.peak_per_s for each in seen.values()
                           if each.peak_per_s))
    point = dataclasses.replace(experiment.points[0], rate=float(f"{rate:.2g}"))
    active = seen[experiment.baseline_server.name].peak_active
    servers = [dataclasses.replace(server, program=dataclasses.replace(server.program,
                                                                       burn_in_active=active))
               for server in experiment.servers]
    return dataclasses.replace(experiment, points=[point], servers=servers,
                               peak_per_s=round(peak_per_s, 1))


def fitted_connections(experiment: LoadExperiment, seen: dict[str, Seen]) -> LoadExperiment:
    """All the servers get the number that the slowest needs."""
    point, slowest_s = experiment.points[0], max(each.latency_s for each in seen.values())
    if not experiment.sizes_connections or not point.rate or experiment.workload.slow_clients:
        return experiment
    rate = max([point.rate, *experiment.workload.ramp])
    count = max(MIN_CONNECTIONS, sizing.connections_for(rate / point.pipeline, slowest_s),
                seen[experiment.baseline_server.name].peak_active)
    return dataclasses.replace(experiment, points=[
        dataclasses.replace(point, connections=count, active=count)])


def with_renewals(experiment: LoadExperiment, seen: dict[str, Seen]) -> LoadExperiment:
    """Which worker gets which connection is luck, and would last for a whole set."""
    baseline, workload = experiment.baseline_server, experiment.workload
    has_workers = seen[baseline.name].processes > 2 and not baseline.program.is_ours
    is_http = not baseline.protocol.send and not baseline.listening.websocket
    is_chosen = experiment.new_connection or workload.requests_per_connection
    if not has_workers or not is_http or is_chosen or not experiment.sizes_connections:
        return experiment
    return dataclasses.replace(experiment, workload=dataclasses.replace(
        workload, requests_per_connection=REQUESTS_PER_CONNECTION))


def at_once_if_they_wait(experiment: LoadExperiment, seen: dict[str, Seen]) -> LoadExperiment:
    """A turn must outlast its requests' wait, and the machine drifts meanwhile. But servers that
    hardly use the CPU need no turns."""
    rate = experiment.points[0].rate
    shares = sorted(rate * each.cpu_us / 1e6 for each in seen.values())
    wait = min(each.latency_s for each in seen.values()) >= MIN_WAIT_S
    return dataclasses.replace(experiment, simultaneous=bool(
        wait and shares[0] and sum(shares[1:]) <= MAX_OTHERS_SHARE and experiment.allows_turns))


def first_set(experiment: LoadExperiment, window_s: float) -> PlannedSet:
    return PlannedSet(dataclasses.replace(experiment, duration_s=window_s, sizes_window=False,
                                          long_sets=True),
                      experiment.points[0], 1, experiment.servers)


def least_window_s(experiment: LoadExperiment) -> float:
    point, window_s = experiment.points[0], MIN_WINDOW_S
    if requests_per_s := experiment.timed_per_s(point):
        window_s = max(window_s, MIN_REQUESTS / requests_per_s)
    if isinstance(experiment, PushExperiment):
        window_s = max(window_s, MIN_MESSAGES / point.rate)
    if first_set(experiment, window_s).may_take_turns and not experiment.simultaneous:
        return window_s * len(experiment.servers)
    return max(window_s, MIN_UNBROKEN_S)


def fitted_window(experiment: LoadExperiment, spent_s: float = 0) -> LoadExperiment:
    """Only a budget that the user gave makes the sets shorter."""
    window_s, least_s = float(SET_S), least_window_s(experiment)
    if experiment.budget_s:
        overhead_s = first_set(experiment, 0).expected_s
        for_each_s = first_set(experiment, 1).expected_s - overhead_s
        share_s = experiment.budget_s / (MIN_LONG_SETS + 1)  # a set takes longer than its window
        window_s = min(window_s, (share_s - overhead_s) / for_each_s)
    planned = first_set(experiment, round(max(window_s, least_s), 2))
    budget_s = experiment.budget_s or round(max(BUDGET_S - REPORT_S - spent_s,
                                                (MIN_LONG_SETS + 1) * planned.expected_s))
    assert isinstance(planned.experiment, LoadExperiment)
    return dataclasses.replace(planned.experiment, budget_s=budget_s)


def require_enough_requests(experiment: LoadExperiment) -> None:
    """Judged by what was asked, before a server starts."""
    point = experiment.points[0]
    if experiment.sizes_rate or not (requests_per_s := experiment.timed_per_s(point)):
        return
    window_s = MIN_REQUESTS / requests_per_s
    set_s = window_s * len(experiment.servers)
    if window_s > MIN_WINDOW_S and 2 * set_s > (experiment.budget_s or BUDGET_S):
        raise UsageError(f"at {point.rate:g} a second, a window of {MIN_REQUESTS} requests takes "
                         f"{window_s:.3g} s, and the budget is too short to compare any. Raise "
                         f"--rate, or give --budget {(MIN_LONG_SETS + 1) * set_s:.0f}s.")


def prepared(experiment: LoadExperiment, is_gate: bool, listener: Listener) -> LoadExperiment:
    started = time.monotonic()
    experiment, seen = rehearsal.rehearse(experiment, listener)
    if seen:
        experiment = fitted_rate(experiment, seen, is_gate)
        for fit in (fitted_connections, with_renewals, at_once_if_they_wait):
            experiment = fit(experiment, seen)
    experiment = dataclasses.replace(warm_up.applied(experiment), sizes_rate=False,
                                     sizes_connections=False)
    return fitted_window(experiment, time.monotonic() - started)
