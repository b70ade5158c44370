"""What can be summarised, judged and drawn. A measure carries what is special about it."""
import math
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from typing import Any, Literal

from ..text import printable
from .record import BenchRecord, DemoRecord, LoadRecord, Record, Status


@dataclass(frozen=True, eq=False)
class Measure:
    name: str  # in experiment files, summary.csv and findings.json
    field: str  # where it is in a trial's record
    noun: str
    unit: str
    question: str
    _: KW_ONLY
    kind: type[Record] = LoadRecord
    better: Literal["lower", "higher", "neither"] = "lower"
    percentile: float = 0  # of the latency
    net: bool = False  # of the machine's pauses
    tail: bool = False  # a few requests set it, so that a short run knows it only roughly
    steady: bool = False  # every set knows it well, so that a run can wait for it to be precise
    shows_tails: bool = False  # whoever asks for it is told about the tail too
    stand_in: "Measure | None" = None  # says the same, and says it better
    part: "Measure | None" = None  # is shown where the whole could not be measured
    in_push: "Measure | None" = None  # takes its place when messages are pushed
    push_noun: str = ""
    result_at: Status = "ok"  # a trial with this status gives it too
    most: float = math.inf  # that it can be
    is_count: bool = False  # zero is a value like any other, and the experiment names it
    is_a_copy: bool = False  # of a figure that is judged under its own request's name
    request: str = ""  # the one kind of request that it is about, such as GET /pay

    @property
    def timed(self) -> bool:
        """Whether it follows the machine's speed, as counts and memory do not."""
        return self.unit in ("us", "%", "/s", " s")

    @property
    def is_rough(self) -> bool:
        """Whether a set has too few requests to know it to a few percent."""
        return self.tail or bool(self.request)

    @property
    def from_trials(self) -> bool:
        """Whether each trial has a value of it."""
        return bool(self.field)

    def of(self, record: Record) -> float | None:
        if not self.from_trials or not isinstance(record, self.kind):
            return None
        value: Any = record
        if self.request and isinstance(record, LoadRecord):
            value = record.parts.get(self.request)
        for name in self.field.split("."):
            if value is None:
                return None
            value = getattr(value, name)
        return None if value is None else float(value)

    def is_lower_bound(self, record: Record) -> bool:
        """Whether it is a percentile that lands among requests that got no reply."""
        if not self.percentile or not isinstance(record, LoadRecord):
            return False
        flags = record.parts[self.request].latency_flags if self.request else record.latency_flags
        return self.field.removeprefix("latency_us.") in flags.lower_bound


CPU_PER_DELIVERY = Measure(
    "cpu_us_per_delivery", "deliveries.cpu_us", "CPU per delivery", "us",
    "How much CPU does a delivery cost?", steady=True)
LAST_DELIVERY = Measure(
    "last_delivery_us", "deliveries.last_us.p50", "time to the last subscriber", "us",
    "How long until the last subscriber has the message?")
CPU_PER_REQUEST = Measure(
    "cpu_us_per_request", "server.cpu_us_per_request", "CPU per request", "us",
    "How much CPU does a request cost?", steady=True, in_push=CPU_PER_DELIVERY)
CPU_SHARE = Measure(
    "cpu_percent", "server.cpu_percent", "CPU share", "%",
    "How much of a core does the server use?", stand_in=CPU_PER_REQUEST)
NET_P50 = Measure(
    "net_p50_us", "net_latency.p50_us", "net p50", "us",
    "What is p50 without the machine's pauses?", percentile=50, net=True)
P50 = Measure(
    "p50_us", "latency_us.p50", "p50 latency", "us", "How long does the median request wait?",
    percentile=50, steady=True, shows_tails=True, stand_in=NET_P50)
P90 = Measure(
    "p90_us", "latency_us.p90", "p90 latency", "us",
    "How long do the slowest 10% of requests wait?", percentile=90)
NET_P99 = Measure(
    "net_p99_us", "net_latency.p99_us", "net p99", "us",
    "What is p99 without the machine's pauses?", percentile=99, net=True, tail=True,
    in_push=LAST_DELIVERY)
P99 = Measure(
    "p99_us", "latency_us.p99", "p99 latency", "us",
    "How long do the slowest 1% of requests wait?", percentile=99, tail=True, shows_tails=True,
    stand_in=NET_P99)
P99_9 = Measure(
    "p99_9_us", "latency_us.p99_9", "p99.9 latency", "us",
    "How long does one request in 1,000 wait?", percentile=99.9, tail=True)
COMMONEST_P99 = Measure(
    "commonest_p99_us", "commonest.latency_us.p99", "p99 latency of the commonest request", "us",
    "What do the other requests do to the commonest one?", tail=True, is_a_copy=True)
SET_ASIDE = Measure(
    "set_aside_percent", "net_latency.set_aside_percent", "share set aside", "%",
    "How many requests met a pause of the machine?", better="neither", most=100)
REPLY_RATE = Measure(
    "rate_per_s", "rate_per_s", "reply rate", "/s", "How many requests are answered?",
    better="higher", result_at="overloaded", push_noun="message rate")
