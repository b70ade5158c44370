"""What may be stored of a user's text: names, plain words, and a digest of all the rest.

A part of a request is replaced by {env:HIDDEN_3FA9} as soon as it is read. Only the generator gets
the value. Each function leaves its own result as it is.
"""
import hashlib
import os
import re
import shlex
from functools import cache

PREFIX = "HIDDEN_"
DIGITS = 4  # too few to give a value away, or to confirm one guess among many
PLACEHOLDER = r"\{(?:env:\w+|payload|id)\}"
# As in the names of routes (loadgen/config/routes.c), and also small numbers.
WORD = r"(?:[A-Z]?[a-z]{1,20}\d?|[A-Z]{1,4}\d?|[A-Za-z]\d\d?[a-z]?)"
PLAIN = re.compile(rf"{WORD}(?:(?<=[a-z])(?=[A-Z]){WORD})*|\d{{1,8}}[A-Za-z]?|{PLACEHOLDER}|")
VERSION = r"(?:^|(?<=[\s/(])|(?<=\bv)|(?<=\bgo))\d{1,4}(?:\.\d{1,4}){1,2}(?![.\d])"

# By their names. No other program inherits those that were exported, as they are to another host.
values = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(PREFIX)}


@cache
def digest(value: str) -> str:
    """It is slow to compute, so that guessing is too."""
    return hashlib.pbkdf2_hmac("sha256", os.fsencode(value), b"c10k", 50_000).hex().upper()


def mark(value: str) -> str:
    """For a value that nobody is to fill in again."""
    if not value or re.fullmatch(PLACEHOLDER, value):
        return value
    return f"{{env:{PREFIX}{digest(value)[:DIGITS]}}}"


def variable_for(value: str) -> str:
    digits = DIGITS
    while values.setdefault(PREFIX + digest(value)[:digits], value) != value:
        digits += 1
    return f"{{env:{PREFIX}{digest(value)[:digits]}}}"


def hidden(text: str) -> str:
    """All but its placeholders."""
    pieces = re.split(f"({PLACEHOLDER})", text.replace("\0", " "))
    return "".join(piece if index % 2 or not piece else variable_for(piece)
                   for index, piece in enumerate(pieces))


def if_plain(text: str) -> str:
    is_plain = all(map(PLAIN.fullmatch, re.split(r"[-.]|_(?![^{]*\})", text)))
    return text if is_plain else hidden(text)


def in_field(field: str) -> str:
    name, equals, value = field.partition("=")
    return if_plain(name) + equals + hidden(value) if equals else hidden(field)


@cache
def in_target(text: str) -> str:
    """A path, perhaps after a weight, a method or a URL's host. A route's own name has none."""
    parts = re.fullmatch(r"(?s)(\w+://[^/?#]*|[^/?]*)([^?]*)(\?.*)?", text)
    assert parts
    start, path, query = parts.groups("")
    fields = map(in_field, query[1:].split("&"))
    return start + "/".join(map(if_plain, path.split("/"))) + query[:1] + "&".join(fields)


def in_header(line: str) -> str:
    name, colon, value = line.partition(":")
    return f"{name}: {hidden(value.strip())}".rstrip() if colon else line


def in_command(words: list[str]) -> list[str]:
    """Its program's file name, and a digest. Our own programs take no secret."""
    if not words or words[0].startswith("c10k-"):
        return words
    if re.match(r"\w+://", words[0]):
        return [in_target(words[0])]
    if len(words) <= 2 and re.fullmatch(rf"\{{env:{PREFIX}\w+\}}", words[-1]):
        return words
    after_env = [word for word in words[1:] if "=" not in word] if words[0] == "env" else []
    program = after_env[0] if after_env and after_env[0][:1] != "-" else words[0]
    return [os.path.basename(program), mark(shlex.join(words))]


def in_version(line: str) -> str:
    """Its version numbers and, if it has more than those, a digest."""
    if re.fullmatch(rf"(?:v?{VERSION}(?: |$))*(?:\(digest \w{{{DIGITS}}}\))?", line):
        return line
    return " ".join([*re.findall(VERSION, line), f"(digest {digest(line)[:DIGITS]})"])
