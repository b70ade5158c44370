"""c10k benchmark: our speed targets, each as a ratio to a peer in the same run.

The machine drifts by more than the margins at stake, so each figure is the centre of many short
pairs in alternating order, and one program is also run against itself to show the noise.
"""
import ctypes
import http.client
import json
import statistics
import time
from collections.abc import Callable

from . import launch, layout, limits, machine, prose, servers, stats, terminal, trial
from .errors import Refusal
from .quantities import brief, show
from .results import number
from .tables import Table

WINDOW_S = 1
EVENT_MODELS = ["select", "poll", "epoll-lt", "epoll-et", "libev", "uring"]


def load(model: str, connections: int, *options: str) -> trial.Record:
    cpus, server = machine.choose_cpus(), servers.find(model)
    with launch.serving(server, [cpus.server], connections) as serving:
        record = trial.generate(["-c", str(connections), "-d", f"{WINDOW_S}s", *options,
                                 "--server-pid", str(serving.process.pid),
                                 *trial.target(server, serving.port)], cpus.generator)
    machine.settle()
    if record["status"] in ("failed", "limit"):
        raise launch.NotServing(record["status"], f"{model}: {record['reason']}")
    return record


def figure(record: trial.Record, field: str) -> float:
    value = number(record, field)
    if value is None:
        raise launch.NotServing("failed", f"{field} could not be measured")
    return value


def generator_cost(tool: str, connections: int) -> tuple[float, float]:
    """CPU per request and peak memory, read from outside in the same way for both tools, in the
    middle of a run so that opening and closing connections is left out."""
    cpus, clock = machine.choose_cpus(), ctypes.c_int()
    with launch.serving(servers.find("epoll-lt"), [cpus.server], connections) as serving:
        command = ["wrk", "-t1"] if tool == "wrk" else [layout.program(tool), "--warmup", "0"]
        command += ["-c", str(connections), "-d", "60s", f"http://{launch.HOST}:{serving.port}/"]
        meter = http.client.HTTPConnection(launch.HOST, serving.port, timeout=10)

        def counters() -> dict[str, int]:
            meter.request("GET", "/stats")
            return dict(json.load(meter.getresponse()))
        with launch.leashed(command, [cpus.generator]) as process:
            ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock))
            while counters()["requests"] < 3 * connections + 20_000:
                time.sleep(0.1)
                if process.leash.poll() is not None:
                    raise launch.NotServing("failed", f"{tool} stopped: {process.output()}")
            requests, cpu_s = counters()["requests"], time.clock_gettime(clock.value)
            time.sleep(WINDOW_S)
            requests = counters()["requests"] - requests
            cpu_s = time.clock_gettime(clock.value) - cpu_s
            peak_kib = int(machine.field(f"/proc/{process.pid}/status", "VmHWM").split()[0])
        meter.close()
    machine.settle()
    return 1e6 * cpu_s / requests, 1024 * peak_kib


def paired(pairs: int, ours: Callable[[], tuple[float, ...]],
           peer: Callable[[], tuple[float, ...]]) -> list[tuple[list[float], list[float]]]:
    """For each figure that the two return, our values and the peer's."""
    sides: list[list[tuple[float, ...]]] = [[], []]
    for pair in range(pairs):
        for side in (pair % 2, 1 - pair % 2):
            sides[side].append((ours, peer)[side]())
    return [(list(mine), list(theirs)) for mine, theirs in zip(zip(*sides[0]), zip(*sides[1]))]


def ratio_row(what: str, sides: tuple[list[float], list[float]], unit: str,
              target: float | None) -> list[str]:
    ratios = [mine / theirs for mine, theirs in zip(*sides)]
    centre, span = stats.centre(ratios), stats.interval(ratios) or (0, 0)
    return [what, " / ".join(show(stats.centre(side), unit) for side in sides),
            f"{centre:.2f} ({span[0]:.2f} to {span[1]:.2f})", brief(target) if target else "",
            "" if target is None else "met" if centre <= target else "MISSED"]


def bound_row(what: str, values: list[float], unit: str, target: float) -> list[str]:
    median = statistics.median(values)
    return [what, show(median, unit), f"worst {show(max(values), unit)}", show(target, unit),
            "met" if median <= target else "MISSED"]