PEAK_MEMORY = Measure(
    "peak_rss_bytes", "server.peak_rss_bytes", "peak memory", "bytes",
    "How much memory have the server's processes held at most?")
MEMORY = Measure(
    "rss_bytes", "server.rss_bytes", "resident memory", "bytes",
    "How much memory do the server's processes hold?", stand_in=PEAK_MEMORY)
PROCESS_PER_CONNECTION = Measure(
    "rss_bytes_per_connection", "server.rss_bytes_per_connection",
    "process memory per connection", "bytes",
    "How much does a connection take in the server's process alone?",
    push_noun="process memory per subscriber")
KERNEL_PER_CONNECTION = Measure(
    "kernel_bytes_per_connection", "server.kernel_bytes_per_connection",
    "kernel memory per connection", "bytes",
    "How much does a connection take in the server's kernel?",
    push_noun="kernel memory per subscriber")
MEMORY_PER_CONNECTION = Measure(
    "memory_bytes_per_connection", "server.memory_bytes_per_connection", "memory per connection",
    "bytes", "How much memory does a connection take, with the kernel's?",
    part=PROCESS_PER_CONNECTION, push_noun="memory per subscriber")
KERNEL_MEMORY = Measure(
    "kernel_bytes", "server.kernel_bytes", "kernel memory, both ends", "bytes",
    "How much memory does the kernel add?")
EVENTS_PER_WAKEUP = Measure(
    "events_per_wakeup", "server.events_per_wakeup", "events per wake-up", "",
    "How much work does one wake-up find?", better="neither")
CONNECT_TIME = Measure(
    "connect_s", "connect_s", "time to connect", " s", "How long does it take to open them all?")
HANDSHAKE = Measure(
    "handshake_us", "tls.handshake_us.p50", "TLS handshake", "us",
    "How long does a TLS handshake take?")
BUSIEST_WORKER = Measure(
    "busiest_worker_percent", "server.busiest_worker_percent", "share of the busiest worker", "%",
    "How many of the connections does one worker get?", most=100)

MEASURES = {measure.name: measure for measure in [
    CPU_SHARE, CPU_PER_REQUEST, P50, P90, P99, P99_9,
    Measure("max_us", "latency_us.max", "worst latency", "us",
            "How long does the unluckiest request wait?", tail=True),
    NET_P50, NET_P99, SET_ASIDE, COMMONEST_P99, REPLY_RATE, MEMORY_PER_CONNECTION,
    PROCESS_PER_CONNECTION, KERNEL_PER_CONNECTION, MEMORY, PEAK_MEMORY,
    Measure("virtual_bytes", "server.virtual_bytes", "virtual memory", "bytes",
            "How much address space is reserved?"),
    KERNEL_MEMORY, EVENTS_PER_WAKEUP,
    Measure("wakeups_per_request", "server.wakeups_per_request", "wake-ups per request", "",
            "How often does the server wake for a request?"),
    Measure("syscalls_per_request", "server.syscalls_per_request",
            "I/O system calls per request", "", "How many system calls does a request take?"),
    Measure("context_switches_per_request", "server.context_switches_per_request",
            "context switches per request", "", "How many context switches does a request take?"),
    Measure("beyond_wait_p50_us", "beyond_wait_us.p50", "p50 beyond the wait", "us",
            "How late is the median reply?"),
    Measure("beyond_wait_p99_us", "beyond_wait_us.p99", "p99 beyond the wait", "us",
            "How late are the slowest 1% of replies?", tail=True),
    BUSIEST_WORKER, CONNECT_TIME, HANDSHAKE, LAST_DELIVERY, CPU_PER_DELIVERY,
    Measure("bytes_per_delivery", "deliveries.bytes_both_ways", "traffic per delivery", "bytes",
            "How many bytes go both ways for one delivery?"),
    Measure("held", "connections.verified", "connections held", "",
            "How many connections are served?", kind=Record, better="higher", result_at="limit"),
    Measure("operation_us", "operation_us", "time per operation", "us",
            "What does the wait call cost?", kind=BenchRecord, steady=True),
    Measure("count", "count", "count", "", "What did the demonstration count?", kind=DemoRecord,
            better="neither", is_count=True),
]}

# It comes from a search over many trials, so no record has it.
CAPACITY = Measure("capacity_per_s", "", "capacity", "/s", "What rate does it hold?",
                   better="higher")
JUDGED = MEASURES | {CAPACITY.name: CAPACITY}

# A gate checks these too. They are taken over all the sets together.
STALLS = Measure("stalls", "", "stalls", "", "How often does it stall?", tail=True, is_count=True)
ERRORS = Measure("errors", "", "errors", "", "How often is a reply an error?", is_count=True)
FAILURES = Measure("failed_trials", "", "failed trials", "", "Does it fail?", is_count=True)
REPLY_SIZE = Measure("reply_bytes", "", "reply size", "bytes", "Does it send as much?",
                     better="neither")


@cache
def for_request(measure: Measure, request: str) -> Measure:
    """The same, of one kind of request."""
    return replace(measure, request=request, noun=f"{measure.noun} of {printable(request)}",
                   steady=False, shows_tails=False,
                   stand_in=measure.stand_in and for_request(measure.stand_in, request))
