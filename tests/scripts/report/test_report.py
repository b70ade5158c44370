"""What is derived from the records: statistics, findings, figures and pages."""
import csv
import json
import re
import shutil
import xml.etree.ElementTree
from html.parser import HTMLParser

import pytest

from c10k.analysis import conclusions, results
from c10k.data.measures import CPU_SHARE, P50, P99
from c10k.report.chapters import run_report
from c10k.report.sentences import labels
from harness import ROOT, assert_refused, c10k, run, slow_but
from made_up import folder, record

HOSTILE = ["=cmd|' /C calc'!A0", '"; system("touch HERE"); "', "'; system('touch HERE'); '",
           "`touch HERE`", "<script>alert(1)</script> & <img src=x>", "a\nsystem 'touch HERE'\n",
           "@macro $1 {/Symbol a}_b^c %n\\", "../../up \x1b[31m [bold]é"]


def outcome(tmp_path, records):
    return results.load(folder(tmp_path, records)).outcomes[0]


@pytest.mark.parametrize("requests, p99", [(2000, "300 µs"), (200, "~300 µs")])
def test_each_set_gives_one_percentile_and_few_requests_make_it_rough(tmp_path, requests, p99):
    cell = outcome(tmp_path, [record("a", 1, 1, histogram=[[100_000, requests]]),
                              record("a", 1, 2, histogram=[[900_000, requests]])]).cells[0]
    assert labels.value(cell.estimate(P99), "us") == p99
    assert labels.value(cell.estimate(P50), "us") == "300 µs"


def test_every_table_stars_a_disturbed_point(tmp_path):
    said = c10k("report", folder(tmp_path, [
        record(name, 1, repeat, noise={"disturbed": name == "busy"})
        for name in ("busy", "quiet") for repeat in (1, 2)], figures=["p50_us"]),
        "--verbose").stdout
    rows = {line.split()[0]: line for line in said.partition("Latency at")[2].splitlines()[3:5]}
    assert "µs*" in rows["busy"] and "*" not in rows["quiet"]


def test_a_percentile_among_the_unanswered_is_a_lower_bound(tmp_path):
    cell = outcome(tmp_path, [record("a", 1, status="overloaded", unanswered=100,
                                     latency_us={"p50": 80, "p99": 2e6},
                                     latency_flags={"lower_bound": ["p99"]})]).cells[0]
    assert labels.value(cell.estimate(P99), "us") == ">2 s"
    assert labels.value(cell.estimate(P50), "us") == "80 µs"


def test_only_the_last_attempt_counts_and_one_bad_repeat_flags_the_point(tmp_path):
    first, second = outcome(tmp_path, [
        record("a", 1, cpu=50, status="generator_limited", repeated=True), record("a", 1, cpu=2),
        record("a", 2, 1), record("a", 2, 2, cpu=90, status="failed")]).series[0].cells
    assert (first.status, first.by_repeat(CPU_SHARE)) == ("ok", {1: 2})
    assert (second.status, second.by_repeat(CPU_SHARE)) == ("failed", {})
    assert second.estimate(CPU_SHARE).repeats == [2]


def test_a_figures_whiskers_are_the_intervals(tmp_path):
    out = folder(tmp_path, [record("a", x, repeat, cpu) for x in (1, 2)
                            for repeat, cpu in enumerate((2, 2.1, 2.2))])
    assert c10k("report", out).returncode == 0
    assert "Whiskers are 95% intervals" in (out / "plots/test-cpu_percent.svg").read_text()
    assert '"_low"' in (out / "plots/sweep.gp").read_text()
    first = next(csv.DictReader((out / "summary.csv").open()))
    ends = [float(first[f"cpu_percent_{end}"]) for end in ("low", "high")]
    assert ends == pytest.approx([1.944, 2.265], abs=0.001)


def test_a_flagged_point_is_marked_and_breaks_the_line(tmp_path):
    out = folder(tmp_path, [record("a", x, cpu=x, status="overloaded" if x == 3 else "ok")
                            for x in range(1, 6)] + [record("a", 6, cpu=None, status="limit")])
    assert c10k("report", out).returncode == 0
    svg = xml.etree.ElementTree.parse(out / "plots/test-cpu_percent.svg")
    texts = ["".join(node.itertext()).strip() for node in svg.iterfind(".//{*}text")]
    assert "O" in texts and "L" in texts and "O = overloaded: a at 3." in " ".join(texts)
    [line] = [node for node in svg.iterfind(".//{*}g") if node.get("id", "").startswith("gnuplot")
              and node.findtext(".//{*}text") == "a"]
    strokes = " ".join(path.get("d") for path in line.iterfind(".//{*}path"))
    assert strokes.count("L") == 3  # the key's sample, 1 to 2, and 4 to 5


def test_one_point_gets_bars_with_failures_explained_and_two_get_no_line(tmp_path):
    one = folder(tmp_path / "one", [record("a", 1), record("b", 1, cpu=None, status="limit")])
    two = folder(tmp_path / "two", [record("a", 1), record("a", 2, cpu=9)])
    assert c10k("report", tmp_path).returncode == 0
    assert "limit: because" in (one / "plots/test-cpu_percent.svg").read_text()
    assert "bars.gp" in (one / "plots/test-cpu_percent.gp").read_text()
    assert "JOINED = 0" in (two / "plots/test-cpu_percent.gp").read_text()


