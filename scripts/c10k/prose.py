"""The sentences that describe a run's load, machine and flagged points."""
import textwrap
from collections import defaultdict
from collections.abc import Iterable

from .measures import STATUSES, SWEEPS
from .quantities import printable, show
from .results import Outcome, Run, lookup, number


def listing(words: Iterable[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last


def load(outcome: Outcome) -> str:
    points = [outcome.point(x) for x in outcome.xs]
    parts = []
    for key, (_, unit, phrase) in SWEEPS.items():
        low, high = min(point[key] for point in points), max(point[key] for point in points)
        if key == outcome.sweep or high == {"pipeline": 1, "slow_calls": 0, "cores": 1}.get(key):
            continue
        if key == "active" and all(point[key] == point["connections"] for point in points):
            parts.append("all active")
        elif key == "rate" and not high:
            parts.append("closed loop")
        elif key == "bytes" and outcome.settings.get("path"):
            parts.append(printable(outcome.settings["path"]))
        else:
            span = [show(low, unit)] if low == high else [show(low, unit), show(high, unit)]
            parts.append(phrase.format(" to ".join(span)))
    if outcome.settings.get("new_connection"):
        parts.append("a new connection for each request")
    remote = any("generator_hosts" in trial for trial in outcome.trials)
    parts.append("from other hosts" if remote else "over loopback")
    if outcome.settings.get("bench"):
        parts = ["In one process, with no TCP"]
    if outcome.settings.get("demo"):
        return "Counted by c10k-demo."
    repeats = max(len(cell.trials) for series in outcome.series for cell in series.cells)
    text = (f"{', '.join(parts)}; {repeats} × "
            f"{number(outcome.settings, 'duration_s') or 0:g} s a point.")
    return text[0].upper() + text[1:]


def machine(run: Run) -> str:
    def fact(key: str) -> object:
        return lookup(run.environment, f"machine.{key}")
    recorded = f"RECORDED {str(run.environment.get('started'))[:10]} on " * (
        "recorded" in run.environment)
    return printable(f"{recorded}{fact('cpu')}, {fact('cpus')} CPUs"
                     f"{', virtual' if fact('virtual') else ''}, Linux {fact('kernel')}"
                     f"{'; server and generator share a core' if fact('shared_core') else ''}.")


def flags(outcome: Outcome) -> list[str]:
    """A sentence for each status other than ok, with the points that have it."""
    places: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for series in outcome.series:
        for cell in series.cells:
            if cell.status != "ok":
                xs = places[cell.status][series.label]
                # The other two statuses are their own reason.
                why = not xs and cell.status in ("limit", "unsupported", "failed")
                xs.append(outcome.tick(cell.x) + f" ({textwrap.shorten(cell.reason, 70)})" * why)
    found = []
    for status, by_label in places.items():
        alike = defaultdict(list)
        for label, xs in by_label.items():
            alike[listing(xs)].append(label)
        found.append(f"{STATUSES[status]} = {status}: " + "; ".join(
            f"{listing(labels)} at {where}" for where, labels in alike.items()) + ".")
    return found


def disturbances(outcomes: list[Outcome]) -> list[str]:
    count = sum(cell.disturbed for outcome in outcomes for series in outcome.series
                for cell in series.cells)
    return [f"Other load or the hypervisor disturbed {count} of the trials that count. "
            "Tables mark their points *."] if count else []
