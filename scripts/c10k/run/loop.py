"""The one loop over sets. A stop rule gives the next, and it is measured and stored."""
import time

from ..data.experiments import Experiment
from ..data.record import Record
from ..host.process import TrialError
from . import stop_rules
from .measurer import Measurer
from .plan import PlannedSet
from .session import Session

STEADYING_S = 10  # of time as expected, so that the first sets do not swing the pace


class Loop:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.measurer = Measurer(session.executor, session.connection_limits)
        self.left_s = {each.name: stop_rules.expected_s(session.outcome(each))
                       for each in session.experiments}
        self.started = self.last_set_ended = time.monotonic()
        self.expected_so_far_s = 0.0

    def announce(self, planned: PlannedSet) -> None:
        pace = ((time.monotonic() - self.started + STEADYING_S)
                / (self.expected_so_far_s + STEADYING_S))
        self.left_s[planned.experiment.name] = stop_rules.expected_s(
            self.session.outcome(planned.experiment), pace)
        self.session.listener.set_started(planned.describe(), sum(self.left_s.values()))
        self.expected_so_far_s += planned.expected_s

    def stop_if_hopeless(self, records: list[Record]) -> None:
        """The set is kept, and marked for --resume to measure."""
        if any(record.status == "failed" for record in records):
            if problem := self.session.executor.fatal_problem():
                for record in records:
                    record.repeated = True
                self.session.append(records)
                raise TrialError("failed", f"the run stops: {problem}")

    def measure(self, planned: PlannedSet) -> None:
        self.announce(planned)
        records = self.measurer.measure(planned)
        now = time.monotonic()
        for record in records:
            record.took_s = round((now - self.last_set_ended) / len(records), 4)
        self.last_set_ended = now
        self.stop_if_hopeless(records)
        self.session.append(records)
        self.session.listener.set_finished(records, planned.experiment.capacity_bound_s)

    def run(self, experiment: Experiment) -> None:
        for planned in stop_rules.sets_to_measure(experiment,
                                                  lambda: self.session.outcome(experiment),
                                                  self.session.gate_tail_tolerance):
            self.measure(planned)
        self.left_s[experiment.name] = 0


def run(session: Session) -> None:
    """Measures what the folder lacks."""
    loop = Loop(session)
    session.listener.begin()
    try:
        for experiment in session.experiments:
            loop.run(experiment)
    finally:
        session.listener.end()
