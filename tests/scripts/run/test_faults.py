"""c10k run with servers, pipes and files that misbehave: it says so, and loses nothing."""
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from c10k.analysis import results
from c10k.config import experiment_file
from c10k.host import launch
from c10k.run import admission, stop_rules
from c10k.run.executor import Executor
from c10k.run.measurer import Measurer
from harness import C10K, MOCK, ROOT, assert_clean, assert_refused, c10k, trials
from made_up import folder, record

MOCK_COMMAND = shlex.join(map(str, MOCK))


@pytest.mark.parametrize("command", [f"{MOCK_COMMAND} accepts-ten {{port}}",
                                     "sh -c 'exit 77' {port}"], ids=["hangs", "exits-77"])
@pytest.mark.slow
def test_a_users_server_without_a_figure_fails_the_run(tmp_path, experiment, command):
    done = c10k("run", experiment(connections=20, timeout="300ms"), "--server", f"mine={command}",
                "--out", tmp_path / "out")
    assert done.returncode == 1 and "Nothing was measured for mine" in done.stdout


def test_a_route_that_gets_501_is_unsupported(tmp_path, experiment):
    done = c10k("run", experiment(models="fork", path="/events"), "--out",
                tmp_path / "out")
    assert done.returncode == 1 and trials(tmp_path / "out")[0]["status"] == "unsupported"


@pytest.mark.slow
def test_a_server_that_a_wrapper_left_behind_is_measured_and_unlike_work_is_flagged(
        tmp_path, experiment):
    done = c10k("run", experiment(), "--out", tmp_path / "out", "--server",
                f"w=sh -c '({MOCK_COMMAND} large {{port}} &); sleep 1000'")
    [wrapped] = [each for each in trials(tmp_path / "out") if each["model"] == "w"]
    assert wrapped["server"]["cpu_us_per_request"] > 10 and wrapped["reply_bytes"] == 128_000
    assert "64 B to 125 KiB replies" in done.stdout
    for text in (done.stdout, (tmp_path / "out/plots/mine-p50_us.svg").read_text()):
        assert "The replies differ in size: w replies with 125 KiB" in text


@pytest.mark.slow
def test_a_share_of_the_rate_is_of_this_loads_capacity(tmp_path, experiment):
    assert c10k("run", experiment(path="/spin/500", rate="30%"), "--out",
                tmp_path / "out").returncode == 0
    assert trials(tmp_path / "out")[0]["settings"]["rate_per_s"] <= 600


@pytest.mark.slow
def test_resume_notices_that_the_program_changed(tmp_path, experiment):
    (script := tmp_path / "serve.sh").write_text(f'exec {MOCK_COMMAND} none "$1"\n')
    command = ["run", experiment("[server own]\ncommand = sh serve.sh {port} log", models="own"),
               "--out", tmp_path / "out", "--resume"]
    assert c10k(*command).returncode == 0
    (tmp_path / "log").write_text("a log may change")
    assert c10k(*command).returncode == 0
    script.write_text(script.read_text() + "# edited\n")
    assert_refused(c10k(*command), "program of own has changed")


@pytest.mark.slow
def test_a_command_may_build_its_own_program(tmp_path, experiment):
    (tmp_path / "source").write_text(f'exec {MOCK_COMMAND} none "$1"\n')
    assert c10k("run", experiment("[server own]\ncommand = sh -c 'cp source s.sh; sh s.sh {port}'",
                                  models="own", repeats=2), cwd=tmp_path).returncode == 0


@pytest.mark.slow
def test_a_slow_server_that_keeps_up_loses_no_rate_to_the_turns(tmp_path, experiment):
    c10k("run", experiment(f"[server slow]\ncommand = {MOCK_COMMAND} slow {{port}}", rate=50,
                           connections=24, arrivals="uniform", duration="200ms"),
         "--out", tmp_path / "out")
    [slow] = [each for each in trials(tmp_path / "out") if each["model"] == "slow"]
    assert slow["rate_per_s"] == pytest.approx(50, rel=1e-3)


