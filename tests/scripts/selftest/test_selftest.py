"""c10k calibrate and c10k benchmark: their verdicts follow from their figures."""
import random

import pytest

from c10k.analysis import ratios, stats
from c10k.data.record import Latency, LoadRecord, ServerUsage
from c10k.selftest import benchmark, calibrate, resolution, simulation, targets
from made_up import finding


def test_calibration_fails_an_instrument_that_is_six_percent_off(monkeypatch):
    for measured, status in ((5200, 0), (5300, 1), (4700, 1), (None, 1)):
        monkeypatch.setattr(calibrate, "readings",
                            lambda: [calibrate.Reading("delay", "p50", 5000, measured)])
        assert calibrate.calibrate() == status


@pytest.mark.parametrize("gain, agrees", [(1, True), (1.1, False)])
def test_calibration_expects_what_an_exact_instrument_would_read(monkeypatch, gain, agrees):
    def exact(model, path, rate, stalled=False):
        route, _, amount = path[1:].partition("/")
        spin_us = int(amount) if route == "spin" else 0
        delay_us = int(amount) * 1000 if route == "sleep" else spin_us
        stall_us = 1e6 if stalled else 0
        waits_us = sorted(max(stall_us - 1e6 * index / rate, 0) for index in range(4 * rate))
        p50, p90, p99, top = (80 + gain * (delay_us + waits_us[round(share * len(waits_us)) - 1])
                              for share in (0.5, 0.9, 0.99, 1))
        return LoadRecord(status="ok", latency_us=Latency(80, p50, p90, p99, max=top),
                          server=ServerUsage(cpu_us_per_request=40 + gain * spin_us))
    monkeypatch.setattr(calibrate, "measure", exact)
    assert [each.agrees for each in calibrate.readings()] == [agrees] * 8


@pytest.mark.parametrize("ours, target, status", [(8, 0.85, 0), (9, 0.85, 1), (9, None, 0)])
def test_a_missed_target_decides_the_exit_status(monkeypatch, ours, target, status):
    evidence = ratios.Evidence(stats.log_mean([ours / 10, ours / 10.1]), ours, 10, 2)
    check = targets.ratio_check("MISSED", evidence, target)
    monkeypatch.setitem(benchmark.PARTS, "scale", lambda pairs: [check])
    assert benchmark.benchmark(2, "scale") == status


@pytest.mark.parametrize("equal, slowed, met", [
    ((0.98, 1, 1.02), (1.06, 1.08, 1.1), [True, True, True]),
    ((0.8, 0.85, 0.9), (0.9, 1.05, 1.2), [False, False, False]),
    ((None, 1, None), (None, 1.05, None), [False, True, False])])
def test_the_resolution_targets_follow_the_findings(monkeypatch, equal, slowed, met):
    monkeypatch.setattr(resolution, "planted_pair", lambda rate: [])
    monkeypatch.setattr(resolution, "cpu_finding",
                        lambda pair, rate: finding(*(equal if pair else slowed)))
    assert [each.met for each in resolution.versus_checks("x", 3, 500)] == met


def test_a_figure_that_could_not_be_had_neither_passes_nor_reads_as_missed(monkeypatch):
    check = targets.ratio_check("ratio", None, 0.9)
    assert targets.table("Targets", [check]).rows[0][-1] == "NOT JUDGED"
    monkeypatch.setitem(benchmark.PARTS, "scale", lambda pairs: [check])
    assert benchmark.benchmark(2, "scale") == 1


@pytest.mark.release
@pytest.mark.parametrize("noise", simulation.NOISES)
def test_simulated_default_runs_meet_the_targets_for_coverage_and_false_sentences(noise):
    experiment = simulation.idle(quick=False)
    checks = simulation.checks_of(noise, experiment, simulation.NOISES[noise], 200)
    assert [each.met for each in checks] == [True, True]


def test_queueing_theory_agrees_with_a_simulated_queue():
    rate, rng, wait_s, late = resolution.capacity_in_theory(1000, 10_000), random.Random(1), 0, 0
    for _ in range(400_000):
        wait_s = max(wait_s + 0.001 - rng.expovariate(rate), 0)
        late += wait_s + 0.001 > 0.01
    assert late / 400_000 == pytest.approx(0.01, rel=0.2)
