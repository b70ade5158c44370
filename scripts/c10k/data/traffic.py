"""The options that say what the clients do. docs/workloads.md describes them."""
import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from ..text import printable, show
from ..values import bounds, quantities, requests, secrets, words
from ..values.quantities import BYTES, counter
from . import options
from .options import CLIENTS, REQUESTS, Option
from .typed import optional

PACED_WARMUP_S = 0.15


RequestFormat = Literal["json_lines", "vegeta", "vegeta_json", "url_list", "har", "access_log"]
LeftOut = Literal["writes", "not_plain", "other_site", "unanswered", "no_body", "cached", "stream",
                  "unreadable"]
FORMATS: dict[RequestFormat, str] = {
    "json_lines": "JSON Lines", "vegeta": "vegeta's targets", "url_list": "a list of URLs",
    "vegeta_json": "vegeta's JSON targets", "har": "a HAR", "access_log": "an access log"}
LEFT_OUT: dict[LeftOut, str] = {
    "writes": "by POST or another method that writes, since a log has no bodies",
    "not_plain": "malformed or not plain HTTP",
    "other_site": "to other sites (-H 'Host: NAME' chooses one)",
    "unanswered": "that got no reply", "no_body": "whose body was not recorded whole",
    "cached": "that the browser's cache answered", "stream": "for a stream of events",
    "unreadable": "that could not be read"}


@dataclass(frozen=True)
class RequestsRead:
    """What a file of requests held. The requests themselves are not stored."""
    format: RequestFormat
    count: int
    distinct: int
    left_out: tuple[tuple[LeftOut, int], ...]
    site: str  # of a HAR, or of a log that names several
    digest: str  # of all but the headers with credentials
    whole_digest: str
    variables: tuple[str, ...]  # each {env:NAME} in it

    def describe(self, name: str) -> str:
        to_site = f" to {self.site}" if self.site else ""
        noun = "request" if self.count == 1 else "requests"
        text = (f"Read {name} as {FORMATS[self.format]}: {self.count:,} {noun}{to_site}, "
                f"{self.distinct:,} distinct.")
        if self.left_out:
            parts = [f"{count:,} {LEFT_OUT[cause]}" for cause, count in self.left_out]
            text += f" Left out: {'; '.join(parts)}."
        return printable(text)