@pytest.mark.slow
def test_each_remedy_can_be_typed_where_it_is_given(tmp_path, experiment):
    command = ["run", experiment(f"[server v]\ncommand = {MOCK_COMMAND} varies {{port}}",
                                 models="v")]
    assert "use --any-body" in c10k(*command, cwd=tmp_path).stderr
    assert c10k(*command, "--any-body", "--out", tmp_path / "out").returncode == 0
    assert_clean(trials(tmp_path / "out")[0])
    assert "--any-body" in (tmp_path / "out/report.md").read_text()


@pytest.mark.parametrize("models", ["mute", "mute, epoll-lt", "epoll-lt, mute, poll"])
def test_a_server_that_never_listens_is_waited_for_once(monkeypatch, experiment, models):
    waits, wait = [], launch.wait_until_listening

    def briefly(process, host, port, timeout_s, unix_path=""):
        if port:
            waits.append(port)
        return wait(process, host, port, 0.05 if port else timeout_s)
    monkeypatch.setattr(launch, "wait_until_listening", briefly)
    chosen = experiment_file.load([str(experiment(
        "[server mute]\ncommand = sh -c 'sleep 60' {port}", models=models, repeats=3,
        baseline=models.split(",")[0]))], experiment_file.Overrides())
    measurer = Measurer(Executor(), admission.check(chosen, Executor(), print))
    planned = stop_rules.missing_sets(results.make_outcome(chosen[0], []))
    records = [record for each in planned for record in measurer.measure(each)]
    assert len(waits) == 1 and len(records) == 3 * len(chosen[0].servers)
    assert {each.model for each in records if each.broke} == {"mute"}


def test_a_reader_that_leaves_costs_no_report(tmp_path, experiment):
    with subprocess.Popen([C10K, "run", experiment(), "--out", tmp_path / "out"],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0 and (tmp_path / "out/report.html").exists()


@pytest.mark.parametrize("limit, name", [(100, "summary.csv"), (8000, "plots/")])
def test_a_write_that_fails_names_its_file(tmp_path, limit, name):
    done = c10k("report", folder(tmp_path, [record("a", 1)]), under=["prlimit", f"--fsize={limit}"])
    assert done.returncode == 1 and name in done.stderr and len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("name", ["trials.jsonl", "environment.json"])
@pytest.mark.slow
def test_huge_or_deep_files_get_a_quick_refusal(tmp_path, name):
    out = folder(tmp_path, [record("a", 1)])
    (out / name).write_text("[" * 100_000 + "\n" + json.dumps(record("a", 1)))
    assert_refused(c10k("report", out), name)
    with open(out / name, "wb") as file:
        file.truncate(4 << 30)
    assert_refused(c10k("report", out), name, "MiB")


@pytest.mark.slow
@pytest.mark.parametrize("start, version, edits, refusal", [
    ("-m app", "", False, "cannot see all"), ("-m app", "version = cksum mock.py", False, ""),
    ("-m app", "version = cksum mock.py", True, "differs"), ("app.py", "", False, ""),
    ("app.py", "", True, "mock.py")])
def test_a_users_server_is_resumed_only_if_it_is_known_to_be_the_same(tmp_path, experiment, start,
                                                                      version, edits, refusal):
    mock = Path(shutil.copy(ROOT / "tests/mock_traits.py", tmp_path / "mock.py"))
    (tmp_path / "app.py").write_text("import mock")
    file = experiment(f"[server a]\ncommand = {sys.executable} {start} none {{port}}\n{version}",
                      models="", duration="1s")
    assert c10k("run", file, "--out", "out", cwd=tmp_path).returncode == 0
    if edits:
        mock.write_text(mock.read_text() + "\n")
    done = c10k("run", file, "--out", "out", "--resume", cwd=tmp_path)
    assert done.returncode == (2 if refusal else 0) and refusal in done.stderr
