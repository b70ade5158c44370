"""A set that is yet to be measured, and how long it should take."""
from dataclasses import dataclass, replace

from ..data.experiments import Experiment, LoadExperiment
from ..data.points import Point
from ..data.server import Server
from ..host import launch

MIN_SENDS_PER_S = 50  # below this a short turn holds too few requests
MAX_CLOSED_LOOP_ACTIVE = 500  # with more, starting and stopping them fills much of a turn
START_S = 0.05
# To open and close one connection.
CONNECTION_S, THREAD_S, HANDSHAKE_S = 5e-5, 1e-4, 1e-3


@dataclass
class PlannedSet:
    experiment: Experiment
    point: Point
    repeat: int
    servers: list[Server]
    confirms: bool = False
    window_s: float = 0  # if it is not the experiment's

    @property
    def x(self) -> float:
        return self.point.value(self.experiment.sweep)

    @property
    def duration_s(self) -> float:
        return self.window_s or self.experiment.window_s(self.point)

    @property
    def may_take_turns(self) -> bool:
        """As far as the load tells. A slow call is an event in one unbroken window."""
        point = self.point
        if not isinstance(self.experiment, LoadExperiment) or not self.experiment.allows_turns:
            return False
        if point.cores > 1 or point.slow_calls or launch.processes_for(point.connections) > 1:
            return False
        if point.rate:
            return self.experiment.simultaneous or point.rate / point.pipeline >= MIN_SENDS_PER_S
        return point.active <= MAX_CLOSED_LOOP_ACTIVE

    def shared(self, servers: int) -> "PlannedSet":
        """In a long set each process lives through the window, and the servers share it."""
        if self.experiment.long_sets:
            return replace(self, window_s=round(self.duration_s / servers, 3))
        return self

    @property
    def expected_s(self) -> float:
        window_s = (self.shared(len(self.servers)) if self.may_take_turns else self).duration_s
        total_s = sum(window_s + overhead_s(self.experiment, self.point, server)
                      for server in self.servers)
        if self.may_take_turns:  # and then two get warm at a time
            total_s -= sum(server.program.burn_in_s for server in self.servers[1::2])
        return total_s

    def describe(self) -> str:
        swept = self.experiment.x_name.partition(":")[0] or self.experiment.sweep
        who = f"{len(self.servers)} servers" if len(self.servers) > 1 else self.servers[0].label
        which = f"for {self.duration_s:g} s" if self.confirms else f"repeat {self.repeat}"
        return f"{self.experiment.name}: {who}, {swept} {self.x:,.0f}, {which}"


def overhead_s(experiment: Experiment, point: Point, server: Server) -> float:
    """What a trial takes besides its window."""
    each_s = CONNECTION_S
    if server.footprint.tasks_per_connection:
        each_s += THREAD_S
    if server.listening.tls:
        each_s += HANDSHAKE_S
    warmup_s = experiment.warmup_s if isinstance(experiment, LoadExperiment) else 0
    return START_S + server.program.burn_in_s + warmup_s + each_s * point.connections
