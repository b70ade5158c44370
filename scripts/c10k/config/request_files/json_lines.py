"""Our own format: a JSON object on each line."""
import json
import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ...data import typed
from ...values import bounds, requests, variables
from ...values.words import suggest
from .source import Found, Request, Source, joined, json_object, login_in, path_of


@dataclass
class Line:
    path: str
    method: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    body: Any = None
    body_file: str = ""
    status: Any = None
    weight: float = 1
    name: str = ""
    any_body: bool = False


def line_of(text: str) -> Line:
    fields = json_object(text)
    if "path" not in fields:
        raise ValueError("it has no path. Add one, which may be a whole URL")
    if unknown := sorted(fields.keys() - Request._fields):
        raise ValueError(f"'{unknown[0][:20]}' is an unknown key. "
                         + suggest(unknown[0], Request._fields))
    return typed.load(Line, fields)


def body_of(given: Any) -> str | None:
    """Inside an object or a list, a variable's value stays text."""
    if given is None:
        return None
    if not isinstance(given, (str, dict, list)):
        raise ValueError("body must be text, an object or a list")
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False,
                                                           separators=(",", ":"))
    variables.check_set(text)
    if isinstance(given, str):
        return variables.filled(text)
    return re.sub(variables.VARIABLE, lambda match: json.dumps(
        variables.filled(match[0]), ensure_ascii=False)[1:-1], text)


def request_of(line: Line, source: Source) -> Request:
    if not 0 < line.weight <= bounds.MAX_WEIGHT:
        raise ValueError(f"weight must be above 0, and at most {bounds.MAX_WEIGHT}")
    if line.body is not None and line.body_file:
        raise ValueError("there are two bodies. Give body or body_file")
    body, headers = body_of(line.body), [*login_in(line.path), *line.headers.items()]
    if isinstance(line.body, (dict, list)) and "content-type" not in map(str.lower, line.headers):
        headers.append(("Content-Type", "application/json"))
    status = None
    if line.status is not None:
        listed = line.status if isinstance(line.status, list) else [line.status]
        status = requests.statuses(",".join(map(str, listed)))
    method = line.method or ("POST" if body is not None or line.body_file else "GET")
    return Request(path_of(line.path), requests.method(method), joined(headers), body,
                   source.body_file(line.body_file) if line.body_file else None, status,
                   line.weight, line.name or None, line.any_body)


def read(source: Source) -> Found:
    yield from map(cache(lambda text: request_of(line_of(text), source)), source.lines())
