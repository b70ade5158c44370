"""How an experiment's axis, points and values are named."""
import re

from ...analysis.cells import Estimate
from ...analysis.results import Outcome
from ...data.experiments import BenchExperiment, PushExperiment
from ...data.measures import Measure
from ...data.points import SWEEPS
from ...text import printable, show

PUSH_WORDS = {"open connections": "subscribers", "connections": "subscribers",
              "requests/s": "messages/s", "replies": "messages", "reply": "message",
              "requests": "deliveries", "request": "delivery", "connection": "subscriber",
              "active clients": "subscribers"}


def in_own_terms(outcome: Outcome, text: str) -> str:
    """A fixed text about requests, as it reads for this experiment."""
    if not isinstance(outcome.experiment, PushExperiment):
        return text
    return re.sub("|".join(PUSH_WORDS), lambda match: PUSH_WORDS[match[0]], text)


def axis(outcome: Outcome) -> str:
    experiment = outcome.experiment
    if isinstance(experiment, BenchExperiment):
        return "socket pairs" if experiment.descriptors_each == 2 else "descriptors"
    return printable(experiment.x_name or in_own_terms(outcome, SWEEPS[outcome.sweep].axis))


def noun(outcome: Outcome, measure: Measure) -> str:
    if measure.is_count and outcome.experiment.y_name:
        return printable(outcome.experiment.y_name)
    if measure.push_noun and isinstance(outcome.experiment, PushExperiment):
        return measure.push_noun
    return measure.noun


def tick(outcome: Outcome, x: float) -> str:
    return show(x, SWEEPS[outcome.sweep].unit)


def phrase(outcome: Outcome, x: float) -> str:
    if isinstance(outcome.experiment, BenchExperiment):
        return f"{tick(outcome, x)} {axis(outcome)}"
    text = in_own_terms(outcome, SWEEPS[outcome.sweep].phrase).format(tick(outcome, x))
    return re.sub(r"^(1 \w+)s$", r"\1", text)


def value(estimate: Estimate, unit: str) -> str:
    text = show(estimate.value, unit)
    if estimate.lower_bound:
        return f">{text}"
    return f"~{text}" if estimate.rough else text


def capitalised(noun: str) -> str:
    return noun if re.match(r"p\d", noun) else noun[:1].upper() + noun[1:]
