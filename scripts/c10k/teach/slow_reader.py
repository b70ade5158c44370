"""The probes that fill a socket. Each goes on until it has seen the state that it is about."""
import re
import socket
import string
from collections.abc import Iterator

from .scene import SLOW_BYTES, Fault, Scene, more_comes, offer, reads_by_turn, receive, request
from .traced import Call

PATTERN = (string.digits + string.ascii_uppercase + string.ascii_lowercase)[:61].encode()
STEP_BYTES, RECOGNISED_BYTES = 8000, 24
MAX_TURN_READS, FLOOD_ROUNDS, FLOOD_CLIENTS = 100, 6, 3


def own_bytes(letter: str, length: int) -> bytes:
    """Any stretch of them tells whose they are, and where they belong."""
    return "".join(f"{letter}{place:06} " for place in range(0, length, 8)).encode()[:length]


def written_to(scene: Scene, client: socket.socket) -> int:
    own = scene.traced.socket_of(client)
    return sum(call.result or 0 for call in scene.traced.calls
               if own and call.fd == own.fd and call.kind == "write" and call.moved_bytes)


def wrong_bytes(got: bytes, wanted: bytes, others: bytes) -> Fault:
    place = next((place for place, pair in enumerate(zip(got, wanted)) if pair[0] != pair[1]),
                 len(wanted))
    start = f"a slow reader got the right bytes up to byte {place:,}, and then"
    stretch = got[place:place + RECOGNISED_BYTES]
    if place == len(wanted):
        return Fault("slow-reader", "bytes-repeated", f"{start} more than it had sent")
    if others and len(stretch) == RECOGNISED_BYTES:
        if stretch in others:
            return Fault("slow-reader", "shared-buffer", f"{start} another client's")
        if (source := wanted.find(stretch)) > place:
            return Fault("slow-reader", "bytes-missing",
                         f"{start} {source - place:,} were left out")
        if source >= 0:
            return Fault("slow-reader", "bytes-repeated",
                         f"{start} those from byte {source:,} again")
    return Fault("slow-reader", "bytes-missing", f"{start} others")


def send_without_reading(scene: Scene, slow: socket.socket, unsent: bytes) -> bytes:
    """Returns what the server would not take."""
    while taken := offer(slow, unsent):
        unsent = unsent[taken:]
        scene.settle()
    return unsent


def read_back(scene: Scene, slow: socket.socket, unsent: bytes, end: bytes) -> tuple[bytes, bool]:
    """All that comes, until it ends with `end`, and whether the server closed."""
    received, closed = b"", False
    while not closed and not received.endswith(end) and len(received) < 2 * SLOW_BYTES:
        unsent = unsent[offer(slow, unsent):]
        if not more_comes(slow):
            calls = scene.settle()
            if not (calls and scene.rests and more_comes(slow)):
                break
        more, closed = receive(slow)
        received += more
    return received, closed


def judge(got: bytes, wanted: bytes, others: bytes, closed: bool, on_close: str) -> Iterator[Fault]:
    count = f"a slow reader got {len(got):,} of {len(wanted):,} bytes"
    if not wanted.startswith(got):
        yield wrong_bytes(got, wanted, others)
    elif got != wanted and closed:
        yield Fault("slow-reader", on_close, f"{count}, and was closed")
    elif got != wanted:
        yield Fault("slow-reader", "never-resumes", f"{count}, and then no more")


def fault_for_another(scene: Scene, slow: socket.socket, words: bytes) -> Fault | None:
    """Of a second client, while the slow one is not reading."""
    if not scene.rests and scene.exercise.waits != "none" or scene.traced.sleeps_in("write"):
        return scene.stuck("slow-reader", slow)
    other = scene.traced.connect()
    offer(other, words)
    scene.settle()
    if scene.is_answered(other, words):
        return None
    fault = scene.stuck("slow-reader", other)
    if fault.diagnosis == "not-accepted":
        return Fault("slow-reader", "waits-for-one", "while one client was not reading, it slept "
                     "and did not accept the next")
    return fault


