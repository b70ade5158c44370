"""--allow [ROUTE:]MEASURE=LIMIT: what one check of a gate lets pass."""
import re
from dataclasses import dataclass

from ..errors import UsageError
from ..values import quantities, secrets, words
from . import measures
from .measures import Measure

EVERY_ROUTE = "*"
SHORT_NAMES = {"cpu": measures.CPU_PER_REQUEST, "p50": measures.P50, "p99": measures.P99,
               "memory": measures.PEAK_MEMORY, "stalls": measures.STALLS,
               "errors": measures.ERRORS, "size": measures.REPLY_SIZE}
NAMES = SHORT_NAMES | measures.JUDGED | {measures.REPLY_SIZE.name: measures.REPLY_SIZE}
OF_A_ROUTE = (measures.P50, measures.NET_P50, measures.P99, measures.NET_P99, measures.REPLY_SIZE)


def checked_as(measure: Measure) -> str:
    """A measure and its stand-in have one check between them."""
    return (measure.stand_in or measure).name


@dataclass(frozen=True)
class Allowance:
    """With neither a change nor a bound, the check is switched off."""
    route: str  # empty for all the requests together
    measure: Measure
    change: float | None = None  # 0.05 for 5%
    bound: float | None = None  # in the measure's unit

    @property
    def is_off(self) -> bool:
        return self.change is None and self.bound is None

    def names(self, request: str) -> bool:
        """A path stands for each method's route. With several routes, only they have a size."""
        if not self.route and self.measure is measures.REPLY_SIZE:
            return True
        if not request or not self.route:
            return request == self.route
        return self.route in (EVERY_ROUTE, request, request.partition(" ")[2])

    def covers(self, measure: Measure) -> bool:
        return checked_as(measure) == checked_as(self.measure) and self.names(measure.request)


def read_bound(text: str, measure: Measure) -> float:
    if measure.unit == "us":
        bound = quantities.parse(text, {"us": 1, "ms": 1e3, "s": 1e6}, "5%, 60ms or any")
    elif measure.unit == "bytes" and measure.better == "lower":
        sizes = {suffix: size for suffix, size in quantities.BYTES.items() if suffix}
        bound = quantities.parse(text, sizes, "5%, 200M or any")
    else:
        raise ValueError(f"'{text}' is not a change like 5%, or any. Only a time or memory can "
                         "have a bound")
    if not bound:
        raise ValueError(f"nothing is under a bound of '{text}'")
    return bound


def read(text: str) -> Allowance:
    subject, has_limit, limit = (part.strip() for part in text.rpartition("="))
    if not has_limit:
        raise ValueError("it needs a measure, an equals sign and a limit, such as 20%, 60ms or any")
    route, _, name = (part.strip() for part in subject.rpartition(":"))
    measure = NAMES.get(name.lower()) or NAMES[words.one_of(SHORT_NAMES)(name)]
    if route and measure not in OF_A_ROUTE:
        raise ValueError(f"a route has p50, p99 and size, and no {name} of its own")
    method, space, path = route.partition(" ")
    if space and path.strip().startswith("/"):
        route = f"{method.upper()} {path.strip()}"
    if limit.lower() == "any":
        return Allowance(route, measure)
    if limit.endswith("%"):
        return Allowance(route, measure, change=quantities.share(limit))
    if times := re.fullmatch(r"(?i)(\d+(?:\.\d+)?) *(?:x|times)", limit):
        factor = quantities.within(float(times[1]), 1, 1000, limit)
        return Allowance(route, measure, change=factor - 1)
    return Allowance(route, measure, bound=read_bound(limit.replace("µ", "u"), measure))


def require_routes(lines: list[str], routes: list[str]) -> None:
    """`routes` are those that are timed apart."""
    if len(routes) < 2:
        routes = []
    for line in lines:
        allowance = read(line)
        if not allowance.route or any(map(allowance.names, routes)):
            continue
        advice = words.suggest(allowance.route, routes) if routes else (
            "This load has one kind of request, so leave the route out.")
        raise UsageError(f"the allowance {line} names no route of this load. {advice}")


def concealed(line: str) -> str:
    """Its route as that is named in a mix."""
    route, colon, rest = line.rpartition(":")
    return secrets.in_target(route.strip()) + colon + rest


def checked_lines(text: str) -> list[str]:
    """One on each line, or between commas."""
    lines = words.lines(re.sub(r"(=[\w.% ]+)[,;]", "\\1\n", text))
    for line in lines:
        read(line)
    return lines
