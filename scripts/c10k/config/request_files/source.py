"""What the readers of all the formats share."""
import base64
import json
import os
import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from ...data.traffic import LeftOut
from ...values import requests, variables

URL = re.compile(r"(?is)https?://(?:([^/?#]*)@)?([^/?#]*)(.*)")
CONTROL = re.compile(r"[\0-\x08\n-\x1f\x7f]")
# A replay has no cache, a client that gave up got no status, and 429 tells of overload.
NOT_REPLAYED = {304, 408, 429, 444, 499}

Headers = tuple[tuple[str, str], ...]


class Request(NamedTuple):
    """The fields are the keys of c10k-load's JSON Lines."""
    path: str
    method: str = "GET"
    headers: Headers = ()
    body: str | None = None
    body_file: str | None = None
    status: str | None = None
    weight: float = 1
    name: str | None = None
    any_body: bool = False


Found = Iterator[Request | LeftOut]


def without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host)


@dataclass
class Source:
    path: Path
    text: str
    given_headers: set[str]  # the names that -H gives, in lower case
    wanted_hosts: list[str]  # that the command line names
    place: str = ""  # where the reader is, such as "line 7"
    site: str = ""  # the host that a recording's requests were kept for

    def lines(self) -> Iterator[str]:
        """Without blank ones and comments."""
        for number, line in enumerate(self.text.split("\n"), 1):
            line = line.strip()
            if line and line[0] != "#":
                self.place = f"line {number}"
                yield line

    def choose_site(self, hosts: Counter[str], likeliest: Sequence[str] = ()) -> None:
        """One that the command line names, or else the likeliest, or else the commonest."""
        ranked = [host for host, _ in hosts.most_common() if host]
        named = [host for host in ranked for wanted in self.wanted_hosts
                 if wanted in (host, without_port(host)) or without_port(wanted) == host]
        self.site = [*named, *likeliest, *ranked, ""][0]

    def body_file(self, name: str) -> str:
        """Beside this file or, as vegeta and siege have it, from the current folder."""
        for path in (self.path.parent / name, Path(name)):
            if path.is_file():
                return str(path)
        raise ValueError(f"its body's file, {name}, is neither beside it nor in the current folder")


def json_object(text: str) -> dict[str, Any]:
    """Of one line, with its keys in lower case and without the nulls."""
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not one JSON object ({error.msg}, column {error.colno})") from None
    if not isinstance(fields, dict):
        raise ValueError('it is not one JSON object, like {"path": "/"}')
    return {key.lower(): value for key, value in fields.items() if value is not None}


def path_of(target: str) -> str:
    """A URL's host is dropped: a file never chooses where the load goes."""
    if url := URL.fullmatch(target):
        target = url[3] if url[3].startswith("/") else f"/{url[3]}"
    if not target.startswith("/"):
        raise ValueError("it needs a path that starts with /, or an http:// or https:// URL")
    return quote(target.partition("#")[0], string.punctuation, errors="surrogateescape")


def recorded_path(target: str) -> str:
    """Whoever sent it must not be able to name a variable of ours."""
    return path_of(target).replace("{env:", "%7Benv:")


def login_in(target: str) -> list[tuple[str, str]]:
    """The header that stands for a URL's user name and password."""
    url = URL.fullmatch(target)
    if not url or not url[1]:
        return []
    variables.check_set(url[1])
    login = variables.filled(unquote(url[1]))
    return [("Authorization", "Basic " + base64.b64encode(os.fsencode(login)).decode())]


def joined(headers: list[tuple[str, str]]) -> Headers:
    """Checked, and with each name once."""
    found: dict[str, tuple[str, str]] = {}
    for name, value in headers:
        if not re.fullmatch(requests.TOKEN, name, re.ASCII) or CONTROL.search(value):
            raise ValueError("each header needs a plain name, and one line of text as its value")
        if earlier := found.get(name.lower()):
            value = earlier[1] + ("; " if name.lower() == "cookie" else ", ") + value.strip()
        found[name.lower()] = name, value.strip()
    return tuple(found.values())


def recorded_status(status: int) -> str | None:
    """A replay may get what the recording got, or succeed. A server's error is never right."""
    return f"2xx,{status}" if 300 <= status < 500 and status not in NOT_REPLAYED else None
