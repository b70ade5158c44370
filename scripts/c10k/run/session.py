"""Opening a run's folder: describing the run in it, or checking that it can be resumed."""
import contextlib
import dataclasses
import datetime
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .. import layout
from ..analysis import results
from ..data import concealment, folder, typed
from ..data.environment import Classic, Environment, Lesson
from ..data.experiments import Experiment, LoadExperiment, SearchExperiment
from ..data.record import Record
from ..errors import OutputError, UsageError
from ..host import fingerprint, own_code, process
from ..host.process import TrialError
from ..text import listing
from . import admission, rehearsal, shares, versus, warm_up
from .executor import Executor
from .listener import Listener


@dataclass
class Request:
    """What the command line asks for."""
    experiments: list[Experiment]
    command: list[str]
    out: Path | None = None
    resume: bool = False
    capacity_per_s: float | None = None  # the rate that 100% stands for
    capacities_per_s: dict[str, float] | None = None
    classics: list[Classic] = field(default_factory=list)
    lesson: Lesson | None = None
    resumable: bool = True
    gate_tail_tolerance: float | None = None


def other_files(experiments: list[Experiment]) -> dict[str, str]:
    return fingerprint.others([server for each in experiments for server in each.servers])


@dataclass
class Session:
    path: Path
    experiments: list[Experiment]
    connection_limits: admission.ConnectionLimits
    records: list[Record]  # all that the folder has
    executor: Executor
    listener: Listener
    settings_files: dict[str, str]  # as in Environment
    gate_tail_tolerance: float | None

    def outcome(self, experiment: Experiment) -> results.Outcome:
        return results.make_outcome(experiment, self.records)

    def fingerprints(self) -> dict[tuple[str, str], str]:
        """By experiment and server. Programs on other hosts are not seen."""
        return {(each.name, server.name): fingerprint.of(server) for each in self.experiments
                for server in each.servers if self.executor.is_local}

    def changed_program(self, now: dict[tuple[str, str], str]) -> str:
        """A server whose finished trials are of another program; empty if there is none."""
        for record in self.records:
            program = now.get((record.experiment, record.model))
            if program and record.program and not record.repeated and program != record.program:
                return record.model
        return ""

    def doubt(self, earlier: Environment) -> str:
        """Why a server with finished trials may be another program by now; empty if none may."""
        measured = {record.model for record in self.records if not record.repeated}
        started = datetime.datetime.fromisoformat(earlier.started or "1970-01-02").timestamp()
        for server in (server for each in self.experiments for server in each.servers):
            if server.name not in measured:
                continue
            has_version = earlier.versions.get(server.name)
            if not has_version and not own_code.is_seen(server, self.executor.is_local):
                return (f"c10k cannot see all of {server.name}'s program, so it may have changed. "
                        "Only a server with a version command can then be resumed")
            if changed := own_code.changed(server, started):
                return f"the program of {server.name} may have changed, since {changed} has"
        return ""

    def changed_files(self) -> list[str]:
        now = other_files(self.experiments)
        return [name for name, digest in self.settings_files.items() if now.get(name) != digest]

    def check_files(self, measured: list[Record]) -> None:
        """One that changes when a server first runs is that server's log or data."""
        if not (changed := self.changed_files()):
            return
        known = {record.model for record in self.records}
        if known.issuperset(record.model for record in measured):
            raise TrialError("failed", f"the run stops: {listing(changed)} has changed.")
        self.listener.note(f"{listing(changed)} changed when a server first ran, so later changes "
                           "there are not looked for.")
        for name in changed:
            del self.settings_files[name]
        folder.write_environment(self.path, dataclasses.replace(
            folder.read_environment(self.path), settings_files=self.settings_files))

    def append(self, measured: list[Record]) -> None:
        """The fingerprint is taken after a trial, because a command may build its own program."""
        now = self.fingerprints()
        if name := self.changed_program(now):
            raise TrialError("failed", f"the run stops: the program of {name} has changed.")
        self.check_files(measured)
        for record in measured:
            record.program = now.get((record.experiment, record.model), "")
        folder.append(self.path, measured)
        self.records += measured


def describe(request: Request, executor: Executor) -> Environment:
    in_git, commit = process.run_helper(["git", "describe", "--always", "--dirty"], layout.DATA)
    used = {server.name: server for each in request.experiments for server in each.servers}
    return concealment.in_environment(Environment(
        version=layout.version,
        commit=commit.strip() if in_git and (layout.DATA / ".git").exists() else None,
        started=datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
        command=shlex.join(["c10k", *request.command]),
        rerun={experiment.name: experiment.rerun for experiment in request.experiments},
        machine=executor.machine(), hosts=executor.hosts(),
        versions={name: executor.version(server) for name, server in used.items()},
        experiments=request.experiments,
        capacity_per_s=request.capacity_per_s, classics=request.classics, lesson=request.lesson,
        resumable=request.resumable, capacities_per_s=request.capacities_per_s,
        gate_tail_tolerance=request.gate_tail_tolerance,
        settings_files=other_files(request.experiments)))


def differing_keys(earlier: Environment, now: Environment) -> list[str]:
    found = []
    for pair in zip(earlier.experiments, now.experiments):
        before, after = (fields.pop("workload", {}) | fields for fields in map(typed.dump, pair))
        found += [key for key in before | after if before.get(key) != after.get(key)]
    return list(dict.fromkeys(found)) or ["its parts"]


