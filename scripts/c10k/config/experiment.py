"""Making an experiment of the right kind from its settings. Which options go together is for the
generator to say, so only what it cannot know is checked here."""
import dataclasses
import hashlib
import itertools
import math
import re
import warnings
from pathlib import Path
from typing import Any

from ..data import allowances, concealment, measures, typed
from ..data.experiments import (BenchExperiment, DemoExperiment, Experiment, LoadExperiment,
                                PushExperiment, SearchExperiment)
from ..data.measures import MEASURES
from ..data.points import PLAIN_REPLY_BYTES, SWEEPS, Point, Sweep
from ..data.server import Appearance, Listening, Program, Server
from ..data.traffic import Workload
from ..errors import Ambiguous, UsageError
from ..text import listing
from ..values import quantities, requests, variables
from ..values.words import normal, one_of, suggest
from . import ini, options, servers
from .request_files import reading

MAX_POINTS = 100
MESSAGES_PER_S = 1
SPARE_SHARE = 0.1
ALWAYS_CHECKED = [measures.CPU_PER_REQUEST, measures.P50, measures.P99, measures.NET_P99,
                  measures.PEAK_MEMORY, measures.MEMORY]


def read_list(section: ini.Section, key: str) -> list[Any]:
    def read(text: str) -> list[Any]:
        items = [text]
        if key != "rate" or ".." not in text:
            items = quantities.numbers(text, commas_separate=section[key].on_command_line)
        if not 1 <= len(items) <= MAX_POINTS:
            raise ValueError(f"give from 1 to {MAX_POINTS} values")
        return [options.TABLE[key].option.read(item) for item in items]
    return section.read(key, read)


def read_points(section: ini.Section) -> tuple[Sweep, list[Point]]:
    lists = {key: read_list(section, key) for key in SWEEPS}
    swept: list[Sweep] = [key for key, values in lists.items() if len(values) > 1]
    if "search" in section.word("rate"):
        if swept:
            raise UsageError(f"{section[swept[0]].origin}: a search for the capacity varies the "
                             "rate by itself. Give a single value.")
        swept = ["rate"]
    if len(swept) > 1:
        raise UsageError(f"{section[swept[0]].origin}: {' and '.join(swept)} each have several "
                         "values. An experiment sweeps one: give the others a single value.")
    sweep: Sweep = swept[0] if swept else "connections"
    points = {Point(total, active(total), *rest)
              for total, active, *rest in itertools.product(*lists.values())}
    if sweep != "work" and any(point.value(sweep) == 0 for point in points):
        raise UsageError(f"{section[sweep].origin}: a sweep is drawn on a log axis, which has "
                         "no place for 0 or closed. Give it an experiment of its own.")
    return sweep, sorted(points, key=lambda point: point.value(sweep))


def read_servers(section: ini.Section, in_file: dict[str, Server],
                 on_command_line: list[Server]) -> list[Server]:
    """A user's own servers are added to the models, but --models leaves out those of the file."""
    added = {normal(server.name): server for server in on_command_line}
    own = in_file | added

    def read(text: str) -> list[Server]:
        if not quantities.words(text) and not own:
            raise ValueError("name at least one model; c10k list shows them")
        return [servers.find(name, own) for name in quantities.words(text)]
    chosen = section.read("models", read)
    leaves_out = section["models"].on_command_line and (chosen or added)
    chosen += added.values() if leaves_out else own.values()
    return list({server.name: server for server in chosen}.values())


def read_wait_calls(text: str) -> list[Server]:
    """Those of c10k-waitbench, drawn like the models that use them."""
    found = []
    for word in dict.fromkeys(quantities.words(text) or [""]):
        name = one_of(["select", "poll", "epoll", "uring"])(normal(word).removesuffix("-lt"))
        like = servers.find("epoll-lt" if name == "epoll" else name).appearance
        found.append(Server(name, Program(["c10k-waitbench", "--method", name]),
                            appearance=Appearance(name, colour=like.colour, marker=like.marker)))
    return found


def read_versus(section: ini.Section, names: dict[str, str]) -> list[str]:
    def read(text: str) -> list[str]:
        given = list(map(normal, quantities.words(text.replace('"', ""))))
        if len(given) not in (0, 2):
            raise ValueError("name two models: the leader, then the other")
        for name in given:
            if name not in names and not section["models"].on_command_line:
                warnings.warn(f"{section['versus'].origin}: '{name}' is not in this experiment, so "
                              f"the two are not compared. {suggest(name, names)}", Ambiguous)
        return [names.get(name, name) for name in given]
    return section.read("versus", read)


def read_baseline(section: ini.Section, names: dict[str, str]) -> str:
    """--models may leave out the file's baseline. The default rule then picks one."""
    may_be_absent = section["models"].on_command_line and not section["baseline"].on_command_line

    def read(text: str) -> str:
        if text and normal(text) not in names and not may_be_absent:
            raise ValueError(f"'{text}' is not in this experiment. {suggest(text, names)}")
        return names.get(normal(text), "")
    return section.read("baseline", read)


