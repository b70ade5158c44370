"""Starting other programs. Each runs under c10k-supervise, so none outlives us."""
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .. import layout
from ..data.record import Status

EXIT_USAGE, EXIT_UNSUPPORTED = 2, 77
OUTPUT_KEPT_BYTES = 4000
PID_LINE_BYTES = 32  # more than a supervisor ever sends
# The exit statuses of c10k-supervise --confine.
BREACHES = {121: "it started too many processes or threads", 122: "it took over 512 MiB of memory",
            123: "it printed over 64 MiB"}
OWN_JDK = "/opt/c10k/jdk"


def last_words(output: str) -> str:
    """The line that best tells why a program ended."""
    lines = output.strip().splitlines() or ["it printed nothing"]
    errors = [line for line in lines if re.match(r"[\w.]*(Error|Exception)\b", line)]
    return (errors or lines)[-1][:300]


def ending(code: int, output: str) -> str:
    """How a supervised program ended, from its exit status."""
    if 128 < code < 160:
        how = f"it was killed by {signal.Signals(code - 128).name}"
    else:
        how = f"it exited with status {code}"
    last_output = output.strip()[-200:]
    return f"{how}: {last_output}" if last_output else how


class TrialError(Exception):
    """A trial that could not be run, with the status that its record gets. The reason is stored, so
    whatever a user's program printed belongs in `output`."""

    def __init__(self, status: Status, reason: str, output: str = "", exit_code: int = 0) -> None:
        super().__init__(reason)
        self.status, self.reason, self.output, self.exit_code = status, reason, output, exit_code

    @property
    def in_full(self) -> str:
        return f"{self.reason}: {last_words(self.output)}" if self.exit_code else self.reason


@dataclass
class Process:
    supervisor: "subprocess.Popen[bytes]"
    pid: int
    log: IO[bytes]

    def output(self) -> str:
        """The end of what it has printed."""
        size = os.fstat(self.log.fileno()).st_size
        tail = os.pread(self.log.fileno(), OUTPUT_KEPT_BYTES, max(size - OUTPUT_KEPT_BYTES, 0))
        return tail.decode(errors="replace")


def threads_of(pid: int) -> list[int]:
    """With those of its descendants."""
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*"):
        found.append(int(task.name))
        with contextlib.suppress(OSError):
            for child in (task / "children").read_text().split():
                found += threads_of(int(child))
    return found


def move(pid: int, from_cpu: int, to_cpu: int) -> None:
    """It looks twice, for a thread that was started meanwhile."""
    for _ in range(2):
        for thread in threads_of(pid):
            with contextlib.suppress(ProcessLookupError):
                if os.sched_getaffinity(thread) == {from_cpu}:
                    os.sched_setaffinity(thread, {to_cpu})


@contextlib.contextmanager
def moved(pid: int, home_cpu: int, cpu: int) -> Iterator[None]:
    move(pid, home_cpu, cpu)
    try:
        yield
    finally:
        move(pid, cpu, home_cpu)


def search_path() -> str:
    """Debian keeps daemons in sbin. The JDK in JAVA_HOME comes first, and then one that
    scripts/setup installed because the default is too old."""
    java = [f"{home}/bin" for home in (os.environ.get("JAVA_HOME"), OWN_JDK) if home]
    return os.pathsep.join([*java, os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def locate(name: str, folder: Path = Path()) -> str | None:
    if "/" in name:
        return str((folder / name).absolute()) if (folder / name).exists() else None
    ours = layout.find_program(name)
    return str(ours) if ours else shutil.which(name, path=search_path())


def preloading(library: str, folder: str) -> list[str]:
    """A wrapper that loads one of our libraries into a command. It uses a copy in `folder`, which
    any user can read, since LD_PRELOAD has no way to write a path with a space."""
    os.chmod(folder, 0o755)
    os.chmod(copy := shutil.copy(layout.program(library), folder), 0o755)
    return ["env", f"LD_PRELOAD={copy}", "ASAN_OPTIONS=verify_asan_link_order=0"]


def hang_up(ours: socket.socket) -> None:
    """Tell the supervisor to end its processes, and wait until it has exited. This needs no
    Popen, since Ctrl-C can come before that returns, and it goes on waiting through Ctrl-C."""
    ours.shutdown(socket.SHUT_WR)
    try:
        ours.recv(PID_LINE_BYTES, socket.MSG_WAITALL)
    except KeyboardInterrupt:
        ours.recv(PID_LINE_BYTES, socket.MSG_WAITALL)
        raise


@contextlib.contextmanager
def supervised(command: list[str], cpus: list[int], folder: Path = Path(),
               stdout: int | None = None, confined: bool = False,
               variables: dict[str, str] | None = None) -> Iterator[Process]:
    prefix = [layout.program("c10k-supervise")]
    if confined:
        prefix.append("--confine")
    if cpus:
        prefix += ["taskset", "--cpu-list", ",".join(map(str, cpus))]
    ours, theirs = socket.socketpair()
    with ours, tempfile.TemporaryFile() as log, contextlib.ExitStack() as stack:
        try:
            with theirs:  # in a session of its own, so that Ctrl-C reaches us and we set the order
                supervisor = stack.enter_context(subprocess.Popen(
                    [*prefix, *command], cwd=folder, stdin=theirs.fileno(), stdout=stdout or log,
                    stderr=log, env={**os.environ, **(variables or {})}, start_new_session=True))
            yield Process(supervisor, int(ours.recv(PID_LINE_BYTES) or 0), log)
        finally:
            hang_up(ours)


def run_helper(command: list[str], folder: Path = Path(), timeout_s: float = 120,
               variables: dict[str, str] | None = None) -> tuple[bool, str]:
    program = locate(command[0], folder) or command[0]
    with supervised([program, *command[1:]], [], folder, variables=variables) as process:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.supervisor.wait(timeout_s)
        return process.supervisor.poll() == 0, process.output()


def records_of(command: list[str], cpus: list[int]) -> list[dict[str, Any]]:
    """Run a program that prints JSON records, a line each."""
    with supervised(command, cpus, stdout=subprocess.PIPE) as process:
        lines = process.supervisor.communicate()[0].splitlines()
        if code := process.supervisor.returncode:
            status: Status = "unsupported" if code == EXIT_UNSUPPORTED else "failed"
            output = process.output()
            last_line = output.strip().rpartition("\n")[2]
            raise TrialError(status, last_line, output)
    return [json.loads(line) for line in lines if line.startswith(b"{")]
