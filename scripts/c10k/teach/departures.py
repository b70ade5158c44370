"""The probes in which a client leaves: nothing of it may remain, and nobody else may suffer."""
import contextlib
import socket
from collections.abc import Iterator

from . import slow_reader, sockets
from .scene import SLOW_BYTES, Fault, Scene, more_comes, offer, receive, request

CHAT_ROUNDS, CHAT_BLOCK = 8, (b"x" * 1023 + b"\n") * 32


def fall_behind(scene: Scene, client: socket.socket) -> None:
    """After this the server owes the client more than its socket takes."""
    if scene.exercise.protocol == "chat":
        with scene.traced.connect() as talker:
            for _ in range(CHAT_ROUNDS):
                offer(talker, CHAT_BLOCK)
                scene.settle()
                receive(talker)
        offer(client, b"half a line, ")
        scene.settle()
    else:
        slow_reader.send_without_reading(
            scene, client, slow_reader.own_bytes("A", SLOW_BYTES) if scene.exercise.is_plain
            else request(path=f"/bytes/{SLOW_BYTES}"))


def newcomers_fault(scene: Scene) -> str:
    """What goes wrong for the client that gets the same descriptor; empty if nothing does."""
    with scene.traced.connect(narrow=True) as client:
        for number in (1, 2):
            words = f"line {number}\n".encode() if scene.exercise.is_plain else request()
            offer(client, words)
            scene.settle()
            reply, closed = receive(client) if more_comes(client) else (b"", False)
            while reply and len(reply) < len(words) and not closed and more_comes(client):
                more, closed = receive(client)
                reply += more
            if not reply:
                return "was closed" if closed else "got no answer"
            if reply != words if scene.exercise.is_plain else not reply.startswith(b"HTTP/1.1 200"):
                return "got bytes that were not for it"
        if scene.exercise.protocol == "echo":
            wanted = slow_reader.own_bytes("B", SLOW_BYTES)
            unsent = slow_reader.send_without_reading(scene, client, wanted)
            got, closed = slow_reader.read_back(scene, client, unsent, wanted)
            if slow_reader.lost_part(got, wanted, closed):
                return "read slowly, and did not get its echo"
    return ""


def successor(scene: Scene) -> Iterator[Fault]:
    for half_closes in (False, True):
        leaver = scene.traced.connect(narrow=True)
        scene.settle()
        fall_behind(scene, leaver)
        if half_closes:
            with contextlib.suppress(OSError):  # it may have been dropped
                leaver.shutdown(socket.SHUT_WR)
            scene.settle()
        sockets.reset(leaver)
        scene.settle()
        if any(each.peer_port for each in scene.traced.sockets()):
            yield Fault("fresh-start", "descriptors-pile-up", "a client has left without reading, "
                        "and the server still holds its socket")
            return
        if fault := newcomers_fault(scene):
            yield Fault("fresh-start", "inherits",
                        f"a client left without reading, and the next one {fault}")
            return
        scene.settle()


def deaf_ones(scene: Scene, clients: list[socket.socket], line: bytes) -> int:
    scene.settle()
    return sum(not scene.is_answered(client, line) for client in clients)


def leaving_the_chat(scene: Scene) -> Iterator[Fault]:
    """The server meets the line first, so it learns from a send that the others have gone."""
    clients = [scene.traced.connect() for _ in range(12)]
    scene.settle()
    for speaker, line in ((0, b"from the first\n"), (-1, b"from the last\n")):
        with scene.traced.paused():
            offer(clients[speaker], line)
            scene.traced.wait_until_stopped()
            for place in (4, 1):
                sockets.reset(clients.pop(place))
        if deaf := deaf_ones(scene, clients, line):
            yield Fault("leavers", "misses-a-client", "two clients left just as a line was said, "
                        f"and {deaf} of the others did not get it")
            return
    with scene.traced.paused(), clients.pop() as leaver:
        clients.pop().close()  # or the line would wake the server, which might miss the close
        scene.traced.wait_until_stopped()
        offer(leaver, b"goodbye\n")
    if deaf := deaf_ones(scene, clients, b"goodbye\n"):
        yield Fault("leavers", "loses-last-words", "a client said a line and left at once, and "
                    f"{deaf} of the others did not get it")
        return
    with clients.pop() as leaver:
        offer(leaver, b"half a line, ")
        scene.settle()
    scene.settle()
    offer(clients[0], b"a whole one\n")
    scene.settle()
    if more_comes(clients[1]) and receive(clients[1])[0].startswith(b"half"):
        yield Fault("leavers", "passes-half-a-line",
                    "a client left in the middle of a line, and the others got that half")
