"""Server descriptors. Our models, the real systems and a user's own server all have this form."""
import re
import shlex
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from . import ini, layout, quantities
from .errors import Refusal

TEXT_KEYS = ["label", "summary", "group", "install", "send", "expect"]
COUNT_KEYS = ["marker", "ceiling", "tasks_per_connection", "maps_per_connection",
              "bytes_per_connection"]
KEYS = ["command", "files", "needs", "prepare", "version", "burn_in", "colour", "fixed_reply",
        "spreads", *TEXT_KEYS, *COUNT_KEYS]


@dataclass
class Server:
    """docs/experiments.md describes the fields."""
    name: str
    command: list[str]
    folder: Path = Path()
    files: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    prepare: list[str] = field(default_factory=list)
    version: list[str] = field(default_factory=list)
    burn_in_s: float = 0
    fixed_reply: bool = False
    spreads: bool = False
    label: str = ""
    summary: str = ""
    group: str = ""
    install: str = ""
    send: str = ""
    expect: str = ""
    colour: str = ""
    marker: int = 0
    ceiling: int = 0
    tasks_per_connection: int = 0
    maps_per_connection: int = 0
    bytes_per_connection: int = 0

    @property
    def announces(self) -> bool:
        """Whether it is one of ours, which picks a port itself and prints it."""
        return self.command[0].startswith("c10k-") and "{port}" not in " ".join(self.command)


def boolean(text: str) -> bool:
    if text.lower() not in ini.Parser.BOOLEAN_STATES:
        raise ValueError(f"'{text}' is neither yes nor no")
    return ini.Parser.BOOLEAN_STATES[text.lower()]


def colour(text: str) -> str:
    if not re.fullmatch(r"([0-9a-fA-F]{6})?", text):
        raise ValueError(f"'{text}' is not a colour like 0072B2")
    return text


def from_section(name: str, section: ini.Section, folder: Path, command: str = "") -> Server:
    section.allow(KEYS)
    server = Server(name, section.read("command", shlex.split, command), folder,
                    files=section.read("files", shlex.split),
                    needs=section.read("needs", shlex.split),
                    prepare=section.read("prepare", shlex.split),
                    version=section.read("version", shlex.split),
                    burn_in_s=section.read("burn_in", lambda t: quantities.seconds(t, 0), "0"),
                    fixed_reply=section.read("fixed_reply", boolean, "no"),
                    spreads=section.read("spreads", boolean, "no"),
                    colour=section.read("colour", colour))
    for key in TEXT_KEYS:
        setattr(server, key, section.text(key))
    for key in COUNT_KEYS:
        setattr(server, key, section.read(key, lambda t: quantities.count(t, 0, 10**9), "0"))
    server.label = server.label or name

    origin = next(iter(section.values())).origin.rsplit("] ", 1)[0] + "]" if section else name
    origin = section["command"].origin if "command" in section else origin
    if not server.command:
        raise Refusal(f"{origin}: the server has no command. Add one, with {{port}} in it.")
    if not (server.announces or server.files or "{port}" in " ".join(server.command)):
        raise Refusal(f"{origin}: the command has no {{port}}. Put it where the port goes.")
    for file in server.files:
        if not (folder / file).is_file():
            raise Refusal(f"{section['files'].origin}: there is no {file} in {folder}.")
    if server.send and not server.expect:
        raise Refusal(f"{section['send'].origin}: plain TCP also needs expect = BYTES.")
    return server


def from_sections(sections: dict[str, ini.Section], folder: Path) -> dict[str, Server]:
    """The [server NAME] sections, by the normal form of their names."""
    named = {title.removeprefix("server "): section for title, section in sections.items()
             if title.startswith("server ")}
    return {ini.normal(name): from_section(
        name, section, folder, f"c10k-{name}" if name in layout.models else "")
        for name, section in named.items()}


def from_option(text: str) -> Server:
    name, equals, command = text.partition("=")
    if not equals or not name.strip():
        raise Refusal(f"--server cannot be '{text}'. Give 'NAME=COMMAND', with {{port}} in it.")
    return from_section(name.strip(), ini.Section(  # it may well spread, so every size is tried
        command=ini.Value(command, "--server"), spreads=ini.Value("yes", "--server")), Path.cwd())


def from_json(fields: dict[str, Any]) -> Server:
    own: dict[str, Any] = fields | {"folder": Path(fields["folder"])}
    return Server(**own)


@cache
def models() -> dict[str, Server]:
    described = from_sections(ini.read(layout.DATA / "servers/models.ini"), Path())
    return {name: Server(name, [f"c10k-{name}"], label=name) for name in layout.models} | described


@cache
def real_systems() -> dict[str, Server]:
    found: dict[str, Server] = {}
    for path in sorted(layout.DATA.glob("servers/real/*/server.ini")):
        found |= from_sections(ini.read(path), path.parent)
    return found


@cache
def broken() -> dict[str, Server]:
    return from_sections(ini.read(layout.DATA / "servers/broken/models.ini"), Path())


def named(name: str) -> Server:
    """For a name on the command line."""
    return ini.Section(name=ini.Value(name, "MODEL")).read("name", find)


def find(name: str, own: dict[str, Server] | None = None) -> Server:
    known = models() | real_systems() | broken() | (own or {})
    if ini.normal(name) not in known:
        raise ValueError(f"unknown model '{name}'. {ini.suggest(ini.normal(name), known)}")
    return known[ini.normal(name)]
