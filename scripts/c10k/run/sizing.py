"""Settings that nobody chose, made large enough not to be the server's limit.

A connection carries one request at a time, so by Little's law a rate keeps rate times latency of
them busy.
"""
import dataclasses
import math

from ..analysis.capacity import REQUESTS_FOR_P99
from ..data.experiments import SearchExperiment
from ..data.record import LoadRecord, Record
from ..data.server import Server
from .plan import PlannedSet

SPARE_FACTOR = 3  # for random arrivals, and for latency that rises with the load
MAX_CONNECTIONS = 10_000
# A search's window must show a queue that grows, and hold enough requests for a p99.
BOUNDS_IN_WINDOW, MAX_WINDOW_S = 10, 10
# A rate that is 1% too high makes a queue of one bound in a hundred bounds' time.
WINDOWS_TO_CONFIRM, MAX_CONFIRMING_S = 10, 60


def connections_for(sends_per_s: float, latency_s: float) -> int:
    return min(math.ceil(SPARE_FACTOR * sends_per_s * latency_s), MAX_CONNECTIONS)


def search_set(experiment: SearchExperiment, trials: list[Record], server: Server, rate: float,
               repeat: int) -> PlannedSet:
    """Before its first trial, all that is known of a server's latency is the bound."""
    point, bound_s = dataclasses.replace(experiment.points[0], rate=rate), experiment.p99_bound_s
    if experiment.sizes_connections:
        seen_s = [each.latency_us.mean / 1e6 for each in trials if isinstance(each, LoadRecord)
                  and each.model == server.name and each.latency_us.mean]
        needed = connections_for(rate / point.pipeline, min([bound_s / 2, *seen_s]))
        if needed > point.connections:
            point = dataclasses.replace(point, connections=needed, active=needed)
    planned = PlannedSet(experiment, point, repeat, [server])
    if experiment.sizes_window:
        wanted_s = max(BOUNDS_IN_WINDOW * bound_s, REQUESTS_FOR_P99 / rate)
        planned.window_s = round(max(experiment.duration_s, min(wanted_s, MAX_WINDOW_S)), 2)
    return planned


def confirming(planned: PlannedSet) -> PlannedSet:
    window_s = max(min(WINDOWS_TO_CONFIRM * planned.duration_s, MAX_CONFIRMING_S),
                   planned.duration_s)
    return dataclasses.replace(planned, confirms=True, window_s=round(window_s, 2))
