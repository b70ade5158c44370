"""One trial: a fresh server, one run of c10k-load, one record."""
import contextlib
import json
import math
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import launch, layout, machine, waitbench
from .experiments import Experiment, Point
from .servers import Server

Record = dict[str, Any]


@dataclass
class Task:
    experiment: Experiment
    server: Server
    point: Point
    repeat: int
    too_large: str = ""  # why it is not even tried

    @property
    def x(self) -> float:
        return float(getattr(self.point, self.experiment.sweep))

    @property
    def key(self) -> tuple[str, str, float, int]:
        return self.experiment.name, self.server.name, self.x, self.repeat

    @property
    def path(self) -> str:
        sized = "/" if self.point.bytes == 64 else f"/bytes/{self.point.bytes}"
        return self.experiment.path or sized


@dataclass
class Order:
    """A trial as the server's host needs to know it."""
    server: Server
    connections: int
    options: list[str]  # of c10k-load
    path: str = "/"
    cores: int = 1
    longest_s: float = 120  # after which a host that has not answered is given up
    host: str = launch.HOST  # with any other, the workers are MPI ranks on other hosts
    port: int = 0

    def load(self, port: int) -> list[str]:
        return [*self.options, *target(self.server, port, self.path, self.host)]


def unmeasured(status: str, reason: str, connections: int) -> Record:
    """The fields that every record has, for a trial that never ran."""
    return {
        "schema": 1, "status": status, "reason": reason, "rate_per_s": None, "connect_s": None,
        "connections": {"asked": connections, "verified": 0},
        "requests": dict.fromkeys(["scheduled", "completed", "failed", "unanswered"], 0),
        "latency_us": dict.fromkeys(["min", "p50", "p90", "p99", "max"]),
        "send_lag_us": dict.fromkeys(["p50", "p99"]),
        "server": dict.fromkeys(["cpu_percent", "cpu_us_per_request", "rss_bytes"]),
        "generator": dict.fromkeys(["cpu_us_per_request", "rss_bytes"]),
        "load_command": None,
    }


def target(server: Server, port: int, path: str = "/", host: str = launch.HOST) -> list[str]:
    expect = ["--expect", server.expect] if server.expect else []
    if server.send:
        return ["--send", server.send, *expect, f"tcp://{host}:{port}"]
    return [*expect, f"http://{host}:{port}{path}"]


def generate(arguments: list[str], *cpus: int, program: str = "c10k-load") -> Record:
    """Run the generator and return its record."""
    command = [layout.program(program), "--json", "-", *arguments]
    with launch.leashed(command, list(cpus), stdout=subprocess.PIPE) as process:
        text = process.leash.communicate()[0]
        if not text:
            code = process.leash.returncode
            raise launch.NotServing("limit" if code == 2 else "failed", process.output().strip()
                                    or f"{program} ended with status {code}")
    record: Record = json.loads(text)
    return record


def order_for(task: Task) -> Order:
    experiment, point = task.experiment, task.point
    options = ["-c", str(point.connections), "-a", str(point.active)]
    if point.rate:
        options += ["-r", f"{point.rate:.10g}", "--arrivals", experiment.arrivals]
    if point.pipeline > 1:
        options += ["--pipeline", str(point.pipeline)]
    if point.slow_calls:
        options += ["--slow-path", experiment.slow_path, "--slow-calls", str(point.slow_calls)]
    if experiment.new_connection:
        options.append("--new-connection")
    for option, seconds in (("-d", experiment.duration_s), ("--warmup", experiment.warmup_s),
                            ("--timeout", experiment.timeout_s)):
        options += [option, f"{seconds * 1000:.10g}ms"]
    return Order(task.server, point.connections, [*options, "--seed", str(task.repeat)], task.path,
                 point.cores, 90 + point.connections / 1000 + task.server.burn_in_s
                 + experiment.duration_s + experiment.warmup_s + 10 * experiment.timeout_s)


