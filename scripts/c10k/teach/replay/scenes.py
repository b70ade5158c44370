"""The scenes that a replay can show. Their requests do for an echo server as for one of HTTP."""
import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from ...data.server import Server
from ...errors import UsageError
from ...text import printable
from ..scene import request
from . import stepper
from .narration import count
from .recorder import Recorder
from .steps import Replay

LONG_BYTES, SLOW_BYTES, MAX_SLOW_READS = 10_000, 100_000, 20


def of_length(length: int) -> bytes:
    return request(1 + length - len(request(1)))


def one_request(play: Recorder, _: bool) -> None:
    play.connect("A")
    play.run()
    play.send("A", request())
    play.run()
    play.read("A")
    play.close("A")
    play.run()


def three_clients(play: Recorder, _: bool) -> None:
    """B speaks alone. Then the others do while the server is busy with A."""
    for name in "ABC":
        play.connect(name)
    play.run()
    play.send("B", request())
    play.run()
    play.read("B")
    play.send("A", request())
    play.run(until=lambda call: not call.error)
    for name in "BC":
        play.send(name, request())
    play.run()
    for name in "ABC":
        play.read(name)


def long_message(play: Recorder, _: bool) -> None:
    play.connect("A")
    play.run()
    play.send("A", of_length(LONG_BYTES))
    play.run()
    play.read("A")
    if any(each.unread for each in play.sockets):
        play.note(what_is_left(play))
        play.send("A", b"\n")
        play.run()


def slow_reader(play: Recorder, speaks_http: bool) -> None:
    play.connect("A", reads_slowly=True)
    play.run()
    play.send("A", request(path=f"/bytes/{SLOW_BYTES}") if speaks_http else of_length(SLOW_BYTES),
              "does not read")
    play.run()
    play.connect("B")
    play.send("B", request())
    play.run()
    play.read("B")
    for _ in range(MAX_SLOW_READS):
        if not play.read("A"):
            break
        play.run()


def half_close(play: Recorder, _: bool) -> None:
    play.connect("A")
    play.run()
    play.send("A", request())
    play.finish_sending("A")
    play.run()
    play.read("A")


def blocked_handler(play: Recorder, _: bool) -> None:
    for name in "AB":
        play.connect(name)
        play.run()
    play.send("A", request())
    if not (call := play.run(until=lambda call: call.kind == "read" and call.result > 0)):
        return
    play.slow = call.task
    play.note("Suppose that the handler now makes a slow call, such as a query to a database. "
              "c10k holds this thread to stand for that.")
    play.send("B", request())
    play.run()
    play.read("B")
    play.slow = None
    play.note("The slow call returns.")
    play.run()
    for name in "AB":
        if not play.clients[name].received:
            play.read(name)


SCENES: dict[str, tuple[str, Callable[[Recorder, bool], None]]] = {
    "one-request": ("One request", one_request),
    "three-clients": ("Three clients", three_clients),
    "long-message": ("A message that is longer than the buffer", long_message),
    "slow-reader": ("A slow reader", slow_reader),
    "half-close": ("A half-close", half_close),
    "blocked-handler": ("A blocked handler", blocked_handler)}


def what_is_left(play: Recorder) -> str:
    play.look()
    left = []
    for each in filter(lambda each: each.unread, play.sockets):
        if each.peer_port:
            left.append(f"Socket {play.name_of(each.fd)} still has {count(each.unread)} unread.")
        else:
            left.append(f"The listener still has {count(each.unread, 'client')} in its queue.")
    if left and not play.stepper.held:
        left.append("The server sleeps all the same.")
    return " ".join(left)


def number_of_a_passer_by(play: Recorder) -> int:
    play.connect("A")
    play.run()
    number = max((each.fd for each in play.sockets if each.peer_port), default=0)
    play.close("A")
    play.run()
    return number


def rehearse(play: Recorder) -> bool:
    """One client, after which each loop is in a call that we have seen. True if it speaks HTTP."""
    play.run()
    one_request(play, False)
    if not any(step.returned.startswith("accept") for step in play.steps):
        raise UsageError("no call of accept was seen, so there is no replay. It needs a program "
                         "that calls the shared C library, and cannot look into io_uring. Without "
                         "--html and --scene, c10k trace shows any server's calls.")
    speaks_http = play.clients["A"].received.startswith(b"HTTP/")
    # A blocking accept takes its number before it sleeps. It should have the lowest, as in a book.
    if any(each.blocking for each in play.sockets):
        first = number_of_a_passer_by(play)
        if number_of_a_passer_by(play) < first:
            number_of_a_passer_by(play)
    play.forget()
    return speaks_http


def record(server: Server, name: str) -> Replay:
    title, scene = SCENES[name]
    with stepper.serving(server) as stepped, contextlib.ExitStack() as stack:
        play = Recorder(stepped, stack)
        try:
            speaks_http = rehearse(play)
            play.note("The server has started, and listens. It has no client yet.")
            scene(play, speaks_http)
            play.note(f"{what_is_left(play)} The scene ends here.".lstrip())
        except stepper.Ended as reason:
            play.note(str(reason))
        except OSError as error:
            play.note(f"The scene cannot go on, since a client's call failed: {error}.")
    label = Path(server.label).name if "/" in server.label else server.label
    return Replay(printable(label), name, title, os.uname().release.partition("-")[0],
                  play.sources, play.steps)
