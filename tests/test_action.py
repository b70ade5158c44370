"""The GitHub Action's steps, on repositories as actions/checkout leaves them."""
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from harness import ROOT, run

pytestmark = pytest.mark.slow

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
GIT = {"GIT_CONFIG_COUNT": "3", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "test",
       "GIT_CONFIG_KEY_1": "user.email", "GIT_CONFIG_VALUE_1": "test@localhost",
       "GIT_CONFIG_KEY_2": "protocol.file.allow", "GIT_CONFIG_VALUE_2": "always"}
# It notes what each side was built from, and serves with the trait that the library names.
BUILD = f"""cat own other library/trait | xargs >>"$RUNNER_TEMP/built"
echo "exec {sys.executable} {ROOT}/tests/mock_service.py $(cat library/trait)" '$1' >serve"""
OPTIONS = "--rate 200 --warmup 20ms\n--budget 3s -H 'X-Note: $(touch ran) two words'"


def git(folder, *words):
    return run("git", "-C", folder, *words, env=os.environ | GIT, check=True).stdout.strip()


def commit(folder, **files):
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "change")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def pull_request(tmp_path):
    """Its branch moves a submodule to a version that fails. Main has moved on since it began."""
    library, origin = tmp_path / "library", tmp_path / "origin"
    for folder in (library, origin):
        git(tmp_path, "init", "--initial-branch", "main", folder)
        git(folder, "config", "uploadpack.allowAnySHA1InWant", "true")
    commit(library, trait="none")
    git(origin, "submodule", "add", f"file://{library}", "library")
    base = commit(origin, own="before", other="before")
    git(origin, "checkout", "-b", "change")
    commit(library, trait="errors")
    git(origin / "library", "pull")
    head = commit(origin, own="after")
    git(origin, "checkout", "--recurse-submodules", "main")
    commit(origin, other="after")
    git(origin, "checkout", "-b", "merge")
    git(origin, "merge", "--no-ff", "-m", "merge", "change")
    return {"github.event.pull_request.base.sha": base, "github.event.pull_request.head.sha": head}


def checked_out(tmp_path, branch):
    git(tmp_path, "clone", "--depth", "1", "--branch", branch, "--recurse-submodules",
        "--shallow-submodules", f"file://{tmp_path}/origin", "workspace")
    return tmp_path / "workspace"


def act(workspace, event, **inputs):
    """The steps' exit statuses, and the result folder."""
    temporary = workspace.parent
    values = event | {f"inputs.{name}": inputs.get(name, about.get("default"))
                      for name, about in ACTION["inputs"].items()}
    environment = os.environ | GIT | {
        "GITHUB_ACTION_PATH": str(ROOT), "RUNNER_TEMP": str(temporary),
        "GITHUB_STEP_SUMMARY": str(temporary / "summary"),
        "GITHUB_OUTPUT": str(temporary / "output")}
    statuses = []
    (temporary / "output").write_text("results=\n")
    for step in ACTION["runs"]["steps"]:
        own = {name: re.sub(r"\$\{\{ (\S+) }}", lambda match: values.get(match[1], ""), text)
               for name, text in step.get("env", {}).items()}
        statuses.append(subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]],
                                       cwd=workspace, env=environment | own).returncode)
    return statuses, Path((temporary / "output").read_text().splitlines()[-1].partition("=")[2])


def failed_trials(results):
    [check] = [each for each in json.loads((results / "gate.json").read_text())["checks"]
               if each["measure"] == "failed_trials"]
    return check["value"]


def test_it_compares_a_merge_with_its_first_parent_and_runs_twice(tmp_path, pull_request):
    workspace = checked_out(tmp_path, "merge")
    inputs = {"server": "sh serve {port}", "build": BUILD}
    failing, first = act(workspace, pull_request, options=OPTIONS, **inputs)
    assert failing == [0, 1] and (tmp_path / "summary").read_text().startswith("**FAIL")
    assert (tmp_path / "built").read_text() == "before after none\nafter after errors\n"
    assert not (workspace / "ran").exists()

    _, second = act(workspace, pull_request, options=f"{OPTIONS} --status 2xx,503", **inputs)
    assert failed_trials(first) == 2 and failed_trials(second) == 0


@pytest.mark.parametrize("branch, has_event, base, built", [
    ("change", True, "", "before before none"), ("main", False, "", "before before none"),
    ("merge", True, "change", "after before errors")])
def test_the_base_of_other_commits(tmp_path, pull_request, branch, has_event, base, built):
    statuses, _ = act(checked_out(tmp_path, branch), pull_request if has_event else {}, base=base,
                      server="sh serve {port}", build=BUILD, options="--no-such-option")
    assert statuses == [0, 2] and (tmp_path / "built").read_text().splitlines()[0] == built


@pytest.mark.parametrize("branch, build", [("main", BUILD), ("merge", "false")])
def test_a_job_that_cannot_judge_the_change_exits_2(tmp_path, pull_request, branch, build):
    """The first is how pull_request_target checks out."""
    statuses, _ = act(checked_out(tmp_path, branch), pull_request, server="sh serve {port}",
                      build=build, options=OPTIONS)
    assert statuses == [0, 2] and not (tmp_path / "summary").exists()
