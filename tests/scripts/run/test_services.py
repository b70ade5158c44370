"""versus and capacity on servers like their users': cold at first, and with rare faults."""
import dataclasses
import sys
from types import SimpleNamespace

import pytest

from c10k.analysis import designs
from c10k.config import experiment_file
from c10k.data.experiments import WarmUp
from c10k.data.server import Server
from c10k.run import rehearsal, warm_up
from c10k.run.load import Load, Target
from harness import ROOT, c10k, trials
from made_up import folder, outcome, record

SERVICE = ROOT / "tests/mock_service.py"


def command(trait):
    return f"{sys.executable} {SERVICE} {trait} {{port}}"


def stalls(count, computing=0):
    return {"stalls": {"count": count, "computing": computing, "among": 2000,
                       "longest_us": 30_000 if count else None}}


def limit_of(*records):
    """What limits the one server of a made-up search for a p99 of 10 ms."""
    searched = outcome(records, sweep="rate", search=True, p99_bound_s=0.01, figures=["p99_us"])
    return designs.of(searched, searched.series[0]).limit


@pytest.mark.parametrize("costs_us, rounds", [
    ([10] * 12, 0), ([90, 40, 20] + [10] * 9, 3), ([40] * 7 + [10] * 5, None),
    ([10, 11, 10, 30, 10, 9, 10, 11, 10, 10, 25, 10], 0), (list(range(10, 46, 3)), None),
    ([20] * 12 + [10], None), ([10] * 12 + [20], 0)])
def test_a_server_is_warm_once_its_cost_has_long_stopped_changing(costs_us, rounds):
    assert warm_up.rounds_to_settle(costs_us) == rounds


@pytest.mark.parametrize("looks", ["rest", "work rest rest rest", "rest rest rest work rest"])
def test_a_compiler_that_rests_for_a_moment_does_not_end_the_warm_up(monkeypatch, looks):
    """After these looks the compiler works on, until it halves the cost in round 20."""
    costs_us, seen = iter([60] * 20 + [30] * 40), iter(looks.split())

    def one_round(*_):
        server, generator = (SimpleNamespace(cpu_us_per_request=us) for us in (next(costs_us), 15))
        return SimpleNamespace(ran=True, server=server, generator=generator)

    def rests(busy, target, cpu, cost_us):
        return cost_us == 30 or next(seen, "work") == "rest"
    monkeypatch.setattr(warm_up.generator, "run", one_round)
    monkeypatch.setattr(warm_up, "rests", rests)
    found = warm_up.settle(Load(connections=1), Target(Server(name="jit"), 0), 0, 30)
    assert found.warm_us == 30 and found.after_s >= 19 * warm_up.ROUND_S


@pytest.mark.parametrize("warmup, finds", [("auto", True), ("0", False)])
def test_a_server_is_measured_warm_unless_a_warm_up_is_given(experiment, warmup, finds):
    file = experiment(f"[server jit]\ncommand = {command('warms')}", warmup=warmup, models="")
    [chosen] = experiment_file.load([str(file)], experiment_file.Overrides())
    assert chosen.finds_warm_ups == finds
    chosen.warm_ups = [WarmUp("jit", True, 2, 2000, 50)]
    assert warm_up.applied(chosen).servers[0].program.burn_in_s > 2


@pytest.mark.parametrize("found, time_s", [
    ([WarmUp("a", True, 2, 90, 50), WarmUp("b", True, 0, 50, 50)], 4),
    ([WarmUp("a", True, 2, 90, 50)], 4), ([WarmUp("b", False, 8, 90, 50)], warm_up.MAX_BURN_IN_S)])
def test_versus_gives_both_servers_the_same_warm_up(experiment, found, time_s):
    file = experiment("[server a]\ncommand = a {port}\n[server b]\ncommand = b {port}", models="")
    [chosen] = experiment_file.load([str(file)], experiment_file.Overrides())
    warmed = warm_up.applied(dataclasses.replace(chosen, warm_ups=found, long_sets=True))
    assert [server.program.burn_in_s for server in warmed.servers] == [time_s, time_s]


