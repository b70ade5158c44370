"""An option is one row: a field of a stored type, annotated with an Option.

From the row come the key of an experiment file, the flag, the stored value, the generator's
argument, the words in a caption, and what compare lists as different.
"""
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args, get_type_hints

from ..values import bounds, words

MEASURING = ("run", "versus", "capacity")
REQUESTS, CLIENTS = "the requests", "the clients and the transport"  # headings in --help


@dataclass(frozen=True)
class Option:
    read: Callable[[str], Any]
    value: str = ""  # what --help calls its value; a switch has none
    about: str = ""  # its line in --help; an option without one is only a key
    _: dataclasses.KW_ONLY
    default: str = ""  # as a user would type it; without one, the field's own default
    key: str = ""  # if it is not the field's name
    flag: str = ""  # if it is not the key
    letter: str = ""
    heading: str = ""
    commands: tuple[str, ...] = MEASURING  # those that have the flag
    many: bool = False  # the flag may be repeated, and the key takes a value on each line
    is_file: bool = False  # in an experiment file, the path starts from that file's folder
    most_bytes: int = bounds.MAX_REQUEST_BODY_BYTES  # of that file
    replaces: tuple[str, ...] = ()  # the file's keys that the flag sets aside
    sent: bool = False  # c10k-load gets it, under the same flag
    needs_unbroken_load: bool = False
    conceal: Callable[[str], str] | None = None  # what may be stored of its value, or of each one
    caption: Callable[[Any], str] | None = None


@dataclass(frozen=True)
class Row:
    field: str
    option: Option

    @property
    def key(self) -> str:
        """A field's name carries its unit, and a user types the unit with the value."""
        return self.option.key or self.field.removesuffix("_s")

    @property
    def flag(self) -> str:
        return self.option.flag or "--" + self.key.replace("_", "-")

    @property
    def is_switch(self) -> bool:
        return self.option.read is words.boolean


@cache
def rows(kind: type) -> list[Row]:
    found = []
    for name, hint in get_type_hints(kind, include_extras=True).items():
        found += [Row(name, note) for note in get_args(hint) if isinstance(note, Option)]
    return found


def given(stored: Any) -> list[tuple[Row, Any]]:
    """The options that are set in a stored value and in the values that it holds."""
    kind: type = type(stored)
    found = [(row, getattr(stored, row.field)) for row in rows(kind) if getattr(stored, row.field)]
    for field in dataclasses.fields(stored):
        inner = getattr(stored, field.name)
        if dataclasses.is_dataclass(inner):
            found += given(inner)
    return found
