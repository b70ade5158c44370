"""c10k versus has no duration of its own. It follows from the budget and the rate."""
import dataclasses

from ..data.experiments import ENOUGH_REQUESTS, LoadExperiment, PushExperiment
from ..errors import UsageError
from . import plan, stop_rules

SETS_IN_BUDGET, WARM_SETS_IN_BUDGET = 40, 9  # the second where starting takes longer than a window
MIN_DURATION_S = 0.1
MIN_REQUESTS, MIN_MESSAGES = 50, 1  # in one window, where the budget has no room for more
MIN_UNBROKEN_S = 1  # for a ramp or a slow client
MIN_LONG_S, MIN_LONG_REQUESTS = 10, 5000
LONG_SHARE = 0.5  # of the budget, at most
MODELS_BUDGET_S, BUDGET_EACH_S, MAX_BUDGET_EACH_S = 20, 26, 70


def default_budget_s(experiment: LoadExperiment) -> float:
    """Other servers than our models must be warmed, for every set, and watched for stalls."""
    all_ours = all(server.program.is_ours for server in experiment.servers)
    if all_ours:
        return MODELS_BUDGET_S
    burn_in_s = max(server.program.burn_in_s for server in experiment.servers)
    needed_s = MIN_LONG_S + burn_in_s + stop_rules.MIN_SETS * burn_in_s
    return round(min(max(BUDGET_EACH_S, needed_s), MAX_BUDGET_EACH_S)) * len(experiment.servers)


def long_window_s(experiment: LoadExperiment) -> float:
    """0 if no stall could be counted, or if the budget is too short to spare the time."""
    rate, servers = experiment.points[0].rate, experiment.servers
    if not rate or not experiment.allows_turns or all(each.program.is_ours for each in servers):
        return 0
    spare_s = LONG_SHARE * experiment.budget_s / len(servers)
    if spare_s < MIN_LONG_S:
        return 0
    return round(min(max(MIN_LONG_S, MIN_LONG_REQUESTS / rate), spare_s), 2)


def fitted(experiment: LoadExperiment) -> LoadExperiment:
    """Many short sets, unless starting a server or gathering enough requests takes longer."""
    experiment = dataclasses.replace(experiment, duration_s=0, sizes_window=False,
                                     budget_s=experiment.budget_s or default_budget_s(experiment))
    point, servers = experiment.points[0], experiment.servers
    empty_set = plan.PlannedSet(experiment, point, 1, servers)
    long_s, overhead_s = long_window_s(experiment), empty_set.expected_s / len(servers)
    long_set_s = dataclasses.replace(empty_set, long_lived=True, window_s=long_s).expected_s
    share_s = (experiment.budget_s - (long_set_s if long_s else 0)) / len(servers)
    duration_s = max(MIN_DURATION_S, share_s / SETS_IN_BUDGET,
                     min(overhead_s, share_s / WARM_SETS_IN_BUDGET - overhead_s))
    if not experiment.allows_turns or any(server.program.url for server in servers):
        duration_s = max(duration_s, MIN_UNBROKEN_S)

    if isinstance(experiment, PushExperiment):
        duration_s = max(duration_s, MIN_MESSAGES / point.rate)

    if requests_per_s := experiment.timed_per_s(point):
        enough_s = min(ENOUGH_REQUESTS / requests_per_s, share_s / stop_rules.MIN_SETS)
        duration_s = max(duration_s, enough_s, MIN_REQUESTS / requests_per_s)
    return dataclasses.replace(experiment, duration_s=round(duration_s, 2), long_window_s=long_s)


def require_enough_requests(experiment: LoadExperiment) -> None:
    """Judged by what was asked, before a server starts: a long warm-up never ends a run."""
    experiment = fitted(experiment)
    point, servers = experiment.points[0], experiment.servers
    requests_per_s = experiment.timed_per_s(point)
    if not requests_per_s:
        return
    window_s = MIN_REQUESTS / requests_per_s
    set_s = sum(window_s + plan.overhead_s(experiment, point, server) for server in servers)
    if window_s > MIN_DURATION_S and 2 * set_s > experiment.budget_s:
        raise UsageError(f"at {point.rate:g} a second, a window of {MIN_REQUESTS} requests takes "
                         f"{window_s:.3g} s, and the budget is too short to compare any. Raise "
                         f"--rate, or give --budget {stop_rules.MIN_SETS * set_s + 1:.0f}s.")