def slow_reader(scene: Scene) -> Iterator[Fault]:
    """It sends all that it can before it reads."""
    slow, is_echo = scene.traced.connect(narrow=True), scene.exercise.is_plain
    if is_echo:
        wanted, others = own_bytes("A", SLOW_BYTES), own_bytes("B", 2 * STEP_BYTES)
        unsent = wanted
    else:
        wanted, others = (PATTERN * (SLOW_BYTES // len(PATTERN) + 1))[:SLOW_BYTES], b""
        unsent = request(path=f"/bytes/{SLOW_BYTES}")
    unsent = send_without_reading(scene, slow, unsent)
    if held_up := fault_for_another(scene, slow, others or request()):
        yield held_up
        return
    received, closed = read_back(scene, slow, unsent, wanted)
    got = received if is_echo else received.partition(b"\r\n\r\n")[2]
    own = scene.traced.socket_of(slow)
    refused = [call for call in scene.traced.calls
               if own and call.fd == own.fd and call.kind == "write" and call.error]
    for fault in judge(got, wanted, others, closed, "drops-slow-reader"):
        if fault.diagnosis == "never-resumes" and len(refused) > 1:
            fault = Fault(fault.check, "bytes-missing", f"{fault.seen}; {len(refused):,} of the "
                          "server's writes had failed, and it went on")
        yield fault
    scene.settle()
    if got == wanted and not scene.rests:
        yield Fault("idle-cpu", "still-waits-for-room",
                    "a slow reader has caught up, and the loop still does not rest")


def send_until_owed(scene: Scene, slow: socket.socket) -> bytes:
    """Stops just when the server has read all, and has some of it left to write. Returns what was
    sent, or nothing if that did not come about."""
    whole, sent = own_bytes("A", 8 * SLOW_BYTES), 0
    while written_to(scene, slow) >= sent and (scene.rests or scene.exercise.waits == "none"):
        if not (taken := offer(slow, whole[sent:sent + STEP_BYTES])):
            return b""
        sent += taken
        scene.settle()
    return whole[:sent]


def lost_part(got: bytes, wanted: bytes, closed: bool) -> bool:
    return not wanted.startswith(got) or got != wanted and not closed


def stalled_client(scene: Scene) -> Iterator[Fault]:
    """For the exercises that may drop such a client. The second stops at the first short write."""
    slow, wanted = scene.traced.connect(narrow=True), own_bytes("A", SLOW_BYTES)
    unsent = send_without_reading(scene, slow, wanted)
    if held_up := fault_for_another(scene, slow, request()):
        yield Fault("stalled-client", "waits-for-stalled", held_up.seen)
        return
    got, closed = read_back(scene, slow, unsent, wanted)
    if not lost_part(got, wanted, closed):
        slow = scene.traced.connect(narrow=True)
        wanted = send_until_owed(scene, slow)
        got, closed = read_back(scene, slow, b"", wanted)
    if lost_part(got, wanted, closed):
        yield Fault("stalled-client", "loses-bytes", "a client that read slowly was kept, and lost "
                    "a part of its echo")


def finished_sender(scene: Scene) -> Iterator[Fault]:
    """It closes its side while the server still owes it bytes."""
    if not scene.exercise.is_plain:
        return
    slow = scene.traced.connect(narrow=True)
    if not (sent := send_until_owed(scene, slow)) or not scene.traced.socket_of(slow):
        return  # the other probe has met whatever ended this one
    slow.shutdown(socket.SHUT_WR)
    scene.settle()
    others = own_bytes("B", 2 * STEP_BYTES)
    if held_up := fault_for_another(scene, slow, others):
        yield held_up
        return
    got, closed = read_back(scene, slow, b"", sent)
    yield from judge(got, sent, others, closed, "closes-too-soon")


def sleeps_on_unread_bytes(calls: list[Call], fd: int) -> bool:
    """Whether it ever waited with no timeout after a read that filled its buffer. More may be left
    then. New bytes happen to wake it during a flood, so only its calls show the mistake."""
    may_hold_more = False
    for call in calls:
        if call.kind == "read" and call.fd == fd:
            asked = re.search(r'"(?:\.\.\.)?, (\d+)[,)]', call.line)
            may_hold_more = bool(asked and int(asked[1]) == call.result)
        elif call.kind == "epoll":
            if may_hold_more and re.search(r"\], \d+, (-1|NULL)", call.line):
                return True
        elif call.name == "epoll_ctl" or call.error or call.kind == "write" and call.fd != fd:
            may_hold_more = False  # it makes an edge, waits for room, or wakes itself
    return False


def flood_fault(scene: Scene) -> Fault | None:
    """While the server reads, the kernel refills its socket from the client's. Each round makes the
    buffers larger, until one holds more than a turn may read."""
    greedy = scene.traced.connect()
    flood, unsent = request(2000) * 1000, b""
    scene.settle()
    own = scene.traced.socket_of(greedy)
    for _ in range(FLOOD_ROUNDS):
        unsent = unsent or flood
        with scene.traced.paused():
            unsent = unsent[offer(greedy, unsent):]
        calls = scene.settle()
        longest = max(len(turn) for turn in reads_by_turn(calls).split("|"))
        if longest > MAX_TURN_READS:
            return Fault("greedy-client", "starves", f"it read one client {longest} times before "
                         "it looked for any other")
        if own and sleeps_on_unread_bytes(calls, own.fd):
            return Fault("drains", "never-comes-back", "it ended a turn before the client's socket "
                         "was empty, and then waited with no timeout")
        receive(greedy)
    return None


def greedy_client(scene: Scene) -> Iterator[Fault]:
    """The kernel sizes a connection's buffers by its timing, and now and then leaves them too small
    to show the fault. So several clients try in turn."""
    for _ in range(FLOOD_CLIENTS):
        if fault := flood_fault(scene):
            yield fault
            return
