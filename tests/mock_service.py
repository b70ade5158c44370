"""A small service with one trait switched on: mock_service.py TRAIT PORT."""
import asyncio
import itertools
import sys
import time

TRAIT = sys.argv[1]
BODY = b'{"items": [1, 2, 3]}'
served = itertools.count(1)
kept = []


def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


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
            self.transport.write(b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s"
                                 % (status, len(BODY), BODY))


async def main():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1",
                                                            int(sys.argv[2]), backlog=1024)
    print(f"listening on 127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


asyncio.run(main())
