"""Finding a server by name, and reading [server NAME] sections and --server options."""
import dataclasses
import re
from functools import cache
from pathlib import Path
from urllib.parse import SplitResult

from .. import layout
from ..data.server import Appearance, Footprint, Listening, Program, Protocol, Server
from ..errors import UsageError
from ..values import requests
from ..values.words import normal, suggest
from . import ini, options

KEYS = ["like", *options.keys(Program, Listening, Protocol, Appearance, Footprint)]


def variant(name: str, section: ini.Section) -> Server:
    """A built-in server again, under another name and listening in another way."""
    section.allow(["like", "label", "colour", *options.keys(Listening)])
    server = section.read("like", find).renamed(name)
    return dataclasses.replace(
        server, listening=Listening(**options.read(Listening, section)),
        appearance=dataclasses.replace(server.appearance, **options.read(Appearance, section)))


def target_of(url: SplitResult | None) -> str:
    """The path and query to ask for; empty for a plain /."""
    if not url or not url.hostname or url.port == 0 or "@" in url.netloc:
        raise ValueError
    target = f"{url.path}?{url.query}" if url.query else url.path
    return "" if target == "/" else requests.path(target)


def already_running(server: Server, origin: str) -> Server:
    url = server.program.url if len(server.program.command) == 1 else None
    try:
        target = target_of(url)
    except ValueError:
        raise UsageError(f"{origin}: a server that is already running needs one URL, like "
                         "http://10.0.2.2:8080/, with no user name.") from None
    assert url
    return dataclasses.replace(
        server, listening=dataclasses.replace(server.listening, tls=url.scheme == "https"),
        protocol=dataclasses.replace(server.protocol, path=server.protocol.path or target),
        footprint=dataclasses.replace(server.footprint, spreads=True))


def origin_of(name: str, section: ini.Section) -> str:
    """Where a message about the server's command should point."""
    if "command" in section:
        return section["command"].origin
    for value in section.values():
        return value.origin.rsplit("] ", 1)[0] + "]"
    return name


def from_section(name: str, section: ini.Section, folder: Path) -> Server:
    section.allow(KEYS)
    if "like" in section:
        return variant(name, section)
    program = Program(folder=folder, **options.read(Program, section))
    if "command" not in section and name in layout.models:
        program = dataclasses.replace(program, command=[f"c10k-{name}"])
    appearance = options.read(Appearance, section)
    appearance.setdefault("label", name)
    server = Server(name, program, Listening(**options.read(Listening, section)),
                    Protocol(**options.read(Protocol, section)), Appearance(**appearance),
                    Footprint(**options.read(Footprint, section)))

    origin = origin_of(name, section)
    if not program.command:
        raise UsageError(f"{origin}: the server has no command. Add one, with {{port}} in it.")
    if re.match(r"\w+://", program.command[0]):
        return already_running(server, origin)
    if not (program.announces or program.files or program.mentions("port", "listen", "unix")):
        raise UsageError(f"{origin}: the command has no {{port}}. Put it where the port goes.")
    for file in program.files:
        if not (folder / file).is_file():
            raise UsageError(f"{section['files'].origin}: there is no {file} in {folder}.")
    if server.protocol.send and not server.protocol.expect:
        raise UsageError(f"{section['send'].origin}: plain TCP also needs expect = BYTES.")
    return server


def from_sections(sections: dict[str, ini.Section], folder: Path) -> dict[str, Server]:
    """The [server NAME] sections, by the normal form of their names."""
    found = {}
    for title, section in sections.items():
        if title.startswith("server "):
            name = title.removeprefix("server ")
            found[normal(name)] = from_section(name, section, folder)
    return found


def from_option(text: str, option: str = "--server") -> Server:
    if bare_url := re.match(r"\w+://(?:[^/]*@)?([^/?#]+)", text):
        text = f"{bare_url[1]}={text}"
    name, equals, command = text.partition("=")
    if not equals or not name.strip() or re.search(r" -|\{", name):
        raise UsageError(f"{option} needs a name. Give 'NAME=COMMAND', with {{port}} in it.")
    # It may well spread over processes, so every size is tried.
    section = ini.Section(command=ini.Value(command, option), spreads=ini.Value("yes", option))
    return from_section(name.strip(), section, Path.cwd())


@cache
def models() -> dict[str, Server]:
    plain = {name: from_section(name, ini.Section(), Path()) for name in layout.models}
    return plain | from_sections(ini.read(layout.DATA / "servers/models.ini"), Path())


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
    return ini.option("MODEL", name, find)


def from_arguments(arguments: list[str]) -> list[Server]:
    """Each is a model's name or NAME=COMMAND. A name that comes again gets a number."""
    found: dict[str, Server] = {}
    for word in arguments:
        first = from_option(word, "SERVER") if re.search("=|://", word) else named(word)
        server, number = first, 1
        while normal(server.name) in found:
            number += 1
            server = first.renamed(f"{first.name}-{number}", f"{first.label}-{number}")
        found[normal(server.name)] = server
    return list(found.values())


def built_in() -> dict[str, Server]:
    return models() | real_systems() | broken()


def find(name: str, own: dict[str, Server] | None = None) -> Server:
    known = built_in() | (own or {})
    if normal(name) not in known:
        raise ValueError(f"unknown model '{name}'. {suggest(normal(name), known)}")
    return known[normal(name)]