@dataclass(frozen=True)
class Workload:
    """What is sent and how, where it is not a plain GET from fast clients."""
    request_method: Annotated[str, Option(
        requests.method, "M", "default GET, or POST with a body", letter="-X", heading=REQUESTS,
        sent=True, caption=str)] = optional("")
    body: Annotated[str, Option(
        str, "FILE", "send that body", heading=REQUESTS, is_file=True, replaces=("body_bytes",),
        sent=True, caption=lambda file: f"the body {Path(file).name}")] = optional("")
    body_digest: str = optional("")  # so that a run does not resume with another body
    body_bytes: Annotated[int, Option(
        counter(0, bounds.MAX_REQUEST_BODY_BYTES, BYTES), "SIZE", "or a made-up one, such as 64K",
        heading=REQUESTS, replaces=("body",), sent=True,
        caption=lambda size: f"{show(size, 'bytes')} bodies")] = optional(0)
    headers: Annotated[list[str], Option(
        requests.headers, "'K: V'", "or @FILE with one on each line; may be repeated",
        flag="--header", letter="-H", heading=REQUESTS, many=True, sent=True,
        conceal=secrets.in_header)] = optional([])
    request_file: Annotated[str, Option(
        str, "FILE", "the requests: JSON Lines, an access log, a HAR, vegeta's targets or a list "
        "of URLs", key="requests", heading=REQUESTS, is_file=True,
        most_bytes=bounds.MAX_REQUEST_FILE_BYTES,
        replaces=("path", "mix", "request_method", "body", "body_bytes"))] = optional("")
    requests_read: RequestsRead | None = optional()
    varying: Annotated[list[str], Option(
        words.lines, "ROUTE", "its replies may vary, like 'GET /orders/{id}'; may be repeated",
        heading=REQUESTS, many=True, sent=True, conceal=secrets.in_target)] = optional([])
    mix: Annotated[list[str], Option(
        requests.mix, "LIST", "or in short, like '95:/compute/50,5:/sleep/20'",
        heading=REQUESTS, replaces=("path", "requests"), sent=True,
        conceal=requests.concealed_mix)] = optional([])
    wait_s: Annotated[float, Option(
        lambda text: quantities.seconds(text, high=bounds.MAX_DELAY_S), "T",
        "or each request waits that long in the server, as for a backend", heading=REQUESTS,
        replaces=("path", "mix", "requests"), sent=True, needs_unbroken_load=True,
        caption=lambda time_s: f"each waiting {show(1e6 * time_s, 'us')}")] = optional(0)
    status: Annotated[str, Option(
        requests.statuses, "LIST", "the statuses that are right, like 200,302; default 2xx",
        heading=REQUESTS, sent=True)] = optional("")
    requests_per_connection: Annotated[int, Option(
        counter(1, bounds.MAX_REQUESTS_PER_CONNECTION), "N", "then a new connection",
        heading=REQUESTS, replaces=("new_connection",), sent=True,
        caption=lambda count: f"{count:,} requests a connection")] = optional(0)
    ramp: list[float] = optional([])  # its two ends; a point's rate is then their mean
    slow_clients: Annotated[str, Option(
        quantities.count_or_share, "N|P%", "so many of the active ones are slow", heading=CLIENTS,
        sent=True, needs_unbroken_load=True,
        caption=lambda count: f"{count} of the active clients slow")] = optional("")
    slow_send: Annotated[int, Option(
        quantities.speed, "SPEED", "they send at that many bytes a second, such as 1K",
        heading=CLIENTS, sent=True, needs_unbroken_load=True,
        caption=lambda speed: f"sending {show(speed, 'bytes')}/s")] = optional(0)
    slow_read: Annotated[int, Option(
        quantities.speed, "SPEED", "they read at that speed", heading=CLIENTS, sent=True,
        needs_unbroken_load=True,
        caption=lambda speed: f"reading {show(speed, 'bytes')}/s")] = optional(0)
    heartbeat_s: Annotated[float, Option(
        quantities.seconds, "T", "each idle connection sends a request that often",
        heading=CLIENTS, sent=True, needs_unbroken_load=True,
        caption=lambda time_s: f"a heartbeat every {time_s:g} s")] = optional(0)
    heartbeat_path: Annotated[str, Option(
        requests.path, "PATH", "default: the commonest request", heading=CLIENTS, sent=True,
        needs_unbroken_load=True, conceal=secrets.in_target)] = optional("")
    reopen_idle: Annotated[bool, Option(
        words.boolean, about="an idle connection that the server closes is reopened, and is no "
        "fault", heading=CLIENTS, sent=True)] = optional(False)
    poll_interval_s: Annotated[float, Option(
        quantities.seconds, "T", "with --push poll; default 1s", heading=CLIENTS, sent=True,
        caption=lambda time_s: f"polls every {time_s:g} s")] = optional(0)
    ca: Annotated[str, Option(
        str, "FILE", "with --tls, the certificates to trust", heading=CLIENTS, is_file=True,
        replaces=("insecure",), sent=True)] = optional("")
    cert: Annotated[str, Option(
        str, "FILE", "with TLS, a client certificate in PEM", heading=CLIENTS, is_file=True,
        sent=True, caption=lambda _: "a client certificate")] = optional("")
    key: Annotated[str, Option(
        str, "FILE", "its private key, if that is not in the same file", heading=CLIENTS,
        is_file=True, sent=True)] = optional("")
    insecure: Annotated[bool, Option(
        words.boolean, about="with --tls, do not verify the server", heading=CLIENTS,
        replaces=("ca",), sent=True)] = optional(False)

    @property
    def has_routes(self) -> bool:
        return bool(self.mix or self.request_file)

    @property
    def route_words(self) -> str:
        """For a caption; empty if there is one request."""
        if self.requests_read:
            name, count = Path(self.request_file).name, self.requests_read.distinct
            return f"{f'{count:,} distinct requests' if count > 1 else 'one request'} from {name}"
        return " + ".join(self.mix)

    @property
    def reading_notes(self) -> list[str]:
        read = self.requests_read
        return [read.describe(Path(self.request_file).name)] if read else []

    @property
    def needs_unbroken_load(self) -> bool:
        return self != self.requests_alone()

    def requests_alone(self) -> "Workload":
        """The same requests, from fast clients at a steady pace."""
        plain: dict[str, Any] = {row.field: getattr(Workload(), row.field)
                                 for row in options.rows(Workload)
                                 if row.option.needs_unbroken_load}
        return dataclasses.replace(self, ramp=[], **plain)


def read_warmup(text: str) -> float:
    """The time of the paced part. It may follow the word auto."""
    time = re.sub(r"(?i)^\W*auto\W*", "", text)
    return quantities.seconds_or_zero(time) if time or not text else PACED_WARMUP_S


@dataclass(kw_only=True)
class Traffic:
    """All that an experiment tells the generator, beyond the numbers that it may sweep."""
    path: Annotated[str, Option(
        requests.path, "PATH", "what to ask for, such as /compute/100", heading=REQUESTS,
        replaces=("mix", "requests"), conceal=secrets.in_target)] = optional("")
    new_connection: Annotated[bool, Option(
        words.boolean, about="a new connection for each request", heading=REQUESTS,
        replaces=("requests_per_connection",), sent=True,
        caption=lambda _: "a new connection for each request")] = optional(False)
    any_body: Annotated[bool, Option(
        words.boolean, about="allow replies that vary", heading=REQUESTS,
        sent=True)] = optional(False)
    orderly_close: Annotated[bool, Option(
        words.boolean, about="end connections with a FIN, and not a reset", heading=REQUESTS,
        sent=True)] = optional(False)
    arrivals: Annotated[str, Option(words.one_of(["poisson", "uniform"]))] = "poisson"
    warmup_s: Annotated[float, Option(
        read_warmup, "T|auto", "unmeasured load before each window. With auto, a server that is "
        "not one of our models is first loaded until its cost has settled",
        default="auto")] = optional(0)
    timeout_s: Annotated[float, Option(
        quantities.seconds, "T", "the longest wait for first and last replies", default="2s",
        heading=REQUESTS, sent=True)] = optional(0)
    slow_path: Annotated[str, Option(
        requests.path, default="/sleep/100", conceal=secrets.in_target)] = optional("")
    workload: Workload = optional(Workload())
