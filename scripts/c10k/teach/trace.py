"""c10k trace: a server's real system calls, to set up, to take a client, and for one request."""
import json
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from ..config import servers
from ..data import outputs, typed
from ..data.server import Server
from ..errors import UsageError
from ..host import process
from ..report.screen import terminal
from ..values.words import normal
from . import grade, scene, sockets, traced
from .replay import command as replay
from .traced import KINDS, Call, Traced

IDLE, AROUND, COLUMNS = 4, 4, 79
SET_UP = ("socket", "bind", "listen", "epoll_create", "epoll_create1", "io_uring_setup")
SHOWN = (*KINDS, "epoll_ctl", "close", "clone", "clone3", "fcntl")
NOTES = {
    "poll": "The whole list goes in, at every call; the kernel marks the ready ones.",
    "select": "The whole set goes in, at every call; the kernel leaves the ready ones.",
    "epoll": "No list goes in: the kernel has it. Only the ready socket comes out.",
    "io_uring": "Submits queued operations, and waits. They are in shared memory, where strace "
                "cannot see them.",
    "accept": "Takes the client from the listener's queue.", "read": "Reads the request.",
    "write": "Writes the reply.", "listen": "From here on the kernel queues clients.",
    "clone": "Starts a task for it.", "clone3": "Starts a task for it.",
    "rt_sigprocmask": "Sets the signal mask, as swapcontext does at each switch of fibers.",
    "EPOLL_CTL_ADD": "Registered once: the kernel remembers it from now on.",
    "EPOLL_CTL_MOD": "Changes what the kernel remembers."}
SHORTER = {r"data=\{u32=(\d{1,6}), u64=\d+\}": r"data=\1", r"data=\{u32=\d+, u64=\d+\}": "data=...",
           r" \([A-Z][a-z][^()]*\)$": "", r"\) +=": ") =", r"0x7f[0-9a-f]+": "...",
           r'\{sa_family=\w+, sin_port=htons\((\d+)\), sin_addr=inet_addr\("(.*?)"\)\}': r"\2:\1",
           r"^(clone3?|io_uring_setup|rt_sigprocmask)\(.*(\) =)": r"\1(...\2"}


@dataclass
class Story:
    set_up: list[Call]
    accept: list[Call]
    request: list[Call]
    sockets: list[int]  # the listener, and then the clients
    busy: int  # the one that sent the request
    kept: list[int]  # those that the kernel remembers between calls
    submitted: int  # these two through io_uring, for the request
    completed: int


@dataclass
class RingCounts:
    """Operations of io_uring, as a ring's fdinfo gives them."""
    submitted: int
    completed: int
    pending: int


def ring_counts(up: Traced) -> RingCounts:
    tasks = up.tasks()
    descriptors = sockets.descriptors(tasks[0]) if tasks else {}
    infos = "".join(info for _, info in descriptors.values())

    def total(name: str) -> int:
        return sum(int(count) for count in re.findall(rf"^{name}:\s+(\d+)", infos, re.MULTILINE))
    pending = re.findall(r"^ +op=", infos, re.MULTILINE)
    return RingCounts(total("SqHead"), total("CqTail"), len(pending))


def following(up: Traced, before: int, *more: str) -> list[Call]:
    """Of the threads that did something: their calls, and then those that they sleep in."""
    up.settle()
    names = (*SHOWN, *more)
    calls = [call for call in up.calls[before:] if call.name in names]
    tasks = {call.task for call in calls}
    asleep = [call for call in up.unfinished.values() if call.name in names and call.task in tasks]
    return calls + asleep


def is_set_up(call: Call, listeners: set[int | None]) -> bool:
    if call.error:
        return False
    if call.name == "socket":
        return "AF_INET" in call.line
    if call.name in SET_UP:
        return True
    return any(f"EPOLL_CTL_ADD, {fd}," in call.line for fd in listeners)


