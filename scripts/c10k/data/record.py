"""One trial's record: a line of trials.jsonl. docs/programs.md describes every field.

loadgen/output/record.c writes most of a LoadRecord, and a test checks that the two agree.
"""
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from ..values import secrets
from . import typed
from .typed import Rows, optional

SCHEMA = 1
NOTABLE_STEAL_PERCENT = 5  # of the CPUs, which is enough to disturb a trial
Status = Literal["ok", "generator_limited", "overloaded", "limit", "unsupported", "failed"]
Method = Literal["paired", "unbroken", "simultaneous"]
TurnsProblem = Literal["never_idle", "cpu_outside", "slow_drain"]  # see loadgen/trial/turns.h
Uncounted = Literal["children", "other_listener"]  # see loadgen/output/record.c

# From best to worst, with the letter that marks such a point in a figure.
STATUSES: dict[Status, str] = {"ok": "", "generator_limited": "G", "overloaded": "O", "limit": "L",
                               "unsupported": "U", "failed": "F"}


class Histogram(Rows):
    """A latency in ns, and its count."""
    width = 2


class TurnRows(Rows):
    """A turn's round, its completed requests, cpu_ns, p50_ns, and whether it was set aside."""
    width = 5

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return ((*row[:-1], bool(row[-1])) for row in super().__iter__())


@dataclass
class Settings:
    url: str | None = None
    address: str | None = None
    rate_per_s: float | None = None
    arrivals: str | None = None
    seed: int | None = None
    duration_s: float | None = None
    warmup_s: float | None = None
    timeout_s: float | None = None
    pipeline: int | None = None
    new_connection: bool | None = None
    requests_per_connection: int | None = None
    method: str | None = None
    body_bytes: int | None = None


@dataclass
class Connections:
    asked: int = 0
    verified: int | None = None
    active: int | None = None
    lost: int | None = None
    reopened: int | None = None
    ended: dict[str, int] = optional({})  # by cause


@dataclass
class Requests:
    scheduled: int = 0
    completed: int = 0
    failed: int = 0
    unanswered: int = 0


@dataclass
class Latency:
    min: float | None = None
    p50: float | None = None
    p90: float | None = None
    p99: float | None = None
    p99_9: float | None = None
    max: float | None = None
    mean: float | None = None


@dataclass
class LatencyFlags:
    lower_bound: list[str] = field(default_factory=list)
    rough: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Part:
    """Some of a trial's requests."""
    scheduled: int
    completed: int
    failed: int
    latency_us: Latency
    latency_flags: LatencyFlags


@dataclass
class NetPart:
    p50_us: float | None = None
    p99_us: float | None = None


@dataclass(kw_only=True)
class RequestKind(Part):
    path: str
    method: str
    weight: float
    unanswered: int
    reply_bytes: int | None = None
    net_latency: NetPart | None = optional()
    own_name: str | None = field(default=None, metadata={"name": "name"})
    routes: int = 1  # more, for the rare ones together

    def __post_init__(self) -> None:
        self.path = secrets.in_target(self.path)  # 0.2.0 stored more of it

    @property
    def name(self) -> str:
        return self.own_name or f"{self.method} {self.path}"


@dataclass(kw_only=True)
class RampStep(Part):
    time_s: float
    offered_per_s: float
    rate_per_s: float
    unanswered: int


@dataclass(kw_only=True)
class SlowClients(Part):
    clients: int
    send_bytes_per_s: int | None
    read_bytes_per_s: int | None
    unfinished: int


@dataclass
class Heartbeats:
    interval_s: float
    sent: int
    answered: int
    skipped: int


@dataclass
class Tls:
    version: str
    cipher: str
    verified: bool
    handshakes: int
    timed: int
    handshake_us: Latency


@dataclass
class Deliveries:
    """A delivery is one message to one subscriber. The costs are for each one that was received."""
    kind: str
    expected: int
    received: int
    lost: int
    late: int
    polls: int
    slow_subscribers: int
    dropped: int | None
    cpu_us: float | None
    syscalls: float | None
    bytes: float | None
    request_bytes: float | None
    last_us: Latency
    read_lag_us: Latency

    @property
    def bytes_both_ways(self) -> float | None:
        if self.bytes is None:
            return None
        return self.bytes + (self.request_bytes or 0)


