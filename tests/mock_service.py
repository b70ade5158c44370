"""A small service with one trait switched on: mock_service.py TRAIT PORT [PATH]."""
import asyncio
import ctypes
import itertools
import os
import signal
import socket
import struct
import sys
import time

TRAIT = sys.argv[1]
BODY = b'{"items": [1, 2, 3]}'
served = itertools.count(1)
kept = []
owed, owing = os.pipe()  # a byte for each request whose work is done elsewhere


def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def work_off():
    while True:
        compute(0.002 * len(os.read(owed, 4096)))


def before_listening():
    if TRAIT == "orphan":
        if not os.fork():
            if not os.fork():
                work_off()
            os._exit(0)
        os.wait()
    if TRAIT in ("unwaited", "ignores-sigchld"):
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    if TRAIT == "nocldwait":  # glibc's struct sigaction: the handler, a mask, and SA_NOCLDWAIT
        ctypes.CDLL(None).sigaction(signal.SIGCHLD, struct.pack("P128xi12x", 0, 2), None)
    if TRAIT == "second-port":
        kept.append(socket.socket(socket.AF_UNIX))
        kept[-1].bind("\0" + sys.argv[3])


def handle(path, number):
    """The status of the reply."""
    if TRAIT == "warms" and number < 500:
        compute(0.002)
    if TRAIT == "collects" and number % 30 == 0:
        compute(0.03)
    if TRAIT == "blocks" and number % 30 == 0:
        time.sleep(0.03)
    if TRAIT == "leaks":
        kept.append(b"x" * 4000 + path)
    if TRAIT == "dear":
        compute(0.002)
    if TRAIT == "orphan":
        os.write(owing, b"x")
    if TRAIT in ("waited", "unwaited", "nocldwait") and number % 10 == 0:
        if not os.fork():
            compute(0.03)
            os._exit(0)
        if TRAIT == "waited":
            os.wait()
    if TRAIT == "spike" and number == 30:
        len(b"x" * (100 << 20))
    if TRAIT == "crashes" and number == 30 and os.path.exists(sys.argv[3]):
        os.remove(sys.argv[3])
        os._exit(1)
    if path == b"/pay":
        compute(0.004 if TRAIT == "slow-pay" else 0.0002)
    return 503 if TRAIT == "errors" and number % 20 == 0 else 200


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.unread = transport, b""

    def data_received(self, data):
        *heads, self.unread = (self.unread + data).split(b"\r\n\r\n")
        for head in heads:
            status = handle(head.split()[1], next(served))
            closing = b"Connection: close\r\n" if TRAIT == "closes" else b""
            reply = (b"HTTP/1.1 %d X\r\n%sContent-Length: %d\r\n\r\n%s"
                     % (status, closing, len(BODY), BODY))
            if TRAIT == "waits":
                asyncio.get_running_loop().call_later(0.05, self.transport.write, reply)
            else:
                self.transport.write(reply)
            if closing:
                self.transport.close()


async def main():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1",
                                                            int(sys.argv[2]), backlog=1024)
    print(f"listening on 127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


before_listening()
asyncio.run(main())
