"""The search for a server's capacity: which rate to try next.

The rates lie on one grid, so that repeats and servers share points. The next rate follows from
the records so far, so a stopped search resumes where it was.
"""
import math

from ..data.experiments import SearchExperiment
from ..data.record import LoadRecord, Record
from . import capacity
from .capacity import STEPS_PER_DOUBLING, holds

FIRST_STRIDE, LATER_STRIDE = 32, 2  # a later repeat starts from the result of the one before
MAX_CONFIRMATIONS = 4
LOWEST, HIGHEST = 2 * STEPS_PER_DOUBLING, 23 * STEPS_PER_DOUBLING  # 4 and 8 million a second


def step_of(rate: float) -> int:
    return round(math.log2(rate) * STEPS_PER_DOUBLING)


def next_step(tried: dict[int, bool], start: int, stride: int) -> int | None:
    """Strides that double find a rate that holds and one that does not. Then halve the gap."""
    if not tried:
        return start
    held = max((step for step in tried if tried[step]), default=None)
    failed = min((step for step in tried if held is None or step > held), default=None)
    if held is not None and failed is not None:
        return (held + failed) // 2 if failed - held > 1 else None
    stride = min(stride * 2 ** (len(tried) - 1), FIRST_STRIDE)
    step = max(min(tried) - stride, LOWEST) if held is None else min(held + stride, HIGHEST)
    return None if step in tried else step


def no_rate_would_help(trial: LoadRecord) -> bool:
    if trial.status == "failed":
        return not trial.requests.completed
    return not trial.ran


def own_trials(model: str, trials: list[Record]) -> list[LoadRecord]:
    return [each for each in trials
            if isinstance(each, LoadRecord) and each.model == model and not each.repeated]


def next_rate(experiment: SearchExperiment, model: str, repeat: int,
              trials: list[Record]) -> float | None:
    """From the experiment's trials so far. None when that repeat's search is over."""
    own = [each for each in own_trials(model, trials) if not each.confirms]
    now = [each for each in own if each.repeat == repeat]
    if any(map(no_rate_would_help, now)):
        return None
    bound_s = experiment.p99_bound_s
    held_before = [each.x for each in own if each.repeat == repeat - 1 and holds(each, bound_s)]
    tried = {step_of(each.x): holds(each, bound_s) for each in now}
    if held_before:
        step = next_step(tried, step_of(max(held_before)), LATER_STRIDE)
    else:
        step = next_step(tried, step_of(experiment.points[0].rate), FIRST_STRIDE)
    return None if step is None else float(f"{2 ** (step / STEPS_PER_DOUBLING):.3g}")


def rate_to_confirm(experiment: SearchExperiment, model: str, trials: list[Record]) -> float | None:
    """After the searches; None when one has been kept, or none will be. A rate at the very edge
    holds only every other time, so it starts a step under the lowest that a search found. Each
    miss lowers it by twice as many steps."""
    found = capacity.of_trials(own_trials(model, trials), experiment.p99_bound_s)
    missed = len(found.not_kept)
    if (not experiment.needs_confirming or found.kept or not found.found or found.fails
            or missed >= MAX_CONFIRMATIONS):
        return None
    edge = min([*found.found.values(), *(trial.x for trial in found.not_kept)])
    return float(f"{edge / 2 ** (2 ** missed / STEPS_PER_DOUBLING):.3g}")
