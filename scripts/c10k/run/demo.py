"""A trial of c10k-demo, against a server or alone."""
import contextlib
import shlex

from .. import layout
from ..data import typed
from ..data.record import DemoRecord
from ..data.server import Server
from ..host import launch, process


def measure(demo: str, server: Server, size: int, cpu: int) -> DemoRecord:
    command = ["c10k-demo", demo, "--size", str(size)]
    with contextlib.ExitStack() as stack:
        if server.program.command[0] == "c10k-demo":
            command += server.program.command[1:]
        else:
            serving = stack.enter_context(launch.serving(server, [cpu], size))
            command += ["--port", str(serving.port), "--server-pid", str(serving.process.pid)]
        [fields] = process.records_of([layout.program(command[0]), *command[1:]], [])
    return typed.load(DemoRecord, fields | {
        "status": "ok", "connections": {"verified": 0},
        "server_command": shlex.join(server.program.as_stored().command),
        "load_command": shlex.join(command)})