def generator_rows(pairs: int) -> list[list[str]]:
    rows = []
    for connections in (100, 10_000):
        cpu, memory = paired(pairs, lambda: generator_cost("c10k-load", connections),
                             lambda: generator_cost("wrk", connections))
        rows.append(ratio_row(f"generator CPU per request / wrk's, {connections:,} connections",
                              cpu, "us", 0.85))
    rows.append(ratio_row("generator memory / wrk's, 10,000 connections", memory, "bytes", 0.25))

    def memory_over(seconds: int) -> Callable[[], tuple[float]]:
        return lambda: (figure(load("epoll-lt", 10_000, "-d", f"{seconds}s"),
                               "generator.rss_bytes"),)
    rows.append(ratio_row("generator memory over 10 s / over 1 s",
                          paired(2, memory_over(10), memory_over(1))[0], "bytes", 1.05))
    paced = [load("epoll-lt", 10_000, "-a", "10", "-r", "2000") for _ in range(pairs)]
    return rows + [bound_row(what, [figure(record, field) for record in paced], unit, target)
                   for what, field, unit, target in (
                       ("send lag p50 at 2,000 requests/s", "send_lag_us.p50", "us", 5),
                       ("send lag p99 at 2,000 requests/s", "send_lag_us.p99", "us", 50),
                       ("opening and proving 10,000 connections", "connect_s", " s", 1))]


def server_rows(pairs: int) -> list[list[str]]:
    def saturated(model: str) -> Callable[[], tuple[float]]:
        return lambda: (figure(load(model, 100), "server.cpu_us_per_request"),)
    rows = [ratio_row(f"{ours} CPU per request / {peer}'s, saturated" + " (control)" * (not target),
                      paired(pairs, saturated(ours), saturated(peer))[0], "us", target)
            for ours, peer, target in (("epoll-lt", "nginx", 0.85), ("uring", "epoll-lt", 0.9),
                                       ("epoll-lt", "epoll-lt", None))]
    per_connection = [figure(load(model, 10_000, "-a", "10", "-r", "500"),
                             "server.rss_bytes_per_connection") for model in EVENT_MODELS]
    return rows + [bound_row(f"memory per idle connection, worst of {prose.listing(EVENT_MODELS)}",
                             [max(per_connection)], "bytes", 256)]


def scale_rows(pairs: int) -> list[list[str]]:
    """The peer is the same server with fewer connections. A million take minutes, so there are
    fewer rounds."""
    server, sizes = servers.find("workers"), (10_000, 100_000, 1_000_000)
    if (room := limits.room(server, sizes[-1])).connections < sizes[-1]:
        return [["1,000,000 connections", "not tried", room.cause, "", "MISSED"]]
    records: dict[int, list[trial.Record]] = {size: [] for size in sizes}
    for turn in range(max(pairs // 3, 2)):
        for size in sizes[::(-1) ** turn]:
            start = time.monotonic()
            record = trial.carry_out(trial.Order(server, size, [
                "-c", str(size), "-a", "10", "-r", "500", "-d", "3s", "--warmup", "0"]))
            if record["status"] in ("failed", "limit"):
                return [[f"{size:,} connections", record["status"], record["reason"], "", "MISSED"]]
            rest_s = time.monotonic() - start - figure(record, "connect_s") - 3
            records[size].append(record | {"rest_s": rest_s})

    def against(size: int, field: str, scale: float = 0) -> tuple[list[float], list[float]]:
        """With a scale, the figure is per connection."""
        ours, peer = ([figure(record, field) * (scale / count or 1) for record in records[count]]
                      for count in (sizes[-1], size))
        return ours, peer
    million = records[sizes[-1]]
    held = min(figure(each, "connections.verified") for each in million)
    return [
        bound_row("connections short of 1,000,000, verified and held", [sizes[-1] - held], "", 0),
        ratio_row("p50 latency at 1M / at 10k", against(10_000, "latency_us.p50"), "us", 2),
        ratio_row("CPU per request at 1M / at 10k",
                  against(10_000, "server.cpu_us_per_request"), "us", 2),
        ratio_row("time to connect, each, at 1M / at 100k",
                  against(100_000, "connect_s", 1e6), "us", 1.5),
        *(ratio_row(f"{kind} memory per connection at 1M / at 100k",
                    against(100_000, f"server.{field}", 1), "bytes", 1.25)
          for kind, field in (("server", "rss_bytes"), ("kernel", "kernel_bytes"))),
        bound_row("start-up and clean-up around 1M", [each["rest_s"] for each in million],
                  " s", 10)]


def benchmark(pairs: int, only: str | None) -> int:
    if only != "scale" and not (launch.locate("wrk") and launch.locate("nginx")):
        raise Refusal("the benchmark needs wrk and nginx. Run scripts/benchmark, which gets them.")
    parts = {"generator": generator_rows, "servers": server_rows, "scale": scale_rows}
    terminal.say("This takes some minutes. Run nothing else meanwhile.")
    rows = [row for name, part in parts.items() if only in (None, name) for row in part(pairs)]
    terminal.table(Table("Speed targets", ["figure", "measured", "ratio (95% interval)", "at most",
                                           "target"], rows), numbers=False)
    return int(any(row[-1] == "MISSED" for row in rows))
