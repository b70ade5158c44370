"""Finding and reading experiment files, with what the command line adds to them."""
import dataclasses
import shlex
from dataclasses import dataclass
from pathlib import Path

from .. import layout
from ..data.experiments import Experiment, LoadExperiment
from ..data.server import Server
from ..errors import UsageError
from ..text import slug
from ..values import quantities
from ..values.words import normal, suggest
from . import experiment, ini, options, servers

MAX_TRIALS = 10_000
MAX_GROUP_DEPTH = 3
SECTIONS = ["experiment", "quick", "group", "classic", "lesson"]
COMMAND_DEFAULTS = {
    "versus": {"title": "How do the servers compare?", "rate": "500", "tolerance": "10%",
               "warmup": "auto, 20ms", "repeats": "1",
               "figures": "cpu_us_per_request"},
    "capacity": {"title": "What is the highest rate that holds?", "rate": "search",
                 "duration": "1.5s", "warmup": "auto, 200ms", "timeout": "1s",
                 "repeats": "4", "figures": "net_p99_us, p99_us, p50_us, cpu_us_per_request"}}
# What stands in place of those defaults, once the servers have been tried.
FITTED = {"versus": {"rate": "a third of the baseline's peak", "budget": "three minutes in all",
                     "connections": "as many as the rate needs"}}
QUICK_DEFAULTS = {"repeats": "2", "budget": ""}


@dataclass
class Overrides:
    """What the command line says, which takes priority over the file."""
    values: ini.Section = dataclasses.field(default_factory=ini.Section)
    own_servers: list[Server] = dataclasses.field(default_factory=list)
    quick: bool = False
    hosts: Path | None = None

    def command(self, verb: str, name: str) -> str:
        words = ["c10k", verb, name]
        if self.quick:
            words.append("--quick")
        words += options.as_arguments(self.values)
        for own in self.own_servers:
            words += ["--server", f"{own.name}={shlex.join(own.program.command)}"]
        if self.hosts:
            words += ["--hosts", str(self.hosts)]
        return shlex.join(words)


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(layout.DATA.glob("experiments/*.ini"))}


def preset(values: dict[str, str], by_default: bool = False) -> ini.Section:
    return ini.Section({key: ini.Value(text, options.TABLE[key].flag, by_default=by_default)
                        for key, text in values.items()})


def build(path: Path, sections: dict[str, ini.Section], overrides: Overrides,
          command: str = "run") -> Experiment:
    section = options.defaults(f"{path}: [experiment]")
    quick = sections.get("quick", preset(QUICK_DEFAULTS))
    sections["experiment"].allow(options.TABLE)
    quick.allow(options.TABLE)
    section.update(sections["experiment"])
    if overrides.quick:
        section.update(quick)
    options.override(section, overrides.values)
    return experiment.build(path, section, servers.from_sections(sections, path.parent),
                            overrides.own_servers, is_versus=command == "versus")


def from_options(name: str, overrides: Overrides) -> LoadExperiment:
    """The experiment of a command that has no file."""
    defaults = preset(COMMAND_DEFAULTS[name], by_default=True)
    built = build(Path(name), {"experiment": defaults}, overrides, name)
    assert isinstance(built, LoadExperiment)
    return built


def for_command(name: str, path: Path, overrides: Overrides) -> LoadExperiment:
    """The command's own defaults stand in for the keys that the file does not have."""
    sections = read_sections(locate(str(path), ()))
    own = sections.get("experiment", ini.Section())
    own.allow(options.TABLE)
    sections["experiment"] = preset(COMMAND_DEFAULTS[name], by_default=True)
    sections["experiment"].update(own)
    if name == "capacity":  # one file may serve both commands
        sections["experiment"].update(preset({"rate": "search", "budget": ""}))
    built = build(path, sections, overrides, name)
    if not isinstance(built, LoadExperiment):
        raise UsageError(f"{path} sends no load to a server. Use c10k run.")
    return built


def locate(name: str, groups: tuple[Path, ...]) -> Path:
    """A part of a group is a file beside it, or else a built-in."""
    if groups:
        beside = groups[-1].with_name(f"{Path(name).name}.ini")
        if beside.exists():
            return beside
    path = built_in().get(normal(name), Path(name))
    if not path.exists():
        raise UsageError(f"'{name}' is neither a built-in experiment nor a file. "
                         + suggest(normal(name), built_in()))
    return path


def read_sections(path: Path) -> dict[str, ini.Section]:
    sections = ini.read(path)
    for title in sections:
        if title not in SECTIONS and not title.startswith(("server ", "claim ")):
            raise UsageError(f"{path}: unknown section [{title}]. Use [experiment], [quick], "
                             "[group] or [server NAME].")
    return sections


def load_one(name: str, overrides: Overrides, groups: tuple[Path, ...] = ()) -> list[Experiment]:
    """`groups` holds the files that led here."""
    path = locate(name, groups)
    if path in groups or len(groups) > MAX_GROUP_DEPTH:
        raise UsageError(f"{groups[-1]}: [group] parts: {name} leads back to a group, or too deep. "
                         "Remove it.")
    sections = read_sections(path)
    group = sections.get("group", ini.Section())
    group.allow(["title", "parts"])
    parts = dict.fromkeys(group.read("parts", quantities.words))
    if "experiment" not in sections and not parts:
        raise UsageError(f"{path} has no [experiment] section. Add one.")
    found = []
    if "experiment" in sections:
        found.append(build(path, sections, overrides))
        found[0].rerun = overrides.command("run", name)
    for part in parts:
        found += load_one(part, overrides, (*groups, path))
    return found


def load(names: list[str], overrides: Overrides) -> list[Experiment]:
    loaded: dict[str, Experiment] = {}
    for name in names:
        for each in load_one(name, overrides):
            first = loaded.setdefault(slug(each.name), each)
            if dataclasses.replace(each, rerun=first.rerun) != first:
                raise UsageError(f"two experiments are both called {each.name}. Rename one file.")
    trials = sum(len(each.servers) * len(each.points) * each.repeats for each in loaded.values())
    if trials > MAX_TRIALS:
        raise UsageError(f"that makes {trials:,} trials, and the limit is {MAX_TRIALS:,}. "
                         "Ask for fewer models, values or repeats.")
    return list(loaded.values())