def record(server: Server) -> Story:
    traced.require_strace()
    with traced.serving(server) as up:
        up.settle()
        listeners = {call.fd for call in up.calls if call.name == "listen"}
        set_up = [call for call in up.calls if is_set_up(call, listeners)]

        clients = []
        for _ in range(IDLE + 1):
            up.take()
            before = len(up.calls)
            clients.append(up.connect())
            accept = following(up, before)
            scene.offer(clients[-1], scene.request())
            up.settle()

        active = clients[IDLE // 2]
        scene.offer(active, scene.request())  # a first time can differ
        up.settle()
        before = len(up.calls)
        ring_before = ring_counts(up)
        scene.offer(active, scene.request())
        request = following(up, before, "rt_sigprocmask")
        ring_after = ring_counts(up)

        own = sorted(up.sockets(), key=lambda each: each.fd)
        busy = up.socket_of(active)
        ring_has_all = ring_after.pending >= len(own)
        return Story(
            set_up, accept, request,
            sockets=[each.fd for each in own],
            busy=busy.fd if busy else -1,
            kept=[each.fd for each in own if ring_has_all or each.epoll_events is not None],
            submitted=ring_after.submitted - ring_before.submitted,
            completed=ring_after.completed - ring_before.completed)


def shortened(call: Call) -> str:
    line = call.line
    for pattern, text in SHORTER.items():
        line = re.sub(pattern, text, line)
    line = line.rstrip(", ")
    return f"{line} ..." if call.result is None else line


def note(call: Call, earlier: list[Call]) -> str:
    if call.result is None:
        return "Asleep, until there is more to do."
    if call.error == "EAGAIN" and call.kind == "accept":
        return "Nobody else is waiting."
    if call.error == "EAGAIN" and call.kind == "read":
        drained = any(each.fd == call.fd and each.kind == "read" and each.moved_bytes
                      for each in earlier)
        if not drained:
            return "Nothing there yet."
        return ("The socket is empty now. An edge-triggered loop must know that before it waits, "
                "since it will not be told again.")
    if call.error:
        return ""
    is_http = "HTTP/1" in call.line or '"GET' in call.line
    if call.kind in ("read", "write") and not is_http:
        return ""
    operation = re.search(r"EPOLL_CTL_\w+", call.line)
    return NOTES.get(operation[0] if operation else call.kind, "")


def excerpt(calls: list[Call]) -> list[Call]:
    """A loop that never waits makes thousands, so these are the calls around the first useful."""
    most = 2 * AROUND + 1
    if len(calls) <= most:
        return calls
    for index, call in enumerate(calls):
        accepts = call.kind == "accept" and not call.error
        if call.moved_bytes or accepts:
            start = max(index - AROUND, 0)
            return calls[start:start + most]
    return calls[:most]


def show_calls(title: str, calls: list[Call]) -> None:
    shown = excerpt(calls)
    noted = set()
    with terminal.screens.together():
        terminal.say()
        terminal.say(title, "bold")
        for index, call in enumerate(shown):
            for line in textwrap.wrap(shortened(call), COLUMNS, initial_indent="  ",
                                      subsequent_indent="    ", max_lines=4, placeholder=" ..."):
                terminal.say(line, "cyan")
            text = note(call, shown[:index])
            if text not in noted:
                noted.add(text)
                for line in textwrap.wrap(text, COLUMNS, initial_indent=" " * 6,
                                          subsequent_indent=" " * 6):
                    terminal.say(line)
        if len(calls) > len(shown):
            terminal.say(f"  {len(calls) - len(shown):,} more calls are left out.")
        if not calls:
            terminal.say("  No call of I/O was made.")


def is_server_name(word: str) -> bool:
    """A word that cannot be a command counts too, so that a misspelt name gets a suggestion."""
    if normal(word) in servers.built_in():
        return True
    if "/" in word or " " in word:
        return False
    return not process.locate(word) and not process.locate(f"./{word}")


def server_for(words: list[str]) -> Server:
    if len(words) == 1 and re.match(r"[\w .-]+=", words[0]):
        return servers.from_option(words[0], "SERVER")
    if len(words) == 1 and is_server_name(words[0]):
        return servers.named(words[0])
    if grade.is_source(words[0]):
        raise UsageError(f"{words[0]} is not a program. Build it, with -g, and give the program.")
    return grade.program(words, None)[0]


def show(words: list[str], json_path: Path | None, html_path: Path | None,
         scene_name: str | None) -> int:
    server = server_for(words)
    if server.appearance.tested:
        raise UsageError(f"here {server.name} is imitated, so a trace would show Linux's calls. "
                         "c10k lesson readiness-or-completion has its own.")
    if html_path or scene_name:
        return replay.show(server, scene_name, html_path, json_path)
    if json_path:
        outputs.check(json_path)
    story = record(server)
    if json_path:
        outputs.write(json_path, json.dumps(typed.dump(story), indent=1) + "\n")
    terminal.screens.start()
    show_calls(textwrap.shorten(f"{server.label} sets up", COLUMNS), story.set_up)
    show_calls("A client connects", story.accept)
    show_calls(f"One request, with {IDLE} other connections open and idle", story.request)
    return 0
