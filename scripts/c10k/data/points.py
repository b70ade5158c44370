"""A point: a value for each setting that an experiment can sweep."""
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from ..values import bounds, quantities
from ..values.quantities import BYTES, counter
from .options import REQUESTS, Option
from .typed import optional

Sweep = Literal["connections", "active", "rate", "bytes", "pipeline", "slow_calls", "cores",
                "work", "in_progress"]
FIRST_SEARCH_RATE = 256
PLAIN_REPLY_BYTES = 64


def read_active(text: str) -> Callable[[int], int]:
    """The active count for a given total. A sweep's small totals cap it."""
    if text.lower() == "all":
        return lambda total: total
    if text.endswith("%"):
        percent = quantities.percent(text)
        return lambda total: max(1, int(total * percent / 100 + 0.5))
    active = quantities.count(text, 1, bounds.MAX_CONNECTIONS)
    return lambda total: min(active, total)


def read_rate(text: str) -> float:
    if text.lower() == "closed":
        return 0
    if text.lower() == "search":
        return FIRST_SEARCH_RATE
    if text.endswith("%"):
        return quantities.percent(text, 1000)
    if ends := quantities.ramp(text):
        return sum(ends) / 2
    return quantities.within(quantities.rate(text), 0.001, bounds.MAX_RATE_PER_S, text)


def read_work_us(text: str) -> int:
    if text == "0":
        return 0
    work_s = quantities.parse(text, {"us": 1e-6, "ms": 1e-3, "s": 1}, "50us or 1ms")
    return round(1e6 * quantities.within(work_s, 0, 10, text, " s"))


@dataclass(frozen=True)
class Point:
    """Each option here takes a list, and reads one of its items."""
    connections: Annotated[int, Option(
        counter(1, bounds.MAX_CONNECTIONS), "N", "how many are held open; run takes a list, such "
        "as 100,1k,10k", default="100")]
    active: Annotated[int, Option(
        read_active, "N", "how many send: 10, 1% or all", default="all", heading=REQUESTS)]
    rate: Annotated[float, Option(
        read_rate, "R", "requests a second, closed, or a ramp like 100..5000", default="closed",
        commands=("run", "versus"))]  # 0 is a closed loop
    bytes: Annotated[int, Option(counter(0, bounds.MAX_REPLY_BODY_BYTES, BYTES), default="64")]
    pipeline: Annotated[int, Option(
        counter(1, bounds.MAX_PIPELINE), "N", "requests written at once on a connection",
        default="1", heading=REQUESTS)]
    slow_calls: Annotated[int, Option(counter(0, bounds.MAX_SLOW_CALLS), default="0")] = 0
    cores: Annotated[int, Option(counter(1, 1024), default="1")] = 1
    work: Annotated[int, Option(
        read_work_us, "T", "computing for each request, such as 50us", default="0",
        heading=REQUESTS)] = optional(0)  # microseconds of /compute
    # With a wait. The connections and the rate follow from it.
    in_progress: Annotated[int, Option(
        counter(0, bounds.MAX_CONNECTIONS), default="0")] = optional(0)

    def value(self, sweep: Sweep) -> float:
        return float(getattr(self, sweep))


class Setting(NamedTuple):
    axis: str
    unit: str
    phrase: str  # how a sentence names one value


SWEEPS: dict[Sweep, Setting] = {
    "connections": Setting("open connections", "", "{} connections"),
    "active": Setting("active connections", "", "{} active"),
    "rate": Setting("offered rate (requests/s)", "", "{} requests/s"),
    "bytes": Setting("reply size", "bytes", "{} replies"),
    "pipeline": Setting("requests written at once", "", "a pipeline of {}"),
    "slow_calls": Setting("slow calls at once", "", "slow calls: {}"),
    "cores": Setting("server cores", "", "{} cores"),
    "work": Setting("computing per request", "us", "{} of work"),
    "in_progress": Setting("requests in progress", "", "{} in progress"),
}
