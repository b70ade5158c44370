"""A set that is yet to be measured, and how long it should take."""
from dataclasses import dataclass

from ..data.experiments import Experiment, LoadExperiment
from ..data.points import Point
from ..data.server import Server

START_S = 0.05
# To open and close one connection.
CONNECTION_S, THREAD_S, HANDSHAKE_S = 5e-5, 1e-4, 1e-3


@dataclass
class PlannedSet:
    experiment: Experiment
    point: Point
    repeat: int
    servers: list[Server]
    long_lived: bool = False
    window_s: float = 0  # if it is not the experiment's

    @property
    def x(self) -> float:
        return self.point.value(self.experiment.sweep)

    @property
    def duration_s(self) -> float:
        return self.window_s or self.experiment.window_s(self.point)

    @property
    def may_take_turns(self) -> bool:
        """Not in the long set, where a stall that comes by the clock must meet a request."""
        return (isinstance(self.experiment, LoadExperiment) and self.experiment.allows_turns
                and not self.long_lived)

    @property
    def expected_s(self) -> float:
        total_s = sum(self.duration_s + overhead_s(self.experiment, self.point, server)
                      for server in self.servers)
        if self.may_take_turns:  # and then two get warm at a time
            total_s -= sum(server.program.burn_in_s for server in self.servers[1::2])
        return total_s

    def describe(self) -> str:
        swept = self.experiment.x_name.partition(":")[0] or self.experiment.sweep
        who = f"{len(self.servers)} servers" if len(self.servers) > 1 else self.servers[0].label
        return f"{self.experiment.name}: {who}, {swept} {self.x:,.0f}, repeat {self.repeat}"


def overhead_s(experiment: Experiment, point: Point, server: Server) -> float:
    """What a trial takes besides its window."""
    each_s = CONNECTION_S
    if server.footprint.tasks_per_connection:
        each_s += THREAD_S
    if server.listening.tls:
        each_s += HANDSHAKE_S
    warmup_s = experiment.warmup_s if isinstance(experiment, LoadExperiment) else 0
    return START_S + server.program.burn_in_s + warmup_s + each_s * point.connections
