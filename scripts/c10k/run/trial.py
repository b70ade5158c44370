"""One trial under load: a fresh server, one run of c10k-load, one record."""
import dataclasses
import shlex
import time
from dataclasses import dataclass

from ..data.experiments import LoadExperiment
from ..data.record import LoadRecord, unmeasured
from ..data.server import Server
from ..host import launch, limits, machine
from ..host.process import TrialError
from . import generator
from .load import Load, Target, load_at
from .plan import PlannedSet

BURN_IN_ROUND_S, BURN_IN_MESSAGES_PER_S = 0.25, 20
BURN_IN_CONNECTIONS, BURN_IN_ACTIVE = 300, 8


@dataclass
class TrialSpec:
    """All that the server's host needs to know of a trial."""
    server: Server
    load: Load
    cores: int = 1
    host: str = launch.HOST  # with any other, the workers are MPI ranks on other hosts
    port: int = 0
    share_cores: bool = False


def spec_of(planned: PlannedSet, server: Server) -> TrialSpec:
    experiment, point = planned.experiment, planned.point
    assert isinstance(experiment, LoadExperiment)
    load = load_at(experiment, point, server, planned.repeat)
    load.duration_s = planned.duration_s
    return TrialSpec(server, load, point.cores, share_cores=experiment.share_cores)


def burn_in_round(load: Load, server: Server, duration_s: float) -> Load:
    """A closed loop, since a JIT needs far more requests than a paced warm-up sends. A route's
    reply may change meanwhile, which is for the trial to judge."""
    active = server.program.burn_in_active or min(load.active or load.connections, BURN_IN_ACTIVE)
    idle = load.connections - (load.active or load.connections)
    return Load(connections=max(active, min(active + idle, BURN_IN_CONNECTIONS)), active=active,
                path=load.path, any_body=load.any_body or load.workload.has_routes,
                timeout_s=load.timeout_s,
                rate=BURN_IN_MESSAGES_PER_S if server.listening.push else 0,
                workload=load.workload.requests_alone(), duration_s=duration_s)


def burn_in(load: Load, target: Target, cpus: list[int]) -> LoadRecord | None:
    """The record of a round that failed, if one did. A JIT compiles again whenever a path is taken
    for the first time. So each round is a small trial: clients come, wait and go."""
    deadline = time.monotonic() + target.server.program.burn_in_s
    while time.monotonic() < deadline:
        record = generator.run(burn_in_round(load, target.server, BURN_IN_ROUND_S), target, cpus)
        if record.status == "failed":
            return dataclasses.replace(
                unmeasured("failed", f"in its warm-up, {record.reason}", load.connections),
                server_output=record.server_output)
    return None


def check_path(server: Server, load: Load) -> None:
    protocol = server.protocol
    if server.listening.push and (protocol.no_push or protocol.fixed_reply or protocol.send):
        raise TrialError("unsupported", f"it cannot push: {protocol.no_push or 'it has one reply'}")
    if not protocol.fixed_reply:
        return
    if load.workload.request_file:
        raise TrialError("unsupported", "it has one fixed reply, and no routes")
    paths = [entry[entry.index("/"):] for entry in load.workload.mix] or [load.path or "/"]
    for path in paths:
        if path.startswith("/wait/"):
            if not protocol.can_wait:
                raise TrialError("unsupported", "it has one fixed reply, and no /wait/MS. If it "
                                 "has that route, set can_wait")
        elif path != "/":
            raise TrialError("unsupported", f"it has one fixed reply, and no {path}")


def add_server_details(record: LoadRecord, serving: launch.Serving) -> LoadRecord:
    record.server_command = shlex.join(serving.stored_command)
    if record.broke:
        record.server_output = serving.process.output() + (record.server_output or "") or None
    return record


def error_record(error: TrialError, server: Server, connections: int) -> LoadRecord:
    return dataclasses.replace(unmeasured(error.status, error.reason, connections),
                               server_command=shlex.join(server.program.as_stored().command),
                               server_output=error.output or None,
                               never_listened=isinstance(error, launch.NeverListened))


def measure(spec: TrialSpec) -> LoadRecord:
    server, load, local = spec.server, spec.load, spec.host == launch.HOST
    check_path(server, load)
    try:
        server_cpus, generator_cpus = machine.choose_cores(spec.cores,
                                                           local and not spec.share_cores)
    except ValueError as error:
        raise TrialError("unsupported", str(error)) from None
    if local and len(generator_cpus) > 1 and not server.listening.push:
        workers = max(len(generator_cpus), launch.processes_for(load.connections))
        load = dataclasses.replace(load, workers=min(workers, load.connections))
    if server.program.url and local and not server.listening.unix:
        target = Target(server, 0)
        return burn_in(load, target, generator_cpus) or generator.run(load, target, generator_cpus)
    with launch.serving(server, server_cpus, load.connections, spec.port,
                        host=spec.host) as serving:
        target = generator.target_of(server, serving, spec.host)
        program = "c10k-load" if local else "c10k-load-mpi"
        record = (burn_in(load, target, generator_cpus)
                  or generator.run(load, target, generator_cpus, program))
        return add_server_details(record, serving)


def run(spec: TrialSpec) -> LoadRecord:
    refused = limits.refused_tasks()
    try:
        record = measure(spec)
    except TrialError as error:
        record = error_record(error, spec.server, spec.load.connections)
    for cause, count in limits.refused_tasks().items():
        if record.broke and count > refused.get(cause, 0):
            held = f"{record.connections.verified or 0:,} of {record.connections.asked:,} verified"
            record.status, record.reason = "limit", f"{held}: {cause}, and a task was refused"
    machine.settle(spec.load.connections)
    return record
