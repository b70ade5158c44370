"""A server's sockets as /proc shows them, and the clients that scenes are played with."""
import contextlib
import ctypes
import os
import re
import socket
import struct
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..host import launch, machine

EPOLLET = 1 << 31
TCP_CLOSE_WAIT = "08"  # as /proc/net/tcp writes it
LOOPBACK = "0100007F"  # and that, on a little-endian machine
MAX_TASKS = 16


@dataclass
class Socket:
    """One of the server's."""
    fd: int
    blocking: bool
    epoll_events: int | None  # None if no epoll instance has it
    epoll_data: int | None  # what epoll_wait reports it by
    peer_port: int = -1  # 0 for a listener, and -1 after a reset
    queued: int = 0  # unread bytes, or a listener's clients that wait to be accepted
    unsent: int = 0  # with those that are not acknowledged yet
    peer_left: bool = True
    is_loopback: bool = True

    @property
    def unread(self) -> int:
        """The kernel counts an end of file that nobody has read as a byte."""
        return max(self.queued - self.peer_left, 0)


def tcp_rows(port: int) -> dict[str, list[str]]:
    """The rows of /proc/net/tcp and tcp6 with this port, by what a descriptor would link to."""
    rows = {}
    for name in ("tcp", "tcp6"):
        for line in machine.read(f"/proc/net/{name}").splitlines():
            if f":{port:04X} " in line:
                row = line.split()
                rows[f"socket:[{row[9]}]"] = row
    return rows


@contextlib.contextmanager
def as_owner_of(task: int) -> Iterator[None]:
    """In a container, root may not look into another user's process. This thread may, while it uses
    files as that user. For anybody but root these calls change nothing."""
    libc, owner = ctypes.CDLL(None), os.stat(f"/proc/{task}")
    libc.setfsgid(owner.st_gid)
    libc.setfsuid(owner.st_uid)
    try:
        yield
    finally:
        libc.setfsuid(os.geteuid())
        libc.setfsgid(os.getegid())


def descriptors(task: int) -> dict[int, tuple[str, str]]:
    """What each one links to, and its fdinfo."""
    found = {}
    with contextlib.suppress(OSError), as_owner_of(task):
        for link in Path(f"/proc/{task}/fd").iterdir():
            with contextlib.suppress(OSError):
                target = os.readlink(link)
                info = machine.read(f"/proc/{task}/fdinfo/{link.name}")
                found[int(link.name)] = target, info
    return found


def epoll_registrations(own: dict[int, tuple[str, str]]) -> dict[int, tuple[int, int]]:
    """The events and the data of each descriptor that one of these epoll instances watches."""
    watched = {}
    for _, info in own.values():
        for fd, events, data in re.findall(r"^tfd: +(\d+) events: +(\w+) data: +(\w+)", info,
                                           re.MULTILINE):
            watched[int(fd)] = int(events, 16), int(data, 16)
    return watched


def fill_in(found: Socket, row: list[str]) -> None:
    own_address, peer_address, state, queues = row[1:5]
    found.peer_port = int(peer_address[-4:], 16)
    found.unsent, found.queued = (int(count, 16) for count in queues.split(":"))
    found.peer_left = state == TCP_CLOSE_WAIT
    found.is_loopback = own_address.partition(":")[0].endswith(LOOPBACK)


def of_server(port: int, tasks: list[int], accepted: Collection[int | None]) -> list[Socket]:
    """A connection that was reset has no row, so it is known by having been accepted."""
    rows = tcp_rows(port)
    found: dict[str, Socket] = {}
    for task in tasks[:MAX_TASKS]:
        own = descriptors(task)
        watched = epoll_registrations(own)
        for fd, (link, info) in own.items():
            flags = re.search(r"flags:\s+(\d+)", info)
            was_accepted = fd in accepted and link.startswith("socket:")
            if flags and link not in found and (link in rows or was_accepted):
                blocking = not int(flags[1], 8) & os.O_NONBLOCK
                found[link] = Socket(fd, blocking, *watched.get(fd, (None, None)))
                if link in rows:
                    fill_in(found[link], rows[link])
    return list(found.values())


def connect(client: socket.socket, port: int, window_bytes: int = 0) -> socket.socket:
    """With a small window and a real network's segments, the server's writes come up short."""
    if window_bytes:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window_bytes)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.settimeout(10)
    client.connect((launch.HOST, port))
    client.setblocking(False)
    return client


def reset(client: socket.socket) -> None:
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()
