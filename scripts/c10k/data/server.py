"""A server: ours, a real system or a user's. docs/experiments.md describes the keys."""
import dataclasses
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import SplitResult, urlsplit

from ..values import commands, quantities, requests, secrets, words
from .options import CLIENTS, Option
from .typed import optional, part

Text = Annotated[str, Option(words.line)]
Words = Annotated[list[str], Option(shlex.split)]
Command = Annotated[list[str], Option(commands.command)]
Switch = Annotated[bool, Option(words.boolean)]
Count = Annotated[int, Option(quantities.counter(0, 10**9))]


@dataclass(frozen=True)
class Program:
    """How to start it."""
    command: Command = optional([])
    folder: Path = optional(Path())  # a path of this machine, so a result folder does not keep it
    files: Words = optional([])
    needs: Words = optional([])
    prepare: Command = optional([])
    version: Words = optional([])
    install: Text = optional("")
    burn_in_s: Annotated[float, Option(quantities.seconds_or_zero)] = optional(0)
    burn_in_active: int = optional(0)  # if it takes more connections than usual to keep it busy
    under_wine: Switch = optional(False)

    @property
    def is_ours(self) -> bool:
        """Our models are at full speed from the first request, and never pause."""
        return bool(self.command) and self.command[0].startswith("c10k-")

    @property
    def announces(self) -> bool:
        """Whether it is one of ours, which picks a port itself and prints it."""
        return self.is_ours and "{port}" not in " ".join(self.command)

    @property
    def url(self) -> SplitResult | None:
        """Of a server that is already running, and has that in place of a command."""
        if self.command and re.match(r"https?://", self.command[0], re.IGNORECASE):
            return urlsplit(self.command[0])
        return None

    def as_stored(self) -> "Program":
        return dataclasses.replace(
            self, folder=Path(), command=secrets.in_command(self.command),
            prepare=secrets.in_command(self.prepare), version=secrets.in_command(self.version))

    def mentions(self, *names: str) -> bool:
        """Whether its command or files hold one of these placeholders."""
        contents = [(self.folder / name).read_text(errors="replace") for name in self.files]
        text = " ".join([*self.command, *contents])
        return any(f"{{{name}}}" in text for name in names)


@dataclass(frozen=True)
class Listening:
    """How it is asked to listen. An experiment may set these for all its servers."""
    idle_timeout_s: Annotated[float, Option(
        lambda text: quantities.seconds(text, 0.01), "T",
        "the servers close connections that are silent so long", heading=CLIENTS,
        caption=lambda time_s: f"an idle timeout of {time_s:g} s")] = optional(0)
    push: Annotated[str, Option(
        words.one_of(["sse", "websocket", "long-poll", "poll"]), "KIND",
        "sse, websocket, long-poll or poll: every connection subscribes, and --rate is messages "
        "a second", heading=CLIENTS, replaces=("websocket",), sent=True, needs_unbroken_load=True,
        caption=lambda kind: f"by {kind}")] = optional("")
    publish_path: Annotated[str, Option(
        requests.path, "PATH", "where they are posted; default /publish", heading=CLIENTS,
        sent=True, conceal=secrets.in_target)] = optional("")
    subscribe: Annotated[list[str], Option(
        words.lines, "TEXT", "sent when a WebSocket opens; may be repeated", heading=CLIENTS,
        many=True, sent=True, conceal=secrets.hidden)] = optional([])
    publish_message: Annotated[str, Option(
        str, "TEXT", "what is sent, with {payload} in it; in round trips too", heading=CLIENTS,
        sent=True, conceal=secrets.hidden)] = optional("")
    publish_on_socket: Annotated[bool, Option(
        words.boolean, about="publish over a WebSocket, by default at the subscribers' path",
        heading=CLIENTS, sent=True, caption=lambda _: "published on a socket")] = optional(False)
    connect_to: Annotated[str, Option(
        requests.address, "ADDRESS", "reach a server's URL at that HOST[:PORT], and keep its name",
        heading=CLIENTS, sent=True)] = optional("")
    websocket: Annotated[bool, Option(
        words.boolean, about="round trips on a WebSocket; the default path is /ws",
        heading=CLIENTS, replaces=("push",), caption=lambda _: "on WebSockets")] = optional(False)
    unix: Annotated[bool, Option(
        words.boolean, about="over Unix sockets, and not TCP", heading=CLIENTS)] = optional(False)
    tls: Annotated[bool, Option(
        words.boolean, about="over TLS, with a certificate that is made for the run",
        heading=CLIENTS, caption=lambda _: "TLS")] = optional(False)


@dataclass(frozen=True)
class Protocol:
    """What it understands and answers."""
    send: Annotated[str, Option(requests.escaped_bytes, conceal=secrets.hidden)] = optional("")
    expect: Annotated[str, Option(requests.escaped_bytes, conceal=secrets.hidden)] = optional("")
    path: Annotated[str, Option(requests.path, conceal=secrets.in_target)] = optional("")
    fixed_reply: Switch = optional(False)
    can_wait: Switch = optional(False)  # it has /wait, though its reply is fixed
    no_push: Text = optional("")  # why it cannot


@dataclass(frozen=True)
class Appearance:
    """How it is listed and drawn."""
    label: Text = optional("")
    summary: Text = optional("")
    tested: Text = optional("")  # what it has been through, if not a run on its own kernel
    group: Text = optional("")
    colour: Annotated[str, Option(words.colour)] = optional("")
    marker: Count = optional(0)


@dataclass(frozen=True)
class Footprint:
    """What its connections take, from which its limit is predicted."""
    spreads: Switch = optional(False)
    ceiling: Count = optional(0)
    tasks_per_connection: Count = optional(0)
    maps_per_connection: Count = optional(0)
    bytes_per_connection: Count = optional(0)


@dataclass(frozen=True)
class Server:
    name: str
    program: Program = part(Program)
    listening: Listening = part(Listening)
    protocol: Protocol = part(Protocol)
    appearance: Appearance = part(Appearance)
    footprint: Footprint = part(Footprint)

    @property
    def label(self) -> str:
        return self.appearance.label or self.name

    @property
    def reached_at(self) -> str | None:
        """The host of one that is already running."""
        url = self.program.url
        if url and self.listening.connect_to:
            return urlsplit(f"//{self.listening.connect_to}").hostname
        return url.hostname if url else None

    def renamed(self, name: str, label: str = "") -> "Server":
        """Another copy, which must not look like this one in a figure."""
        appearance = dataclasses.replace(self.appearance, label=label or name, colour="", marker=0)
        return dataclasses.replace(self, name=name, appearance=appearance)

    def in_folder(self, folder: Path) -> "Server":
        return dataclasses.replace(self, program=dataclasses.replace(self.program, folder=folder))
