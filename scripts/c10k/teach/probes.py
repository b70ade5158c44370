"""Small scenes that are played to a traced server. Each says what the server did wrong, as seen in
its calls and its sockets. hints.ini has the words for each diagnosis."""
import re
import signal
import socket
from collections.abc import Callable, Iterator

from ..errors import UsageError
from ..text import listing
from .departures import leaving_the_chat, successor
from .scene import Fault, Scene, offer, reads_by_turn, receive, request
from .slow_reader import finished_sender, greedy_client, slow_reader, stalled_client
from .sockets import EPOLLET
from .traced import WAITS, Call

CROWD, LONG_BYTES = 5, 14_000
MAX_STALE_CALLS = 3  # a server may learn from such a call that it has an entry to remove
SHORT_TIMEOUT = re.compile(r"\], \d+, [1-9][,)]")  # under 10 ms, after the array and its size
SIGNAL_TIMERS = ("alarm", "setitimer", "timer_create")
NOT_TRIED = "not tried, because of the failures above"

Probe = Callable[[Scene], Iterator[Fault]]


def wait_faults(scene: Scene, calls: list[Call], idle_fds: set[int]) -> Iterator[Fault]:
    """How it waited during `calls`, beside how the exercise asks it to."""
    wanted = scene.exercise.waits
    waits = {call.kind: call.name for call in [*calls, *scene.traced.unfinished.values()]
             if call.kind in (*WAITS, "sleep")}
    used = listing(waits.values()) if waits else "reads"
    if wanted == "any":
        wanted = next((kind for kind in waits if kind in WAITS), "poll or epoll")
    reported = sum(call.result or 0 for call in calls if call.kind in WAITS)
    idle_reads = sum(call.kind == "read" and call.fd in idle_fds for call in calls)
    if wanted == "none":
        if any(kind != "sleep" for kind in waits):
            yield Fault("wait-call", "wrong-wait", f"it waits in {used}")
    elif idle_reads > reported:
        yield Fault("wait-call", "scans", "it reads from clients that have sent nothing")
    elif set(waits) != {wanted}:
        yield Fault("wait-call", "wrong-wait",
                    f"it waits in {used}, and the exercise asks for {wanted} alone")
    if "epoll" in waits:
        yield Fault("no-epoll", "wrong-wait", "it waits in epoll, which is the next exercise")
    if not scene.rests and wanted != "none":
        yield scene.restless("idle-cpu")
    elif any(call.kind in WAITS and call.result == 0 and SHORT_TIMEOUT.search(call.line)
             for call in calls):
        yield Fault("idle-cpu", "spins", "it wakes over 100 times a second with nothing to do")


def design(scene: Scene) -> Iterator[Fault]:
    """Three requests on one connection among idle ones. What cannot be seen does not pass."""
    clients: list[socket.socket] = []
    for _ in range(CROWD):
        client = scene.traced.connect()
        clients.append(client)
        scene.settle()
        client.send(request())
        scene.settle()
        if not scene.is_answered(client, request()):
            fault = scene.stuck("silent-client", client)
            yield fault
            for check in PROBES[design]:
                yield Fault(check, fault.diagnosis, NOT_TRIED)
            return

    active = clients[2]
    calls: list[Call] = []
    for _ in range(3):
        offer(active, request())
        calls += scene.settle()
        if not scene.is_answered(active, request()):
            yield scene.stuck("keep-alive", active)
            break

    sockets = scene.traced.sockets()
    if not sockets and scene.traced.tasks():
        raise UsageError("the server's sockets cannot be seen in /proc, so it cannot be graded.")
    ports = [client.getsockname()[1] for client in clients]
    connections = [each for each in sockets if each.peer_port in ports]
    idle_fds = {each.fd for each in connections if each.peer_port != active.getsockname()[1]}
    if (tasks := len(scene.traced.tasks())) > 1:
        yield Fault("one-thread", "many-threads", f"it has {tasks} threads for {CROWD} clients")
    yield from wait_faults(scene, calls, idle_fds)
    if any(each.blocking and not each.peer_port for each in sockets):
        yield Fault("non-blocking", "blocking-listener", "its listener is a blocking socket")
    edges = [each for each in connections if (each.epoll_events or 0) & EPOLLET]
    if len(edges) < CROWD:
        yield Fault("edge-triggered", "level-triggered",
                    f"{len(edges)} of its {CROWD} connections are edge-triggered")
    changes = sum(call.name == "epoll_ctl" for call in calls)
    if changes:
        yield Fault("registers-once", "rearms",
                    f"three small requests took {changes} calls of epoll_ctl")
    if additions := sum("EPOLL_CTL_ADD" in call.line for call in calls):
        yield Fault("adds-once", "adds-again",
                    f"three requests on an open connection took {additions} of EPOLL_CTL_ADD")


