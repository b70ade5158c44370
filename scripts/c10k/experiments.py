"""Experiment files: what to measure. docs/experiments.md describes the keys."""
import dataclasses
import itertools
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import ini, layout, quantities, servers
from .errors import Refusal
from .measures import MEASURES, SWEEPS

MOST_TRIALS = 10_000
SECTIONS = ["experiment", "quick", "group", "classic", "lesson"]
DEFAULTS = {
    "title": "", "models": "", "connections": "100", "active": "all", "rate": "closed",
    "bytes": "64", "pipeline": "1", "path": "", "new_connection": "no", "arrivals": "poisson",
    "duration": "1s", "warmup": "150ms", "timeout": "2s", "repeats": "3",
    "versus": "", "p99_bound": "0", "bench": "", "timer": "own", "panel": "",
    "cores": "1", "fit": "no",
    "slow_calls": "0", "slow_path": "/sleep/100", "demo": "", "x_name": "", "y_name": "",
    "figures": "cpu_percent, cpu_us_per_request, p50_us, p99_us",
}


@dataclass(frozen=True)
class Point:
    connections: int
    active: int
    rate: float  # 0 is a closed loop
    bytes: int
    pipeline: int
    slow_calls: int
    cores: int


@dataclass
class Experiment:
    name: str
    title: str
    servers: list[servers.Server]
    sweep: str
    points: list[Point]
    path: str
    new_connection: bool
    arrivals: str
    duration_s: float
    warmup_s: float
    timeout_s: float
    repeats: int
    figures: list[str]
    rates_are_shares: bool  # percentages, until scaled_to has made them rates
    versus: list[str]
    p99_bound_s: float
    bench: list[str]  # arguments of c10k-waitbench, which then takes the place of a server
    timer: str
    panel: str
    slow_path: str
    demo: str  # a demonstration of c10k-demo, which then takes the place of the generator
    x_name: str
    y_name: str
    fit: bool  # sizes that the machine cannot hold are marked, and the others are run
    rerun: str = dataclasses.field(default="", compare=False)  # the command for this one alone

    def scaled_to(self, capacity_per_s: float) -> "Experiment":
        if not self.rates_are_shares:
            return self
        rates = [float(f"{point.rate * capacity_per_s / 100:.3g}") for point in self.points]
        return dataclasses.replace(self, rates_are_shares=False, points=list(dict.fromkeys(
            dataclasses.replace(point, rate=rate) for point, rate in zip(self.points, rates))))

    def as_json(self) -> dict[str, Any]:
        described = dataclasses.asdict(self)
        del described["rerun"]
        described = {key: value for key, value in described.items() if value}
        described["servers"] = [{key: value for key, value in server.items()
                                 if value and key != "folder"} for server in described["servers"]]
        return described


@dataclass
class Overrides:
    """What the command line says, which outranks the file."""
    values: ini.Section = dataclasses.field(default_factory=ini.Section)
    own_servers: list[servers.Server] = dataclasses.field(default_factory=list)
    quick: bool = False
    hosts: Path | None = None

    def command(self, verb: str, name: str) -> str:
        given = [(f"--{key}", value.text) for key, value in self.values.items()]
        given += [("--server", f"{own.name}={shlex.join(own.command)}") for own in self.own_servers]
        given += [("--hosts", str(self.hosts))] if self.hosts else []
        return shlex.join(["c10k", verb, name, *["--quick"] * self.quick,
                           *(word for pair in given for word in pair)])


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(layout.DATA.glob("experiments/*.ini"))}


def read_active(text: str) -> Callable[[int], int]:
    """The active count for a given total. A sweep's small totals cap it."""
    if text.lower() == "all" or text.endswith("%"):
        share = 100 if text.lower() == "all" else quantities.percent(text)
        return lambda total: max(1, int(total * share / 100 + 0.5))
    active = quantities.count(text, 1, 10**7)
    return lambda total: min(active, total)


