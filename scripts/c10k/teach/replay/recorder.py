"""Recording a scene: the clients act, and the server runs one thread and one call at a time.

The oldest thread that can run goes first. The kernel could have chosen that order too.
"""
import contextlib
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .. import scene, sockets
from ..sockets import Socket
from . import narration, source_lines
from .narration import count
from .stepper import Call, Ended, Stepper
from .steps import Actor, ClientState, Place, Question, SocketState, Step

MAX_STEPS = 400
RESTLESS_STEPS = 12  # in a row that get nowhere: three rounds over a scene's sockets
SHORT_SLEEP_S, STRAGGLER_S = 0.1, 0.05
SMALL_WINDOW_BYTES = 4096


@dataclass
class Client:
    socket: socket.socket
    port: int
    doing: str = "is silent"
    sent: int = 0
    received: bytes = b""


def gets_on(call: Call) -> bool:
    if call.kind in ("read", "write"):
        return call.result > 0
    return not (call.error or call.is_wait or call.kind in ("sleep", "epoll_ctl"))


class Recorder:
    def __init__(self, stepper: Stepper, stack: contextlib.ExitStack) -> None:
        self.stepper, self.stack = stepper, stack
        self.steps: list[Step] = []
        self.sources: dict[str, list[str]] = {}
        self.clients: dict[str, Client] = {}
        self.order = [stepper.serving.process.pid]  # the tasks that have made a call
        self.inside: dict[int, Call] = {}  # the call that each task is in
        self.told: set[int] = set()  # tasks that are held at a call that has its step
        self.slow: int | None = None  # the task that stands for a blocked handler
        self.sockets: list[Socket] = []
        self.peers: dict[int, str] = {}  # by descriptor, also for one that was closed
        self.place = Place()

    def forget(self) -> None:
        """What has happened so far is no part of the scene."""
        self.steps, self.clients, self.peers = [], {}, {}
        self.order = [task for task in self.order if task in self.stepper.tasks()]

    def look(self) -> None:
        for client in self.clients.values():  # or bytes that have arrived would count as unsent
            with contextlib.suppress(OSError):
                client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        self.sockets = sorted(sockets.of_server(self.stepper.serving.port, self.stepper.tasks(),
                                                self.peers), key=lambda each: each.fd)
        names = {0: "listener"} | {client.port: name for name, client in self.clients.items()}
        self.peers |= {each.fd: names[each.peer_port] for each in self.sockets
                       if each.peer_port in names}

    def name_of(self, fd: int) -> str:
        return f"{fd} ({self.peers[fd]})" if fd in self.peers else str(fd)

    def thread_name(self, task: int) -> str:
        return f"thread {self.order.index(task) + 1}"

    def watched(self, own: Socket) -> str:
        if own.epoll_events is not None:
            return narration.interest(own.epoll_events)
        for task, call in self.inside.items():
            if asked := [events for fd, events in call.listed if fd == own.fd]:
                return narration.interest(asked[0])
            if call.fd == own.fd and own.blocking:
                wanted = "room" if call.kind == "write" else "input"
                return f"{wanted}, by {self.thread_name(task)}"
        return ""

    def thread_states(self, running: int | None) -> list[str]:
        states, alive = [], self.stepper.tasks()
        for task in filter(alive.__contains__, self.order):
            doing = "runs" if task == running else "can run"
            if task == self.slow:
                doing = "is in the slow call"
            elif task in self.inside:
                doing = f"is in {narration.as_c(self.inside[task])}"
            states.append(f"{self.thread_name(task)} {doing}")
        return states

    def go_to(self, call: Call) -> None:
        found = source_lines.of_frames(os.readlink(f"/proc/{call.task}/exe"), tuple(call.frames))
        path = found[0][0] if found else Path()
        self.place = Place(path.name, [line for file, line in found if file == path])
        if found and path.name not in self.sources:
            self.sources[path.name] = source_lines.text_of(path)

    def add(self, actor: Actor, says: str, call: Call | None = None) -> Step:
        """With the sockets as the last look found them."""
        if call:
            self.go_to(call)
            if len(self.order) > 1:
                says = f"{self.thread_name(call.task).capitalize()}: {says}"
        self.steps.append(Step(
            actor, says, self.place,
            [SocketState(each.fd, self.peers.get(each.fd, "?"), not each.peer_port, each.unread,
                         each.unsent, self.watched(each), each.peer_left) for each in self.sockets],
            [ClientState(name, each.doing, each.sent, len(each.received))
             for name, each in self.clients.items()],
            self.thread_states(call.task if call else None),
            narration.as_c(call) if call else "", call.name if call and call.returned else ""))
        return self.steps[-1]

    def note(self, says: str) -> None:
        self.look()
        self.add("scene", says)

    def reported(self, call: Call | None) -> dict[int, int]:
        """The events of each socket that a wait has returned."""
        if not call or call.error:
            return {}
        fd_of = {each.epoll_data if call.kind == "epoll" else each.fd: each.fd
                 for each in self.sockets}
        return {fd_of[key]: events for key, events in call.listed if key in fd_of}

    def question(self, call: Call) -> Question | None:
        """Of a call that has had its chance to return."""
        result = self.stepper.held.get(call.task)
        if not call.is_wait:
            return Question(f"What will {call.name} do?", ["return at once", "sleep"],
                            [0 if result else 1], False)
        reported = self.reported(result)
        if result and not reported:
            return None
        return Question(f"Which sockets will {call.name} report now? Tick none if it will sleep.",
                        [self.name_of(each.fd) for each in self.sockets],
                        [at for at, each in enumerate(self.sockets) if each.fd in reported], True)

    def sleeping_wait(self) -> Call | None:
        return next((call for task, call in self.inside.items()
                     if call.is_wait and task not in self.stepper.held), None)

    def act(self, action: Callable[[], str]) -> None:
        """`action` is a client's, and returns what it did in words."""
        wait = self.sleeping_wait()
        says = action()
        self.stepper.settle()
        self.look()
        self.add("client", says).question = self.question(wait) if wait else None

    def connect(self, name: str, reads_slowly: bool = False) -> None:
        def action() -> str:
            is_awaited = any(call.kind == "accept" and task not in self.stepper.held
                             for task, call in self.inside.items())
            own = sockets.connect(self.stack.enter_context(socket.socket()),
                                  self.stepper.serving.port,
                                  SMALL_WINDOW_BYTES if reads_slowly else 0)
            own.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 18)  # any message fits
            self.clients[name] = Client(own, own.getsockname()[1])
            where = "gives it to the sleeping accept" if is_awaited else "queues it at the listener"
            return f"{name} connects. The kernel does that alone, and {where}."
        self.act(action)

    def send(self, name: str, message: bytes, doing: str = "waits for a reply") -> None:
        def action() -> str:
            client = self.clients[name]
            client.sent += (taken := scene.offer(client.socket, message))
            client.doing = doing if taken else client.doing
            return f"{name} sends {count(taken)}." if taken else f"{name} cannot send any more."
        self.act(action)

    def finish_sending(self, name: str) -> None:
        def action() -> str:
            with contextlib.suppress(OSError):
                self.clients[name].socket.shutdown(socket.SHUT_WR)
            self.clients[name].doing = "has finished sending"
            return f"{name} closes its sending side. It can still receive."
        self.act(action)

    def close(self, name: str) -> None:
        def action() -> str:
            self.clients[name].socket.close()
            self.clients[name].doing = "has gone"
            return f"{name} closes its connection."
        self.act(action)

    def read(self, name: str) -> bool:
        """Whether there may be more. It reads on while the kernel refills its small window."""
        client, got, closed = self.clients[name], b"", False
        while not closed and scene.more_comes(client.socket, STRAGGLER_S):
            more, closed = scene.receive(client.socket)
            got += more
        client.received += got
        if got or closed:
            client.doing = "was closed" if closed else "has read what came"
        says = f"{name} reads {count(len(got))}" if got else f"{name} finds nothing to read"
        self.stepper.settle()
        self.look()
        self.add("client", says + (", and sees that the server has closed." if closed else "."))
        return bool(got) and not closed

    def enter(self, call: Call) -> None:
        """A call that may sleep gets a step before it, so that the reader can predict it."""
        self.inside[call.task] = call
        is_blocking = any(each.fd == call.fd and each.blocking for each in self.sockets)
        step = None
        if call.is_wait or is_blocking and call.kind in ("accept", "read"):
            self.look()
            step = self.add("server", narration.before(call, self.name_of), call)
        self.stepper.release(call.task)
        if call.kind == "sleep" and self.stepper.collect(SHORT_SLEEP_S):
            self.stepper.settle()
        if step:
            step.question = self.question(call)
        if call.task not in self.stepper.held:
            self.look()
            self.add("server", narration.asleep(call, self.name_of), call)

    def leave(self, call: Call) -> None:
        self.inside.pop(call.task, None)
        self.told.add(call.task)
        if narration.is_worth_a_step(call):
            before = next((each for each in self.sockets if each.fd == call.fd), None)
            self.look()
            says = narration.after(call, self.reported(call), self.name_of)
            is_gone = all(each.fd != call.fd for each in self.sockets)
            if call.kind == "close" and before and before.peer_port and before.unread and is_gone:
                says += " With bytes unread that resets it, and what is unsent is lost."
            self.add("server", says, call)

    def next_call(self) -> Call | None:
        held = self.stepper.held
        self.order += sorted(held.keys() - self.order)
        return next((held[task] for task in self.order if task in held and task != self.slow), None)

    def run(self, until: Callable[[Call], bool] = lambda _: False) -> Call | None:
        """Until all its threads sleep, or such a call has returned. That one is given back."""
        self.stepper.settle()
        last_progress = len(self.steps)
        asked_in_vain = self.steps and self.steps[-1].question and not self.next_call()
        if asked_in_vain and (wait := self.sleeping_wait()):
            self.add("server", f"{wait.name} goes on sleeping.", wait)
        while call := self.next_call():
            if len(self.steps) >= MAX_STEPS:
                raise Ended(f"The recording stops here, at {MAX_STEPS} steps.")
            if call.task in self.told:
                self.told.remove(call.task)
                self.stepper.release(call.task)
            elif not call.returned:
                self.enter(call)
            else:
                self.leave(call)
                if until(call):
                    return call
                if gets_on(call):
                    last_progress = len(self.steps)
                elif len(self.steps) - last_progress >= RESTLESS_STEPS:
                    self.note("The server goes round and round, and gets nowhere. c10k holds it "
                              "here, so that the scene can go on.")
                    break
        return None