def read_shares(text: str) -> bool:
    """Whether the rates are percentages."""
    if ".." in text:
        return False
    kinds = {"%" in item for item in quantities.numbers(text)}
    if len(kinds) > 1:
        raise ValueError("give rates or percentages, not both")
    return True in kinds


def with_files_read(lines: list[str], value: ini.Value, folder: Path) -> list[str]:
    found = []
    for line in lines:
        if not line.startswith("@"):
            found.append(line)
            continue
        path = Path(line[1:]) if value.on_command_line else folder / line[1:]
        text = re.sub(r"(?m)^\s*#.*", "", ini.read_file(path))
        found += ini.option(str(path), text, requests.headers)
    return found


def read_workload(section: ini.Section, chosen: list[Server], folder: Path) -> Workload:
    values = options.read(Workload, section, folder)
    if "headers" in values:
        values["headers"] = with_files_read(values["headers"], section["headers"], folder)
    if "body" in values:
        values["body_digest"] = hashlib.sha256(Path(values["body"]).read_bytes()).hexdigest()[:16]
    if "request_file" in values:
        hosts = [each.program.url.netloc.lower() for each in chosen if each.program.url]
        values["requests_read"] = reading.read(Path(values["request_file"]),
                                               values.get("headers", []), hosts)
    return Workload(ramp=section.read("rate", quantities.ramp), **values)


def listening_as_asked(section: ini.Section, chosen: list[Server]) -> list[Server]:
    asked = {field: value for field, value in options.read(Listening, section).items() if value}
    if "idle_timeout_s" in asked:
        not_told = [each.name for each in chosen
                    if not each.program.announces and not each.program.mentions("idle_timeout_ms")]
        if not_told:
            warnings.warn(f"{section['idle_timeout'].origin} does not reach {listing(not_told)}: "
                          "there is no {idle_timeout_ms} in the command or files.", Ambiguous)
    return [dataclasses.replace(each, listening=dataclasses.replace(each.listening, **asked))
            for each in chosen]


def check_load(section: ini.Section, experiment: LoadExperiment) -> None:
    points, workload = experiment.points, experiment.workload
    chooses_path = {"bytes": any(point.bytes != PLAIN_REPLY_BYTES for point in points),
                    "work": any(point.work for point in points),
                    "path": experiment.path, "mix": workload.mix,
                    "requests": workload.request_file, "wait": workload.wait_s}
    choosers = [key for key, used in chooses_path.items() if used]
    if len(choosers) > 1:
        raise UsageError(f"{section[choosers[0]].origin}: {choosers[0]} chooses the path, and so "
                         f"does {choosers[1]}. Drop one of the two.")
    for server in experiment.servers:
        is_only_for_it = not (server.program.url or workload.has_routes or workload.wait_s)
        if choosers and server.protocol.path and not is_only_for_it:
            raise UsageError(f"{section[choosers[0]].origin}: {choosers[0]} chooses the path, and "
                             f"{server.name} has its own. Drop one of the two.")
        if server.listening.connect_to and not server.program.url:
            raise UsageError(f"connect_to is for a server that is given by its URL, and c10k "
                             f"starts {server.name} itself. Set it in the others' sections.")
    if experiment.budget_s and experiment.capacity_bound_s:
        raise UsageError(f"{section['budget'].origin}: a capacity comes from whole repeats. For "
                         "more precision, raise their number.")


def as_push(section: ini.Section, values: dict[str, Any]) -> PushExperiment:
    if not all(server.listening.push for server in values["servers"]):
        raise UsageError(f"{section['push'].origin}: some servers push and others do not, so "
                         "their figures cannot be compared. Set it for all.")
    is_search = section.word("rate") == "search"
    if section["rate"].by_default and not is_search:
        values["points"] = [dataclasses.replace(point, rate=MESSAGES_PER_S)
                            for point in values["points"]]
    if is_search or values["rates_are_shares"] or not values["points"][0].rate:
        raise UsageError(f"{section['rate'].origin}: push needs messages a second, such as 5.")
    experiment = PushExperiment(**values)
    experiment.points = list(dict.fromkeys(dataclasses.replace(point, active=point.connections)
                                           for point in experiment.points))
    experiment.figures = list(dict.fromkeys((MEASURES[name].in_push or MEASURES[name]).name
                                            for name in experiment.figures))
    return experiment


def kept_in_progress(section: ini.Section, points: list[Point], wait_s: float) -> list[Point]:
    """By Little's law that takes a rate of their number over the wait. It also takes some spare
    connections, or a late reply would hold up the next request."""
    origin = section["in_progress"].origin
    if not wait_s:
        raise UsageError(f"{origin}: it needs a wait, such as wait = 500ms.")
    if given := [key for key in ("connections", "active", "rate") if not section[key].by_default]:
        raise UsageError(f"{origin}: it chooses the connections and the rate by itself. "
                         f"Drop {listing(given)}.")
    if not all(point.in_progress for point in points):
        raise UsageError(f"{origin}: at least 1 request must be in progress.")
    counts = [point.in_progress + math.ceil(SPARE_SHARE * point.in_progress) for point in points]
    return [dataclasses.replace(point, connections=count, active=count,
                                rate=point.in_progress / wait_s)
            for point, count in zip(points, counts)]


