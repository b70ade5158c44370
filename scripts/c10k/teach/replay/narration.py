"""A call as C, and in words."""
import errno
import fcntl
import os
import select
from collections.abc import Callable

from ...text import listing
from ..sockets import EPOLLET
from .stepper import Call

Namer = Callable[[int], str]  # gives "5 (A)" for a descriptor

OPERATIONS = {1: "EPOLL_CTL_ADD", 2: "EPOLL_CTL_DEL", 3: "EPOLL_CTL_MOD"}
FLAGS = {"IN": select.EPOLLIN, "OUT": select.EPOLLOUT, "PRI": select.EPOLLPRI,
         "RDHUP": select.EPOLLRDHUP, "ONESHOT": select.EPOLLONESHOT, "ET": EPOLLET}
# poll's bits have the same values.
STATES = {select.EPOLLIN: "readable", select.EPOLLOUT: "writable",
          select.EPOLLRDHUP: "closed by the client", select.EPOLLHUP: "hung up",
          select.EPOLLERR: "in error"}
WOULD_BLOCK = {"accept": "Nobody else is waiting to be accepted.",
               "read": "There is nothing to read in socket {}, and the call does not wait.",
               "write": "Socket {} is full, so the kernel takes nothing."}


def count(number: int, noun: str = "byte") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def interest(events: int) -> str:
    wanted = [word for bit, word in ((select.EPOLLIN, "input"), (select.EPOLLOUT, "room"))
              if events & bit]
    return (listing(wanted) if wanted else "nothing") + (", by edge" if events & EPOLLET else "")


def arguments(call: Call) -> str:
    if call.kind in ("read", "write"):
        return f"{call.fd}, …, {call.size}"
    if call.name == "epoll_ctl":
        flags = " | ".join(f"EPOLL{name}" for name, bit in FLAGS.items() if call.flags & bit)
        return f"…, {OPERATIONS.get(call.operation, call.operation)}, {call.fd}, {flags or 0}"
    if call.name == "fcntl":
        return f"{call.fd}, F_SETFL, {'O_NONBLOCK' if call.flags & os.O_NONBLOCK else '…'}"
    if call.is_wait and call.timeout_ms >= 0:
        return f"…, {call.timeout_ms} ms"
    return str(call.fd) if call.fd >= 0 else "…"


def as_c(call: Call) -> str:
    if call.name == "start":
        return ""
    text = f"{call.name}({arguments(call)})"
    if call.returned:
        text += f" = {call.result} {errno.errorcode.get(call.error, '')}"
    return text.rstrip()


def is_worth_a_step(call: Call) -> bool:
    return call.name != "fcntl" or call.operation == fcntl.F_SETFL


def before(call: Call, name_of: Namer) -> str:
    if call.kind == "epoll":
        return f"The server calls {call.name}. It passes no list: the kernel has that."
    if call.is_wait:
        return f"The server calls {call.name}, and passes {count(len(call.listed), 'socket')}."
    return f"The server calls {call.name} on socket {name_of(call.fd)}, which is a blocking one."


def asleep(call: Call, name_of: Namer) -> str:
    if call.is_wait:
        return f"There is nothing to report, so {call.name} sleeps. That takes no CPU."
    why = {"accept": "No client is waiting", "write": f"Socket {name_of(call.fd)} is full",
           "read": f"There is nothing to read in socket {name_of(call.fd)}"}.get(call.kind)
    return f"{why}, so {call.name} sleeps." if why else f"The thread sleeps in {call.name}."


def of_wait(call: Call, reported: dict[int, int], name_of: Namer) -> str:
    if not call.result:
        return f"{call.name} returns with nothing to report, since its time is up."
    told = [f"{name_of(fd)} is {listing(words)}" for fd, events in reported.items()
            if (words := [word for bit, word in STATES.items() if events & bit])]
    return f"{call.name} returns: {'; '.join(told) or 'something that is no socket is ready'}."


def of_transfer(call: Call, socket: str) -> str:
    if call.kind == "write" and call.result < call.size:
        return (f"The kernel takes only {call.result:,} of the {count(call.size)} for socket "
                f"{socket}. The rest is still the server's to send.")
    if call.kind == "write":
        return f"The kernel takes {count(call.result)} for socket {socket}."
    if not call.result:
        return f"The result 0 is the end of the file: socket {socket} will bring no more."
    text = f"The server reads {count(call.result)} from socket {socket}."
    return f"{text} That fills its buffer." if call.result == call.size else text


def after(call: Call, reported: dict[int, int], name_of: Namer) -> str:
    socket = name_of(call.fd)
    if call.error == errno.EAGAIN and call.kind in WOULD_BLOCK:
        return WOULD_BLOCK[call.kind].format(socket)
    if call.error:
        return f"The call fails: {os.strerror(call.error)}."
    if call.is_wait:
        return of_wait(call, reported, name_of)
    if call.kind in ("read", "write"):
        return of_transfer(call, socket)
    if call.name == "epoll_ctl":
        if OPERATIONS[call.operation] == "EPOLL_CTL_DEL":
            return f"The kernel stops watching socket {socket}."
        return f"From now on the kernel watches socket {socket} for {interest(call.flags)}."
    if call.name == "fcntl":
        blocks = "blocking" if not call.flags & os.O_NONBLOCK else "non-blocking"
        return f"Socket {socket} is now {blocks}."
    if call.name == "fork":
        return "The server starts a process." if call.result else "The new process begins."
    return {"accept": f"accept returns a new client, as socket {name_of(call.result)}.",
            "close": f"The server closes socket {socket}.",
            "shutdown": f"The server shuts down socket {socket}.",
            "sleep": "The thread has slept for a fixed time.",
            "pthread_create": "The server starts a thread.",
            "start": "A new thread begins to run."}[call.kind]
