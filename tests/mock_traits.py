"""A server that records what it gets, with one trait: mock_traits.py TRAIT [PORT [ANYTHING]].

Each request's head goes to the file that REQUEST_LOG names, if that is set.
"""
import base64
import hashlib
import itertools
import json
import os
import re
import socket
import struct
import sys
import threading
import time

TRAIT = sys.argv[1]
GUID = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
HINTS = b"HTTP/1.1 103 Early Hints\r\nETag: wrong\r\nLink: </a.css>\r\n\r\n"
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\n\r\n"
IDLE_TIMEOUTS_S = {"closes-idle": 0.2, "closes-idle-late": 1.5, "closes-idle-in-set-up": 0.2}
served = itertools.count(1)
messages = []
published = threading.Condition()
visits, visits_to_bad = itertools.count(), itertools.count()


def reply(client, body=b"hello", status=200, extra=b""):
    client.sendall(b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n%s\r\n%s"
                   % (status, len(body), extra, body))


def message_at(place):
    with published:
        published.wait_for(lambda: len(messages) > place)
    return messages[place]


def stream_events(client, head):
    resumed = re.search(rb"Last-Event-ID: (\d+)", head)
    first = int(resumed[1]) if resumed else len(messages)
    client.sendall(HINTS + STREAM + b"\xef\xbb\xbfid: %d\nretry: 5\n\n" % first)
    for place in itertools.count(first):
        message = message_at(place)
        if TRAIT == "wraps":
            message = json.dumps({"text": message.decode().upper()}).encode()
        if TRAIT == "ends-streams" and place == first + 3:
            client.sendall(b"id: 999999\ndata: " + message[:20])  # an event that never ends
            return
        if TRAIT == "breaks-streams" and place == first + 3:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return
        client.sendall(b"event: news\nid: %d\ndata: %s\n\n" % (place + 1, message))


def long_poll(client, head):
    tag = re.search(rb'If-None-Match: "x{200}(\d+)"\r\n', head)
    place = int(tag[1]) if tag else max(len(messages) - 1, 0)
    message = message_at(place)
    client.sendall(HINTS)
    reply(client, message, extra=b'ETag: "%s%d"\r\n' % (b"x" * 200, place + 1))


def refuse_websocket(client, head):
    key = re.search(rb"Key: (\S+)", head)[1]
    client.sendall(b"HTTP/1.1 101 X\r\nUpgrade: websocket\r\nConnection: upgrade\r\n"
                   b"Sec-WebSocket-Accept: %s\r\n\r\n\x88\x0b\x03\xf0not today"
                   % base64.b64encode(hashlib.sha1(key + GUID).digest()))
    client.recv(100)


def answer_as_shop(client, path):
    bodies = {b"/count": b"%d" % next(visits), b"/second": b"%d" % time.time()}
    if path == b"/turns-bad/2" and next(visits_to_bad) > 40:
        path = b"/turns-bad/1"
    reply(client, bodies.get(path, path), status=404 if path == b"/gone" else 200)


def answer(client, head, body):
    """Whether the connection goes on."""
    path, number = head.split()[1], next(served)
    if TRAIT == "closes-idle-in-set-up" and number == 100:
        time.sleep(1)  # the earlier connections time out before the load starts
    if TRAIT == "resets" and number > 20 and number % 50 == 0:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return False
    if TRAIT == "complains":
        print("bad request:", head.decode(), os.environ.get("DB_PASSWORD"), flush=True)
        reply(client, status=403)
    elif TRAIT == "shop":
        answer_as_shop(client, path)
    elif path == b"/stats":
        return False
    elif path == b"/publish":
        with published:
            messages.append(body)
            published.notify_all()
        reply(client)
    elif path == b"/events":
        return stream_events(client, head)
    elif path == b"/long-poll":
        long_poll(client, head)
    elif path == b"/ws":
        return refuse_websocket(client, head)
    else:
        reply(client)
    return True


def serve(client):
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.settimeout(IDLE_TIMEOUTS_S.get(TRAIT))
    with client, client.makefile("rb") as stream:
        try:
            while head := b"".join(itertools.takewhile(bytes.strip, stream)):
                length = re.search(rb"Content-Length: (\d+)", head)
                body = stream.read(int(length[1])) if length else b""
                if log := os.environ.get("REQUEST_LOG"):
                    with open(log, "ab") as file:
                        file.write(head + body + b"\n")
                if not answer(client, head, body):
                    return
        except OSError:
            pass


listener = socket.create_server(("127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 0),
                                backlog=1024)
print(f"listening on 127.0.0.1:{listener.getsockname()[1]}", flush=True)
while True:
    threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()
