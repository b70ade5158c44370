"""Trying the servers before the first set: whether they can be up together, how long they take to
get warm, and what load they take."""
import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..data import allowances
from ..data.experiments import LoadExperiment, WarmUp
from ..data.record import LoadRecord
from ..data.server import Server
from ..host import launch, machine, process
from ..host.process import TrialError
from ..text import listing
from . import generator, trial, warm_up
from .listener import Listener
from .load import Load, Target, load_at

LOOPBACK = ("127.0.0.1", "::1", "localhost")
LIGHT_S, MAX_LIGHT_RATE = 0.2, 100
PEAK_S, MAX_PEAK_ACTIVE = 0.5, 512
FULL_PERCENT = 80  # of its CPU
MORE_ACTIVE, WORTHWHILE_GAIN = 4, 2


@dataclass
class Seen:
    """Of one server."""
    failure: LoadRecord | None = None
    warm_up: WarmUp | None = None
    latency_s: float = 0  # of a request that meets no other
    cpu_us: float = 0  # for a request: at its peak, if that was looked for
    peak_per_s: float = 0
    peak_active: int = trial.BURN_IN_ACTIVE  # the connections that it takes to reach that
    processes: int = 0


def is_elsewhere(server: Server) -> bool:
    """Such a server gets no more load than was asked for."""
    return bool(server.program.url) and server.reached_at not in LOOPBACK


def needs_warming(experiment: LoadExperiment, server: Server) -> bool:
    program = server.program
    return experiment.finds_warm_ups and not (
        program.is_ours or is_elsewhere(server) or program.burn_in_s)


@dataclass
class Player:
    """A server that is up."""
    experiment: LoadExperiment
    target: Target
    seen: Seen
    serving: launch.Serving | None
    loaded_s: float = 0
    most_active: int = MAX_PEAK_ACTIVE  # that are worth trying

    @property
    def load(self) -> Load:
        return load_at(self.experiment, self.experiment.points[0], self.target.server, 1)

    def closed_loop(self, active: int, duration_s: float) -> Load:
        """Unbatched, as an open loop is."""
        self.loaded_s += duration_s
        return dataclasses.replace(trial.burn_in_round(self.load, self.target.server, duration_s),
                                   connections=active, active=active, batching=False)

    def light_load(self) -> Load:
        load = self.closed_loop(1, LIGHT_S)
        if is_elsewhere(self.target.server):
            load.rate, load.arrivals = min(self.load.rate or 1, MAX_LIGHT_RATE), "uniform"
        return load

    def ask_lightly(self, cpu: int) -> None:
        record = warm_up.one_round(self.light_load(), self.target, cpu)
        latency = record.latency_us
        self.seen.latency_s = ((latency.mean if record.by_request else latency.p50) or 0) / 1e6
        self.seen.cpu_us = self.seen.cpu_us or record.server.cpu_us_per_request or 0
        self.seen.processes = record.server.processes or 0

    def check_allowances(self, cpu: int) -> None:
        """Only the generator knows the routes' names."""
        allow = self.experiment.allow
        if self.experiment.long_sets and any(allowances.read(line).route for line in allow):
            record = warm_up.one_round(self.light_load(), self.target, cpu)
            allowances.require_routes(allow, [kind.name for kind in record.by_request])

    def find_peak(self, cpu: int) -> None:
        """A server that waits for a backend needs many connections to reach it."""
        experiment, seen = self.experiment, self.seen
        if not experiment.sizes_rate or any(map(is_elsewhere, experiment.servers)):
            return
        if not experiment.sizes_connections or experiment.workload.slow_clients:
            self.most_active = min(self.most_active, experiment.points[0].active)
            seen.peak_active = min(seen.peak_active, self.most_active)
        last = warm_up.one_round(self.closed_loop(seen.peak_active, PEAK_S), self.target, cpu)
        seen.peak_per_s = max(seen.peak_per_s, last.rate_per_s or 0)
        seen.cpu_us = last.server.cpu_us_per_request or 0
        while (last.server.cpu_percent or 0) < FULL_PERCENT and seen.peak_active < self.most_active:
            load = self.closed_loop(min(MORE_ACTIVE * seen.peak_active, self.most_active), PEAK_S)
            before_per_s = seen.peak_per_s
            last = generator.run(load, self.target, [cpu])
            if not last.broke:  # which is its limit, unless it has died. The next step shows that.
                seen.peak_per_s = max(before_per_s, last.rate_per_s or 0)
            if seen.peak_per_s < WORTHWHILE_GAIN * before_per_s:
                self.most_active = seen.peak_active
                return
            seen.peak_active = load.active

    def get_warm(self, cpu: int) -> None:
        server = self.target.server
        if not needs_warming(self.experiment, server):
            return
        if self.seen.peak_per_s:
            server = dataclasses.replace(server, program=dataclasses.replace(
                server.program, burn_in_active=self.seen.peak_active))
        most_s = warm_up.MAX_LOOK_S if self.experiment.long_sets else warm_up.MAX_S
        with process.moved(self.target.pid, machine.choose_cpus().server, cpu):
            self.seen.warm_up = warm_up.settle(
                self.load, dataclasses.replace(self.target, server=server), cpu, most_s,
                self.loaded_s)

    def take(self, step: Callable[["Player", int], None], cpu: int) -> None:
        if not self.seen.failure:
            with noting_failure(self.seen, self.target.server):
                step(self, cpu)
            if self.seen.failure and self.serving:
                trial.add_server_details(self.seen.failure, self.serving)


