"""The two promises: released names keep working, and released files keep opening.

tests/released has a folder for each format version, written by that release. Never edit one.
"""
import csv
import json
import re
import shlex
import shutil
import statistics

import pytest

from c10k.data import concealment, folder, typed
from c10k.data.measures import MEASURES
from c10k.host import machine
from c10k.values import secrets, variables
from harness import PLAIN, ROOT, c10k, model, round_trip, run, trials

V1 = ROOT / "tests/released/v1"
NAMES = json.loads((V1 / "names.json").read_text())
REMOVED = {"--earlier", "--strict"}  # each has its upgrade step in CHANGELOG.md


def fields(value, prefix=""):
    """Every path to a value in it, such as server.cpu_percent."""
    if isinstance(value, list):
        return {name for each in value for name in fields(each, prefix)}
    if not isinstance(value, dict):
        return set()
    return {name for key, each in value.items()
            for name in {prefix + key} | fields(each, f"{prefix}{key}.")}


def rows(path):
    return list(csv.DictReader((path / "summary.csv").read_text().splitlines()))


def flags(*command):
    done = run(*command, "--help")
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"(?<![\w-])--?\w[\w-]*", done.stdout))


@pytest.mark.slow
def test_every_command_flag_and_name_is_still_there():
    for command, released in NAMES["commands"].items():
        assert set(released) - REMOVED <= flags(PLAIN / "c10k", command)
    for path, released in NAMES["programs"].items():
        assert set(released) <= flags(PLAIN / path)
    assert set(NAMES["listed"]) <= set(c10k("list").stdout.split())
    assert set(NAMES["lessons"]) <= set(c10k("lesson").stdout.split())


def test_every_route_still_answers():
    with model("epoll-lt") as server, server.connect() as client:
        for route in NAMES["routes"]:
            assert round_trip(client, route).startswith(b"HTTP/1.1 200")
        assert set(NAMES["stats"]) <= set(server.stats())


FOLDERS = sorted(path.parent.name for path in V1.glob("*/environment.json"))
ESTIMATED = ("_low", "_high", "rough", "disturbed")  # columns that follow the estimator
# Version 1 gave these to every kind of experiment.
FILLERS = {"timer": "own", "arrivals": "poisson", "warmup_s": 0.15, "timeout_s": 2}


def is_empty(value):
    return all(map(is_empty, value.values())) if isinstance(value, dict) else not value


def assert_kept(stored, read):
    if isinstance(stored, dict):
        for key, value in stored.items():
            if key == "twin":  # a second process of the baseline, which is not counted
                continue
            if key in ("command", "prepare", "version", "try") and isinstance(value, list):
                assert read[key] == secrets.in_command(value)
            elif key == "command":
                assert read[key] == concealment.command_line(shlex.split(value))
            elif key in ("versions", "rerun"):
                assert read[key].keys() == value.keys()
            elif key in read:
                assert_kept(value, read[key])
            else:
                assert is_empty(value) or FILLERS[key] == value, key
    elif isinstance(stored, list):
        for pair in zip(stored, read, strict=True):
            assert_kept(*pair)
    elif isinstance(read, str):
        assert read == stored or variables.filled(read) == stored
    else:
        assert stored == read


def from_trials(records, row, column):
    """A figure that version 1 took from merged histograms, or from only some of the sets."""
    name = column.removesuffix("_min").removesuffix("_max")
    values = [MEASURES[name].of(each) for each in records
              if (each.model, each.x) == (row["model"], float(row["x"]))
              and not each.repeated and not each.long_lived]
    values = [value for value in values if value is not None]
    mean = statistics.geometric_mean if min(values) else statistics.fmean
    return {"": mean, "_min": min, "_max": max}[column.removeprefix(name)](values)


