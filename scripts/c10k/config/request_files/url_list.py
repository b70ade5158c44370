"""A URL or a path on each line. As in siege, it may go on with POST and a body, or with <FILE."""
import mimetypes
import re

from .source import Found, Request, Source, joined, login_in, path_of

VARIABLE = re.compile(r"\\\$|\$[({](\w+)[)}]")  # or an escaped $
COMMENT = re.compile(r"^(\S+)\s+#.*")  # after a URL alone, since a body may hold a #
ASSIGNMENT = re.compile(r"(\w+)\s*=\s*(.*)")
WITH_METHOD = re.compile(r"(?is)(\S+)\s+(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"
                         r"(?:\s+-T\s*([^;]+);)?(?:\s*(?<=[\s;])(.*))?")
# Without a scheme, index.html or api/users might be a host or a path.
STARTS_WITH_HOST = re.compile(r"(?i)www\b|localhost\b|[\w.-]+:\d+|[\w-]+(\.[\w-]+)+/")
FORM = "application/x-www-form-urlencoded"


def request_of(line: str, source: Source) -> Request:
    target, method, kind, data = line, "GET", "", ""
    if parts := WITH_METHOD.fullmatch(line):
        target, method, kind, data = parts.groups("")
    if re.search(r"\s", target):
        raise ValueError("it is neither a URL, with any space as %20, nor a line of a common or "
                         "combined access log, of vegeta's targets or of JSON Lines")
    if STARTS_WITH_HOST.match(target):
        target = f"http://{target}"
    request, headers = Request(path_of(target), method.upper()), login_in(target)
    if data and re.fullmatch(r"<\s*[^<>]+", data):
        request = request._replace(body_file=source.body_file(data[1:].strip()))
        kind = kind or mimetypes.guess_type(data)[0] or ""
    elif data:
        request = request._replace(body=data)
    if data and "content-type" not in source.given_headers:
        headers.append(("Content-Type", kind or FORM))
    return request._replace(headers=joined(headers))


def read(source: Source) -> Found:
    variables: dict[str, str] = {}
    known: dict[str, Request] = {}

    def value_of(match: re.Match[str]) -> str:
        if not match[1]:
            return "$"
        if match[1] not in variables:
            raise ValueError(f"{match[1]} has no value. Set it on an earlier line or, to take it "
                             f"from the environment, write {{env:{match[1]}}}")
        return variables[match[1]]

    for text in source.lines():
        line = VARIABLE.sub(value_of, COMMENT.sub(r"\1", text))
        if assignment := ASSIGNMENT.fullmatch(line):
            variables[assignment[1]] = assignment[2]
            continue
        if line not in known:
            known[line] = request_of(line, source)
        yield known[line]
