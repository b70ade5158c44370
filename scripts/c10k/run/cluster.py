"""Trials across several hosts. mpirun does all the launching, so nothing of ours stays running."""
import contextlib
import dataclasses
import json
import math
import re
import shlex
import subprocess
import threading
from typing import TypeVar

from .. import layout
from ..config.hosts import Hosts
from ..data import typed
from ..data.environment import Machine
from ..data.record import LoadRecord
from ..data.server import Server
from ..errors import UsageError
from ..host import launch, limits, process
from ..host.process import TrialError
from ..values import secrets, variables
from . import ranks, trial
from .executor import Executor
from .load import Target, arguments

T = TypeVar("T")
SURVEY_S = 30
MPI_DESCRIPTORS = 100  # what a rank needs besides its connections
SSH_OPTIONS = "-o BatchMode=yes -o ConnectTimeout=8 -o ServerAliveInterval=10"
# Open MPI 4 reads the first setting and 5 the second. Without the third, 5.0.7 crashes on a command
# line with several programs.
MPIRUN = [
    "env", f"OMPI_MCA_plm_rsh_args={SSH_OPTIONS}", f"PRTE_MCA_plm_ssh_args={SSH_OPTIONS}",
    "PMIX_MCA_pmdl=^ompi",
    "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--stdin", "none"]
# What Open MPI 4 and 5 say when a rank has gone, often before they say which.
CONSEQUENCE = re.compile(r"Primary job|An MPI communication peer|.* occurred in Socket closed")


def error_summary(output: str) -> str:
    """The start of mpirun's first message, without warnings. A cause goes before its effects."""
    output = re.sub(r"(?m)^\[\S+\] \S+ Warning: .*", "", output)
    boxes = [text.strip() for text in re.split(r"-{20,}", output)]
    telling = [" ".join(text.partition("\n\n")[0].split()) for text in boxes if text]
    telling.sort(key=lambda text: bool(CONSEQUENCE.match(text)))
    return telling[0][:300].rstrip(".") if telling else "mpirun gave no answer in time"


def portable(server: Server) -> Server:
    """A rank starts in another folder."""
    return server.in_folder(server.program.folder.absolute())


def passed_on(request: object) -> list[str]:
    """The options with which mpirun hands a rank the variables that it needs."""
    names = set(variables.names_in(str(typed.dump(request))))
    return [word for name in sorted(names) for word in ("-x", name)]


