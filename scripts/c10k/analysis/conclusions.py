"""All that is concluded from a run. It is worked out once, and every table and figure shows it."""
from dataclasses import dataclass

from . import findings, gate
from .gate import Gate
from .results import Outcome, Run
from .verdicts import TAIL_TOLERANCE, Finding


@dataclass
class Conclusions:
    run: Run
    by_experiment: dict[str, list[Finding]]
    checked: dict[str, Gate]  # by experiment, for those with one point

    def found(self, outcome: Outcome) -> list[Finding]:
        return self.by_experiment[outcome.experiment.name]

    def checks(self, outcome: Outcome) -> Gate:
        return self.checked.get(outcome.experiment.name, Gate())

    @property
    def gate(self) -> Gate | None:
        """None if no gate was asked for."""
        if self.run.environment.gate_tail_tolerance is None or not self.run.outcomes:
            return None
        return self.checks(self.run.outcomes[0])


def of(run: Run) -> Conclusions:
    asked = run.environment.gate_tail_tolerance
    tail_tolerance = TAIL_TOLERANCE if asked is None else asked
    concluded = Conclusions(run, {}, {})
    for outcome in run.outcomes:
        name = outcome.experiment.name
        concluded.by_experiment[name] = found = findings.find(outcome, tail_tolerance)
        if outcome.experiment.shares_points and len(outcome.xs) == 1:
            concluded.checked[name] = gate.of_outcome(outcome, found, tail_tolerance)
    return concluded
