"""Measuring one planned set: in turns where they are valid, and otherwise one after another."""
import dataclasses
import random
import secrets
import time

from ..data.experiments import BenchExperiment, DemoExperiment, LoadExperiment
from ..data.record import LoadRecord, Record, TurnsProblem
from ..data.server import Server
from ..host import limits, machine
from ..host.process import TrialError
from ..values import bounds
from . import demo, paired, trial, waitbench
from .admission import ConnectionLimits
from .executor import Executor
from .plan import PlannedSet


def in_order(servers: list[Server], repeat: int, seed: str) -> list[Server]:
    """Shuffled, and in the next repeat reversed, so that a steady drift favours none of them."""
    pair_of_repeats = (repeat + 1) // 2

    def place(server: Server) -> float:
        return random.Random(f"{seed} {pair_of_repeats} {server.name}").random()
    return sorted(servers, key=place, reverse=repeat % 2 == 0)


def identified(record: Record, planned: PlannedSet, server: Server) -> Record:
    return dataclasses.replace(record, experiment=planned.experiment.name, model=server.name,
                               x=planned.x, repeat=planned.repeat, confirms=planned.confirms)


class Measurer:
    """It remembers which servers turned out not to suit turns, or not to listen."""

    def __init__(self, executor: Executor, connection_limits: ConnectionLimits) -> None:
        self.executor = executor
        self.connection_limits = connection_limits
        self.seed = secrets.token_hex()
        # By experiment, server and x. With None for x, the problem holds at every point.
        self.problems: dict[tuple[str, str, float | None], TurnsProblem] = {}
        self.silent: dict[str, Record] = {}
        # Long sets in which a server has failed. Only a failure that comes again with no other
        # server up is surely its own.
        self.kept_apart: set[str] = set()

    def problem(self, planned: PlannedSet, server: Server) -> TurnsProblem | None:
        name = planned.experiment.name
        return (self.problems.get((name, server.name, planned.x))
                or self.problems.get((name, server.name, None)))

    def learn_from(self, record: Record, planned: PlannedSet, server: Server) -> None:
        if record.never_listened and not planned.experiment.long_sets:  # there it must come again
            self.silent[server.name] = dataclasses.replace(
                record, reason=f"not tried again: {record.reason}")
        if isinstance(record, LoadRecord) and record.turns and not record.broke:
            if problem := record.turns.problem:
                x = None if problem == "never_idle" else planned.x
                self.problems[planned.experiment.name, server.name, x] = problem

    def not_tried(self, planned: PlannedSet, server: Server) -> Record | None:
        """The record of a server that is not worth starting."""
        limit = self.connection_limits[planned.experiment.name, server.name]
        if planned.point.connections > limit.connections:
            record = trial.error_record(TrialError("limit", f"not tried: {limit.cause}"), server,
                                        planned.point.connections)
            return dataclasses.replace(record, not_tried=True)
        return self.silent.get(server.name)

    def run_trial(self, planned: PlannedSet, server: Server) -> Record:
        experiment, size = planned.experiment, planned.point.connections
        if isinstance(experiment, LoadExperiment):
            record = self.executor.run(trial.spec_of(planned, server))
            record.unbroken_because = self.problem(planned, server)
            return record
        cpu = machine.choose_cpus().server
        try:
            if isinstance(experiment, BenchExperiment):
                return waitbench.measure(experiment, server, size, cpu)
            assert isinstance(experiment, DemoExperiment)
            return demo.measure(experiment.demo, server, size, cpu)
        finally:
            machine.settle(size)

    def alone(self, planned: PlannedSet, server: Server) -> Record:
        record = self.not_tried(planned, server)
        if not record:
            try:
                record = self.run_trial(planned, server)
            except TrialError as error:
                record = trial.error_record(error, server, planned.point.connections)
            self.learn_from(record, planned, server)
        return record

    def unbroken(self, planned: PlannedSet, servers: list[Server]) -> dict[str, Record]:
        order = in_order(servers, planned.repeat, f"{self.seed} {planned.x}")
        return {server.name: self.alone(planned, server) for server in order}

    def suit_turns(self, planned: PlannedSet, servers: list[Server]) -> bool:
        if any(server.program.url or server.program.under_wine or self.problem(planned, server)
               for server in servers):
            return False
        return (self.executor.is_local and planned.may_take_turns
                and planned.experiment.name not in self.kept_apart
                and 2 <= len(servers) <= bounds.MAX_PAIRED_SERVERS
                and limits.fit_together(servers, planned.point.connections))

    def in_turns(self, planned: PlannedSet) -> dict[str, Record]:
        """If one of the servers does not suit them, only the trials that failed. The two methods
        do not give quite the same figures, so a set never has both."""
        servers = [server for server in planned.servers if not self.not_tried(planned, server)]
        if not self.suit_turns(planned, servers):
            return {}
        experiment, number = planned.experiment, time.time_ns() // 1000
        assert isinstance(experiment, LoadExperiment)
        each_has = planned if experiment.simultaneous else planned.shared(len(servers))
        specs = [trial.spec_of(each_has, server) for server in servers]
        records: dict[str, Record] = {}
        for place, record in paired.run(specs, experiment).items():
            self.learn_from(record, planned, servers[place])
            records[servers[place].name] = dataclasses.replace(record, paired_set=number)
        failed = {name: record for name, record in records.items() if record.status == "failed"}
        if failed and experiment.long_sets:
            self.kept_apart.add(experiment.name)
        if len(records) < len(servers) or any(self.problem(planned, each) for each in servers):
            return failed
        return records

    def measure(self, planned: PlannedSet) -> list[Record]:
        records = self.in_turns(planned)
        records |= self.unbroken(planned, [server for server in planned.servers
                                           if server.name not in records])
        return [identified(records[server.name], planned, server) for server in planned.servers]
