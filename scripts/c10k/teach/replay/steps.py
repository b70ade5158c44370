"""What a replay holds. The page's script reads these fields."""
from dataclasses import dataclass, field
from typing import Literal

from ...data.typed import optional

Actor = Literal["server", "client", "scene"]


@dataclass
class SocketState:
    fd: int
    peer: str  # a client's name, or what else it is
    is_listener: bool
    unread: int  # of a listener: the clients that wait to be accepted
    unsent: int
    watched: str
    peer_left: bool = optional(False)


@dataclass
class ClientState:
    name: str
    doing: str
    sent: int
    received: int


@dataclass
class Question:
    text: str
    choices: list[str]
    right: list[int]  # places among the choices
    takes_several: bool


@dataclass
class Place:
    file: str = ""
    lines: list[int] = field(default_factory=list)  # the call's, and then its callers'


@dataclass
class Step:
    actor: Actor
    says: str
    place: Place
    sockets: list[SocketState]
    clients: list[ClientState]
    threads: list[str]
    call: str = optional("")  # as C, with its result if it has one
    returned: str = optional("")  # the name of the call that did
    question: Question | None = optional()


@dataclass
class Replay:
    server: str
    scene: str
    title: str
    kernel: str
    sources: dict[str, list[str]]
    steps: list[Step]
