"""Flask, for gunicorn. Besides those in services.ini, its changes do AMOUNT microseconds of
computing for each request somewhere else:
  thread    in a thread that runs every 5 s;
  orphan    in a process that has left its parent;
  children  in children that nobody waits for.
"""
import itertools
import os
import signal
import threading
import time

import flask

CHANGE, AMOUNT = os.environ.get("CHANGE"), float(os.environ.get("AMOUNT", 0))
ITEMS = [{"id": number, "name": f"item {number}", "price": 3 * number} for number in range(20)]
REQUESTS_FOR_A_CHILD = 50

app = flask.Flask(__name__)
served = itertools.count(1)
owed, owing = os.pipe()  # a byte for each request


def compute(requests: int) -> None:
    end = time.thread_time() + requests * AMOUNT / 1e6
    while time.thread_time() < end:
        pass


def work_off(every_s: float) -> None:
    while True:
        time.sleep(every_s)
        compute(len(os.read(owed, 1 << 16)))


def start_orphan() -> None:
    if child := os.fork():
        os.waitpid(child, 0)
        return
    if not os.fork():
        work_off(0.02)
    os._exit(0)


@app.get("/")
def index() -> flask.Response:
    number = next(served)
    if CHANGE == "cpu":
        compute(1)
    if CHANGE == "pause" and number % 500 == 0:
        time.sleep(0.03)
    if CHANGE in ("thread", "orphan"):
        os.write(owing, b"x")
    if CHANGE == "children" and number % REQUESTS_FOR_A_CHILD == 0 and not os.fork():
        compute(REQUESTS_FOR_A_CHILD)
        os._exit(0)
    return flask.jsonify(ITEMS)


if CHANGE == "thread":
    threading.Thread(target=work_off, args=(5,), daemon=True).start()
if CHANGE == "orphan":
    start_orphan()
if CHANGE == "children":
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
