"""What to measure: a type for each kind of experiment. docs/experiments.md describes the keys."""
import dataclasses
import math
import shlex
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from ..values import bounds, quantities, secrets, words
from . import allowances, measures, typed
from .measures import MEASURES, Measure
from .options import Option
from .points import Point, Sweep
from .record import Method
from .server import Server, Switch, Text
from .traffic import Traffic
from .typed import optional

MAX_REPEATS = 100
ENOUGH_REQUESTS, MAX_GROWN_WINDOW_S = 150, 30  # in one trial
# For versus. At a low rate most of the CPU time goes on waking up, which hides a change. Near the
# peak, queues make the latency noisy.
SHARE_OF_PEAK = 1 / 3
METHODS: list[Method] = ["paired", "unbroken"]


def read_figures(text: str) -> list[str]:
    names = quantities.words(text) or [""]
    return list(dict.fromkeys(map(words.one_of(MEASURES), names)))


def read_method(text: str) -> Method:
    if text.upper() in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
        raise ValueError(f"this is paired or unbroken. For {text.upper()}, use request_method (-X)")
    return words.one_of(METHODS)(text)


def read_needed_rate(text: str) -> float:
    return quantities.within(quantities.rate(text), 4, bounds.MAX_RATE_PER_S, text)


@dataclass
class WarmUp:
    """How a fresh process's CPU per request changed under a closed loop."""
    model: str
    settled: bool
    after_s: float  # when it reached its last level or, if it did not settle, the time it was given
    cold_us: float
    warm_us: float
    varying: list[str] = optional([])  # the routes whose replies did


@dataclass(kw_only=True)
class Experiment:
    name: str
    title: Text = ""
    servers: list[Server]
    sweep: Sweep
    points: list[Point]
    duration_s: Annotated[float, Option(
        quantities.seconds, "T", "each trial's window, such as 500ms or 2s; without it, long "
        f"enough for {ENOUGH_REQUESTS} requests", default="1s",
        commands=("run", "capacity"))] = optional(0)
    repeats: Annotated[int, Option(
        quantities.counter(1, MAX_REPEATS), "N", "trials for each point, or searches for each "
        "server", default="3", commands=("run", "capacity"), replaces=("budget",))] = optional(0)
    budget_s: Annotated[float, Option(
        quantities.seconds_or_zero, "T", "add sets until then, while the answer is open",
        commands=("run", "versus"))] = optional(0)
    precision: Annotated[float, Option(
        quantities.share, "P%", "how well CPU and p50 must be known to stop early",
        commands=("run", "versus"))] = optional(0)
    tolerance: Annotated[float, Option(
        quantities.share, "P%", "smaller differences count as the same",
        default="5%")] = optional(0.05)
    allow: Annotated[list[str], Option(
        allowances.checked_lines, "[ROUTE:]MEASURE=LIMIT", "what one check lets pass, such as "
        "cpu=20%, /pay:p99=60ms or memory=any; may be repeated", many=True,
        commands=("versus",), conceal=allowances.concealed)] = optional([])
    baseline: Annotated[str, Option(
        words.line, "NAME", "the server that the others are compared with; default: epoll-lt, or "
        "else the first", commands=("run",))] = optional("")
    versus: Annotated[list[str], Option(quantities.words)] = optional([])
    figures: Annotated[list[str], Option(
        read_figures, default="cpu_percent, cpu_us_per_request, p50_us, p99_us")] = optional([])
    fit: Switch = optional(False)  # sizes that the machine cannot hold are marked, and not refused
    # steps: each server against the one before it. map: with other such experiments, in one grid.
    shown_as: Annotated[str, Option(words.one_of(["steps", "map"]))] = optional("")
    panel: Text = optional("")
    x_name: Text = optional("")
    y_name: Text = optional("")
    rerun: str = optional("")  # the command for this one alone
    secrets: dict[str, str] = optional({})  # a short digest of each {env:NAME} that it uses
    warm_ups: list[WarmUp] = optional([])
    failed_warm_ups: dict[str, str] = optional({})  # the reason, by server
    fail_together: list[str] = optional([])  # the servers that work only while no other is up
    # As in versus: servers that take turns share one window, all their CPU time in it counts, and
    # sets are added while a check is unresolved.
    long_sets: bool = optional(False)
    long_window_s: float = optional(0)  # only in folders of 0.2.0: that of the one long set

    # Whether the servers meet at the same points, where each can be set against the baseline.
    shares_points: ClassVar[bool] = True

    @property
    def baseline_server(self) -> Server:
        """Fixed beforehand, so that no result has a say in it."""
        by_name = {server.name: server for server in self.servers}
        for name in (self.baseline, *self.versus[:1], "epoll-lt", "epoll"):
            if name in by_name:
                return by_name[name]
        return self.servers[0]

    @property
    def measures(self) -> list[Measure]:
        return [MEASURES[name] for name in self.figures if name in MEASURES] or [measures.P50]

    @property
    def sweeps_sizes(self) -> bool:
        """A server's noise is then pooled over the points. Another sweep can change it manyfold."""
        return self.sweep in ("connections", "in_progress") and len(self.points) > 1

    @property
    def capacity_bound_s(self) -> float:
        """The p99 under which it finds each server's highest rate; 0 if it does not."""
        return 0

    @property
    def needed_per_s(self) -> float:
        """The capacity with which a design suits; 0 if that is not asked."""
        return 0

    @property
    def descriptors_each(self) -> int:
        """That one process opens for a connection."""
        return 1

    def window_s(self, point: Point) -> float:
        return self.duration_s

    def point_at(self, x: float) -> Point | None:
        return next((point for point in self.points if point.value(self.sweep) == x), None)

    def cap(self, connections: int) -> None:
        """Lowers the points that have more."""
        capped = [dataclasses.replace(point, connections=min(point.connections, connections),
                                      active=min(point.active, connections))
                  for point in self.points]
        self.points = list(dict.fromkeys(capped))

    def as_stored(self) -> "Experiment":
        """Without what belongs to this machine and this command line."""
        return dataclasses.replace(self, rerun="", servers=[
            dataclasses.replace(server, program=server.program.as_stored())
            for server in self.servers])


