"""A browser's recording, in HAR 1.2."""
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from ...data import typed
from ...data.typed import Signed
from ...values import requests
from .source import URL, Found, Request, Source, joined, recorded_path, recorded_status

# They belong to the browser's connection or cache.
DROPPED = {"host", "connection", "keep-alive", "proxy-connection", "te", "upgrade", "expect",
           "content-length", "transfer-encoding", "if-none-match", "if-modified-since", "if-range"}


@dataclass
class Pair:
    name: str
    value: Any = ""  # some tools write a number

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else json.dumps(self.value)


@dataclass
class Content:
    mimeType: str | None = None
    text: str | None = None
    params: list[Pair] | None = None


@dataclass
class Sent:
    method: str
    url: str
    headers: list[Pair] = field(default_factory=list)
    cookies: list[Pair] = field(default_factory=list)
    postData: Content | None = None
    bodySize: Signed | None = None


@dataclass
class Reply:
    status: Signed = Signed(200)
    content: Content = field(default_factory=Content)


@dataclass
class Entry:
    request: Sent
    response: Reply = field(default_factory=Reply)
    _fromCache: Any = None  # Chrome's
    _fetchType: Any = None  # Safari's

    @property
    def is_cached(self) -> bool:
        return bool(self._fromCache) or "Cache" in str(self._fetchType)

    @property
    def is_stream(self) -> bool:
        accepted = [each.text for each in self.request.headers if each.name.lower() == "accept"]
        return any(kind.startswith("text/event-stream")
                   for kind in [self.response.content.mimeType or "", *accepted])

    @property
    def host(self) -> str:
        """Empty for what is no plain request, such as a proxy's tunnel."""
        url = URL.fullmatch(self.request.url)
        return url[2].lower() if url and self.request.method.upper() != "CONNECT" else ""


def pages_hosts(entries: list[Entry]) -> list[str]:
    return [each.host for each in entries if each.host and each.response.status in (200, 304)
            and "text/html" in (each.response.content.mimeType or "")]


def body_of(data: Content) -> str | None:
    if data.params and not data.text and "urlencoded" in (data.mimeType or ""):
        return urlencode([(each.name, each.text) for each in data.params])
    return data.text or None


def lacks_body(sent: Sent) -> bool:
    """Browsers leave out a file's content, and cut a long text."""
    data = sent.postData or Content()
    stated = [int(each.text) for each in sent.headers
              if each.name.lower() == "content-length" and re.fullmatch(r"\d{1,18}", each.text)]
    sent_bytes = stated[0] if stated else sent.bodySize or 0
    if data.text:
        recorded = data.text.encode(errors="ignore")  # a cut may leave half of a character
        return len(recorded) < sent_bytes or recorded.decode() != data.text
    return body_of(data) is None and bool(data.params or sent_bytes > 0)


def request_of(entry: Entry, source: Source) -> Request:
    sent, data = entry.request, entry.request.postData or Content()
    headers = [(each.name, each.text) for each in sent.headers]
    names = {name.lower() for name, _ in headers}
    if "cookie" not in names:
        headers += [("Cookie", f"{each.name}={each.text}") for each in sent.cookies]
    if "content-type" not in names and data.mimeType:
        headers.append(("Content-Type", data.mimeType))
    kept = [(name, value.replace("{env:", "%7Benv:")) for name, value in headers
            if name[:1] != ":" and name.lower() not in DROPPED | source.given_headers]
    return Request(recorded_path(sent.url), requests.method(sent.method), joined(kept),
                   body_of(data), status=recorded_status(entry.response.status))


def without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def entries_of(source: Source) -> list[Entry]:
    try:
        listed: Any = json.loads(source.text, object_hook=without_nulls)["log"]["entries"]
        numbered = list(enumerate(listed, 1))
    except json.JSONDecodeError as error:
        source.place = f"line {error.lineno}"
        raise ValueError(f"it is not JSON ({error.msg}). Export the HAR again") from None
    except (KeyError, TypeError):
        raise ValueError("its log has no list of entries. Export the HAR again") from None
    entries = []
    for number, fields in numbered:
        source.place = f"entry {number}"
        entries.append(typed.load(Entry, fields))
    return entries


def read(source: Source) -> Found:
    entries = entries_of(source)
    source.choose_site(Counter(each.host for each in entries), pages_hosts(entries))
    for number, entry in enumerate(entries, 1):
        source.place = f"entry {number}"
        if not entry.host:
            yield "not_plain"
        elif entry.host != source.site:
            yield "other_site"
        elif entry.response.status < 200:
            yield "unanswered"
        elif entry.is_cached:
            yield "cached"
        elif entry.is_stream:
            yield "stream"
        elif lacks_body(entry.request):
            yield "no_body"
        else:
            yield request_of(entry, source)
