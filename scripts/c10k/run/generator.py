"""Running c10k-load and c10k-paired."""
import json
import re
import shlex
import subprocess
from http import HTTPStatus
from pathlib import Path

from .. import layout, scratch
from ..data import typed
from ..data.record import LoadRecord, unmeasured
from ..data.server import Server
from ..host import launch, process
from ..host.process import TrialError
from ..values import secrets
from .load import Load, Target, arguments


def target_of(server: Server, serving: launch.Serving, host: str = launch.HOST) -> Target:
    """Under Wine another process does much of the work, so no figure for CPU would be true."""
    pid = 0 if server.program.under_wine else serving.process.pid
    return Target(server, serving.port, pid, host, serving.unix_path, serving.certificate)


def objection(words: list[str]) -> str:
    """Why c10k-load would refuse these arguments; empty if it would not. Nothing is sent."""
    accepted, output = process.run_helper([layout.program("c10k-load"), "--dry-run",
                                           *with_copies(words)], variables=secrets.values)
    return "" if accepted else output.strip().removeprefix("c10k-load: ")


def with_copies(command: list[str]) -> list[str]:
    return [scratch.first_copy(word) if before == "--body" else word
            for before, word in zip(["", *command], command)]


def records_from(command: list[str], cpus: list[int]) -> list[LoadRecord]:
    """A generator's exit status repeats what its records say, so it matters only without them."""
    with process.supervised([layout.program(command[0]), *with_copies(command[1:])], cpus,
                            stdout=subprocess.PIPE, variables=secrets.values) as running:
        lines = running.supervisor.communicate()[0].splitlines()
        if not lines:
            code = running.supervisor.returncode
            raise TrialError("limit" if code == process.EXIT_USAGE else "failed",
                             running.output().strip() or f"{command[0]} ended with status {code}")
        excerpts = re.findall(r'(?m)^The [a-z ]+: ".*\n', running.output())
    records = [typed.load(LoadRecord, json.loads(line)) for line in lines]
    for record in records:
        if record.status == "failed":
            record.server_output = "".join(excerpts) or None
        if record.wrong_status == HTTPStatus.NOT_IMPLEMENTED and not record.connections.verified:
            record.status, record.reason = "unsupported", "it does not implement this route (501)"
    return records


def as_recorded(command: list[str], load: Load) -> str:
    """With the user's file of requests in place of our copy, which ends with the run."""
    return shlex.join(load.workload.request_file if before == "--requests" else word
                      for before, word in zip(["", *command], command))


def if_exited(load: Load, target: Target) -> LoadRecord | None:
    """A generator refuses to start for a process that is gone, which is the server's failure."""
    if target.pid and not Path(f"/proc/{target.pid}").exists():
        return unmeasured("failed", "the server has exited", load.connections)
    return None


def run(load: Load, target: Target, cpus: list[int], program: str = "c10k-load") -> LoadRecord:
    command = [program, "--json", "-", *arguments(load, target)]
    try:
        [record] = records_from(command, cpus)
    except TrialError:
        if not (failed := if_exited(load, target)):
            raise
        record = failed
    record.load_command = as_recorded(command, load)
    return record


def run_paired(loads: list[tuple[Load, Target]], cpus: list[int],
               whole_set: bool) -> dict[int, LoadRecord]:
    """The records by their place in `loads`. If a server never sleeps or has exited, there is only
    its own. There are none if the generator refuses, since unbroken load will tell why."""
    by_slot = [arguments(load, target) for load, target in loads]
    words = [word for each in by_slot for word in ("--and", *each)]
    program = ["c10k-paired", "--whole-set"] if whole_set else ["c10k-paired"]
    try:
        measured = records_from([*program, *words[1:]], cpus)
    except TrialError as error:
        if error.status != "limit":
            raise
        return {slot: failed for slot, each in enumerate(loads) if (failed := if_exited(*each))}
    records = {record.turns.slot: record for record in measured if record.turns}
    for slot, record in records.items():
        record.load_command = as_recorded([*program, *by_slot[slot], "--and", "..."],
                                          loads[slot][0])
    return records