@dataclass(kw_only=True)
class LoadExperiment(Experiment, Traffic):
    """Requests from c10k-load to a server."""
    method: Annotated[Method, Option(
        read_method, "M", "paired (short turns, wherever they are valid) or unbroken",
        default="paired", commands=("run",))] = optional("unbroken")
    p99_bound_s: Annotated[float, Option(
        quantities.seconds_or_zero, "T", "the bound under which a rate holds, such as 10ms",
        flag="--p99", commands=("run", "capacity"))] = optional(0)
    needed_rate: Annotated[float, Option(
        read_needed_rate, "R", "the rate that a server must hold to suit",
        commands=("run", "capacity"))] = optional(0)
    share_cores: Annotated[bool, Option(
        words.boolean, caption=lambda _: "the generator on the server's cores if none is spare"
    )] = optional(False)
    rates_are_shares: bool = optional(False)  # percentages, until scaled_to has made them rates
    finds_warm_ups: bool = optional(False)  # until they have been found
    simultaneous: bool = optional(False)  # in place of turns, all get their load at once
    peak_per_s: float = optional(0)  # of the baseline, if the rate was chosen from it
    # Nobody chose these, so they are fitted to the servers.
    sizes_rate: bool = optional(False)
    sizes_connections: bool = optional(False)
    sizes_window: bool = optional(False)

    @property
    def capacity_bound_s(self) -> float:
        return self.p99_bound_s if self.sweep == "rate" else 0

    @property
    def needed_per_s(self) -> float:
        return self.needed_rate

    @property
    def allows_turns(self) -> bool:
        return self.method == "paired" and not self.workload.needs_unbroken_load

    def as_stored(self) -> Experiment:
        """A short body could be guessed from a quick digest."""
        body_digest = secrets.mark(self.workload.body_digest)
        return Experiment.as_stored(dataclasses.replace(
            self, workload=dataclasses.replace(self.workload, body_digest=body_digest)))

    def timed_per_s(self, point: Point) -> float:
        """How many latencies a second of its window gives; 0 in a closed loop."""
        return point.rate

    def window_s(self, point: Point) -> float:
        if not self.sizes_window or not point.rate:
            return self.duration_s
        enough_s = math.ceil(100 * ENOUGH_REQUESTS / self.timed_per_s(point)) / 100
        return max(self.duration_s, min(enough_s, MAX_GROWN_WINDOW_S))

    def scaled_to(self, capacity_per_s: float) -> "LoadExperiment":
        rates = [float(f"{point.rate * capacity_per_s / 100:.3g}") for point in self.points]
        points = [dataclasses.replace(point, rate=rate) for point, rate in zip(self.points, rates)]
        return dataclasses.replace(self, rates_are_shares=False, points=list(dict.fromkeys(points)))


@dataclass(kw_only=True)
class PushExperiment(LoadExperiment):
    """Every connection subscribes, and the rate is that of the messages that go to all of them."""

    @property
    def allows_turns(self) -> bool:
        return False

    def timed_per_s(self, point: Point) -> float:
        return point.rate * point.connections


@dataclass(kw_only=True)
class SearchExperiment(LoadExperiment):
    """A search for each server's capacity, which starts from the rate of the one point."""
    search: bool = True  # marks this kind in environment.json
    needs_confirming: bool = optional(False)  # in a long trial, which 0.2.0 did not have

    shares_points: ClassVar[bool] = False

    @property
    def allows_turns(self) -> bool:
        return False

    def point_at(self, x: float) -> Point | None:
        return dataclasses.replace(self.points[0], rate=x) if self.points else None


@dataclass(kw_only=True)
class BenchExperiment(Experiment):
    """c10k-waitbench, which needs no server. Its wait calls take the place of the servers."""
    bench: Annotated[list[str], Option(shlex.split)]  # its arguments
    timer: Annotated[str, Option(words.one_of(["own", "hyperfine"]))] = "own"

    @property
    def descriptors_each(self) -> int:
        return 2 if {"socketpair", "chain"} & set(self.bench) else 1


@dataclass(kw_only=True)
class DemoExperiment(Experiment):
    """A demonstration of c10k-demo, which takes the place of the generator."""
    demo: Text


def kind_of(fields: dict[str, Any]) -> type[Experiment]:
    for mark, kind in (("bench", BenchExperiment), ("demo", DemoExperiment),
                       ("search", SearchExperiment)):
        if fields.get(mark):
            return kind
    servers = typed.loader_for(list[Server])(fields.get("servers", []))
    if all(server.listening.push for server in servers):
        return PushExperiment
    return LoadExperiment


typed.has_kinds(Experiment, kind_of)
