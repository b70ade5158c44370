"""What every probe needs: a client's calls, and the reason why a traced server has not answered."""
import contextlib
import os
import select
import socket
from dataclasses import dataclass

from .exercises import Exercise
from .traced import WAITS, Call, Traced

SLOW_BYTES = 600_000  # the longest reply that a probe asks for


@dataclass
class Fault:
    check: str  # the one that it fails
    diagnosis: str
    seen: str


def request(size: int = 0, path: str = "/") -> bytes:
    """It does for an echo server too."""
    padding = f"X-Padding: {'x' * size}\r\n" if size else ""
    return f"GET {path} HTTP/1.1\r\nHost: c10k\r\n{padding}\r\n".encode()


def receive(client: socket.socket) -> tuple[bytes, bool]:
    """What has come, and whether the server has closed."""
    received = b""
    while len(received) < 2 * SLOW_BYTES:
        try:
            more = client.recv(1 << 20)
        except BlockingIOError:
            return received, False
        except ConnectionError:
            break
        if not more:
            break
        received += more
    return received, True


def offer(client: socket.socket, data: bytes) -> int:
    """Sends as much as the socket takes."""
    with contextlib.suppress(OSError):
        return client.send(data)
    return 0


def more_comes(client: socket.socket, within_s: float = 0.5) -> bool:
    """TCP itself may hold bytes back until a timer of up to 200 ms."""
    watched = select.poll()
    watched.register(client, select.POLLIN)
    return bool(watched.poll(1000 * within_s))


def reads_by_turn(calls: list[Call]) -> str:
    """An r for each read that got bytes, and a | for each wait."""
    letters = ""
    for call in calls:
        if call.kind == "read" and call.moved_bytes:
            letters += "r"
        elif call.kind in WAITS:
            letters += "|"
    return letters


def difference(sent: bytes, reply: bytes) -> str:
    if not reply:
        return ""
    place = len(os.path.commonprefix([sent, reply]))
    due, came = (repr(each[place:place + 24])[1:] for each in (sent, reply))
    return f"its answer is wrong from byte {place:,} on: {came} came where {due} was due"


class Scene:
    def __init__(self, traced: Traced, exercise: Exercise) -> None:
        self.traced, self.exercise = traced, exercise
        self.rests = traced.settle()
        self.wrong_reply = ""  # the last one, in words

    def settle(self) -> list[Call]:
        """Returns the calls that it made meanwhile."""
        before = len(self.traced.calls)
        self.rests = self.traced.settle()
        return self.traced.calls[before:]

    def is_right_reply(self, reply: bytes, sent: bytes) -> bool:
        if self.exercise.protocol == "echo":
            return reply == sent
        if self.exercise.protocol == "chat":  # after what the others have said
            return reply.endswith(sent)
        return reply.startswith(b"HTTP/1.1 200")

    def is_answered(self, client: socket.socket, sent: bytes) -> bool:
        reply, closed = receive(client)
        while not self.is_right_reply(reply, sent):
            is_wrong = len(reply) >= len(sent) and self.exercise.protocol != "chat"
            if closed or is_wrong or not more_comes(client):
                self.wrong_reply = difference(sent, reply) if self.exercise.is_plain else ""
                return False
            more, closed = receive(client)
            reply += more
        return True

    def stuck(self, check: str, client: socket.socket) -> Fault:
        """Why a client that has sent a request has no answer."""
        if any(call.kind == "poll" and call.error == "EINVAL" for call in self.traced.calls):
            return Fault(check, "too-many-entries", "its calls of poll fail with EINVAL")
        if not self.rests and self.exercise.waits != "none":
            return self.restless(check)
        call = self.traced.sleeps_in("accept", "read", "write")
        if self.rests and call:
            return Fault(check, f"blocks-in-{call.kind}",
                         f"it is asleep in {call.name}, while a client waits for its answer")
        own = self.traced.socket_of(client)
        waiting = sum(each.queued for each in self.traced.sockets() if not each.peer_port)
        if waiting:
            return Fault(check, "not-accepted",
                         f"it has stopped, with clients still waiting to be accepted ({waiting})")
        if own and own.queued:
            unwatched = own.epoll_events is None and self.traced.sleeps_in("epoll")
            return Fault(check, "not-watched" if unwatched else "unread-bytes",
                         f"it has stopped, with {own.queued:,} bytes unread in a client's socket")
        return Fault(check, "no-reply", self.wrong_reply
                     or "it has read a request, and the right answer did not come")

    def restless(self, check: str) -> Fault:
        """Why its loop never sleeps."""
        left = sum(each.peer_left for each in self.traced.sockets())
        if left:
            return Fault(check, "descriptors-pile-up", "it holds the sockets of clients that have "
                         f"gone ({left}), and its loop never rests")
        recent = self.traced.calls[-200:]
        would_block = [call.kind for call in recent if call.error == "EAGAIN"]
        if would_block.count("write") > 3:
            return Fault(check, "spins-on-write",
                         "it tries to write again and again, and gets EAGAIN each time")
        got_events = any(call.kind in WAITS and call.result for call in recent)
        if would_block.count("read") > 3 and not got_events:
            return Fault(check, "scans",
                         "it tries to read again and again, and gets EAGAIN each time")
        return Fault(check, "spins", "its loop goes round and round with nothing to do")
