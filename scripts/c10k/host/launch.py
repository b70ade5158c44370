"""Starting a server, and waiting until it listens."""
import contextlib
import math
import random
import re
import resource
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import layout, scratch
from ..data.server import Server
from ..values import bounds, variables
from . import server_files
from .process import (EXIT_UNSUPPORTED, Process, TrialError, last_words, locate, run_helper,
                      supervised)

HOST = "127.0.0.1"


class NeverListened(TrialError):
    """The wait for it is long, so it is not worth a second one."""


@dataclass
class Serving:
    process: Process
    port: int
    stored_command: list[str]
    unix_path: str = ""
    certificate: str = ""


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
    raise TrialError("failed", "no free port was found")


def missing(server: Server) -> str:
    """Why the server cannot run here, with the remedy; empty if nothing is known to be missing."""
    program = server.program
    if program.url:
        return ""
    for name in program.needs or program.command[:1]:
        if not locate(name, program.folder):
            ours = "Its library is missing or too old. Run scripts/setup with a newer one."
            advice = program.install or (ours if program.announces else "Check the command.")
            return f"{name} is not here. {advice}"
    return ""


def scheme(server: Server) -> str:
    return "https" if server.listening.tls else "http"


def check_transport(server: Server) -> None:
    """Someone else's server may have a certificate of its own. Those that come with c10k do not."""
    program = server.program
    if server.listening.unix and not (program.announces or program.mentions("listen", "unix")):
        raise TrialError("unsupported", "it cannot be given a Unix socket: its command has no "
                         "{listen} or {unix}")
    if server.listening.tls:
        comes_with_c10k = program.announces or program.install
        if server.protocol.send or comes_with_c10k and not program.mentions("certificate"):
            raise TrialError("unsupported", "it does not speak TLS")


def make_certificate(folder: Path, host: str) -> None:
    worked, output = run_helper([
        "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
        "-days", "2", "-subj", "/CN=c10k", "-addext", f"subjectAltName=IP:{host}",
        "-keyout", "key.pem", "-out", "certificate.pem"], folder)
    if not worked:
        raise TrialError("unsupported", "openssl could not make a certificate", output)


def version(server: Server) -> str | None:
    if server.program.announces:
        return layout.version
    if not server.program.version:
        return None
    worked, output = run_helper(list(map(variables.filled, server.program.version)),
                                server.program.folder)
    return output.strip().split("\n")[0] if worked else None


def descriptor_limit() -> int:
    return min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], bounds.MAX_DESCRIPTORS)


def processes_for(connections: int) -> int:
    """How many must share them to stay under the descriptor limit. The kernel assigns connections
    by a hash, so each has room for six standard deviations over its share."""
    usable = descriptor_limit() - bounds.RESERVED_DESCRIPTORS
    return math.ceil(connections / max(usable - 6 * math.sqrt(usable), 1))


def sizes(connections: int, cpus: int) -> dict[str, object]:
    return {"connections": connections, "descriptors": connections + connections // 8 + 200,
            "workers": max(2, cpus, processes_for(connections))}


def wait_until_listening(process: Process, host: str, port: int, timeout_s: float,
                         unix_path: str = "") -> int:
    """With neither a port nor a path, the server is one of ours, and announces its own."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        if (code := process.supervisor.poll()) is not None:
            output = process.output()
            if code == EXIT_UNSUPPORTED:
                raise TrialError("unsupported", f"it exited with status {code}"
                                 if port or unix_path else last_words(output), output)
            hint = "; it must stay in the foreground" if code == 0 else ""
            raise TrialError("failed", f"the server exited with status {code} before it "
                             f"listened{hint}", output, code)
        if port or unix_path:
            with socket.socket(socket.AF_UNIX if unix_path else socket.AF_INET) as probe:
                probe.settimeout(1)
                if probe.connect_ex(unix_path or (host, port)) == 0:
                    return port
        elif match := re.search(r"^listening on (unix:.*|\S+:(\d+))\n", process.output(), re.M):
            return int(match[2] or 0)
        time.sleep(0.005 if port else 0.002)
    raise NeverListened("failed", f"the server did not listen on "
                        f"{unix_path or f'{host}:{port}'} within {timeout_s} s", process.output())


def placeholders(server: Server, host: str, port: int, temporary: Path) -> dict[str, str]:
    """Makes the certificate, if the server takes one."""
    listening = server.listening
    unix_path = str(temporary / "socket") if listening.unix else ""
    certificate = ""
    if listening.tls and server.program.mentions("certificate"):
        make_certificate(temporary, host)
        certificate = str(temporary / "certificate.pem")
    idle_timeout_s = listening.idle_timeout_s or bounds.MAX_DURATION_S
    return {"host": host, "port": str(port), "unix": unix_path, "scheme": scheme(server),
            "listen": f"unix:{unix_path}" if unix_path else f"{host}:{port}",
            "certificate": certificate, "key": str(temporary / "key.pem"),
            "idle_timeout_ms": str(round(1000 * idle_timeout_s))}


def command_of(server: Server) -> list[str]:
    """Ours get their options from us."""
    words = list(server.program.command)
    if server.program.announces:
        words += ["--listen", "{listen}"]
        if server.listening.idle_timeout_s:
            words += ["--idle-timeout", "{idle_timeout_ms}ms"]
    return words


@contextlib.contextmanager
def serving(server: Server, cpus: list[int], connections: int, port: int = 0,
            timeout_s: float = 30, host: str = HOST,
            wrapper: Sequence[str] = (), confined: bool = False) -> Iterator[Serving]:
    """A fresh server that is ready for clients, or TrialError. `wrapper` is a command that runs
    it, such as a profiler."""
    if reason := missing(server):
        raise TrialError("unsupported", reason)
    if server.program.url:
        raise TrialError("unsupported", "it runs elsewhere, so it cannot be started or watched")
    check_transport(server)
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # other people's servers inherit this
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptor_limit(), hard))
    with contextlib.ExitStack() as stack:
        program = server.program
        if not port and not program.announces:
            port = stack.enter_context(reserved_port())
        temporary = Path(stack.enter_context(scratch.folder()))
        places = placeholders(server, host, port, temporary)
        values = sizes(connections, len(cpus)) | places
        command = [server_files.fill(word, values) for word in command_of(server)]
        folder, as_user = program.folder, []
        if program.files:
            folder = temporary
            as_user = server_files.prepare(program, temporary, values | {"folder": temporary})
        first, *rest = map(variables.filled, command)
        path = locate(first, folder) or locate(first, program.folder) or first
        process = stack.enter_context(supervised([*wrapper, *as_user, path, *rest], cpus, folder,
                                                 confined=confined))
        if program.announces:  # ours say when all their workers listen
            port = wait_until_listening(process, host, 0, timeout_s)
        else:
            wait_until_listening(process, host, port, timeout_s, places["unix"])
        stored = command if program.is_ours else program.as_stored().command
        yield Serving(process, port, stored, places["unix"], places["certificate"])