def test_the_probe_reads_the_cost_of_a_cold_server(monkeypatch, experiment):
    """Its first 500 requests compute for 2 ms each, which outlasts the first round."""
    monkeypatch.setattr(warm_up, "MAX_S", 1)
    file = experiment(f"[server jit]\ncommand = {command('warms')}", warmup="auto", models="")
    [chosen] = experiment_file.load([str(file)], experiment_file.Overrides())
    assert rehearsal.play(chosen, chosen.servers)["jit"].warm_up.cold_us > 1500


@pytest.mark.slow
def test_a_slow_server_gets_enough_active_connections(tmp_path):
    c10k("versus", "threads", "threads", "--path", "/sleep/50", "--rate", 500, "--budget", "2s",
         "--out", tmp_path)
    assert min(each["connections"]["active"] for each in trials(tmp_path)) >= 75


def test_a_search_knows_when_its_own_connections_were_the_limit():
    """20 connections carry 400 replies of 5 ms ten times over, but not 4,000."""
    def trial(rate, status):
        return record("a", rate, status=status, histogram=[[5_000_000, 2000]],
                      latency_us={"min": 5000, "p99": 5000}, connections={"active": 20})
    assert limit_of(trial(400, "ok"), trial(4000, "overloaded")) == "connections"


def test_an_unfinished_search_blames_nobody():
    assert limit_of(record("a", 256)) == "not_reached"


@pytest.mark.slow
def test_a_growing_queue_is_never_ok(tmp_path):
    c10k("run", "--models", "epoll-lt", "--path", "/sleep/50", "--connections", 10, "--active",
         "all", "--rate", 100, "--duration", "700ms", "--repeats", 1, "--out", tmp_path)
    assert "ok" not in {each["status"] for each in trials(tmp_path)}


@pytest.mark.slow
def test_memory_is_followed_through_a_long_window(tmp_path, experiment):
    """The server keeps 4 kB of each of 2,000 requests."""
    file = experiment(f"[server leaky]\ncommand = {command('leaks')}", models="", rate=500,
                      duration="4s", repeats=1)
    c10k("run", file, "--out", tmp_path / "out")
    [trial] = trials(tmp_path / "out")
    readings = trial["server"]["data_bytes_over_time"]
    assert readings[-1] - readings[0] > 2 << 20


@pytest.mark.parametrize("step_mib", [0, 5])
def test_memory_that_keeps_growing_is_told_of_a_single_server(tmp_path, step_mib):
    readings = [(20 + step * step_mib) << 20 for step in range(5)]
    folder(tmp_path, [record("a", 1, settings={"duration_s": 10},
                             server={"rss_bytes": 50 << 20, "data_bytes_over_time": readings})])
    assert ("kept growing" in c10k("report", tmp_path).stdout) == bool(step_mib)


@pytest.mark.parametrize("computing, limit", [(9, "pauses"), (1, "sleeps")])
def test_a_pause_that_computes_is_told_from_one_that_blocks(computing, limit):
    stalled = record("a", 200, histogram=[[80_000, 1900], [30_000_000, 100]],
                     **stalls(10, computing))
    assert limit_of(record("a", 100), stalled) == limit


@pytest.mark.slow
def test_a_server_is_built_once_for_all_its_trials(tmp_path, experiment):
    log = tmp_path / "builds"
    (tmp_path / "source").write_text(f"exec {sys.executable} - none $1 <service.py")
    (tmp_path / "service.py").write_text(SERVICE.read_text())
    file = experiment("[server built]\ncommand = sh program {port}\nfiles = source service.py\n"
                      f"prepare = sh -c 'cp source program; echo built >>{log}'", models="",
                      repeats=3)
    assert c10k("run", file, "--out", tmp_path / "out").returncode == 0
    assert log.read_text() == "built\n" and len(trials(tmp_path / "out")) >= 3
