"""The parts of a request. Each is returned in the form that c10k-load takes."""
import re
import warnings

from ..errors import Ambiguous
from . import quantities, secrets

TOKEN = r"[\w!#$%&'*+.^`|~-]+"
# HTTP's own. They may be renewed between two runs, and leave the load as it was.
CREDENTIAL_HEADERS = {"authorization", "proxy-authorization", "cookie"}
# A comma is part of a path unless a weight, or another path, follows it.
BETWEEN_ENTRIES = r"[\s,;]+(?=[\d.%]+ *:)|[,;][\s,;]*(?=/)"


def path(text: str) -> str:
    if not re.fullmatch(r"(/[!-~]*)?", text):
        raise ValueError(f"'{text.partition('?')[0]}' is not a path like /sleep/10, with no space "
                         "in it")
    return text


def method(text: str) -> str:
    if not re.fullmatch(TOKEN, text, re.ASCII) or len(text) > 32 or text.upper() == "CONNECT":
        raise ValueError(f"'{text}' is not a method like POST")
    return text.upper()


def mix(text: str) -> list[str]:
    entries = {}
    for entry in re.split(BETWEEN_ENTRIES, text.strip(" \t\n,;")):
        match = re.fullmatch(r"([\d.]+)%? *:\s*(?:([^\s/]+) +)?(/\S*)", entry)
        if not match:
            raise ValueError(f"'{entry.partition('?')[0]}' is not a weight and a path, like "
                             "95:/compute/50")
        weight = quantities.within(quantities.parse(match[1], {"": 1}, "95"), 1e-6, 1e9, match[1])
        request = path(match[3])
        if match[2]:
            request = f"{method(match[2])} {request}"
        if request in entries:
            raise ValueError(f"{request.partition('?')[0]} is there twice; add the two weights")
        entries[request] = f"{weight:f}".rstrip("0").rstrip(".") + f":{request}"
    return list(entries.values())


def concealed_mix(text: str) -> str:
    return "".join(map(secrets.in_target, re.split(f"({BETWEEN_ENTRIES})", text)))


def statuses(text: str) -> str:
    words = quantities.words(text.lower())
    if not words or not all(re.fullmatch(r"[2-5]([0-9][0-9]|xx)", word) for word in words):
        raise ValueError(f"'{text}' is not a list like 200, 302 or 2xx, 404")
    return ",".join(words)


def headers(text: str) -> list[str]:
    """An error does not quote the line, which may be a secret."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    for number, line in enumerate(lines, 1):
        if not re.fullmatch(f"@.+|{TOKEN}" + r":[^\0-\x08\n-\x1f\x7f]*", line, re.ASCII):
            raise ValueError(f"header {number} is not a line like 'Name: value'")
    return lines


def asks_to_close(header: str) -> bool:
    return bool(re.match(r"(?i)connection:(.*,)?\s*close\s*(,|$)", header))


def address(text: str) -> str:
    if not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?", text):
        raise ValueError("give one address, like 10.0.0.5, 10.0.0.5:8443 or [::1]:8443")
    return text


def escaped_bytes(text: str) -> str:
    """What c10k-load's --send and --expect take."""
    if not re.fullmatch(r"(?s)([^\\]|\\[rnt\\]|\\x[0-9a-fA-F]{2})*", text):
        raise ValueError("it has an unknown escape. Use \\r, \\n, \\t, \\\\ or \\xHH")
    if text.startswith("@"):
        warnings.warn(f"{text} stands for those characters, and not for a file. Write the file's "
                      "bytes in its place, with escapes.", Ambiguous)
    return text.replace("\n", " ").strip()
