"""Reading a file of requests once, and keeping it as the JSON Lines that c10k-load takes."""
import ctypes
import hashlib
import itertools
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from ... import scratch
from ...data.traffic import LeftOut, RequestFormat, RequestsRead
from ...errors import UsageError
from ...values import bounds, requests, secrets, variables
from . import access_log, har, json_lines, url_list, vegeta
from .source import Found, Request, Source

READERS: dict[RequestFormat, Callable[[Source], Found]] = {
    "json_lines": json_lines.read, "har": har.read, "access_log": access_log.read,
    "vegeta": vegeta.read, "vegeta_json": vegeta.read_json, "url_list": url_list.read}
RECORDINGS: list[RequestFormat] = ["har", "access_log"]
LINES_TO_RECOGNISE = 20

copies: dict[RequestsRead, str] = {}


def text_of(path: Path) -> str:
    """A log may hold stray bytes, in fields that are of no use to us. One that was emptied while
    in use starts with zeros."""
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape").lstrip("\0")
    if "\0" in text:
        raise ValueError("it is not UTF-8 text. Unpack it, or save it as UTF-8")
    return text


def format_of(source: Source) -> RequestFormat:
    if re.match(r'\s*\{\s*"log"\s*:', source.text):
        return "har"
    lines = source.text.count("\n") + (not source.text.endswith("\n"))
    if lines > bounds.MAX_REQUEST_LINES:
        raise ValueError(f"it has {lines:,} lines, and the limit is {bounds.MAX_REQUEST_LINES:,}. "
                         "Give a part of them")
    start = list(itertools.islice(source.lines(), LINES_TO_RECOGNISE))
    first = start[0] if start else ""
    if first.startswith(("{", "[{")) or first == "[":
        is_vegetas = re.search(r'(?i)"url"\s*:', first) and not re.search(r'(?i)"path"\s*:', first)
        return "vegeta_json" if is_vegetas else "json_lines"
    if any('] "' in line and not re.match(r"(?i)/\S*\s+[a-z]+\s|https?://", line)
           for line in start if not vegeta.HEADER.match(line)):
        return "access_log"
    return "vegeta" if vegeta.TARGET.fullmatch(first) else "url_list"


def body_bytes(request: Request) -> int:
    if request.body_file:
        return os.path.getsize(request.body_file)
    return len((request.body or "").encode())


def check(request: Request) -> None:
    """Once for each that is distinct."""
    try:
        text = json.dumps(request, ensure_ascii=False).encode().decode()
    except UnicodeEncodeError:
        raise ValueError("it is not UTF-8 text. Save the file as UTF-8") from None
    if "{env:" in text:
        variables.check_set(" ".join([request.path, *(value for _, value in request.headers)]))
    if body_bytes(request) > bounds.MAX_REQUEST_BODY_BYTES:
        raise ValueError("a body is over 16 MiB. Give a smaller one")


def gather(found: Found, is_recording: bool) -> tuple[list[Request], Counter[LeftOut], int]:
    """The distinct requests, what was left out, and how many were read. A request that comes
    again adds its weight, and any other status."""
    weights: dict[Request, float] = {}
    statuses: dict[Request, Counter[str | None]] = defaultdict(Counter)
    plain_forms: dict[Request, Request] = {}
    left_out: Counter[LeftOut] = Counter()
    read = all_bytes = 0
    for each in found:
        if isinstance(each, str):
            left_out[each] += 1
            continue
        if not (plain := plain_forms.get(each)):
            plain = plain_forms[each] = each._replace(status=None, weight=1)
        statuses[plain][each.status] += 1
        if plain not in weights:
            check(plain)
            weights[plain] = 0
            all_bytes += body_bytes(plain)
        if len(weights) > bounds.MAX_DISTINCT_REQUESTS:
            raise ValueError(f"there are over {bounds.MAX_DISTINCT_REQUESTS:,} distinct requests. "
                             "Give the lines before this one")
        if all_bytes > bounds.MAX_ALL_BODIES_BYTES:
            raise ValueError("the bodies take over 256 MiB. Give fewer")
        weights[plain] += each.weight
        read += 1
    return [plain._replace(weight=min(weight, bounds.MAX_WEIGHT),
                           status=any_of(usual(statuses[plain]) if is_recording
                                         else set(statuses[plain])))
            for plain, weight in weights.items()], left_out, read


def usual(statuses: Counter[str | None]) -> set[str | None]:
    """A refusal is no right answer to a request that mostly succeeded. A redirection is one."""
    return {status for status, count in statuses.items()
            if count >= statuses[None] or ",4" not in str(status)}


def any_of(statuses: set[str | None]) -> str | None:
    if len(statuses) == 1:
        return next(iter(statuses))
    return ",".join(sorted({word for each in statuses for word in (each or "2xx").split(",")}))


def as_line(request: Request) -> str:
    fields = {key: value for key, value in request._asdict().items() if value is not None}
    fields["headers"] = dict(request.headers) or None
    if request.body_file:
        fields["body_file"] = scratch.first_copy(request.body_file)
    return json.dumps(fields) + "\n"


def digest_of(kept: list[Request], with_credentials: bool) -> str:
    digest = hashlib.sha256()
    for request in kept:
        if not with_credentials:
            request = request._replace(headers=tuple(
                each for each in request.headers
                if each[0].lower() not in requests.CREDENTIAL_HEADERS))
        if request.body_file:
            digest.update(Path(scratch.first_copy(request.body_file)).read_bytes())
        digest.update(json.dumps(request._replace(body_file=None)).encode())
    return secrets.digest(digest.hexdigest())


def keep_in_memory(kept: list[Request]) -> str:
    """They may hold secrets, so only this user's processes can open it, and it ends with us."""
    descriptor = ctypes.CDLL(None).memfd_create(b"requests", 0)  # conda's os module lacks it
    with open(descriptor, "w", closefd=False) as file:
        file.writelines(map(as_line, kept))
    return f"/proc/{os.getpid()}/fd/{descriptor}"


def read(path: Path, given_headers: list[str], hosts: list[str]) -> RequestsRead:
    """`hosts` are those of the servers that are already running."""
    given = {name.lower(): value for name, value in (each.split(":", 1) for each in given_headers)}
    wanted_hosts = [given["host"].strip().lower()] if "host" in given else hosts
    source = Source(path, "", set(given), wanted_hosts)
    try:
        source.text = text_of(path)
        kind = format_of(source)
        kept, left_out, count = gather(READERS[kind](source), kind in RECORDINGS)
    except (ValueError, RecursionError) as error:
        where = f"{path}, {source.place}" if source.place else path
        cause = str(error) if isinstance(error, ValueError) else "it is nested too deeply"
        raise UsageError(f"{where}: {cause.rstrip('.')}.") from None
    texts = {value for request in kept for _, value in request.headers}
    names = variables.names_in(" ".join([*texts, *(request.path for request in kept)]))
    summary = RequestsRead(
        kind, count, len(kept), tuple(sorted(left_out.items())), source.site,
        digest_of(kept, False)[:12], digest_of(kept, True)[:secrets.DIGITS],
        tuple(f"{{env:{name}}}" for name in sorted(set(names))))
    if not kept:
        raise UsageError(f"{summary.describe(path.name)} There is nothing to send.")
    copies[summary] = keep_in_memory(kept)
    return summary
