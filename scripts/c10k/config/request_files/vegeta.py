"""vegeta's targets: a method and a URL, then any headers, and then perhaps @FILE for the body. Or
the same as a JSON object on each line."""
import base64
import binascii
import re
from dataclasses import dataclass, field
from functools import cache

from ... import scratch
from ...data import typed
from ...values import requests
from .source import Found, Request, Source, joined, json_object, login_in, path_of

HEADER = re.compile(r"[\w-]+: ")
TARGET = re.compile(r"(?i)([a-z]+)\s+((?:https?://|/).*?)(?:\s+HTTP/[\d.]+)?")


@dataclass
class Target:
    url: str
    method: str = "GET"
    header: dict[str, list[str]] = field(default_factory=dict)
    body: str = ""  # in base64


def from_json(text: str) -> Request:
    target = typed.load(Target, json_object(text))
    try:
        body = base64.b64decode(target.body, validate=True)
    except binascii.Error:
        raise ValueError("vegeta's JSON needs its body in base64. For a plain one, write path in "
                         "place of url") from None
    headers = [(name, value) for name, values in target.header.items() for value in values]
    request = Request(path_of(target.url), requests.method(target.method),
                      joined([*login_in(target.url), *headers]))
    try:
        return request._replace(body=body.decode() or None)
    except UnicodeDecodeError:
        return request._replace(body_file=scratch.file_with(body))


def read_json(source: Source) -> Found:
    yield from map(cache(from_json), source.lines())


def read(source: Source) -> Found:
    request = None
    for line in source.lines():
        if target := TARGET.fullmatch(line):
            if request:
                yield request
            request = Request(path_of(target[2]), requests.method(target[1]),
                              joined(login_in(target[2])))
            continue
        name, colon, value = line.partition(":")
        if request and line.startswith("@") and not request.body_file:
            request = request._replace(body_file=source.body_file(line[1:].strip()))
        elif request and colon and not value.startswith("//"):
            request = request._replace(headers=joined([*request.headers, (name.strip(), value)]))
        else:
            raise ValueError("it is neither 'METHOD URL', a header, nor one @FILE with the body")
    if request:
        yield request
