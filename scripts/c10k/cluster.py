"""Trials across several hosts. mpirun does all the launching, so nothing of ours stays running."""
import contextlib
import dataclasses
import json
import math
import re
import shlex
import subprocess
import threading
from pathlib import Path
from typing import Any

from . import launch, layout, limits, trial
from .errors import Refusal
from .hosts import Hosts
from .servers import Server
from .sites import Site

SURVEY_S = 30
MPI_DESCRIPTORS = 100  # what a rank needs besides its connections
MPIRUN = [
    "env", "OMPI_MCA_plm_rsh_args=-o BatchMode=yes -o ConnectTimeout=8 -o ServerAliveInterval=10",
    "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--stdin", "none"]


def first_words(output: str) -> str:
    """Of mpirun's boxes, the start of the first that gives a cause and not a consequence."""
    boxes = [text.strip() for text in re.split(r"-{20,}", output)]
    telling = [" ".join(text.partition("\n\n")[0].split()) for text in boxes
               if text and not text.startswith(("Primary job", "An MPI communication peer"))]
    return telling[0][:300].rstrip(".") if telling else "mpirun gave no answer in time"


def absolute(path: Path) -> str:
    return str(path.absolute())


class Cluster(Site):
    def __init__(self, hosts: Hosts, servers: list[Server], wanted: int) -> None:
        if not launch.locate("mpirun"):
            raise Refusal("--hosts needs Open MPI. Run scripts/setup --cluster on every host.")
        self.hosts = hosts
        self.surveys = {name: self.survey(name, servers if name == hosts.server else [], wanted)
                        for name in (hosts.server, *hosts.generators)}
        self.servers: dict[str, Any] = self.surveys[hosts.server]["servers"]

    def ask(self, host: str, role: str, request: dict[str, Any], patience_s: float,
            others: list[str]) -> dict[str, Any]:
        """Run one role on `host`, with `others` as further ranks, and return its answer."""
        command = [*MPIRUN, *self.hosts.options, "-H", host, "-n", "1", "--wdir", "/",
                   layout.launcher, "rank", role,
                   json.dumps(request | {"version": layout.version}, default=absolute), *others]
        with launch.leashed(command, [], stdout=subprocess.PIPE) as process:
            (timer := threading.Timer(patience_s, process.leash.terminate)).start()
            try:  # a login script may print too
                line = next((line for line in process.leash.stdout or []
                             if line.startswith(b'{"version"') and line.endswith(b"\n")), None)
            finally:
                timer.cancel()
            if not line:
                raise launch.NotServing("failed", first_words(process.output()), process.output())
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.leash.wait(5)  # it would wait for ever for a host that has been cut off
        answer: dict[str, Any] = json.loads(line)
        if answer["version"] != layout.version:
            raise launch.NotServing("failed", f"it has c10k {answer['version']}, and this is "
                                    f"{layout.version}")
        return answer

    def survey(self, host: str, servers: list[Server], wanted: int) -> dict[str, Any]:
        try:
            found = self.ask(host, "survey", {
                "servers": list(map(dataclasses.asdict, servers)), "wanted": wanted,
                "addresses": self.hosts.generators.get(host, [self.hosts.address])}, SURVEY_S, [])
        except launch.NotServing as error:
            raise Refusal(f"host {host}: {error.reason}. It must take ssh with no password, and "
                          f"have Open MPI and this version at {layout.launcher}.") from None
        if not found["has_mpi"]:
            raise Refusal(f"host {host}: c10k was built without MPI. Run scripts/setup --cluster.")
        if found["unusable"]:
            raise Refusal(f"host {host}: {found['unusable']}. Give an address that it has.")
        return found

    def missing(self, server: Server) -> str:
        return str(self.servers[server.name]["missing"])

    def version(self, server: Server) -> str | None:
        return self.servers[server.name]["version"] or None

    def room(self, server: Server, wanted: int) -> limits.Limit:
        found = [limits.Limit(*self.servers[server.name]["room"]).on(self.hosts.server)]
        for name, sources in self.hosts.generators.items():  # each takes an equal share
            ports = self.surveys[name]["ports"]
            found += [limit.on(name, len(self.hosts.generators)) for limit in (
                limits.Limit(*self.surveys[name]["room"]),
                limits.Limit(ports * max(len(sources), 1), f"an address has {ports:,} ports",
                             "add addresses, and name them with source ="))]
        return min(found)

    def tightest(self, server: Server, wanted: int) -> limits.Limit:
        return min(self.room(server, wanted),
                   limits.Limit(*self.servers[server.name]["tightest"]).on(self.hosts.server))

    def environment(self) -> dict[str, Any]:
        roles = {self.hosts.server: {"role": "server", "address": self.hosts.address}}
        return {"machine": self.surveys[self.hosts.server]["machine"] | {"shared_core": False},
                "hosts": {name: roles.get(name, {"role": "generator"}) | found["machine"]
                          for name, found in self.surveys.items()}}

    def noise(self) -> list[str]:
        return [f"{name}: {text}" for name, found in self.surveys.items()
                for text in found["noise"] if "share a core" not in text]

    def carry_out(self, order: trial.Order) -> trial.Record:
        generators = self.hosts.generators
        descriptors = min(self.surveys[name]["machine"]["descriptor_limit"] for name in generators)
        ranks = max(self.hosts.workers, math.ceil(
            order.connections / len(generators) / max(descriptors - MPI_DESCRIPTORS, 1)))
        with launch.reserved_port() as port:
            order = dataclasses.replace(order, host=self.hosts.address, port=port)
            # To mpirun, a lone colon would start the next program.
            load = [r"\x3a" if word == ":" else word for word in order.load(port)]
            workers = [word for name, sources in generators.items() for word in (
                ":", "-H", name, "-n", str(ranks), "--wdir", "/", layout.program("c10k-load-mpi"),
                *["--source", ",".join(sources)] * bool(sources), *load)]
            record = self.ask(self.hosts.server, "lead", dataclasses.asdict(order),
                              order.longest_s, workers)
        return record | {"generator_hosts": list(generators),
                         "workers_command": shlex.join(workers[1:])}

    def lost(self) -> str:
        try:
            for name in self.surveys:
                self.survey(name, [], 1)
        except Refusal as error:
            return str(error)
        return ""
