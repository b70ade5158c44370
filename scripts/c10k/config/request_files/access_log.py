"""An access log in the common or the combined format, as Apache and nginx write it."""
import re
from collections import Counter
from functools import cache
from http import HTTPStatus

from ...data.traffic import LeftOut
from .source import Found, Request, Source, recorded_path, recorded_status

# After the client and the user come the time, the request's line and the status. A quotation mark
# in a field is escaped, but Apache writes an empty user as "".
LINE = re.compile(r'(?:"[^"]*" )?[^"]*(?:(?:(?<=\\)"|"")[^"]*)*'
                  r'\] "([^"\\]*(?:\\.[^"\\]*)*)" (\d{3})(?: |$)')
# As in Apache's vhost_combined: a name, and then the client's address.
VIRTUAL_HOST = re.compile(r"(?im)^(?![\d.]+ )([\w.-]+)(?::\d+)? "
                          r"(?:[\d.]+|[\da-f]*:[\da-f:.]*) ")
REQUEST_LINE = re.compile(r"([A-Z]+) +((?:https?:/)?/.*?)(?: HTTP/[\d.]+)?")
ESCAPE = re.compile(r'\\x([0-9a-fA-F]{2})|\\(["\\])')


def request_of(request_line: str, status: str) -> Request | LeftOut:
    parts = REQUEST_LINE.fullmatch(request_line)
    if not parts or int(status) in (HTTPStatus.BAD_REQUEST, HTTPStatus.SWITCHING_PROTOCOLS):
        return "not_plain"
    if parts[1] not in ("GET", "HEAD", "OPTIONS"):
        return "writes"
    target = ESCAPE.sub(lambda match: f"%{match[1] or format(ord(match[2]), 'X')}", parts[2])
    return Request(recorded_path(target), parts[1], status=recorded_status(int(status)))


def host_of(line: str) -> str:
    start = VIRTUAL_HOST.match(line)
    return start[1].lower() if start else ""


def read(source: Source) -> Found:
    """A log that is being written may have lines that are cut, or that ran together."""
    hosts = Counter(map(str.lower, VIRTUAL_HOST.findall(source.text)))
    if len(hosts) > 1:
        source.choose_site(hosts)
    known, unreadable, count = cache(request_of), [], 0
    for count, line in enumerate(source.lines(), 1):
        if not (fields := LINE.match(line)):
            unreadable.append(source.place)
            yield "unreadable"
        elif source.site and host_of(line) not in (source.site, ""):
            yield "other_site"
        else:
            yield known(*fields.groups())
    if 2 * len(unreadable) > count:
        source.place = unreadable[0]
        raise ValueError("it is not in the common or the combined format of an access log, nor "
                         f"are most of the others ({len(unreadable):,} of {count:,})")
