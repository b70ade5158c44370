import asyncio
import sys

WAIT = b"GET /wait/"
REPLY = (b"HTTP/1.1 200 OK\r\nContent-Length: 64\r\n\r\n"
         b"Hello from c10k. Every server answers with these same 64 bytes.\n")


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Answers at each blank line, which is all the HTTP that a GET needs."""
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            if head.startswith(WAIT):
                await asyncio.sleep(int(head.removeprefix(WAIT).split()[0]) / 1000)
            writer.write(REPLY)
            await writer.drain()
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main(host: str, port: int) -> None:
    server = await asyncio.start_server(serve, host, port, backlog=4096)
    await server.serve_forever()


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