def set_up(scene: Scene) -> Iterator[Fault]:
    offer(scene.traced.connect(), request())
    scene.settle()
    if not all(each.is_loopback for each in scene.traced.sockets()):
        yield Fault("loopback", "open-to-all", "it listens on more than 127.0.0.1")
    if timer := next((call for call in scene.traced.calls if call.name in SIGNAL_TIMERS), None):
        yield Fault("no-signal", "uses-a-signal", f"it calls {timer.name}")


def long_request(scene: Scene) -> Iterator[Fault]:
    client, sent = scene.traced.connect(), request(LONG_BYTES)
    scene.settle()
    with scene.traced.paused():
        client.send(sent)
    turns = reads_by_turn(scene.settle())
    if not scene.is_answered(client, sent):
        yield scene.stuck("drains" if "drains" in scene.exercise.marks else "large-head", client)
    elif turns.count("r") > 1 and "rr" not in turns:
        yield Fault("drains", "rearms", f"a request of {len(sent):,} bytes took "
                    f"{turns.count('r')} wake-ups, with one read in each")


def burst(scene: Scene) -> Iterator[Fault]:
    with scene.traced.paused():
        clients = [scene.traced.connect() for _ in range(CROWD)]
        for client in clients:
            client.send(request())
    scene.settle()
    for client in clients:
        if not scene.is_answered(client, request()):
            yield scene.stuck("burst", client)
            return


def leaving(scene: Scene) -> Iterator[Fault]:
    calls: list[Call] = []
    for _ in range(3):
        with scene.traced.connect() as client:
            client.send(request())
            scene.settle()
            receive(client)
        calls = scene.settle()
    with scene.traced.connect() as client:  # its request and its end come in one packet
        scene.settle()
        client.send(request(), socket.MSG_MORE)
        client.shutdown(socket.SHUT_WR)
        scene.settle()
        receive(client)
    scene.settle()
    held = [each for each in scene.traced.sockets() if each.peer_port]
    if held:
        check = "in-turn" if scene.exercise.waits == "blocking" else "no-leak"
        yield Fault(check, "descriptors-pile-up",
                    f"all its clients have gone, and it still holds {len(held)} of their sockets")
    stale = [call for call in calls if call.error == "EBADF" or "POLLNVAL" in call.line]
    if len(stale) > MAX_STALE_CALLS:
        yield Fault("no-leak", "closed-but-listed",
                    "after a client had gone, it went on using a descriptor that it had closed")


def rude_client(scene: Scene) -> Iterator[Fault]:
    with scene.traced.paused(), scene.traced.connect() as client:
        offer(client, request(1000) * 60)
    scene.settle()
    if scene.traced.serving.process.supervisor.poll() == 128 + signal.SIGPIPE:
        yield Fault("resets", "sigpipe", "it was killed by a signal when a client left early")


# Each is played if the exercise has one of its checks. The first fault usually causes the rest.
PROBES: dict[Probe, list[str]] = {
    design: ["silent-client", "wait-call", "one-thread", "no-epoll", "non-blocking", "idle-cpu",
             "edge-triggered", "registers-once", "adds-once"],
    leaving: ["no-leak", "in-turn"],
    long_request: ["drains", "large-head"],
    burst: ["burst"],
    slow_reader: ["slow-reader"],
    finished_sender: ["slow-reader"],
    rude_client: ["resets"],
    greedy_client: ["drains"]}  # only that exercise states a budget
# These are played after c10k-check, whose failures are plainer.
LAST_PROBES: dict[Probe, list[str]] = {
    set_up: ["loopback", "no-signal"],
    stalled_client: ["stalled-client"],
    leaving_the_chat: ["leavers"],
    successor: ["fresh-start"]}