@dataclass
class NetLatency:
    """Without the requests that a pause of the machine may have delayed."""
    p50_us: float | None = None
    p99_us: float | None = None
    set_aside_percent: float | None = None
    histogram_ns: Histogram = field(default_factory=Histogram)


@dataclass
class Stalls:
    """The server's own, among so many requests that met no long pause of the machine."""
    count: int
    computing: int  # those in which it used its CPU, and did not sleep
    among: int
    longest_us: float | None


@dataclass
class Turns:
    length_s: float
    problem: TurnsProblem | None
    rows: TurnRows
    slot: int  # its place on c10k-paired's command line


@dataclass
class SendLag:
    p50: float | None = None
    p99: float | None = None
    max: float | None = None


@dataclass
class ServerUsage:
    cpu_percent: float | None = None
    cpu_us_per_request: float | None = None
    rss_bytes: int | None = None
    peak_rss_bytes: int | None = None
    virtual_bytes: int | None = None
    page_table_bytes: int | None = None
    kernel_bytes: int | None = None
    rss_bytes_per_connection: float | None = None
    kernel_bytes_per_connection: float | None = None
    memory_bytes_per_connection: float | None = None
    data_bytes_over_time: list[int] = field(default_factory=list)
    connections: int | None = None
    accepted_by_worker: list[int] = field(default_factory=list)
    context_switches: int | None = None
    context_switches_per_request: float | None = None
    wakeups: int | None = None
    wakeups_per_request: float | None = None
    events_per_wakeup: float | None = None
    syscalls_per_request: float | None = None
    user_percent: float | None = None
    processes: int | None = None
    threads: int | None = None
    uncounted: Uncounted | None = None  # why these figures may leave out some of its work
    system: str | None = None
    found: str | None = None  # the name of its process, if nobody gave its id

    @property
    def workers_percents(self) -> list[float]:
        """Of the connections, the largest share first."""
        total = sum(self.accepted_by_worker)
        return sorted((100 * each / total for each in self.accepted_by_worker if total),
                      reverse=True)

    @property
    def busiest_worker_percent(self) -> float | None:
        return max(self.workers_percents, default=None)


@dataclass
class GeneratorUsage:
    io: str | None = None
    pacing: str | None = None
    shares_core: bool | None = None
    workers: int | None = None
    cpu_percent: float | None = None
    cpu_us_per_request: float | None = None
    busy_percent: float | None = None
    longest_stall_us: float | None = None
    rss_bytes: int | None = None


@dataclass
class Noise:
    disturbed: bool = False
    steal_percent: float | None = None
    other_load_percent: float | None = None


@dataclass(kw_only=True)
class Record:
    """What every kind of trial has."""
    experiment: str = ""
    model: str = ""
    x: float = 0
    repeat: int = 0
    attempt: int = 1
    repeated: bool = False  # a later line replaces this one
    paired_set: int | None = optional()  # the same for servers that took turns with each other
    # Only in folders of 0.2.0 and before: a trial of the baseline that was made for this one alone.
    control: "Record | None" = optional()

    schema: int = SCHEMA
    version: str | None = optional()
    status: Status
    reason: str | None = None
    warnings: list[str] = field(default_factory=list)
    connections: Connections = field(default_factory=Connections)
    noise: Noise = field(default_factory=Noise)

    server_command: str | None = None
    server_output: str | None = None  # for the terminal. It is stored only by 0.2.0 and before.
    load_command: str | None = None
    program: str = optional("")  # a fingerprint of the server's files
    never_listened: bool = optional(False)
    not_tried: bool = optional(False)  # since it is known not to fit
    # Only in folders of 0.2.0: from the one long set, which had other connections than the rest.
    long_lived: bool = optional(False)
    confirms: bool = optional(False)  # the long trial in which a capacity must be kept
    took_s: float = optional(0)  # its share of its set's time, which counts against a budget

    @property
    def broke(self) -> bool:
        """Whether it ended without holding its connections, or without right replies."""
        return self.status in ("failed", "limit")

    @property
    def ran(self) -> bool:
        return not self.broke and self.status != "unsupported"


