"""c10k run: check the machine, then run each missing trial and append its record."""
import contextlib
import datetime
import json
import random
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import folder, launch, layout, limits, terminal, trial
from .errors import Refusal
from .experiments import Experiment
from .results import number
from .servers import find
from .sites import Site

Rooms = dict[tuple[str, str], limits.Limit]  # by experiment and server

MOST_ATTEMPTS = 3
REPEAT_SHARE = 0.1  # of a run's trials, so that a machine that is always noisy costs little time
SLOW_TO_OPEN_S = 20  # a trial that took longer to connect is flagged, and not repeated


def plan(experiments: list[Experiment], rooms: Rooms) -> list[trial.Task]:
    """Each repeat visits every point in a new order, so that drift favours no model."""
    tasks = []
    for experiment in experiments:
        for repeat in range(1, experiment.repeats + 1):
            batch = [trial.Task(experiment, server, point, repeat)
                     for server in experiment.servers for point in experiment.points]
            random.Random(repeat).shuffle(batch)
            tasks += batch
    for task in tasks:
        room = rooms[task.experiment.name, task.server.name]
        task.too_large = room.cause if task.point.connections > room.connections else ""
    return tasks


def expected_s(task: trial.Task) -> float:
    per_connection_s = 2e-4 if task.server.tasks_per_connection else 8e-5
    return 0.01 if task.too_large else (
        task.experiment.duration_s + task.experiment.warmup_s + task.server.burn_in_s
        + 0.05 + per_connection_s * task.point.connections)


def check_limits(experiments: list[Experiment], site: Site) -> Rooms:
    """Refuse what no server could hold, and say which servers will stop short. Returns how far
    each server is worth trying in each experiment."""
    rooms: Rooms = {}
    notes = {}
    for experiment in experiments:
        most = max(point.connections for point in experiment.points)
        own = {(experiment.name, server.name): limits.in_one_process(experiment, most)
               if experiment.bench or experiment.demo else site.room(server, most)
               for server in experiment.servers}
        needed = min(point.connections for point in experiment.points) if experiment.fit else most
        if needed > (limit := max(own.values())).connections:
            raise Refusal(f"{needed:,} connections do not fit: {limit.cause}, which allows "
                          f"{limit.connections:,}. Raise it ({limit.remedy}) or ask for fewer "
                          "with --connections.")
        rooms |= own
        for server in experiment.servers:
            if reason := site.missing(server):
                if not (server.install or server.command[0][5:] in layout.models):
                    raise Refusal(f"server {server.name}: {reason}")
                notes[server.name] = f"{server.label} is unsupported: {reason}"
            elif most > (limit := site.tightest(server, most)).connections:
                notes[server.name] = (
                    f"{server.label} will stop near {limit.connections:,} connections: "
                    f"{limit.cause}." + (limit.remedy and f" To raise it: {limit.remedy}"))
    for note in notes.values():
        terminal.note(note)
    return rooms


def capacity(site: Site) -> float:
    """Requests a second between epoll-lt and the generator, unbatched as an open loop is."""
    record = site.carry_out(trial.Order(find("epoll-lt"), 100, ["-d", "1s", "--no-batching"]))
    if not record["rate_per_s"]:
        raise launch.NotServing("failed", f"cannot find this machine's rate: {record['reason']}")
    return float(f"{record['rate_per_s']:.2g}")


def describe(experiments: list[Experiment], command: list[str], site: Site) -> dict[str, Any]:
    in_git, commit = launch.run_helper(["git", "describe", "--always", "--dirty"], layout.DATA)
    used = {server.name: server for each in experiments for server in each.servers}
    return {
        "schema": folder.SCHEMA,
        "version": layout.version,
        "commit": commit.strip() if in_git and (layout.DATA / ".git").exists() else None,
        "started": datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
        "command": shlex.join(["c10k", *command]),
        "rerun": {experiment.name: experiment.rerun for experiment in experiments},
        **site.environment(),
        "versions": {name: site.version(server) for name, server in used.items()},
        "experiments": [experiment.as_json() for experiment in experiments],
    }


