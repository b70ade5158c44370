"""What c10k-load is to send and to whom, and the command line that says so."""
import dataclasses
from dataclasses import dataclass, field
from typing import Any, Literal

from ..config.request_files import reading
from ..data import options
from ..data.experiments import LoadExperiment
from ..data.options import Row
from ..data.points import PLAIN_REPLY_BYTES, Point
from ..data.server import Server
from ..data.traffic import Traffic, Workload
from ..host import launch


@dataclass(frozen=True)
class Target:
    server: Server
    port: int
    pid: int = 0  # without it the server's CPU and memory are not measured
    host: str = launch.HOST
    unix_path: str = ""
    certificate: str = ""


@dataclass(kw_only=True)
class Load(Traffic):
    connections: int = 100
    active: int = 0  # 0 is all of them
    rate: float = 0  # 0 is a closed loop
    pipeline: int = 1
    slow_calls: int = 0
    duration_s: float = 5
    seed: int = 1
    pacing: Literal["auto", "spin", "sleep"] = "auto"
    batching: bool = True
    workers: int = 0
    sources: list[str] = field(default_factory=list)


def path_at(experiment: LoadExperiment, point: Point, server: Server) -> str:
    if experiment.path or server.listening.push:
        return experiment.path or "/"
    if server.listening.websocket:
        return "/ws"
    if experiment.workload.wait_s:  # to verify and to warm up, with the same code and less time
        return "/wait/1"
    if point.work:
        return f"/compute/{point.work}"
    return "/" if point.bytes == PLAIN_REPLY_BYTES else f"/bytes/{point.bytes}"


def workload_for(experiment: LoadExperiment, point: Point, server: Server) -> Workload:
    """Without the options that are meant for the experiment's other servers."""
    workload, own = experiment.workload, server.listening
    everyone = [each.listening for each in experiment.servers]
    if not own.tls and any(each.tls for each in everyone):
        workload = dataclasses.replace(workload, ca="", insecure=False, cert="", key="")
    if own.push != "poll" and any(each.push == "poll" for each in everyone):
        workload = dataclasses.replace(workload, poll_interval_s=0)
    if found := [route for each in experiment.warm_ups if each.model == server.name
                 for route in each.varying]:
        workload = dataclasses.replace(workload, varying=[*workload.varying, *found])
    sends_messages = own.push or own.websocket
    if sends_messages and not workload.body and not workload.body_bytes:
        workload = dataclasses.replace(workload, body_bytes=point.bytes)
    return workload


def load_at(experiment: LoadExperiment, point: Point, server: Server, repeat: int) -> Load:
    """The repeat is the seed, so every server of a set gets the same due times."""
    traffic = {each.name: getattr(experiment, each.name) for each in dataclasses.fields(Traffic)}
    traffic["path"] = path_at(experiment, point, server)
    traffic["workload"] = workload_for(experiment, point, server)
    return Load(connections=point.connections, active=point.active, rate=point.rate,
                pipeline=point.pipeline, slow_calls=point.slow_calls,
                duration_s=experiment.duration_s, seed=repeat, **traffic)


def milliseconds(time_s: float) -> str:
    return f"{time_s * 1000:.10g}ms"


def words_for(row: Row, value: Any) -> list[str]:
    flag = row.option.letter or row.flag
    if row.is_switch:
        return [flag]
    if row.option.many:
        return [word for each in value for word in (flag, each)]
    if isinstance(value, list):
        return [flag, ",".join(value)]
    return [flag, milliseconds(value) if row.field.endswith("_s") else str(value)]


def timing_arguments(load: Load, server: Server) -> list[str]:
    words = ["-c", str(load.connections)]
    if load.active and not server.listening.push:
        words += ["-a", str(load.active)]
    if load.rate:
        rates = load.workload.ramp or [load.rate]
        words += ["-r", "..".join(f"{rate:.10g}" for rate in rates), "--arrivals", load.arrivals]
    if load.pipeline > 1:
        words += ["--pipeline", str(load.pipeline)]
    if load.slow_calls:
        words += ["--slow-path", load.slow_path, "--slow-calls", str(load.slow_calls)]
    return words + ["-d", milliseconds(load.duration_s), "--warmup", milliseconds(load.warmup_s),
                    "--seed", str(load.seed)]


def generator_arguments(load: Load) -> list[str]:
    words = []
    if load.workers:
        words += ["--workers", str(load.workers)]
    if load.sources:
        words += ["--source", ",".join(load.sources)]
    if load.pacing != "auto":
        words += ["--pacing", load.pacing]
    if not load.batching:
        words.append("--no-batching")
    return words


def url_of(load: Load, target: Target) -> str:
    server = target.server
    url = server.program.url
    address = url.netloc if url else f"{target.host}:{target.port or 80}"
    if server.protocol.send:
        return f"tcp://{address}"
    scheme = launch.scheme(server)
    if server.listening.websocket:
        scheme = scheme.replace("http", "ws")
    path = "" if load.workload.has_routes else server.protocol.path or load.path
    return f"{scheme}://{address}{path or '/'}"


def server_arguments(load: Load, target: Target) -> list[str]:
    server, workload, words = target.server, load.workload, []
    if target.pid:
        words += ["--server-pid", str(target.pid)]
    if server.program.url:
        words.append("--server-stats")
    if target.unix_path:
        words += ["--unix", target.unix_path]
    if target.certificate and not workload.ca and not workload.insecure:
        words += ["--ca", target.certificate]
    if server.protocol.send:
        words += ["--send", server.protocol.send]
    has_several = len(workload.mix) > 1 or workload.request_file
    replies_vary = has_several or server.listening.push or server.listening.websocket
    if server.protocol.expect and not replies_vary:
        words += ["--expect", server.protocol.expect]
    return [*words, url_of(load, target)]


def arguments(load: Load, target: Target) -> list[str]:
    words = generator_arguments(load) + timing_arguments(load, target.server)
    for row, value in options.given(load) + options.given(target.server.listening):
        if row.option.sent:
            words += words_for(row, value)
    if load.workload.requests_read:
        words += ["--requests", reading.copies[load.workload.requests_read]]
    return words + server_arguments(load, target)
