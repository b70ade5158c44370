"""One trial: a fresh server, one run of c10k-load, one record."""
import contextlib
import json
import shlex
import subprocess
from dataclasses import dataclass
from typing import Any

from . import launch, layout, machine, waitbench
from .experiments import Experiment, Point
from .servers import Server, find

Record = dict[str, Any]


@dataclass
class Task:
    experiment: Experiment
    server: Server
    point: Point
    repeat: int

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


def target(server: Server, port: int, path: str = "/") -> list[str]:
    expect = ["--expect", server.expect] if server.expect else []
    if server.send:
        return ["--send", server.send, *expect, f"tcp://{launch.HOST}:{port}"]
    return [*expect, f"http://{launch.HOST}:{port}{path}"]


def generate(arguments: list[str], cpu: int) -> Record:
    """Run c10k-load and return its record."""
    command = [layout.program("c10k-load"), "--json", "-", *arguments]
    with launch.leashed(command, [cpu], stdout=subprocess.PIPE) as process:
        text = process.leash.communicate()[0]
        if not text:
            code = process.leash.returncode
            raise launch.NotServing("limit" if code == 2 else "failed", process.output().strip()
                                    or f"c10k-load ended with status {code}")
    record: Record = json.loads(text)
    return record


def load_arguments(task: Task, serving: launch.Serving) -> list[str]:
    experiment, point = task.experiment, task.point
    arguments = ["-c", str(point.connections), "-a", str(point.active)]
    if point.rate:
        arguments += ["-r", f"{point.rate:.10g}", "--arrivals", experiment.arrivals]
    if point.pipeline > 1:
        arguments += ["--pipeline", str(point.pipeline)]
    if point.slow_calls:
        arguments += ["--slow-path", experiment.slow_path, "--slow-calls", str(point.slow_calls)]
    if experiment.new_connection:
        arguments.append("--new-connection")
    for option, seconds in (("-d", experiment.duration_s), ("--warmup", experiment.warmup_s),
                            ("--timeout", experiment.timeout_s)):
        arguments += [option, f"{seconds * 1000:.10g}ms"]
    return [*arguments, "--seed", str(task.repeat), "--server-pid", str(serving.process.pid),
            *target(task.server, serving.port, task.path)]


def against_server(task: Task, cpus: machine.Cpus) -> Record:
    server = task.server
    if server.fixed_reply and task.path != "/":
        raise launch.NotServing("unsupported", f"it has one fixed reply, and no {task.path}")
    with launch.serving(server, [cpus.server], task.point.connections) as serving:
        if server.burn_in_s:  # a JIT needs far more requests than a paced warm-up sends
            generate(["-c", str(min(task.point.connections, 20)), "-d", f"{server.burn_in_s}s",
                      *target(server, serving.port, task.path)], cpus.generator)
        arguments = load_arguments(task, serving)
        record = generate(arguments, cpus.generator)
        output = serving.process.output() if record["status"] in ("failed", "limit") else ""
    return record | {"server_command": shlex.join(serving.command), "server_output": output or None,
                     "load_command": shlex.join(["c10k-load", "--json", "-", *arguments])}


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


def run(task: Task, cpus: machine.Cpus) -> Record:
    try:
        record = (in_process if task.experiment.bench else demonstration if task.experiment.demo
                  else against_server)(task, cpus)
    except launch.NotServing as error:
        record = unmeasured(error.status, error.reason, task.point.connections) | {
            "server_command": shlex.join(task.server.command),
            "server_output": error.output or None}
    if task.point.connections >= 1000:
        machine.settle()
    return {"experiment": task.experiment.name, "model": task.server.name, "x": task.x,
            "repeat": task.repeat} | record


def capacity(cpus: machine.Cpus) -> float:
    """Requests a second between epoll-lt and the generator, unbatched as an open loop is."""
    with launch.serving(server := find("epoll-lt"), [cpus.server], 100) as serving:
        record = generate(["-d", "1s", "--no-batching", *target(server, serving.port)],
                          cpus.generator)
    if not record["rate_per_s"]:
        raise launch.NotServing("failed", f"cannot find this machine's rate: {record['reason']}")
    return float(f"{record['rate_per_s']:.2g}")