def read_rate(text: str) -> float:
    if text.lower() == "closed":
        return 0
    if text.endswith("%"):
        return quantities.percent(text, 1000)
    return quantities.within(quantities.parse(text, quantities.COUNT, "500, 10k or closed"),
                             0.001, 1e9, text)


SETTINGS: dict[str, Callable[[str], Any]] = {
    "connections": lambda text: quantities.count(text, 1, 10**7),
    "active": read_active,
    "rate": read_rate,
    "bytes": lambda text: quantities.count(text, 0, 16 << 20, quantities.BYTES),
    "pipeline": lambda text: quantities.count(text, 1, 1000),
    "slow_calls": lambda text: quantities.count(text, 0, 1000),
    "cores": lambda text: quantities.count(text, 1, 1024),
}


def read_setting(section: ini.Section, key: str) -> list[Any]:
    def parse(text: str) -> list[Any]:
        items = quantities.numbers(text, commas_separate=section[key].origin.startswith("--"))
        if not 1 <= len(items) <= 100:
            raise ValueError("give from 1 to 100 values")
        return [SETTINGS[key](item) for item in items]
    return section.read(key, parse)


def read_points(section: ini.Section) -> tuple[str, list[Point]]:
    lists = {key: read_setting(section, key) for key in SWEEPS}
    swept = [key for key, values in lists.items() if len(values) > 1] or ["connections"]
    if len(swept) > 1:
        raise Refusal(f"{section[swept[0]].origin}: {' and '.join(swept)} each have several "
                      "values. An experiment sweeps one: give the others a single value.")
    points = {Point(total, active(total), *rest)
              for total, active, *rest in itertools.product(*lists.values())}
    if any(getattr(point, swept[0]) == 0 for point in points):
        raise Refusal(f"{section[swept[0]].origin}: a sweep is drawn on a log axis, which has no "
                      "place for 0 or closed. Give it an experiment of its own.")
    return swept[0], sorted(points, key=lambda point: float(getattr(point, swept[0])))