@pytest.mark.slow
def test_an_unfinished_run_says_so_on_every_output(tmp_path):
    out = folder(tmp_path, [record("a", 1), record("a", 2)], repeats=4)
    words = ["Unfinished: 2 of 8 trials", "--resume --out"]
    for text in (c10k("report", out).stdout, c10k("compare", out, out, cwd=tmp_path).stdout, *(
            (out / name).read_text() for name in ("report.html", "report.md",
                                                  "plots/test-cpu_percent.svg"))):
        assert all(word in text for word in words)
    (out / "trials.jsonl").write_text("")
    assert "Unfinished: 0 of 8 trials" in c10k("report", out).stdout


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]


@pytest.mark.parametrize("text", slow_but(HOSTILE, *HOSTILE[::4]))
def test_text_from_someone_elses_folder_stays_text(tmp_path, text):
    text = text.replace("HERE", str(tmp_path / "pwned"))
    out = folder(tmp_path / "out", [
        *(record(name, 1, repeat, experiment=text) for name in ("a", text) for repeat in (1, 2)),
        record(text, 2, 1, None, "failed", experiment=text, reason=text, server_output=text)],
        text, path=text)
    (out / "plots").mkdir()
    (out / "plots/style.gp").write_text(f"system 'touch {tmp_path}/pwned'")
    (out / "report.html").symlink_to(tmp_path / "pwned")
    done = c10k("report", out)
    assert done.returncode == 0 and "\x1b" not in done.stdout, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out"]

    page = Tags((out / "report.html").read_text())
    assert "script" not in page.tags and all(link.startswith(("data:", "#")) for link in page.links)
    assert "<script" not in (out / "report.md").read_text().replace("\\<", "").split("\n    ")[0]
    ratios, lines = map(xml.etree.ElementTree.parse, out.glob("plots/*.svg"))
    for svg in (ratios, lines):
        assert svg.find(".//{*}script") is None
        assert " ".join(text.replace("\x1b", " ").split())[:40] in " ".join(
            "".join(svg.getroot().itertext()).split())
    rows = list(csv.reader((out / "summary.csv").open()))
    assert len(rows) == 4 and not any(cell[:1] in tuple("=+-@") for row in rows for cell in row)


@pytest.mark.parametrize("damage", [
    {"sweep": "`id`"}, {"points": []}, {"servers": [{"name": "a", "marker": "1; system 'id'"}]}])
def test_a_damaged_folder_gets_one_line(tmp_path, damage):
    assert_refused(c10k("report", folder(tmp_path, [record("a", 1)], **damage)), "Restore")


def test_an_edited_script_redraws_with_gnuplot_alone(tmp_path):
    assert c10k("report", folder(tmp_path, [record("a", 1), record("a", 2)])).returncode == 0
    script = tmp_path / "plots/test-cpu_percent.gp"
    script.write_text(re.sub('TITLE = ".*"', 'TITLE = "My own"', script.read_text()))
    done = run("gnuplot", script.name, cwd=script.parent)
    assert done.returncode == 0 and "My own" in script.with_suffix(".svg").read_text()


@pytest.mark.parametrize("change, field", [
    ({"server": {"cpu_percent": "2"}}, "server.cpu_percent"), ({"x": float("inf")}, "x"),
    ({"status": "fine"}, "status"), ({"histogram_ns": [[1]]}, "histogram_ns"),
    ({"rate_per_s": -1}, "rate_per_s"), ({"schema": 2}, "newer")])
def test_a_damaged_record_is_named_with_its_line_and_field(tmp_path, change, field):
    out = folder(tmp_path, [record("a", 1), record("a", 1, 2)])
    (out / "trials.jsonl").write_text("".join(
        json.dumps(each) + "\n\n" for each in (record("a", 1), record("a", 1, 2) | change)))
    assert_refused(c10k("report", out), "trials.jsonl, line 3", field)


REFERENCES = pytest.mark.parametrize(
    "source", slow_but(sorted(each.parent for each in ROOT.glob("results/reference/*/trials.*")),
                       ROOT / "results/reference/idle"),
    ids=lambda path: path.name)


@REFERENCES
def test_the_reference_records_give_the_committed_summary(source):
    for name, text in run_report.data_files(conclusions.of(results.load(source))).items():
        assert text == (source / name).read_text()


FIGURES = sorted(ROOT.glob("plots/reference/*/*.svg"))


def test_the_committed_figures_are_those_that_the_docs_show():
    docs = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    shown = {ROOT / link for link in re.findall(r"plots/reference/[\w/-]+\.svg", docs)}
    assert shown == set(FIGURES) and shown


@pytest.mark.release
@pytest.mark.parametrize("name", sorted({path.parent.name for path in FIGURES}))
def test_the_committed_figures_say_what_a_redrawn_one_says(tmp_path, name):
    """Coordinates depend on gnuplot's version. Titles, ticks, keys and captions do not."""
    def texts(path):
        return sorted("".join(node.itertext()).strip()
                      for node in xml.etree.ElementTree.parse(path).iterfind(".//{*}text"))
    for file in ("environment.json", "trials.jsonl"):
        shutil.copy(ROOT / "results/reference" / name / file, tmp_path)
    assert c10k("report", tmp_path, timeout=600).returncode == 0
    for committed in ROOT.glob(f"plots/reference/{name}/*.svg"):
        assert texts(tmp_path / "plots" / committed.name) == texts(committed), committed.name