def finished_keys(path: Path, environment: dict[str, Any]) -> set[tuple[Any, ...]]:
    earlier, now = folder.read_environment(path), json.loads(json.dumps(environment))
    if earlier.get("experiments") != now["experiments"]:
        raise Refusal(f"cannot resume {path}: the experiment differs. Repeat its command "
                      f"({earlier.get('command')}) with --resume, or choose another --out.")
    if earlier.get("hosts") != now.get("hosts"):
        raise Refusal(f"cannot resume {path}: the hosts differ. Choose another --out.")
    for part in ("machine", "versions"):
        for key, value in now[part].items():
            if (before := earlier.get(part, {}).get(key)) != value:
                raise Refusal(f"cannot resume {path}: the machine differs ({key} was {before} "
                              f"and is {value}). Choose another --out.")
    folder.mend_tail(path)
    return {(record["experiment"], record["model"], record["x"], record["repeat"])
            for record in folder.read_trials(path)[0] if not record.get("repeated")}


def run_tasks(path: Path, tasks: list[trial.Task], site: Site = Site()) -> None:
    repeats_left = MOST_ATTEMPTS - 1 + int(REPEAT_SHARE * len(tasks))
    hopeless = set()  # points that were disturbed in every attempt of one repeat
    with terminal.Progress([expected_s(task) for task in tasks]) as progress:
        for task in tasks:
            swept = task.experiment.x_name.partition(":")[0] or task.experiment.sweep
            progress.start(f"{task.experiment.name}: {task.server.label}, {swept} {task.x:,.0f}, "
                           f"repeat {task.repeat}")
            for attempt in range(1, MOST_ATTEMPTS + 1):
                record = trial.run(task, site.carry_out)
                if record["status"] == "failed" and (lost := site.lost()):
                    folder.append(path, record | {"attempt": attempt, "repeated": True})
                    raise launch.NotServing("failed", f"the run stops: {lost}")
                again = (record.get("noise", {}).get("disturbed", False)
                         and attempt < MOST_ATTEMPTS and repeats_left > 0
                         and task.key[:3] not in hopeless
                         and (record["connect_s"] or 0) < SLOW_TO_OPEN_S)
                folder.append(path, record | {"attempt": attempt, "repeated": again})
                if not again:
                    break
                repeats_left -= 1
            if attempt == MOST_ATTEMPTS and record.get("noise", {}).get("disturbed"):
                hopeless.add(task.key[:3])
            progress.finish(record)


@contextlib.contextmanager
def opened(experiments: list[Experiment], out: Path | None, resume: bool, command: list[str],
           extra: dict[str, Any], site: Site = Site()) -> Iterator[tuple[Path, list[trial.Task]]]:
    """The run's folder, locked, and the trials that it still lacks. `extra` joins the
    environment."""
    if resume and not out:
        raise Refusal("--resume needs the folder. Add --out DIR.")
    rooms = check_limits(experiments, site)
    path = out or folder.fresh_path(experiments[0].name if len(experiments) < 3 else command[0])
    with folder.claimed(path):
        used = any(path.iterdir())
        if used and not resume:
            raise Refusal(f"{path} is not empty. Choose another --out"
                          + ("." if "lesson" in extra else ", or add --resume."))
        if any(experiment.rates_are_shares for experiment in experiments):
            known = number(extra, "capacity_per_s") or used and number(
                folder.read_environment(path), "capacity_per_s")
            extra = extra | {"capacity_per_s": known or capacity(site)}
            experiments = [each.scaled_to(extra["capacity_per_s"]) for each in experiments]
        environment = describe(experiments, command, site) | extra
        done = finished_keys(path, environment) if used else set()
        for warning in site.noise():
            terminal.note(warning)
        if not used:
            folder.write_environment(path, environment)
        try:
            yield path, [task for task in plan(experiments, rooms) if task.key not in done]
        except (KeyboardInterrupt, OSError, launch.NotServing):
            if "lesson" not in extra:
                terminal.note("The finished trials are kept. To go on, repeat the command with "
                              f"--resume --out {shlex.quote(str(path))}")
            raise


def dry_run(experiments: list[Experiment], site: Site) -> None:
    tasks = plan(experiments, check_limits(experiments, site))
    for task in tasks:
        point = task.point
        terminal.say(f"{task.experiment.name}: {task.server.label}, {point.connections} "
                     f"connections, {point.active} active, rate {point.rate or 'closed'}"
                     f"{'%' * task.experiment.rates_are_shares}, "
                     f"pipeline {point.pipeline}, {task.path}, "
                     + f"{point.cores} cores, " * (point.cores > 1) + f"repeat {task.repeat}"
                     + " (too large)" * bool(task.too_large))
    terminal.say(f"{len(tasks)} trials, about {sum(map(expected_s, tasks)):.0f} s. "
                 "Nothing was run.")
