"""The terminal, the report and gate.json give the same figures, and the same causes."""
import json
import re

import pytest

from c10k.report.sentences import captions
from harness import c10k
from made_up import folder, outcome, record


def kind(path, us):
    return {"path": path, "method": "GET", "weight": 1, "scheduled": 10, "completed": 10,
            "failed": 0, "unanswered": 0, "latency_flags": {},
            "latency_us": {"min": us, "p50": us, "p99": us}}


def gated(path, records, **settings):
    folder(path, records, figures=["p50_us"], **settings)
    file = path / "environment.json"
    file.write_text(file.read_text().replace("{", '{"gate_tail_tolerance": 1,', 1))
    said = c10k("report", path).stdout
    return said, json.loads((path / "gate.json").read_text())["reasons"]


def test_a_route_has_one_figure(tmp_path):
    """The median of these repeats is 100 µs, and their geometric mean 126."""
    said, _ = gated(tmp_path, [
        record(name, 1, repeat, by_request=[kind("/", 80), kind("/pay", slower * us)])
        for name, slower in (("old", 1), ("new", 50))
        for repeat, us in enumerate([100, 100, 100, 100, 200, 200], 1)])
    assert re.search(r"p50 of GET /pay +126 µs", said)
    assert r"| GET /pay | 60 | 126 µs | \~126 µs |" in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize("net_requests, row, times", [(1900, "net p99", 20),
                                                      (0, "p99 latency", 10)])
def test_the_gates_reason_has_the_p99_of_its_table(tmp_path, net_requests, row, times):
    """The net p99 is judged if enough requests met no pause."""
    def trial(name, repeat, measured_us, net_us):
        measured_ns, net_ns = (10 * us * (100 + repeat) for us in (measured_us, net_us))
        return record(name, 1, repeat, histogram=[[80_000, 1900], [measured_ns, 100]], net_latency={
            "p50_us": 80, "p99_us": net_ns / 1000, "set_aside_percent": 1,
            "histogram_ns": [[80_000, net_requests + 1], [net_ns, 50]]})
    said, reasons = gated(tmp_path, [each for repeat in range(1, 7) for each in (
        trial("old", repeat, 1000, 500), trial("new", repeat, 10_000, 10_000))])
    assert re.search(rf"{row} .* {times} times", said)
    assert reasons[0].startswith(f"Regression: new's {row}") and f"{times} times" in reasons[0]


def test_a_gate_that_judged_nothing_gives_the_cause(tmp_path):
    _, reasons = gated(tmp_path, [record(name, 1, status="failed", reason="it has status 401")
                                  for name in ("old", "new")])
    assert "it has status 401" in " ".join(reasons)


def test_every_disturbed_trial_is_counted():
    loaded = outcome([record(name, 1, repeat, noise={"disturbed": repeat <= disturbed})
                      for name, disturbed in (("a", 1), ("b", 3)) for repeat in (1, 2, 3, 4)])
    assert "disturbed 4 of 8 trials" in captions.disturbances([loaded])[0]


def test_a_capacity_shows_each_search_and_no_heap_as_the_cost_of_connections(tmp_path):
    usage = {"cpu_percent": 90, "cpu_us_per_request": 70, "rss_bytes": 64 << 20,
             "rss_bytes_per_connection": 96 << 10}
    records = [record("a", rate, repeat, status="ok" if rate == held else "overloaded",
                      server=usage)
               for repeat, held in ((1, 256), (2, 1024), (3, 4096)) for rate in (held, 2 * held)]
    folder(tmp_path, records, sweep="rate", search=True, p99_bound_s=0.01, figures=["p99_us"],
           sizes_connections=True,
           points=[{"connections": 9, "active": 9, "rate": 256, "bytes": 64, "pipeline": 1}])
    said = c10k("report", tmp_path).stdout
    assert "64 MiB" in said and "96 KiB" not in said
    report = (tmp_path / "report.md").read_text()
    assert re.findall(r"\| a \| search \d \| (\S+)/s \|  \|", report) == ["256", "1,020", "4,100"]
    assert "3 searches, with 1 s at a rate" in report


@pytest.mark.parametrize("steal, other, cause", [
    (30, 2, "The hypervisor"), (8, 40, "Other load"), (1, 0, "Other load")])
def test_a_disturbance_is_blamed_on_what_took_the_cpus(steal, other, cause):
    noise = {"disturbed": True, "steal_percent": steal, "other_load_percent": other}
    [said] = captions.disturbances([outcome([record("a", 1, noise=noise)])])
    assert said.startswith(f"{cause} disturbed 1 of 1")


def test_an_overloaded_baseline_gets_a_rate_that_would_do(tmp_path):
    said, reasons = gated(tmp_path, [record("old", 1, status="overloaded", rate_per_s=900),
                                     record("new", 1)], long_sets=True)
    assert "Give --rate 300," in said and "Give --rate 300," in reasons[-1]
