"""What the terminal shows: the answer, in the user's terms, on one screen."""
import os
import random
import re

import pytest

from c10k.analysis import findings, idle_cost
from c10k.report.chapters import idle_cost as idle_report
from c10k.report.plots import chart
from c10k.report.sentences import wording
from c10k.text import show
from harness import ROOT, c10k
from made_up import finding, folder, outcome, paired_set, record

METHODS_WORDS = r"set aside|paired|unbroken|unresolved|\bsets?\b|\bpoints?\b|×"
IDLE_FIGURES = ["cpu_percent", "cpu_us_per_request"]


def screen(path, width=80, *options):
    done = c10k("report", path, *options, env=os.environ | {"COLUMNS": str(width)})
    assert done.returncode == 0, done.stderr
    return [line for line in done.stdout.splitlines() if not line.startswith("Report:")]


def two_servers(path, cost, tail_ns, is_gate):
    rng, records = random.Random(1), []
    for repeat in range(1, 13):
        records += paired_set(rng, {"old": 1, "new": cost}, 100, repeat)
        for each in records[-2:]:
            slow_ns = int((tail_ns if each is records[-1] else 1e6) * rng.uniform(0.99, 1.01))
            each["histogram_ns"] = [[80_000, 1900], [slow_ns, 100]]
            each["latency_us"]["p99"] = slow_ns / 1000
    folder(path, records, figures=["cpu_us_per_request", "p50_us", "p99_us"])
    if is_gate:
        file = path / "environment.json"
        file.write_text(file.read_text().replace("{", '{"gate_tail_tolerance": 1,', 1))
    return path


@pytest.mark.slow
def test_the_default_run_fits_one_screen_and_splits_no_word(tmp_path):
    for name in ("environment.json", "trials.jsonl"):
        (tmp_path / name).write_bytes((ROOT / "results/reference/idle" / name).read_bytes())
    wide, narrow = screen(tmp_path), screen(tmp_path, 60)
    assert len(wide) < 40 and max(map(len, wide)) <= 80 and max(map(len, narrow)) <= 60
    assert not re.search(METHODS_WORDS + "|ould not tell", "\n".join(wide))
    assert re.search(r"^epoll-lt +\S+%\*? +\S+%\*? +\S+ µs\*? +\S+ µs\*? +\S+ KiB\*?$",
                     "\n".join(line.rstrip() for line in wide), re.MULTILINE)

    def words(lines):
        return {word for line in lines if "│" not in line for word in line.split()
                if "─" not in word}
    assert words(narrow) <= words(wide)
    page = (tmp_path / "report.html").read_text().partition("<body>")[2]
    assert page.count("What does an idle connection cost?") == 1
    assert page.index("One idle connection adds") < page.index("<img") < page.index("Terms")


@pytest.mark.parametrize("cost, tail_ns, headline, first_row", [
    (1.3, 7e6, "FAIL: new is worse than old.", r"p99 latency .* ms +7 times .* fail"),
    (1.3, 1e6, "FAIL: new is worse than old.", r"CPU per request .* \+[23]\d% \(.* fail"),
    (0.5, 1e6, "PASS: new is no worse than old, within the limits below.",
     r"CPU per .* -[45]\d% .* 5% *$")])
def test_a_gate_leads_with_its_verdict_and_its_worst_finding(tmp_path, cost, tail_ns, headline,
                                                             first_row):
    lines = screen(two_servers(tmp_path, cost, tail_ns, is_gate=True))
    assert lines[0] == headline and len(lines) < 20 and max(map(len, lines)) <= 80
    assert re.match(first_row, lines[1 + next(at for at, line in enumerate(lines) if "─" in line)])
    assert not re.search(METHODS_WORDS, "\n".join(lines))
    assert f"<h1>{headline}</h1>" in (tmp_path / "report.html").read_text()


def test_a_worse_tail_comes_before_equal_cpu(tmp_path):
    lines = screen(two_servers(tmp_path, 1, 7e6, is_gate=False))
    first_row = lines[1 + next(at for at, line in enumerate(lines) if "─" in line)]
    assert re.match(r"p99 latency .* 7 times .* worse", first_row)


def test_a_gap_across_the_tolerance_is_given_and_not_called_equal(tmp_path):
    said = "\n".join(screen(folder(tmp_path, [
        record(name, 1, repeat, cpu) for name, costs in (("a", (2, 2, 2)), ("b", (2, 2.2, 2.42)))
        for repeat, cpu in enumerate(costs)])))
    assert re.search(r"^CPU share +2% +2.2% +\+10% \(-13 to \+39\) *$", said, re.MULTILINE)
    assert "ould not tell" not in said and "within" not in said


