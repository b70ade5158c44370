"""c10k run: nothing is lost, nothing is left behind, and one failure stops nothing."""
import dataclasses
import json
import os
import shlex
import signal
import subprocess

import pytest

from c10k.config import servers
from c10k.host import launch, machine
from c10k.host.process import TrialError
from c10k.run import generator, trial
from c10k.run.load import Load, Target
from harness import (C10K, MOCK, assert_clean, assert_refused, c10k, eventually, marked_processes,
                     run, trials)

MOCK_COMMAND = shlex.join(map(str, MOCK))


def test_a_run_writes_a_whole_folder(tmp_path):
    done = c10k("run", "--models", "poll,EPOLL_LT", "--connections", "20,50", "--repeats", 2,
                "--duration", "100ms", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [out] = (tmp_path / "results").iterdir()
    records = trials(out)
    assert sorted((r["model"], r["connections"]["verified"], r["repeat"]) for r in records) == [
        (name, count, repeat) for name in ("epoll-lt", "poll") for count in (20, 50)
        for repeat in (1, 2)]
    assert all(r["server_command"].startswith("c10k-") and "-r 1000" in r["load_command"]
               and r["server"]["cpu_percent"] > 0 for r in records)
    assert len(list(out.glob("plots/*.svg"))) == len(list(out.glob("plots/*.png"))) == 9
    assert (out / "report.html").read_text().count("data:image/svg+xml") == 9
    assert "CPU share" in done.stdout and out.name in done.stdout and "\033" not in done.stdout
    assert_refused(c10k("run", "--out", out), "not empty")
    assert trials(out) == records


def test_own_servers_and_one_that_fails(tmp_path, experiment):
    script = tmp_path / "serve"
    script.write_text(f'#!/bin/sh\n{MOCK_COMMAND} none "$1"\n')
    script.chmod(0o755)
    path = experiment("[server Beside]\ncommand = ./serve {port}")
    done = c10k("run", path, "--out", tmp_path / "out",
                "--server", "broken=sh -c 'echo no licence; exit 3' {port}",
                "--server", f"wrong={MOCK_COMMAND} varies {{port}}")
    records = {record["model"]: record for record in trials(tmp_path / "out")}
    assert done.returncode == 1 and "no licence" in done.stderr
    assert_clean(records["epoll-lt"])
    assert_clean(records["Beside"])
    assert records["Beside"]["server"]["processes"] == 2
    assert records["broken"]["status"] == records["wrong"]["status"] == "failed"
    assert records["broken"]["server_output"] is None
    assert "no licence" not in (tmp_path / "out/report.html").read_text()


def test_refused_io_uring_is_unsupported_and_the_rest_finish(tmp_path, experiment):
    done = c10k("run", experiment(models="uring, poll"), "--out", tmp_path / "out", under=[
        "strace", "-f", "-o", "/dev/null", "--seccomp-bpf", "-e", "trace=io_uring_setup",
        "-e", "inject=io_uring_setup:error=EPERM"])
    records = {record["model"]: record for record in trials(tmp_path / "out")}
    assert done.returncode == 0
    assert records["uring"]["status"] == "unsupported"
    assert "not permitted" in records["uring"]["reason"]
    assert records["uring"]["latency_us"]["p50"] is None
    assert_clean(records["poll"])


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_its_trials_leaves_no_process_and_resumes(tmp_path, experiment, number):
    stubborn = f"trap '' TERM; setsid sleep 600 & {MOCK_COMMAND} none {{port}}"
    path = experiment(f"[server stubborn]\ncommand = sh -c \"{stubborn}\"", models="stubborn",
                      repeats=2, duration="700ms")
    command, out = ["run", path, "--out", tmp_path / "out"], tmp_path / "out"
    with subprocess.Popen([C10K, *command], env=os.environ | {"MARK": str(tmp_path)},
                          stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: (out / "trials.jsonl").exists() and trials(out), 60)
        eventually(lambda: len(marked_processes(tmp_path)) >= 6)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    if number != signal.SIGKILL:
        assert process.returncode == 130 and not marked_processes(tmp_path)
    eventually(lambda: not marked_processes(tmp_path))
    kept = (out / "trials.jsonl").read_bytes()
    with open(out / "trials.jsonl", "ab") as file:
        file.write(kept[:100])
    assert "half written" in c10k("report", out).stderr
    assert c10k(*command, "--resume").returncode == 0
    assert (out / "trials.jsonl").read_bytes().startswith(kept)
    assert [record["repeat"] for record in trials(out)] == [1, 2]


@pytest.mark.slow
def test_a_full_disk_loses_no_finished_trial(tmp_path, experiment):
    command = ["run", experiment(repeats=6), "--out", tmp_path / "out"]
    done = c10k(*command, under=["prlimit", "--fsize=9000"])
    assert done.returncode == 1 and "too large" in done.stderr and "--resume" in done.stderr
    kept = trials(tmp_path / "out")
    assert len(kept) < 6 and (tmp_path / "out/trials.jsonl").read_text().endswith("}\n")
    assert c10k(*command, "--resume").returncode == 0
    assert trials(tmp_path / "out")[:len(kept)] == kept and len(trials(tmp_path / "out")) == 6


@pytest.mark.slow
def test_resume_refuses_another_experiment_or_machine(tmp_path, experiment):
    command = ["run", experiment(), "--out", tmp_path / "out", "--resume"]
    assert c10k(*command).returncode == 0
    assert_refused(c10k(*command, "--duration", "1s"), "experiment differs")
    file = tmp_path / "out/environment.json"
    environment = json.loads(file.read_text())
    environment["machine"]["kernel"] = "2.4.6"
    file.write_text(json.dumps(environment))
    assert_refused(c10k(*command), "machine differs", "2.4.6")


@pytest.mark.slow
def test_two_runs_at_once_share_no_folder_and_no_port(tmp_path, experiment):
    path = experiment(f"[server mock]\ncommand = {MOCK_COMMAND} none {{port}}", duration="1s")
    runs = [subprocess.Popen([C10K, "run", path], cwd=tmp_path) for _ in range(2)]
    first = eventually(lambda: list(tmp_path.glob("results/*/environment.json")))[0].parent
    assert_refused(c10k("run", path, "--out", first, "--resume"), "another run")
    assert [process.wait(60) for process in runs] == [0, 0]
    assert [len(trials(out)) for out in (tmp_path / "results").iterdir()] == [2, 2]


def test_a_reserved_port_is_not_given_out_again(monkeypatch):
    monkeypatch.setattr("random.SystemRandom.sample", lambda _, ports, count: ports[:count])
    with launch.reserved_port() as first, launch.reserved_port() as second:
        assert first != second


def test_one_usable_cpu(tmp_path, experiment):
    done = c10k("run", experiment(), "--out", tmp_path / "out",
                under=["taskset", "-c", max(os.sched_getaffinity(0))])
    [record] = trials(tmp_path / "out")
    assert_clean(record)
    assert record["generator"]["pacing"] == "sleep" and "share a core" in done.stderr
    assert "share a core" in (tmp_path / "out/plots/mine-p50_us.svg").read_text()


@pytest.mark.slow
def test_a_decimal_comma_locale_changes_no_file(tmp_path, experiment):
    run("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8")
    german = os.environ | {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    assert run("printf", "%.1f", "2", env=german).stdout == "2,0"
    out = tmp_path / "out"
    assert c10k("run", experiment(rate="200.5"), "--out", out, env=german).returncode == 0
    drawn = [out / "summary.csv", out / "plots/mine-p50_us.svg"]
    before = [file.read_text() for file in drawn]
    assert trials(out)[0]["settings"]["rate_per_s"] == 200.5 and ",200.5," in before[0]
    assert c10k("report", out).returncode == 0 and [file.read_text() for file in drawn] == before


@pytest.mark.parametrize("name", servers.real_systems())
@pytest.mark.slow
def test_a_real_system_serves_the_same_bytes_as_an_ordinary_user(name):
    server, cpu = servers.find(name), machine.choose_cpus().server
    try:
        with launch.serving(server, [cpu], 50) as serving:
            record = generator.run(
                Load(connections=50, active=5, rate=200, duration_s=0.3, timeout_s=20),
                Target(server, serving.port), [cpu])
            assert machine.field(f"/proc/{serving.process.pid}/status", "Uid").split()[0] != "0"
            assert os.sched_getaffinity(serving.process.pid) == {cpu}
    except TrialError as error:
        optional = name == "java-virtual" or not os.environ.get("CI")
        assert error.status == "unsupported" and optional, error.output
        pytest.skip(error.reason)
    assert_clean(dataclasses.asdict(record))
    assert "Hello from c10k" in server.protocol.expect
    assert any(map(str.isdigit, launch.version(server)))


def test_a_missing_system_is_unsupported_with_how_to_get_it(tmp_path, experiment):
    path = experiment("[server gone]\ncommand = gone {port}\ninstall = Ask for gone.")
    assert c10k("run", path, "--out", tmp_path / "out").returncode == 0
    [record] = [each for each in trials(tmp_path / "out") if each["model"] == "gone"]
    assert record["status"] == "unsupported" and "Ask for gone." in record["reason"]


def test_a_burn_in_is_several_small_trials_before_the_one_that_counts(monkeypatch):
    records, generate = [], generator.run

    def kept(*arguments):
        records.append(generate(*arguments))
        return records[-1]
    monkeypatch.setattr(generator, "run", kept)
    server = servers.find("epoll-lt")
    server = dataclasses.replace(server, program=dataclasses.replace(server.program, burn_in_s=0.4))
    record = trial.run(trial.TrialSpec(
        server, Load(connections=30, rate=100, duration_s=0.2)))
    assert [each.connections.active for each in records] == [8, 8, 30]
    assert all(each.requests.completed > 0 for each in records)
    assert record.requests == records[-1].requests
