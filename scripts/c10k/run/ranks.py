"""What mpirun starts on another host, as c10k rank. Each takes JSON and prints one line of it."""
import json
import socket
from dataclasses import dataclass

from .. import layout
from ..data import typed
from ..data.environment import Machine
from ..data.record import LoadRecord, unmeasured
from ..data.server import Footprint, Server
from ..host import launch, limits, machine
from ..values import variables
from . import trial


@dataclass
class SurveyRequest:
    servers: list[Server]
    wanted: int
    addresses: list[str]


@dataclass
class ServerSurvey:
    missing: str
    version: str | None
    safe_limit: limits.Limit
    tightest: limits.Limit


@dataclass
class Survey:
    """All that a run needs to know of a host beforehand."""
    has_mpi: bool
    address_problem: str
    description: Machine
    noise: list[machine.NoiseSource]
    ports: int
    generator_limit: limits.Limit
    servers: dict[str, ServerSurvey]


def address_problem(addresses: list[str], port: int = 0) -> str:
    for address in addresses:
        try:
            socket.create_server((address, port)).close()
        except OSError as error:
            return f"cannot use {address}: {error.strerror}"
    return ""


def survey(request: SurveyRequest) -> Survey:
    return Survey(
        bool(layout.find_program("c10k-load-mpi")), address_problem(request.addresses),
        machine.describe(), machine.noise(), limits.ports(),
        limits.safe_limit(Server("", footprint=Footprint(spreads=True)), request.wanted),
        {server.name: ServerSurvey(launch.missing(server), launch.version(server),
                                   limits.safe_limit(server, request.wanted),
                                   limits.tightest(server, request.wanted))
         for server in request.servers})


def lead(spec: trial.TrialSpec) -> LoadRecord:
    """Rank 0: start the server, and beside it the process that measures it."""
    if problem := address_problem([spec.host], spec.port):  # or another program would get the load
        return unmeasured("failed", problem, spec.load.connections)
    return trial.run(spec)


def act(role: str, text: str) -> int:
    message = json.loads(text)
    answer: Survey | LoadRecord | None = None
    if message["version"] == layout.version:  # another version may mean something else
        request = json.loads(variables.filled(message["request"]))
        if role == "survey":
            answer = survey(typed.load(SurveyRequest, request))
        else:
            answer = lead(typed.load(trial.TrialSpec, request))
    print(json.dumps({"version": layout.version, "answer": typed.dump(answer)}), flush=True)
    return 0