class Cluster(Executor):
    is_local = False

    def __init__(self, hosts: Hosts, servers: list[Server], wanted: int) -> None:
        if not process.locate("mpirun"):
            raise UsageError("--hosts needs Open MPI. Run scripts/setup --cluster on every host.")
        self.config = hosts
        self.surveys = {name: self.survey(name, servers if name == hosts.server else [], wanted)
                        for name in (hosts.server, *hosts.generators)}
        self.servers = self.surveys[hosts.server].servers

    def ask(self, host: str, role: str, request: object, kind: type[T], timeout_s: float,
            others: list[str]) -> T:
        """Run one role on `host`, with `others` as further ranks, and return its answer."""
        hidden = secrets.variable_for(json.dumps(typed.dump(request)))  # it has servers' commands
        command = [*MPIRUN, *self.config.options, "-H", host, "-n", "1", "--wdir", "/",
                   *passed_on([request, hidden]), layout.launcher, "rank", role,
                   json.dumps({"version": layout.version, "request": hidden}), *others]
        needed = {name: value for name, value in secrets.values.items() if name in command}
        with process.supervised(command, [], stdout=subprocess.PIPE, variables=needed) as mpirun:
            (timer := threading.Timer(timeout_s, mpirun.supervisor.terminate)).start()
            try:  # a login script may print too
                line = next((line for line in mpirun.supervisor.stdout or []
                             if line.startswith(b'{"version"') and line.endswith(b"\n")), None)
            finally:
                timer.cancel()
            if not line:
                raise TrialError("failed", error_summary(mpirun.output()), mpirun.output())
            with contextlib.suppress(subprocess.TimeoutExpired):
                mpirun.supervisor.wait(5)  # it would wait for ever for a host that has been cut off
        message = json.loads(line)
        if message["version"] != layout.version:
            raise TrialError("failed", f"it has c10k {message['version']}, and this is "
                             f"{layout.version}")
        return typed.load(kind, message["answer"])

    def survey(self, host: str, servers: list[Server], wanted: int) -> ranks.Survey:
        request = ranks.SurveyRequest(list(map(portable, servers)), wanted,
                                      self.config.generators.get(host, [self.config.address]))
        try:
            found = self.ask(host, "survey", request, ranks.Survey, SURVEY_S, [])
        except TrialError as error:
            raise UsageError(f"host {host}: {error.reason}. It must take ssh with no password, and "
                             f"have Open MPI and this version at {layout.launcher}.") from None
        if not found.has_mpi:
            raise UsageError(f"host {host}: c10k was built without MPI. "
                             "Run scripts/setup --cluster.")
        if found.address_problem:
            raise UsageError(f"host {host}: {found.address_problem}. Give an address that it has.")
        return found

    def missing(self, server: Server) -> str:
        return self.servers[server.name].missing

    def version(self, server: Server) -> str | None:
        return self.servers[server.name].version

    def safe_limit(self, server: Server, wanted: int) -> limits.Limit:
        found = [self.servers[server.name].safe_limit.on(self.config.server)]
        for name, sources in self.config.generators.items():  # each takes an equal share
            ports = self.surveys[name].ports
            found += [limit.on(name, len(self.config.generators)) for limit in (
                self.surveys[name].generator_limit,
                limits.Limit(ports * max(len(sources), 1), f"an address has {ports:,} ports",
                             "add addresses, and name them with source ="))]
        return min(found)

    def tightest(self, server: Server, wanted: int) -> limits.Limit:
        return min(self.safe_limit(server, wanted),
                   self.servers[server.name].tightest.on(self.config.server))

    def machine(self) -> Machine:
        return dataclasses.replace(self.surveys[self.config.server].description, shared_core=False)

    def hosts(self) -> dict[str, Machine]:
        described = {name: dataclasses.replace(found.description, role="generator")
                     for name, found in self.surveys.items()}
        described[self.config.server].role = "server"
        described[self.config.server].address = self.config.address
        return described

    def noise(self) -> list[str]:
        return [f"{name}: {source.advice}" for name, found in self.surveys.items()
                for source in found.noise if source.kind != "shared_core"]

    def run(self, spec: trial.TrialSpec) -> LoadRecord:
        generators, load = self.config.generators, spec.load
        descriptors = min(self.surveys[name].description.descriptor_limit or 0
                          for name in generators)
        count = max(self.config.workers, math.ceil(
            load.connections / len(generators) / max(descriptors - MPI_DESCRIPTORS, 1)))
        longest_s = (90 + load.connections / 1000 + spec.server.program.burn_in_s
                     + load.duration_s + load.warmup_s + 10 * load.timeout_s)
        with launch.reserved_port() as port:
            spec = dataclasses.replace(spec, server=portable(spec.server),
                                       host=self.config.address, port=port)
            workers = []
            for name, sources in generators.items():
                words = arguments(dataclasses.replace(load, sources=sources),
                                  Target(spec.server, port, host=spec.host))
                workers += [":", "-H", name, "-n", str(count), "--wdir", "/", *passed_on(spec),
                            layout.program("c10k-load-mpi"),
                            # To mpirun, a lone colon would start the next program.
                            *(r"\x3a" if word == ":" else word for word in words)]
            record = self.ask(self.config.server, "lead", spec, LoadRecord, longest_s, workers)
        return dataclasses.replace(record, generator_hosts=list(generators),
                                   workers_command=shlex.join(workers[1:]))

    def fatal_problem(self) -> str:
        try:
            for name in self.surveys:
                self.survey(name, [], 1)
        except UsageError as error:
            return str(error)
        return ""
