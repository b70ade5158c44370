"""What was asked is what is measured, and no file is lost or left."""
import os
import random
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from c10k.config import experiment_file, servers
from c10k.host import limits
from c10k.run import trial
from c10k.run.load import Load
from c10k.values import variables
from harness import MOCK as FAULTY
from harness import C10K, ROOT, assert_refused, c10k, eventually, trials
from made_up import folder, record

MOCK = f"{sys.executable} {ROOT}/tests/mock_traits.py"


@pytest.fixture
def temporary():
    """A TMPDIR that a server can enter as another user."""
    with tempfile.TemporaryDirectory(prefix="a b") as path:
        os.chmod(path, 0o755)
        yield Path(path)


@pytest.mark.parametrize("options", [["--path", "/search"], ["--work", "10us"],
                                     ["--mix", "1:/a,1:/b"]], ids=str)
def test_a_urls_path_is_not_overruled(options):
    assert_refused(c10k("run", "--server", "a=http://127.0.0.1:1/health", *options, "--dry-run"),
                   "a has its own")


@pytest.mark.parametrize("options", [
    ["--push", "sse", "--body-bytes", "2M"], ["--push", "sse", "--mix", "1:/a,1:/b"],
    ["--push", "sse", "--rate", "1..5"], ["--websocket", "-X", "PUT"]], ids=str)
def test_what_the_generator_would_refuse_is_refused_before_any_trial(options):
    assert_refused(c10k("run", *options, "--dry-run"))


@pytest.mark.filterwarnings("ignore::c10k.errors.Ambiguous")
@pytest.mark.parametrize("line, sent", [
    ("Accept: a=1 ;b=2", "Accept: a=1 ;b=2"), ("Accept: order #42", "Accept: order #42"),
    ("Accept: a ; q=1", "Accept: a ; q=1"), ("Accept: a  # why", "Accept: a")])
def test_a_header_in_a_file_is_whole(experiment, line, sent):
    file = experiment(headers=f"Host: h\n  {line}\n  Timeout: 5")
    [loaded] = experiment_file.load([str(file)], experiment_file.Overrides())
    assert list(map(variables.filled, loaded.workload.headers)) == ["Host: h", sent, "Timeout: 5"]


def test_a_speed_that_may_be_bits_is_refused(experiment):
    assert_refused(c10k("run", experiment(slow_clients=1, slow_read="1Mb/s")), "bits or bytes")


def test_push_has_one_default_rate():
    asked = experiment_file.Overrides(experiment_file.preset({"push": "sse", "models": "poll"}))
    assert experiment_file.from_options("versus", asked).points[0].rate == 1


@pytest.mark.slow
def test_versus_measures_a_server_that_closes_idle_connections(tmp_path):
    both = [f"{name}={MOCK} closes-idle {{port}}" for name in "ab"]
    options = ["--warmup", "400ms", "--budget", "2s", "--connections", 100, "--active", 10]
    assert c10k("versus", *both, *options, "--out", tmp_path / "out").returncode == 0
    assert all(each["connections"]["ended"]["idle"] > 0 for each in trials(tmp_path / "out"))


@pytest.mark.slow
def test_the_body_is_read_once(tmp_path, experiment, monkeypatch):
    monkeypatch.setenv("REQUEST_LOG", str(tmp_path / "log"))
    (tmp_path / "body").write_text("first")
    (tmp_path / "serve").write_text(f"printf later >body; exec {MOCK} none $1")
    file = experiment("[server a]\ncommand = sh serve {port}", models="", body="body", repeats=2)
    assert c10k("run", file, "--out", tmp_path / "out").returncode == 0
    assert "first" in (tmp_path / "log").read_text()
    assert "later" not in (tmp_path / "log").read_text()
    assert_refused(c10k("run", file, "--out", tmp_path / "out", "--resume"), "differs")


@pytest.mark.slow
def test_a_settings_file_may_not_change_and_a_log_may(tmp_path, experiment):
    for name in ("settings.json", "events"):
        (tmp_path / name).write_text("1")
    (tmp_path / "serve").write_text(f"echo $1 >>$3; exec {MOCK} none $1")
    file = experiment("[server a]\ncommand = sh serve {port} settings.json events", models="",
                      repeats=2)
    done = c10k("run", file, "--out", tmp_path / "out")
    assert done.returncode == 0 and "events changed when a server first ran" in done.stderr
    assert c10k("run", file, "--out", tmp_path / "out", "--resume").returncode == 0
    (tmp_path / "settings.json").write_text("2")
    assert_refused(c10k("run", file, "--out", tmp_path / "out", "--resume"), "settings.json")


@pytest.mark.parametrize("workload, key", [({"mix": ["1:/a", "1:/b"]}, "mix"),
                                           ({"body": "b", "body_digest": "1"}, "body")])
def test_runs_under_different_loads_are_not_judged(tmp_path, workload, key):
    draw = random.Random(1)
    for name, cpu, own in (("a", 1, {}), ("b", 5, workload)):
        folder(tmp_path / name, [record("m", 100, repeat, cpu * draw.uniform(1, 1.01))
                                 for repeat in range(1, 7)], workload=own)
    done = c10k("compare", "a", "b", "--fail-on-regression", cwd=tmp_path)
    assert done.returncode == 3 and f"not judged, because the runs differ in {key}" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_no_temporary_file_outlives_a_run(tmp_path, experiment, temporary, number):
    file = experiment(models="nginx", tls="yes", duration="60s")
    with subprocess.Popen(["env", "--default-signal=HUP", C10K, "run", file, "--out", "out"],
                          cwd=tmp_path,
                          env=os.environ | {"TMPDIR": str(temporary)}) as process:
        eventually(lambda: list(temporary.glob("*/*/key.pem")), timeout=50)
        process.send_signal(number)
    eventually(lambda: not any(temporary.iterdir()))


@pytest.mark.slow
def test_an_edited_script_is_kept_and_the_others_are_drawn_again(tmp_path):
    out = folder(tmp_path / "out", [record(name, 100) for name in "ab"])
    c10k("report", out)
    edited, other = sorted((out / "plots").glob("test-*.gp"))[:2]
    text = edited.read_text().replace("TITLE = ", "TITLE = 'mine' # ")
    edited.write_text(text)
    other.with_suffix(".svg").write_text("stale")
    for _ in range(2):
        assert edited.name in c10k("report", out).stderr and edited.read_text() == text
    assert other.with_suffix(".svg").read_text() != "stale"


@pytest.mark.slow
def test_nginx_listens_on_a_socket_whose_path_has_a_space(tmp_path, experiment, temporary):
    done = c10k("run", experiment(models="nginx", unix="yes"), "--out", tmp_path / "out",
                env=os.environ | {"TMPDIR": str(temporary)})
    assert done.returncode == 0 and trials(tmp_path / "out")[0]["requests"]["completed"] > 0


@pytest.mark.parametrize("refusals, named", [([3, 4], True), ([3, 3], False)])
def test_a_limit_on_tasks_is_named_only_if_it_refused_one(monkeypatch, refusals, named):
    """The control group's count is a stand-in."""
    monkeypatch.setattr(limits, "refused_tasks", lambda: {"pids.max is 2,048": refusals.pop(0)})
    server = servers.from_option(f"a={shlex.join(map(str, FAULTY))} accepts-ten {{port}}")
    found = trial.run(trial.TrialSpec(server, Load(connections=20, timeout_s=0.3)))
    assert found.status == "limit" and ("pids.max is 2,048" in found.reason) == named