@dataclass(kw_only=True)
class LoadRecord(Record):
    """From c10k-load or c10k-paired. A trial that could not be run has one too, with no figures."""
    settings: Settings = field(default_factory=Settings)
    rate_per_s: float | None = None
    connect_s: float | None = None
    reply_bytes: int | None = None
    wrong_status: int | None = None
    requests: Requests = field(default_factory=Requests)
    faults: dict[str, int] = field(default_factory=dict)
    latency_us: Latency = field(default_factory=Latency)
    latency_flags: LatencyFlags = field(default_factory=LatencyFlags)
    send_lag_us: SendLag = field(default_factory=SendLag)
    server: ServerUsage = field(default_factory=ServerUsage)
    generator: GeneratorUsage = field(default_factory=GeneratorUsage)
    histogram_ns: Histogram = field(default_factory=Histogram)
    timeline_us: list[float | None] = optional([])
    net_latency: NetLatency = field(default_factory=NetLatency)
    stalls: Stalls | None = None
    window_unix_us: list[int] = optional([])
    statuses: dict[str, int] = field(default_factory=dict)
    by_request: list[RequestKind] = optional([])
    varying: list[str] = optional([])  # routes, whose replies were found to
    beyond_wait_us: Latency | None = optional()
    passed_over: int | None = optional()
    ramp: list[RampStep] = optional([])
    slow_clients: SlowClients | None = optional()
    heartbeats: Heartbeats | None = optional()
    tls: Tls | None = optional()
    deliveries: Deliveries | None = optional()
    turns: Turns | None = optional()

    # From the runner.
    generator_hosts: list[str] = optional([])
    workers_command: str | None = optional()
    simultaneous: bool = optional(False)  # the set's other servers had their load meanwhile
    unbroken_because: TurnsProblem | None = optional()

    @property
    def measured_by(self) -> Method:
        if self.simultaneous:
            return "simultaneous"
        return "paired" if self.turns else "unbroken"

    @property
    def watched_s(self) -> float:
        """From the first request to the last reply, with other servers' turns."""
        if not self.window_unix_us:
            return self.settings.duration_s or 0
        return (self.window_unix_us[-1] - self.window_unix_us[0]) / 1e6

    @property
    def parts(self) -> dict[str, Part]:
        """Those of its requests that were also timed apart, by name."""
        found: dict[str, Part] = {kind.name: kind for kind in self.by_request}
        if self.slow_clients:
            found["slow clients"] = self.slow_clients
        return found

    @property
    def commonest(self) -> RequestKind | None:
        single = [kind for kind in self.by_request if kind.routes == 1]
        return max(single, key=lambda kind: kind.weight) if single else None


@dataclass(kw_only=True)
class BenchRecord(Record):
    """From c10k-waitbench, and from timing it with hyperfine."""
    test: str
    method: str | None = optional()
    kind: str | None = optional()
    asked: int | None = optional()
    size: int | None = optional()
    operations: int | None = optional()
    waits: int | None = optional()
    reads: int | None = optional()
    operation_us: float | None = optional()
    cpu_us_per_operation: float | None = optional()
    own_clock_us: float | None = optional()
    set_up_s: float | None = optional()


@dataclass(kw_only=True)
class DemoRecord(Record):
    """From c10k-demo."""
    count: float
    said: str | None = optional()


def kind_of(fields: dict[str, Any]) -> type[Record]:
    if "test" in fields:
        return BenchRecord
    return DemoRecord if "count" in fields else LoadRecord


typed.has_kinds(Record, kind_of)


def that_count(records: list[Record]) -> list[Record]:
    """Of one experiment. The last line for a trial replaces any earlier one."""
    return list({(each.model, each.x, each.repeat): each for each in records}.values())


def unmeasured(status: Status, reason: str | None, connections: int) -> LoadRecord:
    return LoadRecord(status=status, reason=reason, connections=Connections(connections, 0))