def check_resume(path: Path, earlier: Environment, now: Environment) -> None:
    if earlier.experiments != now.experiments:
        raise UsageError(f"cannot resume {path}: the experiment differs in "
                         f"{listing(differing_keys(earlier, now))}. Restore that, or choose "
                         f"another --out. It began as: {earlier.command}")
    if earlier.hosts != now.hosts:
        raise UsageError(f"cannot resume {path}: the hosts differ. Choose another --out.")
    others_versions = {name: version for name, version in now.versions.items()
                       if version != now.version}  # our servers have the release's
    for before, after in ((typed.dump(earlier.machine), typed.dump(now.machine)),
                          (earlier.versions, others_versions)):
        for key, value in after.items():
            # Those follow from the kernel, and an earlier release did not record them.
            if before.get(key) != value and not key.startswith("cpu_time_has"):
                raise UsageError(f"cannot resume {path}: the machine differs ({key} was "
                                 f"{before.get(key)} and is {value}). Choose another --out.")


def with_rates(request: Request, earlier: Environment | None, executor: Executor) -> Request:
    """Turns the rates that are shares into requests a second."""
    rates = shares.full_rates(request.experiments, request.capacity_per_s, earlier, executor)
    return dataclasses.replace(
        request, experiments=shares.scaled(request.experiments, rates),
        capacity_per_s=next(iter(rates.values()), request.capacity_per_s),
        capacities_per_s=rates if len(set(rates.values())) > 1 else None)


def keep_methods(experiments: list[Experiment], earlier: Environment) -> None:
    """A run that began under unbroken load, or with fixed sizes, goes on so by default."""
    for now, before in zip(experiments, earlier.experiments):
        if isinstance(now, LoadExperiment) and isinstance(before, LoadExperiment):
            if before.method == "unbroken":
                now.method = "unbroken"
            now.sizes_connections = now.sizes_connections and before.sizes_connections
            if not before.workload.reopen_idle:
                now.workload = dataclasses.replace(now.workload, reopen_idle=False)
            now.sizes_window = now.sizes_window and before.sizes_window
        if isinstance(now, SearchExperiment) and isinstance(before, SearchExperiment):
            now.needs_confirming = before.needs_confirming


def prepared(experiment: Experiment, request: Request, earlier: Environment | None,
             executor: Executor, listener: Listener) -> Experiment:
    """With its servers' warm-ups. A run goes on with those that it began with."""
    if not isinstance(experiment, LoadExperiment):
        return experiment
    if experiment.long_sets:
        return versus.prepared(experiment, request.gate_tail_tolerance is not None, listener)
    if earlier:
        for before in earlier.experiments:
            if before.name == experiment.name:
                experiment = dataclasses.replace(experiment, warm_ups=before.warm_ups,
                                                 failed_warm_ups=before.failed_warm_ups,
                                                 fail_together=before.fail_together)
    elif executor.is_local:
        experiment, _ = rehearsal.rehearse(experiment, listener)
    return warm_up.applied(experiment)


@contextlib.contextmanager
def opened(request: Request, executor: Executor, listener: Listener) -> Iterator[Session]:
    """The folder is locked until the block ends."""
    if request.resume and not request.out:
        raise UsageError("--resume needs the folder. Add --out DIR.")
    connection_limits = admission.check(request.experiments, executor, listener.note)
    path = request.out or folder.fresh_path(
        request.experiments[0].name if len(request.experiments) < 3 else request.command[0])
    with folder.locked(path):
        if any(path.iterdir()) and not request.resume:
            raise UsageError(f"{path} is not empty. Choose another --out"
                             + (", or add --resume." if request.resumable else "."))
        earlier = folder.read_environment(path) if any(path.iterdir()) else None
        if earlier:
            keep_methods(request.experiments, earlier)
        request = with_rates(request, earlier, executor)
        request.experiments = [prepared(each, request, earlier, executor, listener)
                               for each in request.experiments]
        environment = describe(request, executor)
        if earlier:
            check_resume(path, earlier, environment)
            folder.repair_last_line(path)
        records, _ = folder.read_trials(path)
        session = Session(path, request.experiments, connection_limits, records, executor,
                          listener, (earlier or environment).settings_files,
                          request.gate_tail_tolerance)
        if changed := session.changed_files():
            raise UsageError(f"cannot resume {path}: {listing(changed)} has changed. Restore it, "
                             "or choose another --out.")
        if name := session.changed_program(session.fingerprints()):
            raise UsageError(f"cannot resume {path}: the program of {name} has changed. Restore "
                             "it, or choose another --out.")
        if earlier and (doubt := session.doubt(earlier)):
            raise UsageError(f"cannot resume {path}: {doubt}. Choose another --out.")
        for warning in executor.noise():
            listener.note(warning)
        if not earlier:
            folder.write_environment(path, environment)
        try:
            yield session
        except (KeyboardInterrupt, OSError, OutputError, TrialError):
            if request.resumable and not session.doubt(environment):
                listener.note("The finished trials are kept. To go on, repeat the command with "
                              f"--resume --out {shlex.quote(str(path))}")
            raise
