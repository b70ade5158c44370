"""The sentences that describe a run's machine, and what is flagged in it."""
import re
import shlex
import textwrap
from collections import defaultdict
from statistics import fmean

from ...analysis import completeness, work
from ...analysis.cells import Cell
from ...analysis.results import Outcome, Run, Series
from ...data import typed
from ...data.record import NOTABLE_STEAL_PERCENT, STATUSES, Status, TurnsProblem
from ...text import listing, printable, show
from ...values import secrets
from . import conditions, labels

PROBLEMS: dict[TurnsProblem, str] = {
    "never_idle": "it never sleeps", "cpu_outside": "it works between its turns",
    "slow_drain": "its queue is slow to empty"}
STATUS_WORDS: dict[Status, str] = {
    "failed": "Failed", "limit": "Too many connections", "overloaded": "Overloaded",
    "generator_limited": "The load generator fell behind", "unsupported": "Unsupported"}


def machine(run: Run) -> str:
    environment, about = run.environment, run.environment.machine
    recorded = f"RECORDED {str(environment.started)[:10]} on " if environment.recorded else ""
    return printable(f"{recorded}{about.cpu}, {about.cpus} CPUs"
                     f"{f' with a quota of {about.cpu_quota:g}' if about.cpu_quota else ''}"
                     f"{', virtual' if about.virtual else ''}, Linux {about.kernel}"
                     f"{'; server and generator share a core' if about.shared_core else ''}.")


def unfinished(run: Run) -> list[str]:
    count = completeness.count(run)
    if count.whole:
        return []
    environment = run.environment
    command = re.sub(r" --resume\b| --out[ =]('[^']*'|\S+)", "", environment.command)
    if environment.resumable and not environment.lesson:
        advice = f"To go on: {command} --resume --out {shlex.quote(str(run.path))}"
    else:
        advice = f"To run it again: {command}"
    if secrets.PREFIX in command:
        advice += f" (with what you typed in place of each {secrets.PREFIX} name)"
    return [printable(f"Unfinished: {count.done:,} of {count.planned:,} trials. {advice}")]


def setting(run: Run, outcome: Outcome) -> list[str]:
    """The first lines of every figure's caption."""
    return [*unfinished(run), f"{conditions.describe(outcome)} {machine(run)}",
            *elsewhere(outcome), *unlike_work(outcome)]


def system_of(series: Series) -> str:
    usages = [trial.server for cell in series.cells for trial in cell.loads]
    if found := next((each.found for each in usages if each.found), None):
        return printable(f"this machine (as {found})")
    return printable(next((each.system for each in usages if each.system), "an unknown system"))


def elsewhere(outcome: Outcome) -> list[str]:
    """The machine in a caption is the generator's, and these servers were not on it."""
    found = [f"{series.label} on {system_of(series)}" for series in outcome.series
             if series.server.program.url]
    if not found:
        return []
    return [f"Already running: {listing(found)}. CPU and memory are those of the process that "
            "listens or as its /stats told, and memory includes what earlier trials left."]


def unlike_work(outcome: Outcome) -> list[str]:
    """The servers whose replies are not of about the baseline's size."""
    found = []
    for series, pairs in outcome.beside_baseline():
        for each in work.compare(pairs):
            if each.gap > each.allowed:
                to_what = f" to {printable(each.request)}" if each.request else ""
                found.append(f"{series.label} replies{to_what} with {show(each.own_bytes, 'bytes')}"
                             f", and the baseline with {show(each.base_bytes, 'bytes')}")
    return [f"The replies differ in size: {'; '.join(found)}."] if found else []


def warm_ups(outcome: Outcome) -> list[str]:
    found = outcome.experiment.warm_ups
    clauses = []
    for each in found:
        costs = f"{show(each.cold_us, 'us')} a request at first, {show(each.warm_us, 'us')} at last"
        if not each.settled:
            state = f"had not settled after {each.after_s:g} s"
        elif each.after_s:
            state = f"was warm after {each.after_s:g} s"
        else:
            state = "was warm at once"
        clauses.append(f"{printable(each.model)} {state} ({costs})")
    return [f"Under a closed loop, {'; '.join(clauses)}."] if found else []


def unbroken(outcome: Outcome) -> list[str]:
    """Which servers kept their sets from taking turns."""
    found = dict.fromkeys(f"{series.label} ({PROBLEMS[trial.unbroken_because]})"
                          for series in outcome.series for cell in series.cells
                          for trial in cell.loads if trial.unbroken_because)
    if not found:
        return []
    return [f"Some sets were measured under unbroken load, since turns do not suit "
            f"{listing(found)}."]


def facts(run: Run) -> dict[str, str]:
    environment = run.environment
    found = {"started": environment.started, "command": environment.command,
             "version": environment.version, "commit": environment.commit,
             "capacity_per_s": environment.capacity_per_s, **typed.dump(environment.machine),
             **{name: version for name, version in environment.versions.items()
                if version != environment.version}}
    for name, host in (environment.hosts or {}).items():
        found[f"host {name}"] = ", ".join(f"{key} {value}" for key in (
            "role", "address", "cpu", "cpus", "kernel") if (value := getattr(host, key)))
    return {printable(key).replace("_", " "): printable(value)
            for key, value in found.items() if value is not None}


def places_and_reason(outcome: Outcome, cells: list[Cell]) -> str:
    """A trial that ran has its status for a reason."""
    first, *others = (labels.tick(outcome, cell.x) for cell in cells)
    if cells[0].worst.ran:
        return f"at {listing([first, *others])}"
    reason = f"({textwrap.shorten(cells[0].reason, 160)})"
    if cells[0].status == "unsupported" and len(cells) == len(outcome.xs):
        return reason
    return f"at {listing([f'{first} {reason}', *others])}"


def flags(outcome: Outcome, with_marks: bool = True) -> list[str]:
    """A sentence for each status other than ok, with the points that have it. A figure shows each
    status by a mark."""
    flagged: dict[Status, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for series in outcome.series:
        for cell in series.cells:
            if cell.status != "ok":
                flagged[cell.status][series.label].append(cell)
    found = []
    for status, by_label in flagged.items():
        alike = defaultdict(list)
        for label, cells in by_label.items():
            alike[places_and_reason(outcome, cells)].append(label)
        name = f"{STATUSES[status]} = {status}" if with_marks else STATUS_WORDS[status]
        found.append(f"{name}: " + "; ".join(
            f"{listing(names)} {where}" for where, names in alike.items()) + ".")
    return found


def disturbances(outcomes: list[Outcome], starred: bool = True) -> list[str]:
    cells = [cell for outcome in outcomes for cell in outcome.cells]
    if not any(cell.disturbed for cell in cells):
        return []
    trials = [trial for cell in cells for trial in cell.trials]
    noise = [trial.noise for trial in trials if trial.noise.disturbed]
    steal_percent = fmean(each.steal_percent or 0 for each in noise)
    other_percent = fmean(each.other_load_percent or 0 for each in noise)
    by_hypervisor = steal_percent > max(other_percent, NOTABLE_STEAL_PERCENT)
    effect = "figures (*) may be off" if starred else "figures may be off"
    if any(each.experiment.capacity_bound_s for each in outcomes):
        effect = "capacities (*) may read low"
    return [f"{'The hypervisor' if by_hypervisor else 'Other load'} disturbed {len(noise)} of "
            f"{len(trials):,} trials, so some {effect}."]
