"""Starting, awaiting and stopping processes. Each runs on a leash, so none outlives us."""
import contextlib
import json
import math
import os
import pwd
import random
import re
import resource
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from . import layout
from .servers import Server

HOST = "127.0.0.1"
EXIT_UNSUPPORTED = 77
OUTPUT_KEPT_BYTES = 4000


class NotServing(Exception):
    def __init__(self, status: str, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.status, self.reason, self.output = status, reason, output


@dataclass
class Process:
    leash: "subprocess.Popen[bytes]"
    pid: int
    log: IO[bytes]

    def output(self) -> str:
        """The end of what it has printed."""
        size = os.fstat(self.log.fileno()).st_size
        tail = os.pread(self.log.fileno(), OUTPUT_KEPT_BYTES, max(size - OUTPUT_KEPT_BYTES, 0))
        return tail.decode(errors="replace")


@dataclass
class Serving:
    process: Process
    port: int
    command: list[str]


def search_path() -> str:
    """Debian keeps daemons in sbin. A JDK in JAVA_HOME outranks the one on PATH."""
    java = [os.environ["JAVA_HOME"] + "/bin"] if os.environ.get("JAVA_HOME") else []
    return os.pathsep.join([*java, os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def locate(name: str, folder: Path = Path()) -> str | None:
    if "/" in name:
        return str((folder / name).absolute()) if (folder / name).exists() else None
    ours = layout.find_program(name)
    return str(ours) if ours else shutil.which(name, path=search_path())


@contextlib.contextmanager
def leashed(command: list[str], cpus: list[int], folder: Path = Path(),
            stdout: int | None = None) -> Iterator[Process]:
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cpus))] if cpus else []
    ours, theirs = socket.socketpair()
    with ours, tempfile.TemporaryFile() as log:
        with theirs:  # in a session of its own, so that Ctrl-C reaches us and we set the order
            leash = subprocess.Popen([layout.program("c10k-leash"), *pinned, *command], cwd=folder,
                                     stdin=theirs.fileno(), stdout=stdout or log, stderr=log,
                                     start_new_session=True)
        with leash:
            try:
                yield Process(leash, int(ours.recv(32) or 0), log)
            finally:
                ours.close()
                leash.wait()  # after Ctrl-C, leaving the block would not wait for it


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """A free port below the usual ephemeral range, which no other run picks while we hold it."""
    for port in random.SystemRandom().sample(range(15000, 32000), 200):
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0c10k-port-{port}")
                with socket.socket() as probe:
                    probe.bind((HOST, port))
            except OSError:
                continue
            yield port
            return
    raise NotServing("failed", "no free port was found")


def missing(server: Server) -> str:
    """Why the server cannot run here, with the remedy; empty if nothing is known to be missing."""
    for name in server.needs or server.command[:1]:
        if not locate(name, server.folder):
            ours = "Install its library and run scripts/setup." if server.announces else ""
            return f"{name} is not here. {server.install or ours or 'Check the command.'}"
    return ""


def run_helper(command: list[str], folder: Path = Path()) -> tuple[bool, str]:
    with leashed([locate(command[0], folder) or command[0], *command[1:]], [], folder) as process:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.leash.wait(120)
        return process.leash.poll() == 0, process.output()


def records_of(command: list[str], cpus: list[int]) -> list[dict[str, Any]]:
    """Run a program that prints JSON records, a line each."""
    with leashed(command, cpus, stdout=subprocess.PIPE) as process:
        lines, code = process.leash.communicate()[0].splitlines(), process.leash.returncode
        if code:
            raise NotServing("unsupported" if code == EXIT_UNSUPPORTED else "failed",
                             process.output().strip().rpartition("\n")[2], process.output())
    return [json.loads(line) for line in lines if line.startswith(b"{")]


def version(server: Server) -> str | None:
    if server.announces:
        return layout.version
    worked, output = run_helper(server.version) if server.version else (False, "")
    return output.strip().split("\n")[0] if worked else None


def fill(text: str, values: dict[str, object]) -> str:
    """Only our own names are replaced, so the braces of a configuration file survive."""
    return re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), text)


def processes_for(connections: int) -> int:
    """How many must share them to stay under the descriptor limit. The kernel deals connections
    out by a hash, so each has room for six standard deviations over its share."""
    usable = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 2**21) - 16
    return math.ceil(connections / max(usable - 6 * math.sqrt(usable), 1))


def sizes(connections: int, cpus: int) -> dict[str, object]:
    return {"connections": connections, "descriptors": connections + connections // 8 + 200,
            "workers": max(2, cpus, processes_for(connections))}


def furnish(server: Server, folder: Path, values: dict[str, object]) -> list[str]:
    """Fill a temporary folder with the server's files. Returns what runs a command as an
    ordinary user, if we are not one."""
    for name in server.files:
        text = (server.folder / name).read_text(encoding="utf-8-sig", errors="surrogateescape")
        (folder / Path(name).name).write_text(fill(text, values), "utf-8", "surrogateescape")
    if server.prepare:
        worked, output = run_helper(server.prepare, folder)
        if not worked:
            raise NotServing("unsupported" if server.install else "failed",
                             f"{server.prepare[0]} failed. {server.install}".strip(), output)
    if os.geteuid() != 0:
        return []
    user = pwd.getpwnam("nobody")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, user.pw_uid, user.pw_gid)
    return ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]


def await_port(process: Process, host: str, port: int, patience_s: float) -> int:
    """With port 0, the server announces its own."""
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        if (code := process.leash.poll()) is not None:
            output = process.output()
            said = (output.strip().splitlines() or ["it printed nothing"])[-1][:300]
            if code == EXIT_UNSUPPORTED:
                raise NotServing("unsupported", said, output)
            hint = "; it must stay in the foreground" if code == 0 else ""
            raise NotServing("failed", f"the server exited with status {code} before it "
                             f"listened{hint}: {said}", output)
        if port:
            with socket.socket() as probe:
                probe.settimeout(1)
                if probe.connect_ex((host, port)) == 0:
                    return port
        elif match := re.search(r"^listening on \S+:(\d+)\n", process.output(), re.MULTILINE):
            return int(match[1])
        time.sleep(0.02 if port else 0.002)
    raise NotServing("failed", f"the server did not listen on {host}:{port} within "
                     f"{patience_s} s", process.output())


@contextlib.contextmanager
def serving(server: Server, cpus: list[int], connections: int, port: int = 0,
            patience_s: float = 30, host: str = HOST) -> Iterator[Serving]:
    """A fresh server that is ready for clients, or NotServing."""
    if reason := missing(server):
        raise NotServing("unsupported", reason)
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # other people's servers inherit this
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 2**21), hard))
    with contextlib.ExitStack() as stack:
        listen = ["--listen", f"{host}:{port}"] if server.announces else []
        port = port or (0 if server.announces else stack.enter_context(reserved_port()))
        values = sizes(connections, len(cpus)) | {"host": host, "port": port}
        command = [fill(word, values) for word in server.command] + listen
        folder, as_user = server.folder, []
        if server.files:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="c10k-")))
            as_user = furnish(server, folder, values | {"folder": folder})
        program = locate(command[0], folder) or locate(command[0], server.folder) or command[0]
        process = stack.enter_context(leashed([*as_user, program, *command[1:]], cpus, folder))
        awaited = 0 if server.announces else port  # ours say when all their workers listen
        yield Serving(process, await_port(process, host, awaited, patience_s), command)