@pytest.mark.parametrize("name", FOLDERS)
def test_a_released_folder_opens_whole(tmp_path, name):
    out = shutil.copytree(V1 / name, tmp_path / name)
    assert c10k("report", out).returncode == 0 and list(out.glob("plots/*.svg"))
    for file in ("environment.json", "trials.jsonl"):
        assert (out / file).read_bytes() == (V1 / name / file).read_bytes()
    released, now = rows(V1 / name), rows(out)
    records, _ = folder.read_trials(out)
    assert len(now) == len(released)
    for old, new in zip(released, now):
        assert set(old) <= set(new)
        assert set(old.pop("lower_bound").split()) <= set(new["lower_bound"].split())
        for column, value in old.items():
            if value == new[column] or column.endswith(ESTIMATED):
                continue
            if column.removesuffix("_min").removesuffix("_max") in MEASURES:
                assert float(new[column]) == pytest.approx(from_trials(records, old, column), 1e-5)
            elif column.startswith("capacity_per_s"):  # which is no more than was answered
                assert 0.9 * float(value) < float(new[column]) < float(value)
            else:
                assert float(new[column]) == pytest.approx(float(value), rel=1e-5), column

    # Nothing is dropped on the way through the types.
    for stored, record in zip(trials(out), [each for each in records if not each.repeated],
                              strict=True):
        assert_kept(stored, typed.dump(record))
    assert_kept(json.loads((out / "environment.json").read_text()),
                typed.dump(folder.read_environment(out)))


@pytest.mark.parametrize("name", ["paired", "versus", "capacity", "push", "mix", "twins", "gate",
                                  "logged"])
def test_a_released_folder_has_all_its_findings(tmp_path, name):
    def findings_in(path):
        return {(each["model"], each["measure"], each.get("request"), each["x"]):
                set(each) - {"twin", "longer"}
                for each in json.loads((path / "findings.json").read_text())
                if not each.get("twin")}
    out = shutil.copytree(V1 / name, tmp_path / name)
    c10k("report", out)
    released, now = findings_in(V1 / name), findings_in(out)
    assert all(keys <= now[finding] for finding, keys in released.items()) and released


def test_a_released_gate_with_a_long_set_is_judged_on_all_its_sets(tmp_path):
    out = shutil.copytree(V1 / "gate", tmp_path / "gate")
    assert c10k("report", out).returncode == 0
    released, now = (json.loads((path / "gate.json").read_text()) for path in (V1 / "gate", out))
    assert set(released) <= set(now) and now["covered"] == released["covered"]
    checked = {each["measure"] for each in now["checks"]}
    assert {"cpu_us_per_request", "p50_us", "rss_bytes"} <= checked


@pytest.mark.slow
def test_a_released_file_with_requests_and_a_budget_runs(tmp_path):
    assert c10k("run", "logged.ini", "--out", tmp_path, cwd=V1).returncode == 0
    before, now = (folder.read_environment(path).experiments for path in (V1 / "logged", tmp_path))
    assert before == now and len(trials(tmp_path)[0]["by_request"]) == 3


@pytest.mark.slow
def test_a_released_workload_file_runs_as_it_did(tmp_path):
    assert c10k("run", "workload.ini", "--out", tmp_path, cwd=V1).returncode == 0
    before, now = (folder.read_environment(path).experiments for path in (V1 / "mix", tmp_path))
    assert before == now and fields(trials(V1 / "mix")) <= fields(trials(tmp_path))


def test_a_released_experiment_file_writes_every_released_field(tmp_path):
    assert c10k("run", "small.ini", "--out", tmp_path, cwd=V1).returncode == 0
    assert fields(trials(V1 / "run")) <= fields(trials(tmp_path))
    released, now = (fields(json.loads((path / "environment.json").read_text()))
                     for path in (V1 / "run", tmp_path))
    assert released - now == {"experiments.timer"}  # only c10k-waitbench has one
    assert [(row["model"], row["x"]) for row in rows(tmp_path)] == [
        (row["model"], row["x"]) for row in rows(V1 / "run")]


@pytest.mark.slow
def test_a_released_folder_resumes_and_compares(tmp_path):
    out = shutil.copytree(V1 / "run", tmp_path / "out")
    environment = json.loads((out / "environment.json").read_text())
    environment["machine"] = typed.dump(machine.describe())  # resuming needs the same machine
    (out / "environment.json").write_text(json.dumps(environment))
    kept = "".join((out / "trials.jsonl").read_text().splitlines(keepends=True)[:7])
    (out / "trials.jsonl").write_text(kept)

    done = c10k("run", "small.ini", "--out", out, "--resume", cwd=V1)
    assert done.returncode == 0, done.stderr
    assert (out / "trials.jsonl").read_text().startswith(kept) and len(trials(out)) == 12
    done = c10k("compare", V1 / "run", out, "--out", tmp_path / "compared")
    assert done.returncode == 0 and all(name in done.stdout for name in ("poll", "two workers"))
