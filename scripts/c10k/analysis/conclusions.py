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
    gate: Gate | None  # None if no gate was asked for

    def found(self, outcome: Outcome) -> list[Finding]:
        return self.by_experiment[outcome.experiment.name]


def of(run: Run) -> Conclusions:
    asked = run.environment.gate_tail_tolerance
    tail_tolerance = TAIL_TOLERANCE if asked is None else asked
    concluded = Conclusions(run, {outcome.experiment.name: findings.find(outcome, tail_tolerance)
                                  for outcome in run.outcomes}, None)
    if asked is not None and run.outcomes:
        first = run.outcomes[0]
        concluded.gate = gate.of_outcome(first, concluded.found(first), tail_tolerance)
    return concluded
