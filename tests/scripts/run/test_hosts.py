"""c10k run --hosts, over real ssh and MPI between network namespaces."""
import json
import shlex
import subprocess

import pytest

import lab as labs
from c10k.run import cluster
from harness import C10K, assert_clean, assert_refused, eventually, trials

STEADY = {"arrivals": "uniform", "connections": 40, "rate": 400, "timeout": "300ms"}


@pytest.fixture
def lab(tmp_path):
    with labs.built(tmp_path) as built:
        yield built


def command(lab, *arguments, **hosts_keys):
    return [*map(str, [*lab.on("desk"), C10K, "run", *arguments, "--out", lab.folder / "out",
                       "--hosts", lab.hosts_file(**hosts_keys)])]


def finish(words):
    return subprocess.run(words, capture_output=True, text=True, timeout=200)


def start(words):
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def await_window(lab):
    """The peers of the server, once both generator hosts are connected."""
    def peers():
        lines = lab.sh("alpha", "ss -Htnp state established | grep c10k-epoll || true").splitlines()
        return len(lines) == 40 and [line.split()[3].rpartition(":")[0] for line in lines]
    return eventually(peers, 90)


@pytest.mark.slow
def test_three_hosts_give_one_result_folder(lab, experiment):
    lab.sh("gamma", "ip address add 10.77.0.33/32 dev lo")
    with start(command(lab, experiment(**STEADY, duration="3s", path="/spin/500"),
                       gamma="source = 10.77.0.33")) as process:
        assert sorted(await_window(lab)) == ["10.77.0.2"] * 20 + ["10.77.0.33"] * 20
        [listener] = lab.sh("alpha", "ss -Hltnp | grep c10k-epoll").splitlines()
        assert listener.split()[3].startswith("10.77.0.1:")
        ticks = "awk '{print $14 + $15}' /proc/$(pgrep c10k-load)/stat"
        before, after = map(int, lab.sh("alpha", f"{ticks}; sleep 1; {ticks}").split())
        assert after - before < 15, "the waiting rank spins"
        assert process.wait(100) == 0, process.stderr.read()
    [record] = trials(lab.folder / "out")
    assert_clean(record)
    assert record["requests"]["completed"] == 1200 and record["generator"]["workers"] == 2
    assert 500 <= record["server"]["cpu_us_per_request"] < 1000  # the warm-up is not in it
    assert 500 <= record["latency_us"]["min"] <= record["latency_us"]["max"] < 4e6
    environment = json.loads((lab.folder / "out/environment.json").read_text())
    assert all(host["kernel"] for host in environment["hosts"].values())
    assert {name: host["role"] for name, host in environment["hosts"].items()} == {
        "alpha": "server", "beta": "generator", "gamma": "generator"}
    assert "from other hosts" in (lab.folder / "out/report.html").read_text()
    assert not any(map(lab.ours_on, labs.ADDRESSES))


@pytest.mark.slow
def test_a_secret_reaches_the_generators_on_no_command_line(lab, experiment):
    file = experiment(**STEADY, duration="2s", headers="X-Key: Sec1ret")
    with start(command(lab, file)) as process:
        await_window(lab)
        command_lines = [lab.sh(host, "ps -ww -eo args") for host in labs.ADDRESSES]
        assert process.wait(100) == 0, process.stderr.read()
    assert any("X-Key: {env:" in text for text in command_lines)
    stored = [path.read_text() for path in (lab.folder / "out").glob("*.*")]
    assert not any("Sec1ret" in text for text in command_lines + stored)


@pytest.mark.release
def test_a_generator_cut_off_mid_trial_fails_it_and_the_run_resumes(lab, experiment):
    words = command(lab, experiment(**STEADY, duration="100ms", name="short"),
                    experiment(**STEADY, duration="2s", name="long"))
    with start(words) as process:
        eventually(lambda: (lab.folder / "out/trials.jsonl").exists()
                   and trials(lab.folder / "out"), 90)
        await_window(lab)
        lab.sh("desk", "ip link set to-gamma down")
        stderr = process.communicate(timeout=120)[1]
    assert process.returncode == 1 and "host gamma" in stderr
    last = json.loads((lab.folder / "out/trials.jsonl").read_text().splitlines()[-1])
    assert last["status"] == "failed" and "rank was lost" in last["reason"]
    assert [each["experiment"] for each in trials(lab.folder / "out")] == ["short"]
    assert not lab.ours_on("alpha")
    eventually(lambda: not lab.ours_on("gamma"), 60)

    assert_refused(finish([*words, "--resume"]), "host gamma", "ssh")
    lab.sh("desk", "ip link set to-gamma up; ip neigh flush all")
    assert finish([*words, "--resume"]).returncode == 0
    assert [each["status"] != "failed" for each in trials(lab.folder / "out")] == [True, True]


@pytest.mark.release
def test_ranks_that_cannot_reach_each_other_say_so(lab, experiment):
    for address in ("10.77.0.1", "10.77.0.2"):  # what is sent there vanishes, as at a firewall
        lab.sh("gamma", f"ip neigh replace {address} lladdr 02:00:00:00:00:01 dev eth0")
    done = finish(command(lab, experiment(**STEADY)))
    [record] = trials(lab.folder / "out")
    assert done.returncode == 1 and record["status"] == "failed"
    assert "reach each other" in record["reason"]
    eventually(lambda: not any(map(lab.ours_on, labs.ADDRESSES)), 30)


@pytest.mark.parametrize("victim", ["a rank", "the runner"])
@pytest.mark.slow
def test_a_kill_leaves_nothing_on_any_host(lab, experiment, victim):
    with start(command(lab, experiment(**STEADY, duration="60s"))) as process:
        await_window(lab)
        host, name = ("beta", "c10k-load-mpi") if victim == "a rank" else ("desk", "c10k")
        lab.sh(host, "kill -9 " + lab.sh(host, f"pgrep -x {name}"))
        process.communicate(timeout=50)
    if victim == "a rank":
        [record] = trials(lab.folder / "out")
        assert record["status"] == "failed" and "beta" in record["reason"]
    eventually(lambda: not any(map(lab.ours_on, labs.ADDRESSES)), 30)


def test_a_killed_rank_is_named_though_its_peer_complains_first():
    cause = "mpirun noticed that process rank 1 with PID 246 on node beta exited on signal 9"
    boxes = ["Primary job  terminated normally", "An MPI communication peer process has "
             "unexpectedly disconnected.\n\nAlthough this local MPI process", cause]
    rule = "-" * 74
    assert cluster.error_summary("".join(f"{rule}\n{box}\n{rule}\n" for box in boxes)) == cause
    assert cluster.error_summary(f"[a:34] plm:ssh: Warning: setpgid\n{rule}\n{cause}") == cause
    closed = "[alpha:00000] *** An error occurred in Socket closed"
    assert cluster.error_summary(f"{closed}\n[alpha:00000] *** more\n{rule}\n{cause}") == cause
    assert cluster.error_summary(closed) == closed


@pytest.mark.slow
def test_a_host_that_does_not_fit_is_named_before_any_trial(lab, experiment):
    assert_refused(finish(command(lab, experiment(), alpha="address = 10.77.0.9")),
                   "host alpha", "10.77.0.9")
    other = lab.folder / "c10k"
    other.write_text(C10K.read_text().replace('configure("', 'configure("9'))
    other.chmod(0o755)
    lab.sh("beta", shlex.join(["mount", "--bind", str(other), str(C10K)]))
    assert_refused(finish(command(lab, experiment())), "host beta", "c10k 90.")
    assert not (lab.folder / "out").exists()
