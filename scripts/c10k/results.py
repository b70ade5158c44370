"""A run's folder as checked values: one Cell for each model at each point.

The folder may be somebody else's, so everything from it is made a number, a known word or plain
text here, before anything draws it.
"""
import contextlib
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import folder, quantities, stats
from .errors import Refusal
from .measures import MEASURES, STATUSES, SWEEPS
from .quantities import printable

PERCENTILES = {"p50_us": 50, "p99_us": 99}
SPARE_COLOURS = ["EE3377", "33BBEE", "EE7733", "009988", "CC3311", "5555AA", "888888"]


def lookup(record: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def number(record: Any, dotted: str) -> float | None:
    value = lookup(record, dotted)
    return float(value) if isinstance(value, (int, float)) and 0 <= value < 1e18 else None


@dataclass
class Estimate:
    value: float
    repeats: list[float]
    rough: bool = False
    lower_bound: bool = False

    def show(self, unit: str) -> str:
        mark = ">" if self.lower_bound else "~" if self.rough else ""
        return mark + quantities.show(self.value, unit)


@dataclass
class Cell:
    """The last attempt of each repeat of one point."""
    x: float
    trials: list[dict[str, Any]]

    @property
    def worst(self) -> dict[str, Any]:
        return max(self.trials, key=lambda trial: list(STATUSES).index(trial["status"]))

    @property
    def status(self) -> str:
        return str(self.worst["status"])

    @property
    def reason(self) -> str:
        return printable(self.worst.get("reason") or "")

    @property
    def disturbed(self) -> int:
        return sum(bool(lookup(trial, "noise.disturbed")) for trial in self.trials)

    def estimate(self, name: str) -> Estimate | None:
        """Over the repeats that have figures. Those of a failed trial are not to be trusted."""
        usable = [(trial, value) for trial in self.trials if trial["status"] != "failed"
                  and (value := number(trial, MEASURES[name].field)) is not None]
        repeats = [value for _, value in usable]
        if not usable:
            return None
        if name in PERCENTILES and all(trial.get("histogram_ns") for trial, _ in usable):
            return merged_percentile([trial for trial, _ in usable], PERCENTILES[name], repeats)
        return Estimate(stats.centre(repeats), repeats)

    def repeats(self, name: str) -> list[float]:
        """The values that a finding may rest on: none unless the point is ok. The exceptions
        are the reply rate when overloaded and the count held at a limit: those are the result."""
        estimate = self.estimate(name)
        sound = {"ok", {"rate_per_s": "overloaded", "held": "limit"}.get(name)}
        stands = all(trial["status"] in sound for trial in self.trials)
        return estimate.repeats if estimate and stands else []


def merged_percentile(trials: list[dict[str, Any]], percent: int, repeats: list[float]) -> Estimate:
    """Percentiles cannot be averaged, so the histograms are added. The unanswered rank slowest."""
    counts: Counter[float] = Counter()
    for trial in trials:
        for value_ns, count in trial["histogram_ns"]:
            counts[float(value_ns) / 1000] += int(count)
    total = sum(counts.values()) + sum(int(trial["requests"]["unanswered"]) for trial in trials)
    rank, seen = math.ceil(total * percent / 100), 0
    for value_us in sorted(counts):
        seen += counts[value_us]
        if seen >= rank:
            unsteady = max(repeats) > 3 * min(repeats)  # one pause of the machine can set a tail
            return Estimate(value_us, repeats, rough=total - rank < 10 or unsteady)
    waits_us = [number(trial, "latency_us.max") or 0 for trial in trials
                if trial["requests"]["unanswered"]]
    return Estimate(max(max(counts), min(waits_us)), repeats, lower_bound=True)


@dataclass
class Series:
    number: int  # unique in the run: gnuplot selects rows by it, so no name has to match
    model: str
    label: str
    group: str
    colour: str
    marker: int
    cells: list[Cell] = field(default_factory=list)

    def at(self, x: float) -> Cell | None:
        return next((cell for cell in self.cells if cell.x == x), None)


@dataclass
class Outcome:
    """One experiment's results."""
    name: str
    title: str
    sweep: str
    figures: list[str]
    settings: dict[str, Any]
    series: list[Series]
    trials: list[dict[str, Any]]  # every attempt

    @property
    def xs(self) -> list[float]:
        return sorted({cell.x for series in self.series for cell in series.cells})

    @property
    def axis(self) -> str:
        if bench := self.settings.get("bench"):
            return "socket pairs" if {"socketpair", "chain"} & set(bench) else "descriptors"
        return printable(self.settings.get("x_name") or SWEEPS[self.sweep][0])

    def noun(self, measure: str) -> str:
        return printable(measure == "count" and self.settings.get("y_name")
                         or MEASURES[measure].noun)

    def described(self, keys: list[str]) -> dict[str, str]:
        commands = {f"{printable(server['name'])} command": server.get("command")
                    for server in self.settings["servers"]}
        values = {key: self.settings.get(key) for key in keys} | commands
        return {key: printable(" ".join(map(str, value)) if isinstance(value, list) else value)
                for key, value in values.items()}

    def tick(self, x: float) -> str:
        return quantities.show(x, SWEEPS[self.sweep][1])

    def phrase(self, x: float) -> str:
        if self.settings.get("bench"):
            return f"{self.tick(x)} {self.axis}"
        return SWEEPS[self.sweep][2].format(self.tick(x))

    def point(self, x: float) -> dict[str, float]:
        point = next(each for each in self.settings["points"] if each[self.sweep] == x)
        return {key: float(point.get(key, key == "cores")) for key in SWEEPS}


@dataclass
class Run:
    path: Path
    environment: dict[str, Any]
    outcomes: list[Outcome]
    torn: bool

    @property
    def name(self) -> str:
        return printable(self.path.resolve().name)

    @property
    def failed(self) -> bool:
        return any(cell.status == "failed" for outcome in self.outcomes
                   for series in outcome.series for cell in series.cells)

    @property
    def facts(self) -> dict[str, str]:
        found = {key: self.environment.get(key)
                 for key in ("started", "command", "version", "commit", "capacity_per_s")}
        for part in map(self.environment.get, ("machine", "versions")):
            found |= {key: value for key, value in (part if isinstance(part, dict) else {}).items()
                      if value != found["version"]}
        hosts = self.environment.get("hosts")
        for name, host in (hosts if isinstance(hosts, dict) else {}).items():
            found[f"host {name}"] = ", ".join(f"{key} {value}" for key in (
                "role", "address", "cpu", "cpus", "kernel") if (value := lookup(host, key)))
        return {printable(key).replace("_", " "): printable(value)
                for key, value in found.items() if value is not None}

    def rerun(self, outcome: Outcome) -> str:
        commands = self.environment.get("rerun")
        own = commands.get(outcome.settings["name"]) if isinstance(commands, dict) else None
        return printable(own or self.environment.get("command"))


def make_series(index: int, server: dict[str, Any], trials: list[dict[str, Any]]) -> Series:
    name = server["name"]
    spare = zlib.crc32(printable(name).encode())  # the same in every figure and every run
    colour = str(server.get("colour"))
    series = Series(index, printable(name), printable(server.get("label", name)),
                    printable(server.get("group", "Others")),
                    colour if re.fullmatch("[0-9a-fA-F]{6}", colour) else SPARE_COLOURS[spare % 7],
                    int(server.get("marker", 4 + spare % 6 * 2)))
    last = {(float(trial["x"]), trial["repeat"]): trial
            for trial in trials if trial["model"] == name}
    for x in sorted({x for x, _ in last}):
        series.cells.append(Cell(x, [trial for (at, _), trial in last.items() if at == x]))
    return series


def make_outcome(settings: dict[str, Any], records: list[dict[str, Any]], first: int) -> Outcome:
    trials = [record for record in records if record["experiment"] == settings["name"]]
    outcome = Outcome(printable(settings["name"]), printable(settings["title"]), settings["sweep"],
                      [name for name in settings["figures"] if name in MEASURES] or ["p50_us"],
                      settings, [make_series(first + index, server, trials)
                                 for index, server in enumerate(settings["servers"])], trials)
    if outcome.sweep not in SWEEPS or any(trial["status"] not in STATUSES for trial in trials):
        raise ValueError("an unknown sweep or status")
    for series in outcome.series:  # what cannot be read fails here, not half-way through a page
        for cell in series.cells:
            if not 0 < outcome.point(cell.x)[outcome.sweep] < 1e18:
                raise ValueError("a point out of range")
            cell.estimate("p50_us")
    return outcome


@contextlib.contextmanager
def as_written(path: Path) -> Iterator[None]:
    """Turns a folder of the wrong shape into one line."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration) as error:
        raise Refusal(f"{path} is not as a run writes it ({error!r}). Restore its "
                      "environment.json and trials.jsonl from a copy.") from None


def load(path: Path) -> Run:
    environment = folder.read_environment(path)
    records, torn = folder.read_trials(path)
    outcomes: list[Outcome] = []
    with as_written(path):
        for settings in environment["experiments"]:
            first = 1 + sum(len(outcome.series) for outcome in outcomes)
            outcomes.append(make_outcome(settings, records, first))
    return Run(path, environment, [outcome for outcome in outcomes if outcome.xs], bool(torn))