def one_of(known: list[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        name = ini.normal(text).replace("-", "_")
        if name not in known:
            raise ValueError(f"'{text}' is unknown. {ini.suggest(name, known)}")
        return name
    return parse


def read_path(text: str) -> str:
    if not re.fullmatch(r"(/[!-~]*)?", text):
        raise ValueError(f"'{text}' is not a path like /sleep/10")
    return text


def read_servers(section: ini.Section, in_file: dict[str, servers.Server],
                 overrides: Overrides) -> list[servers.Server]:
    on_line = {ini.normal(server.name): server for server in overrides.own_servers}
    own = in_file | on_line

    def parse(text: str) -> list[servers.Server]:
        if not quantities.words(text) and not own:
            raise ValueError("name at least one model; c10k list shows them")
        return [servers.find(name, own) for name in quantities.words(text)]
    chosen = section.read("models", parse)
    chosen += (on_line if "models" in overrides.values else own).values()
    return list({server.name: server for server in chosen}.values())


def read_shares(text: str) -> bool:
    kinds = {item.endswith("%") for item in quantities.numbers(text)}
    if len(kinds) > 1:
        raise ValueError("give rates or percentages, not both")
    return True in kinds


def read_versus(text: str) -> list[str]:
    if len(quantities.words(text)) not in (0, 2):
        raise ValueError("name two models: the leader, then the other")
    return list(map(ini.normal, quantities.words(text)))


def read_methods(text: str) -> list[servers.Server]:
    """The wait calls of c10k-waitbench, drawn like the models that use them."""
    def method(word: str) -> servers.Server:
        name = one_of(["select", "poll", "epoll", "uring"])(ini.normal(word).removesuffix("-lt"))
        like = servers.find("epoll-lt" if name == "epoll" else name)
        return servers.Server(name, ["c10k-waitbench", "--method", name], label=name,
                              colour=like.colour, marker=like.marker)
    return list(map(method, dict.fromkeys(quantities.words(text) or [""])))


def build(path: Path, sections: dict[str, ini.Section], overrides: Overrides) -> Experiment:
    section = ini.Section({key: ini.Value(text, f"{path}: [experiment] {key}")
                           for key, text in DEFAULTS.items()})
    quick = sections.get("quick", ini.Section(repeats=ini.Value("1", "--quick")))
    for layer in (sections["experiment"], quick):
        layer.allow(DEFAULTS)
    for layer in (sections["experiment"], *[quick] * overrides.quick, overrides.values):
        section.update(layer)
    sweep, points = read_points(section)
    experiment = Experiment(
        path.stem, section.text("title") or path.stem,
        section.read("models", read_methods) if section.text("bench")
        else read_servers(section, servers.from_sections(sections, path.parent), overrides),
        sweep, points, section.read("path", read_path),
        section.read("new_connection", servers.boolean),
        section.read("arrivals", one_of(["poisson", "uniform"])),
        section.read("duration", quantities.seconds),
        section.read("warmup", lambda text: quantities.seconds(text, 0)),
        section.read("timeout", quantities.seconds),
        section.read("repeats", lambda text: quantities.count(text, 1, 100)),
        section.read("figures", lambda text: list(dict.fromkeys(
            map(one_of(list(MEASURES)), quantities.words(text) or [""])))),
        section.read("rate", read_shares), section.read("versus", read_versus),
        section.read("p99_bound", lambda text: quantities.seconds(text, 0)),
        section.read("bench", shlex.split), section.read("timer", one_of(["own", "hyperfine"])),
        section.text("panel"),
        section.read("slow_path", read_path) if points[-1].slow_calls else "",
        section.text("demo"), section.text("x_name"), section.text("y_name"),
        section.read("fit", servers.boolean) and "connections" not in overrides.values)
    if experiment.new_connection and any(point.pipeline > 1 for point in points):
        raise Refusal(f"{section['pipeline'].origin}: new_connection sends one request a "
                      "connection. Drop one of the two.")
    if experiment.path and any(point.bytes != 64 for point in points):
        raise Refusal(f"{section['bytes'].origin}: bytes chooses the path. Drop one of the two.")
    return experiment


def load_one(name: str, overrides: Overrides, within: tuple[Path, ...] = ()) -> list[Experiment]:
    """`within` holds the groups that led here. A part is a file beside its group, or a built-in."""
    beside = within[-1].with_name(f"{Path(name).name}.ini") if within else None
    path = beside if beside and beside.exists() else built_in().get(ini.normal(name), Path(name))
    if not path.exists():
        raise Refusal(f"'{name}' is neither a built-in experiment nor a file. "
                      + ini.suggest(ini.normal(name), built_in()))
    if path in within or len(within) > 3:
        raise Refusal(f"{within[-1]}: [group] parts: {name} leads back to a group, or too deep. "
                      "Remove it.")
    sections = ini.read(path)
    for title in sections:
        if title not in SECTIONS and not title.startswith(("server ", "claim ")):
            raise Refusal(f"{path}: unknown section [{title}]. Use [experiment], [quick], [group] "
                          "or [server NAME].")
    group = sections.get("group", ini.Section())
    group.allow(["title", "parts"])
    parts = dict.fromkeys(group.read("parts", quantities.words))
    if "experiment" not in sections and not parts:
        raise Refusal(f"{path} has no [experiment] section. Add one.")
    own = [dataclasses.replace(build(path, sections, overrides), rerun=overrides.command(
        "run", name))] if "experiment" in sections else []
    return own + [each for part in parts for each in load_one(part, overrides, (*within, path))]


def load(names: list[str], overrides: Overrides) -> list[Experiment]:
    loaded: dict[str, Experiment] = {}
    for experiment in (each for name in names for each in load_one(name, overrides)):
        if loaded.setdefault(quantities.slug(experiment.name), experiment) != experiment:
            raise Refusal(f"two experiments are both called {experiment.name}. Rename one file.")
    trials = sum(len(each.servers) * len(each.points) * each.repeats for each in loaded.values())
    if trials > MOST_TRIALS:
        raise Refusal(f"that makes {trials:,} trials, and the limit is {MOST_TRIALS:,}. "
                      "Ask for fewer models, values or repeats.")
    return list(loaded.values())
