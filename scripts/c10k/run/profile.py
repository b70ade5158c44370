"""--why: one more trial of a server, under perf, or under strace if perf may not run."""
import dataclasses
import re
import textwrap
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from .. import scratch
from ..analysis import capacity, stacks
from ..analysis.stacks import Stack
from ..data import folder
from ..data.environment import Profile
from ..data.experiments import Experiment
from ..data.measures import CPU_SHARE
from ..data.record import LoadRecord
from ..data.server import Server
from ..host import launch, machine, process
from ..host.process import TrialError
from ..text import slug
from . import generator, trial
from .plan import PlannedSet
from .session import Session

SAMPLES = 1500
MIN_PERIOD_NS = 50_000  # each sample costs the server a few microseconds
SAMPLING_S, COUNTING_S, MAX_SPLIT_S = 3, 0.5, 10
SPLIT_CPU_S = 0.3  # the kernel tells user from system time only in ticks
PERF_RECORD = ["perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event",
               "--clockid", "realtime"]


def sampling_problem(temporary: Path) -> str:
    if not process.locate("perf"):
        return "perf is not installed. Install linux-perf, or in a checkout run scripts/setup."
    works, said = process.run_helper(["perf", "version"])
    if not works:  # Ubuntu's is a script, which looks for the one of this kernel
        return f"perf does not start. It says: {textwrap.shorten(said, 250)}"
    if not process.run_helper([*PERF_RECORD, "-e", "cpu-clock:k", "-o", str(temporary / "probe"),
                               "true"])[0]:
        return ("perf may not sample the kernel here. Run it as root, or allow it with: sudo "
                "sysctl -w kernel.perf_event_paranoid=1 kernel.kptr_restrict=0")
    return ""


def measure(spec: trial.TrialSpec, duration_s: float, wrapper: Sequence[str] = ()) -> LoadRecord:
    cpus, load = machine.choose_cpus(), dataclasses.replace(spec.load, duration_s=duration_s)
    with launch.serving(spec.server, [cpus.server], load.connections, wrapper=wrapper) as serving:
        target = generator.target_of(spec.server, serving)
        trial.burn_in(load, target, [cpus.generator])
        record = generator.run(load, target, [cpus.generator])
    if record.broke:
        raise TrialError(record.status, str(record.reason))
    return record


def frame_name(address: str, symbol: str, file: str) -> str:
    name = f"[{Path(file).name.strip('[]')}]" if symbol == "[unknown]" else symbol
    if symbol == "[unknown]" and re.search(r"/perf-\d+\.map$", file):
        name = stacks.UNNAMED_JIT
    name = name.replace(";", ":")
    is_kernel = int(address, 16) >= 2 ** 63
    return name + stacks.KERNEL if is_kernel else name


def read_stacks(text: str) -> Counter[Stack]:
    """perf script prints a line for each frame, innermost first, and then a blank one."""
    found: Counter[Stack] = Counter()
    for sample in text.split("\n\n"):
        frames = re.findall(r"^\s+([0-9a-f]+) (.*) \((.*)\)$", sample, re.MULTILINE)
        if frames:
            found[tuple(frame_name(*frame) for frame in reversed(frames))] += 1
    return found


def sample(spec: trial.TrialSpec, cpu_share: float, temporary: Path) -> Counter[Stack]:
    """The software clock runs only while one of the server's processes does."""
    data, period_ns = str(temporary / "perf.data"), 1e9 * cpu_share * SAMPLING_S / SAMPLES
    record = measure(spec, SAMPLING_S, [*PERF_RECORD, "-e", "cpu-clock", "-g", "-o", data, "-c",
                                        str(int(max(period_ns, MIN_PERIOD_NS))), "--"])
    window = ",".join(f"{time_us / 1e6:.6f}" for time_us in record.window_unix_us)
    # Without --force, it would pass over the perf map of a server that ran as another user.
    with process.supervised(["perf", "script", "-i", data, "--fields", "ip,sym,dso", "--no-inline",
                             "--force", "--time", window], [], stdout=subprocess.PIPE) as running:
        return read_stacks(running.supervisor.communicate()[0].decode(errors="replace"))


def count_calls(spec: trial.TrialSpec, temporary: Path) -> list[tuple[str, float]]:
    log = temporary / "strace.log"
    record = measure(spec, COUNTING_S, ["strace", "-f", "-ttt", "-e", "raw=all", "-o", str(log)])
    start_us, end_us = record.window_unix_us
    calls = Counter(name for time_s, name in re.findall(
        r"^\d+ +([\d.]+) (\w+)\(", log.read_text(), re.MULTILINE)
        if start_us <= 1e6 * float(time_s) <= end_us)
    return [(name, count / max(record.requests.completed, 1))
            for name, count in calls.most_common(stacks.TOP_SYMBOLS)]


def profile(spec: trial.TrialSpec, cpu_share: float, out: Path, name: str) -> Profile:
    found = Profile(spec.server.name, {}, [])
    with scratch.folder() as temporary:
        try:
            found.problem = sampling_problem(Path(temporary))
            sampled = Counter() if found.problem else sample(spec, cpu_share, Path(temporary))
            kinds = stacks.by_kind(sampled)
            if any(kinds[kind] for kind in stacks.KERNEL_KINDS):
                (out / "stacks").mkdir(exist_ok=True)
                folder.replace(out / "stacks" / f"{name}.folded", stacks.folded(sampled).encode())
                return Profile(found.model, kinds, stacks.top_symbols(sampled))
            found.problem = found.problem or (
                "perf could not name the kernel's functions. Run it as root, or allow it with: "
                "sudo sysctl -w kernel.kptr_restrict=0")
            split_s = min(max(SPLIT_CPU_S / cpu_share, 1), MAX_SPLIT_S)
            found.user_percent = measure(spec, split_s).server.user_percent
            found.calls_per_request = count_calls(spec, Path(temporary))
        except TrialError as error:
            found.problem = f"{found.problem} Its trial failed: {error.reason}".strip()
    return found


def spec_like(experiment: Experiment, server: Server, record: LoadRecord) -> trial.TrialSpec:
    """With that trial's load, which in a search is not the experiment's."""
    point = dataclasses.replace(experiment.points[0], rate=record.settings.rate_per_s or 0,
                                connections=record.connections.asked)
    if not experiment.shares_points:
        point = dataclasses.replace(point, active=record.connections.active or point.active)
    return trial.spec_of(PlannedSet(experiment, point, 1, []), server)


def run(session: Session) -> None:
    """Apart from the trials that are compared, because sampling slows a server."""
    [experiment], environment = session.experiments, folder.read_environment(session.path)
    shares = []
    for series in session.outcome(experiment).series:
        cell = capacity.cell_to_explain(series, experiment.capacity_bound_s)
        if cell and not cell.worst.broke and (cpu := cell.estimate(CPU_SHARE)) and cpu.value:
            shares.append((spec_like(experiment, series.server, cell.loads[0]), cpu.value / 100))
    slugs = Counter(slug(spec.server.name) for spec, _ in shares)
    environment.profiles = []
    session.listener.begin()
    try:
        for done, (spec, cpu_share) in enumerate(shares):
            server = spec.server
            session.listener.set_started(f"profile of {server.label}",
                                         (len(shares) - done) * (SAMPLING_S + 0.5))
            name = slug(server.name)
            if slugs[name] > 1:
                name += f"-{done + 1}"
            environment.profiles.append(profile(spec, cpu_share, session.path, name))
            folder.write_environment(session.path, environment)
            session.listener.set_finished([])
    finally:
        session.listener.end()