def burn_in(order: Order, serving: launch.Serving, cpus: list[int]) -> None:
    """A JIT needs far more requests than a paced warm-up sends, and it compiles again whenever a
    path is taken for the first time. So each round is a small trial: clients come, wait and go."""
    rounds = math.ceil(order.server.burn_in_s)
    for _ in range(rounds):
        generate(["-c", str(min(order.connections, 1000)), "-a", str(min(order.connections, 2)),
                  "-d", f"{order.server.burn_in_s / rounds:.3f}s", "--warmup", "0",
                  "--server-pid", str(serving.process.pid),
                  *target(order.server, serving.port, order.path, order.host)], *cpus)


def against_server(order: Order) -> Record:
    server, local = order.server, order.host == launch.HOST
    if server.fixed_reply and order.path != "/":
        raise launch.NotServing("unsupported", f"it has one fixed reply, and no {order.path}")
    try:
        server_cpus, generator_cpus = machine.choose_cores(order.cores, local)
    except ValueError as error:
        raise launch.NotServing("unsupported", str(error)) from None
    with launch.serving(server, server_cpus, order.connections, order.port,
                        host=order.host) as serving:
        burn_in(order, serving, generator_cpus)
        program = "c10k-load" if local else "c10k-load-mpi"
        arguments = ["--server-pid", str(serving.process.pid), *order.load(serving.port)]
        if local and len(generator_cpus) > 1:
            workers = max(len(generator_cpus), launch.processes_for(order.connections))
            arguments[:0] = ["--workers", str(min(workers, order.connections))]
        record = generate(arguments, *generator_cpus, program=program)
        output = serving.process.output() if record["status"] in ("failed", "limit") else ""
    return record | {"server_command": shlex.join(serving.command), "server_output": output or None,
                     "load_command": shlex.join([program, "--json", "-", *arguments])}


def attempt(action: Callable[[], Record], server: Server, connections: int) -> Record:
    try:
        return action()
    except launch.NotServing as error:
        return unmeasured(error.status, error.reason, connections) | {
            "server_command": shlex.join(server.command), "server_output": error.output or None}


def carry_out(order: Order) -> Record:
    record = attempt(lambda: against_server(order), order.server, order.connections)
    machine.settle(order.connections)
    return record


def in_process(task: Task, cpus: machine.Cpus) -> Record:
    experiment = task.experiment
    command = [*task.server.command, *experiment.bench, "--size", str(task.point.connections)]
    return unmeasured("ok", "", 0) | {"server_command": shlex.join(command)} | waitbench.measure(
        command[1:], experiment.duration_s, experiment.timer == "hyperfine", cpus.server)


def demonstration(task: Task, cpus: machine.Cpus) -> Record:
    command = ["c10k-demo", task.experiment.demo, "--size", str(task.point.connections)]
    with contextlib.ExitStack() as stack:
        if task.server.command[0] == "c10k-demo":
            command += task.server.command[1:]
        else:
            serving = stack.enter_context(
                launch.serving(task.server, [cpus.server], task.point.connections))
            command += ["--port", str(serving.port), "--server-pid", str(serving.process.pid)]
        [record] = launch.records_of([layout.program(command[0]), *command[1:]], [])
    return unmeasured("ok", "", 0) | record | {
        "reason": None, "server_command": shlex.join(task.server.command),
        "load_command": shlex.join(command)}


def run(task: Task, at_site: Callable[[Order], Record]) -> Record:
    def action() -> Record:
        if task.too_large:
            raise launch.NotServing("limit", f"not tried: {task.too_large}")
        if not (task.experiment.bench or task.experiment.demo):
            return at_site(order_for(task))
        measure = in_process if task.experiment.bench else demonstration
        record = measure(task, machine.choose_cpus())
        machine.settle(task.point.connections)
        return record
    return {"experiment": task.experiment.name, "model": task.server.name, "x": task.x,
            "repeat": task.repeat} | attempt(action, task.server, task.point.connections)
