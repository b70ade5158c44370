"""What mpirun starts on another host, as c10k rank. Each takes JSON and prints one line of it."""
import dataclasses
import json
import socket
from typing import Any

from . import launch, layout, limits, machine, servers, trial


def unusable(addresses: list[str], port: int = 0) -> str:
    for address in addresses:
        try:
            socket.create_server((address, port)).close()
        except OSError as error:
            return f"cannot use {address}: {error.strerror}"
    return ""


def survey(request: dict[str, Any]) -> dict[str, Any]:
    """All that a run needs to know of this host beforehand."""
    wanted, described = request["wanted"], list(map(servers.from_json, request["servers"]))
    return {
        "has_mpi": bool(layout.find_program("c10k-load-mpi")),
        "unusable": unusable(request["addresses"]),
        "machine": machine.describe(), "noise": machine.noise(), "ports": limits.ports(),
        "room": dataclasses.astuple(limits.room(servers.Server("", [""], spreads=True), wanted)),
        "servers": {server.name: {
            "missing": launch.missing(server), "version": launch.version(server),
            "room": dataclasses.astuple(limits.room(server, wanted)),
            "tightest": dataclasses.astuple(limits.tightest(server, wanted)),
        } for server in described}}


def lead(request: dict[str, Any]) -> trial.Record:
    """Rank 0: start the server, and beside it the member of the crew that measures it."""
    order = trial.Order(servers.from_json(request.pop("server")), **request)
    if problem := unusable([order.host], order.port):  # or a stranger there would get the load
        return trial.unmeasured("failed", problem, order.connections)
    return trial.carry_out(order)


def act(role: str, request: str) -> int:
    asked = json.loads(request)
    ours = asked.pop("version") == layout.version  # another version may mean something else
    answer = {"survey": survey, "lead": lead}[role](asked) if ours else {}
    print(json.dumps({"version": layout.version} | answer), flush=True)
    return 0
