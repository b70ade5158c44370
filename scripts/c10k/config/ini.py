"""INI files, with errors that name the file, the key and the cause."""
import configparser
import contextlib
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from ..errors import Ambiguous, UsageError
from ..values import variables, words
from ..values.words import normal, suggest

T = TypeVar("T")
QUOTED = re.compile(r"""(?<![^\s,;])(["'])([^"']*)\1""")
SENT_AS_TYPED = {"headers", "subscribe", "publish_message"}
MAX_BYTES, MAX_LINES = 256 * 1024, 5000


@dataclass
class Value:
    text: str
    origin: str  # "FILE: [section] key", or "--option"
    continued: list[tuple[int, str]] = field(default_factory=list)  # its further lines, numbered
    on_command_line: bool = False
    by_default: bool = False  # nobody chose it


class Section(dict[str, Value]):
    def read(self, key: str, parse: Callable[[str], T], default: str = "") -> T:
        value = self.get(key, Value(default, key))

        def parse_with_variables(text: str) -> T:
            variables.check_set(text)
            return parse(text)
        try:
            return parse_with_variables(value.text)
        except ValueError as error:
            bare = QUOTED.sub(r"\2", value.text)
            if bare != value.text:
                with contextlib.suppress(ValueError):  # quotes, as other formats want them
                    return parse_with_variables(bare)
            cause = f"{str(error).rstrip('.')}.".replace("?.", "?")
            raise UsageError(f"{value.origin}: {cause}") from None

    def word(self, key: str) -> str:
        """For a value that is compared with a fixed word: in lower case, and without quotes."""
        return QUOTED.sub(r"\2", self.text(key)).lower()

    def text(self, key: str, default: str = "") -> str:
        return self.read(key, words.line, default)

    def allow(self, keys: Iterable[str]) -> None:
        for key, value in self.items():
            if key not in keys:
                advice = suggest(key, keys)
                if "headers" in keys and re.match(r"authorization|cookie|accept|content_|x_", key):
                    advice = "A header goes after 'headers =', or on an indented line below that."
                raise UsageError(f"{value.origin}: unknown key. {advice}")
            for number, line in value.continued:
                start = re.fullmatch(r"([\w -]+?) *[=:].*|\[(experiment|quick|group|server .*)\]",
                                     line, re.IGNORECASE)
                is_header = key == "headers" and re.match(r"[\w-]+:", line)
                if start and not is_header and (
                        start[2] or normal(start[1]).replace("-", "_") in keys):
                    raise UsageError(f"{value.origin}: line {number} is indented, which makes it "
                                     "part of this value. Start it at the margin.")


def option(name: str, text: str, parse: Callable[[str], T]) -> T:
    """A value from the command line, with errors in the same form as a file's."""
    return Section(value=Value(text, name)).read("value", parse)


class Parser(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return normal(optionstr).replace("-", "_")


def read_file(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is not a file of at most 256 KiB. Check the path.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    """The limits also keep the parser quick: it takes quadratic time over errors and spaces."""
    text = read_file(path)
    lines = [line for line in map(str.strip, text.split("\n")) if line[:1] not in "#;"]
    if len(lines) > MAX_LINES or any(re.search(r"\S\s{500}", line) for line in lines):
        raise UsageError(f"{path} has over {MAX_LINES:,} lines of settings, or 500 spaces in a "
                         "row. Give an INI file.")
    text = re.sub(r"(?im)^([ \t]*colour *[=:] *)#(?=[0-9a-f]{6}\b)", r"\1", text)
    for key, rest in re.findall(r"(?m)^([\w-]+) *[=:] +([#;]\S.*)", text):
        warnings.warn(f"{path}: {key} is empty, because {rest[0]} starts a comment.", Ambiguous)
    return text


def continued(value: str, numbers: dict[str, int]) -> list[tuple[int, str]]:
    return [(numbers.get(line, 0), line) for line in value.split("\n")[1:]]


def without_comment(line: str, where: str) -> str:
    """In a header or a message, a # or a ; may be text."""
    comment = re.search(r"\s(#|;(?![^#;]*=))(\s.*|$)", line)
    if not comment:
        return line
    warnings.warn(f"{where}: what follows ' {comment[1]} ' is a comment, and is not sent. To send "
                  "it, give the value on the command line.", Ambiguous)
    return line[:comment.start()]


def whole_value(content: str, title: str, key: str, where: str) -> str:
    parser = Parser(interpolation=None, default_section="\0", strict=False)
    parser.read_string(content)
    return "\n".join(without_comment(line, where)
                     for line in f" {parser[title][key]}".split("\n")).strip()


def read(path: Path, first_section: str = "[experiment]") -> dict[str, Section]:
    """The sections by name; the first word of a name is in lower case."""
    parser = Parser(interpolation=None, inline_comment_prefixes=("#", ";"), default_section="\0")
    content = read_text(path)
    try:
        parser.read_string(content, str(path))
    except configparser.MissingSectionHeaderError as error:
        raise UsageError(f"{path}: line {error.lineno} is in no section. "
                         f"Put {first_section} above it.") from None
    except configparser.ParsingError as error:
        raise UsageError(f"{path}: line {error.errors[0][0]} is neither a [section] nor "
                         "'key = value'. Correct it, or start it with #.") from None
    except configparser.Error as error:
        raise UsageError(f"{' '.join(str(error).split())}. Write each key once, "
                         "as 'key = value'.") from None

    sections: dict[str, Section] = {}
    indented = {re.split(r"\s[#;]", line)[0].strip(): number
                for number, line in enumerate(content.split("\n"), 1) if line[:1].isspace()}
    for title in parser.sections():
        kind, name = (re.split(r"[\s:]+", title.strip(), maxsplit=1) + [""])[:2]
        key = f"{kind.lower()} {name}".strip()
        if key in sections:
            raise UsageError(f"{path}: [{title}] appears twice. Merge the two.")
        sections[key] = Section({option: Value(text, f"{path}: [{title}] {option}",
                                               continued(text, indented))
                                 for option, text in parser[title].items()})
        for name in sections[key].keys() & SENT_AS_TYPED:
            value = sections[key][name]
            value.text = whole_value(content, title, name, value.origin)
    return sections
