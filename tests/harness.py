"""Starting our programs, and the mocks, for the tests."""
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PLAIN, ASAN, TSAN = ROOT / "build", ROOT / "build/asan", ROOT / "build/tsan"
C10K = PLAIN / "c10k"
MOCK = [sys.executable, ROOT / "tests/mock_server.py"]
CHAT = ROOT / "tests/chat_server.js"
JOIN = ["--subscribe", '{"type":"join","room":"a"}']
SAY = ["--publish-message", '{"type":"say","text":"{payload}"}']
ALL_MODELS = sorted(path.stem.replace("_", "-") for path in ROOT.glob("servers/*.c"))
MODELS = [name for name in ALL_MODELS if name != "iocp"]  # those that Linux runs by itself
PUSH_KINDS = ["sse", "websocket", "long-poll", "poll"]
EXITS = {"ok": 0, "overloaded": 3, "generator_limited": 3, "limit": 1, "failed": 1}


@dataclass
class Server:
    process: subprocess.Popen
    address: str
    log: object

    @property
    def pid(self):
        return self.process.pid

    @property
    def port(self):
        return int(self.address.rpartition(":")[2])

    def url(self, path="/"):
        return f"http://{self.address}{path}"

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 10)

    def stats(self):
        with self.connect() as client:
            client.sendall(b"GET /stats HTTP/1.0\r\n\r\n")
            return json.loads(client.makefile("rb").read().partition(b"\r\n\r\n")[2])

    def final_stats(self):
        """The counts once every client has gone, except the one that asks for them."""
        def when_alone():
            counts = self.stats()
            return counts if counts["connections"] == 1 else None
        return eventually(when_alone)

    def stderr(self):
        return os.pread(self.log.fileno(), 1 << 20, 0).decode()


def slow_but(values, *quick, mark=pytest.mark.slow):
    """Parameters of which only a few run every time. The others get the mark."""
    parameters = []
    for each in values:
        arguments = each if isinstance(each, tuple) else (each,)
        marks = [] if each in quick else [mark]
        parameters.append(pytest.param(*arguments, marks=marks))
    return parameters


def round_trip(client, path="/"):
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: h\r\n\r\n".encode())
    return client.recv(4096)


@contextlib.contextmanager
def started(*command, env=None):
    with tempfile.TemporaryFile() as log, subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=log, text=True,
            start_new_session=True, env=env) as process:
        server = Server(process, process.stdout.readline().removeprefix("listening on ").strip(),
                        log)
        try:
            assert server.address, server.stderr()
            yield server
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        assert "Sanitizer" not in server.stderr(), server.stderr()
        assert "runtime error" not in server.stderr(), server.stderr()


def model(name, *options, build=PLAIN, under=()):
    name, *own = name.split()
    if build == TSAN:  # ThreadSanitizer needs a fixed address layout on recent kernels
        under = ["setarch", "-R", *under]
    return started(*under, build / f"servers/c10k-{name}", "--listen", "127.0.0.1:0", *own,
                   *options)


def mock(fault, under=()):
    return started(*under, *MOCK, fault)


def with_trait(trait):
    return started(sys.executable, ROOT / "tests/mock_traits.py", trait)


def chat_environment():
    """Where Debian keeps the ws package."""
    if not Path("/usr/share/nodejs/ws").exists():
        pytest.skip("node-ws is not here: scripts/setup --real installs it")
    return os.environ | {"NODE_PATH": "/usr/share/nodejs"}


def chat(trait="none"):
    return started("node", CHAT, trait, env=chat_environment())


def run(*command, timeout=120, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=timeout,
                          **options)


def in_namespace(kind, script, *arguments):
    if run("unshare", "-r", kind, "true").returncode:
        pytest.skip("this machine does not allow namespaces")
    return ["unshare", "-r", kind, "sh", "-ec", script + '; exec "$@"', *arguments]


def start_load(*arguments, build=PLAIN, under=()):
    command = [*under, build / "loadgen/c10k-load", "--json", "-", "-d", "300ms", "--warmup", "0",
               *arguments]
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE, text=True)


class Loaded(dict):
    """A record, with what the generator printed beside it."""
    stderr = ""


def finish_load(process):
    """The record, held to what must be true of every record."""
    stdout, stderr = process.communicate(timeout=120)
    assert "Sanitizer" not in stderr and stdout, stderr
    record = Loaded(json.loads(stdout))
    record.stderr = stderr
    counts = record["requests"]
    assert counts["scheduled"] == counts["completed"] + counts["failed"] + counts["unanswered"]
    assert process.returncode == EXITS[record["status"]], stderr
    assert (record["status"] == "ok") == (record["reason"] is None)
    return record


def load(*arguments, **options):
    return finish_load(start_load(*arguments, **options))


def pushed(kind, url, *more, **options):
    """The record of 15 messages to each of 20 subscribers."""
    arguments = ["--push", kind, "-c", 20, "-r", 50, "--arrivals", "uniform"]
    if kind == "poll":
        arguments += ["--poll-interval", "70ms"]
    return load(*arguments, *more, url, **options)


def assert_clean(record):
    """Every connection held and every reply right, whatever the machine's speed."""
    assert record["connections"]["verified"] == record["connections"]["asked"], record["reason"]
    assert record["requests"]["completed"] == record["requests"]["scheduled"] > 0, record["reason"]
    assert record["status"] not in ("failed", "limit")


def assert_refused(done, *words):
    assert done.returncode == 2, done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    for word in words:
        assert word in done.stderr


def eventually(condition, timeout=20):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def marked_processes(mark):
    """Those that inherited our mark in their environment."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"MARK={mark}\0".encode() in path.read_bytes():
                found.append(path)
        except OSError:
            continue
    return found


def c10k(*arguments, under=(), **options):
    """On a screen so wide that no sentence is broken, unless the caller sets COLUMNS."""
    options["env"] = {"COLUMNS": "1000"} | options.get("env", os.environ | {"COLUMNS": "1000"})
    return run(*under, C10K, *arguments, **options)


def trials(folder):
    """The records that count: those that were not repeated. A run may be writing its last line."""
    records = map(json.loads, (folder / "trials.jsonl").read_text().split("\n")[:-1])
    return [record for record in records if not record.get("repeated")]