def are_default(section: ini.Section, *keys: str) -> bool:
    return all(section[key].by_default for key in keys)


def as_search(section: ini.Section, values: dict[str, Any]) -> SearchExperiment:
    experiment = SearchExperiment(**values)
    experiment.sizes_connections = are_default(section, "connections", "active")
    experiment.needs_confirming = True
    experiment.sizes_window = section["duration"].by_default
    if not experiment.p99_bound_s:
        raise UsageError(f"{section['p99_bound'].origin}: a search needs a bound, such as 10ms.")
    if experiment.needed_rate:
        experiment.points = [dataclasses.replace(experiment.points[0], rate=experiment.needed_rate)]
    return experiment


def lets_idle_ones_close(section: ini.Section, chosen: list[Server], is_versus: bool) -> bool:
    """versus is not about holding connections, nor is an experiment that does not say how many."""
    are_plain = not any(each.listening.push or each.listening.websocket for each in chosen)
    holds_them = not is_versus and not section["connections"].by_default
    return are_plain and not holds_them and not section.text("reopen_idle")


def with_load(section: ini.Section, common: dict[str, Any], folder: Path,
              is_versus: bool) -> LoadExperiment:
    values = options.read(LoadExperiment, section) | common
    values["servers"] = listening_as_asked(section, common["servers"])
    values["workload"] = read_workload(section, values["servers"], folder)
    if lets_idle_ones_close(section, values["servers"], is_versus):
        values["workload"] = dataclasses.replace(values["workload"], reopen_idle=True)
    headers = values["workload"].headers
    if any(map(requests.asks_to_close, headers)):
        values["new_connection"] = True
        values["workload"] = dataclasses.replace(values["workload"], headers=[
            line for line in headers if not requests.asks_to_close(line)])
    if not section["in_progress"].by_default:
        values["points"] = kept_in_progress(section, values["points"], values["workload"].wait_s)
    values["rates_are_shares"] = section.read("rate", read_shares)
    values["finds_warm_ups"] = "auto" in section.word("warmup")
    if not values["points"][-1].slow_calls:
        values["slow_path"] = ""
    if len(values["workload"].mix) > 1:
        values["figures"].append(measures.COMMONEST_P99.name)
    if values["workload"].wait_s and section["figures"].by_default:  # the wait would hide every gap
        values["figures"] = ["cpu_us_per_request", "beyond_wait_p50_us", "beyond_wait_p99_us"]
    if all(server.listening.tls for server in values["servers"]):
        values["figures"].append(measures.HANDSHAKE.name)
    if is_versus:  # its checks do not depend on what a file wants drawn
        asked = [allowances.read(line) for line in values.get("allow", [])]
        values["figures"] += [measure.name for measure in [
            *ALWAYS_CHECKED, *(each.measure for each in asked)] if measure.name in MEASURES]
    values["long_sets"] = is_versus
    values["figures"] = list(dict.fromkeys(values["figures"]))

    experiment: LoadExperiment
    if any(server.listening.push for server in values["servers"]):
        experiment = as_push(section, values)
    elif section.word("rate") == "search":
        experiment = as_search(section, values)
    else:
        experiment = LoadExperiment(**values)
        duration = section["duration"]  # a file's was chosen for the file's own rate
        experiment.sizes_window = duration.by_default or (
            section["rate"].on_command_line and not duration.on_command_line)
        if is_versus:
            experiment.sizes_rate = section["rate"].by_default
            experiment.sizes_connections = are_default(section, "connections", "active")
    check_load(section, experiment)
    experiment = concealment.concealed(experiment)
    experiment.secrets = variables.digests(str(typed.dump(experiment)))
    return experiment


def build(path: Path, section: ini.Section, in_file: dict[str, Server],
          on_command_line: list[Server], is_versus: bool) -> Experiment:
    """`section` has every key of the table."""
    sweep, points = read_points(section)
    if section.text("bench"):
        chosen = section.read("models", read_wait_calls)
    else:
        chosen = read_servers(section, in_file, on_command_line)
    names = {normal(server.name): server.name for server in chosen}
    common: dict[str, Any] = dict(
        name=path.stem, title=section.text("title") or path.stem, sweep=sweep, points=points,
        servers=chosen, versus=read_versus(section, names), baseline=read_baseline(section, names))
    if section["connections"].on_command_line:
        common["fit"] = False
    if section.text("bench"):
        return BenchExperiment(**options.read(BenchExperiment, section) | common)
    if section.text("demo"):
        return DemoExperiment(**options.read(DemoExperiment, section) | common)
    return with_load(section, common, path.parent, is_versus)
