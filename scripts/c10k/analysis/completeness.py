"""How much a run has done of the repeats that it must have. A budget may add more."""
from typing import NamedTuple

from ..data.experiments import Experiment, SearchExperiment
from ..data.record import Record
from . import search
from .results import Run


class Count(NamedTuple):
    done: int
    planned: int  # a search counts as one, and a server's last includes the confirmation

    @property
    def whole(self) -> bool:
        return self.done >= self.planned


def count_done(experiment: Experiment, trials: list[Record]) -> int:
    final = [trial for trial in trials if not trial.repeated and trial.repeat <= experiment.repeats]
    if isinstance(experiment, SearchExperiment):
        searches = {(trial.model, trial.repeat) for trial in final}
        return sum(search.next_rate(experiment, model, repeat, trials) is None
                   and (repeat < experiment.repeats
                        or not search.rate_to_confirm(experiment, model, trials))
                   for model, repeat in searches)
    return len({(trial.model, trial.x, trial.repeat) for trial in final})


def count(run: Run) -> Count:
    done = sum(count_done(outcome.experiment, outcome.trials) for outcome in run.outcomes)
    planned = sum(len(each.servers) * len(each.points) * each.repeats
                  for each in run.environment.experiments)
    return Count(done, planned)
