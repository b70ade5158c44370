"""INI files, with errors that name the file, the key and the cause."""
import configparser
import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .errors import Refusal

T = TypeVar("T")
MOST_BYTES = 256 * 1024


def normal(name: str) -> str:
    """The form in which names are compared: EPOLL_LT is epoll-lt."""
    return re.sub(r"[\s_-]+", "-", name.strip().lower())


def suggest(name: str, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(name, names, 1)
    return f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(names)}."


@dataclass
class Value:
    text: str
    origin: str  # "FILE: [section] key", or "--option"


class Section(dict[str, Value]):
    def read(self, key: str, parse: Callable[[str], T], default: str = "") -> T:
        value = self.get(key, Value(default, key))
        try:
            return parse(value.text)
        except ValueError as error:
            raise Refusal(f"{value.origin}: {str(error).rstrip('.')}.".replace("?.", "?")) from None

    def text(self, key: str, default: str = "") -> str:
        return self.read(key, lambda text: text.replace("\n", " ").strip(), default)

    def allow(self, keys: Iterable[str]) -> None:
        for key, value in self.items():
            if key not in keys:
                raise Refusal(f"{value.origin}: unknown key. {suggest(key, keys)}")


class Parser(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return normal(optionstr).replace("-", "_")


def read(path: Path, first_section: str = "[experiment]") -> dict[str, Section]:
    """The sections by name; the first word of a name is in lower case."""
    parser = Parser(interpolation=None, inline_comment_prefixes=("#", ";"), default_section="\0")
    try:
        if not path.is_file() or path.stat().st_size > MOST_BYTES:
            raise Refusal(f"{path} is not a file of at most 256 KiB. Give an INI file.")
        parser.read_string(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except configparser.MissingSectionHeaderError as error:
        raise Refusal(f"{path}: line {error.lineno} is in no section. "
                      f"Put {first_section} above it.") from None
    except configparser.Error as error:
        raise Refusal(f"{' '.join(str(error).split())}. Write each key once, "
                      "as 'key = value'.") from None

    sections: dict[str, Section] = {}
    for title in parser.sections():
        kind, name = (re.split(r"[\s:]+", title.strip(), maxsplit=1) + [""])[:2]
        key = f"{kind.lower()} {name}".strip()
        if key in sections:
            raise Refusal(f"{path}: [{title}] appears twice. Merge the two.")
        sections[key] = Section({option: Value(text, f"{path}: [{title}] {option}")
                                 for option, text in parser[title].items()})
    return sections