@contextlib.contextmanager
def noting_failure(seen: Seen, server: Server) -> Iterator[None]:
    try:
        yield
    except TrialError as error:
        seen.failure = trial.error_record(error, server, 0)


def start(experiment: LoadExperiment, server: Server, seen: Seen,
          stack: contextlib.ExitStack) -> Player:
    player = Player(experiment, Target(server, 0), seen, None)
    with noting_failure(seen, server):
        trial.check_path(server, player.load)
        if not server.program.url:
            player.serving = stack.enter_context(launch.serving(
                server, [machine.choose_cpus().server], player.load.connections))
            player.target = generator.target_of(server, player.serving)
    return player


def play(experiment: LoadExperiment, servers: list[Server]) -> dict[str, Seen]:
    """With all of them up at once."""
    found, cpu = {server.name: Seen() for server in servers}, machine.choose_cpus().generator
    with contextlib.ExitStack() as stack:
        players = [start(experiment, server, found[server.name], stack) for server in servers]
        for player in players:
            player.take(Player.check_allowances, cpu)
        if any(needs_warming(experiment, server) for server in servers):
            for player in players:
                player.take(Player.find_peak, cpu)
            machine.on_both_cpus(lambda player, own_cpu: player.take(Player.get_warm, own_cpu),
                                 players)
        for player in players:
            player.take(Player.find_peak, cpu)
            player.take(Player.ask_lightly, cpu)
    return found


def failures(found: dict[str, Seen]) -> dict[str, LoadRecord]:
    """A server that cannot run here, or cannot hold the connections, says so in its first trial."""
    return {name: seen.failure for name, seen in found.items()
            if seen.failure and seen.failure.status == "failed"}


def cast(experiment: LoadExperiment) -> list[Server]:
    """The servers of which there is something to learn."""
    if any(server.listening.push for server in experiment.servers):
        return []
    if experiment.long_sets:
        return experiment.servers
    others = [server for server in experiment.servers
              if not server.program.is_ours and not server.program.url]
    may_clash = others if len(others) > 1 and experiment.allows_turns else []
    return [server for server in experiment.servers
            if server in may_clash or needs_warming(experiment, server)]


def blamed(experiment: LoadExperiment, servers: list[Server],
           found: dict[str, Seen]) -> tuple[dict[str, LoadRecord], dict[str, LoadRecord]]:
    """The failures that are the servers' own, and those that come of being up together: they do
    not happen alone, and come again in company. `found` gets what was seen of each alone."""
    in_company = failures(found)
    if len(servers) < 2:
        return in_company, {}
    for server in servers:
        if server.name in in_company:
            found |= play(experiment, [server])
    fine_alone = [server for server in servers if not found[server.name].failure]
    if len(fine_alone) > 1 and any(server.name in in_company for server in fine_alone):
        if clashing := failures(play(experiment, fine_alone)):
            return failures(found), clashing
    return in_company, {}


def rehearse(experiment: LoadExperiment,
             listener: Listener) -> tuple[LoadExperiment, dict[str, Seen]]:
    servers = cast(experiment)
    if cold := [server.label for server in servers if needs_warming(experiment, server)]:
        listener.note(f"Warming {listing(cold)} first.")
    found = play(experiment, servers)
    failed, clashing = blamed(experiment, servers, found)
    for name, record in (failed | clashing).items():
        listener.warm_up_failed(name, record, is_alone=name in failed)
    is_apart = clashing or failed and experiment.long_sets
    return dataclasses.replace(
        experiment, warm_ups=[seen.warm_up for seen in found.values() if seen.warm_up],
        failed_warm_ups={name: record.reason or "" for name, record in failed.items()},
        fail_together=list(clashing), method="unbroken" if is_apart else experiment.method), found