@pytest.mark.parametrize("kernel, heading, figure", [
    ({"kernel_bytes_per_connection": 4064, "memory_bytes_per_connection": 4096}, "memory", "4 KiB"),
    ({}, "process memory", "32 B")])
def test_a_connections_memory_is_whole_or_named_as_a_part(tmp_path, kernel, heading, figure):
    records = [record("a", x, repeat) for x in (100, 1000) for repeat in (1, 2)]
    for each in records:
        each["server"] |= {"rss_bytes_per_connection": 32} | kernel
    said = "\n".join(screen(folder(tmp_path, records,
                                   figures=[*IDLE_FIGURES, "memory_bytes_per_connection"])))
    assert re.search(rf"  {heading} *$", said, re.MULTILINE) and figure in said
    assert ("the process's alone" in said) == (not kernel)
    report = (tmp_path / "report.md").read_text()
    split = re.search(r"\| a \| 32 B.* \| 3.97 KiB.* \| 4 KiB", report)
    assert bool(split) == bool(kernel)


def test_a_ratio_of_fewer_sets_than_its_row_gives_its_own_figures(tmp_path):
    records = [record(name, 1, repeat, cpu) for name in "abc"
               for repeat, cpu in enumerate((2, 2, 16))]
    records[-1]["status"] = "generator_limited"
    said = " ".join(screen(folder(tmp_path, records), 500))
    assert "b 0% (0 to 0) and c 0% (0 to 0; 2% against 2% in the sets that both have)" in said


def test_an_experiment_about_memory_compares_the_processes_if_that_is_all_it_has(tmp_path):
    said = " ".join(screen(folder(tmp_path, [
        record(name, 1, repeat, server={"rss_bytes_per_connection": size})
        for name, size in (("a", 32), ("b", 320)) for repeat in (1, 2)],
        figures=["memory_bytes_per_connection"])))
    assert "process memory per connection: b 10 times" in said and "process's alone" in said


def test_the_slope_leaves_out_the_sizes_at_which_the_core_is_busy():
    """A share of 1% is 20 µs a request, and scans pays 0.4 µs for each connection."""
    rng = random.Random(2)
    loaded = outcome([
        record(name, x, repeat, min(2 + per_connection * x, 99) * rng.uniform(0.98, 1.02))
        for name, per_connection in (("flat", 0), ("scans", 0.02))
        for x in (30, 300, 1000, 10_000) for repeat in range(1, 7)], figures=IDLE_FIGURES)
    flat, scans = (idle_cost.slope_us(series) for series in loaded.series)
    assert -0.001 < flat.low < flat.high < 0.001 and 0.38 < scans.low < scans.high < 0.42
    added, against = idle_report.sentences(loaded, findings.find(loaded))
    assert re.search(r": 40\d ns \(.*\) under scans and at most 0.\d+ ns under flat", added)
    assert re.search(r"at 10,000 connections: scans (49|50) times \(", against)


def test_a_server_that_cannot_run_gets_its_cause_once_and_no_figures(tmp_path):
    records = [record(name, x, repeat, 2 + repeat / 100)
               for name in ("flat", "gone") for x in (100, 1000) for repeat in (1, 2, 3)]
    for each in records[6:]:
        each |= {"status": "unsupported", "reason": "it is refused", "server": {},
                 "latency_us": {}, "histogram_ns": []}
    said = "\n".join(screen(folder(tmp_path, records, figures=IDLE_FIGURES)))
    assert "gone (it is refused)." in said
    assert re.search(r"^gone( +unsupported)+ *$", said, re.MULTILINE), said


@pytest.mark.parametrize("low, ratio, high, words", [
    (1.07, 1.1, 1.13, "+10% (+7 to +13)"), (2, 3.2, 5.2, "3.2 times (2 to 5.2)"),
    (0.3, 0.36, 0.42, "-64% (-70 to -58)"), (0.99, 1.04, 1.09, "+4% (-1 to +9)"),
    (0.002, 0.003, 0.004, "-99.7% (-99.8 to -99.6)"), (None, 1.5, None, "+50% (one set)")])
def test_a_change_reads_plainly(low, ratio, high, words):
    assert wording.change(finding(low, ratio, high)) == words


def test_a_figure_that_rounds_up_takes_the_next_unit():
    assert show(999.6, "us") == "1 ms"


def test_each_server_has_its_own_colour_and_marker():
    loaded = outcome([record(f"server {number}", 1) for number in range(10)])
    colours, markers = zip(*map(chart.style_of, loaded.series))
    assert len(set(colours)) == len(set(markers)) == 10
