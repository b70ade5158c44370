"""Experiment files as people type them."""
import pytest
from hypothesis import given, strategies

from c10k.config import experiment_file
from c10k.errors import Ambiguous, UsageError
from c10k.values import quantities
from harness import ROOT, assert_refused, c10k

CLEAN = """[experiment]
models = poll, epoll-lt
connections = 100, 1500, 10000
active = 10
duration = 1.5s
new_connection = no
"""


def read(tmp_path, content):
    (path := tmp_path / "x.ini").write_bytes(content if isinstance(content, bytes)
                                             else content.encode())
    return experiment_file.load([str(path)], experiment_file.Overrides())[0]


@pytest.mark.parametrize("old, new", [
    ("\n", "\r\n"), ("\n", "\r"), ("\n", "  \n\n"), ("[e", "\ufeff[e"), (" = ", ":"),
    ("\n", " # note\n; more\n"), ("[experiment]", "[ Experiment ]"), ("models", "MODELS"),
    ("epoll-lt", "EPOLL_LT"), ("new_connection", "New-Connection"), (", ", " "), (", ", ","),
    (", ", "; "), (", ", ",\n  "), (", ", "\t"), (", ", " , "), ("10000", "10k"), ("10000", "10 K"),
    ("10000", "10,000"), ("10000", "10000,"), ("1500", "1,500"), ("1500", "1.5k"),
    ("100, 1500, 10000", "10,000 100 1500 100"), ("100, 1500, 10000", "100,1500,10,000"),
    ("1.5s", '"1.5s"'), ("poll, epoll-lt", "'poll', \"epoll-lt\""),
    ("1.5s", "1500 ms"), ("1.5s", "1.5")])
def test_a_variant_means_the_same(tmp_path, old, new):
    assert read(tmp_path, CLEAN.replace(old, new)) == read(tmp_path, CLEAN)


@pytest.mark.parametrize("old, new, words", [
    ("100, 1500, 10000", "100,300", "connections: '100,300' may be one number or two"),
    ("10000", "10.000", "connections: '10.000' may or may not"),
    ("10000", "10 000", "connections: '000' is out of range"),
    ("10000", "20M", "connections: '20M' is out of range"), ("10000", "-1", "connections: '-1'"),
    ("100, 1500, 10000", "", "connections: give from 1"), ("1.5s", "1,5s", "duration: '1,5s'"),
    ("1.5s", "nan", "duration"), ("1.5s", "25h", "duration: '25h' is out of range"),
    ("epoll-lt", "epoll", "models: unknown model 'epoll'. Did you mean epoll-et or "),
    ("active =", "activ =", "activ: unknown key. Did you mean active?"),
    ("active = 10", "active = 1, 10", "sweeps one"), ("active = 10", "active", "line 4"),
    ("active = 10", "active = 1\nActive = 2", "already exists"),
    ("active = 10", "title = Hi\n  active = 10", "title: line 5 is indented"),
    ("= no", "= no\n [server a]", "line 7 is indented"),
    ("= no", "= no\n" + "x\n" * 120_000, "5,000 lines"),
    ("= no", "= no\nx" + " " * 200_000 + "y", "500 spaces"),
    ("= no", "= no\n[server a]\ncommand = a {port}\nsend = PING\\q", "send: it has an unknown"),
    *(("= no", f"= no\n[server a]\ncommand = {command}", "no shell runs the command")
      for command in ("./s {port} > log", "A=1 ./s {port}", "cd d && ./s {port}", "./s {port} 2>&1",
                      "./s {port} | tee log", "~/s {port}", "make; ./s {port}", "./s {port} &")),
    ("= no", "= perhaps", "yes nor no"),
    ("[experiment]\n", "", "Put [experiment]"), ("[experiment]", "[test]", "unknown section"),
    ("= no", "= no\n[quick]\nrepets = 1", "[quick] repets"),
    ("= no", "= no\n[server a]\ncommand = true", "[server a] command: the command has no {port}"),
    ("= no", "= no\n[server a]\ncommand = 'x {port}", "quotation"),
    ("= no", "= no\npath = /a b", "path"), ("= no", "= no\n#" + "x" * 300_000, "256 KiB")],
    ids=lambda text: text[:20])
def test_a_mistake_names_the_file_the_key_and_the_cause(tmp_path, old, new, words):
    with pytest.raises(UsageError) as refusal:
        read(tmp_path, CLEAN.replace(old, new))
    assert "x.ini" in str(refusal.value) and words in str(refusal.value)


@pytest.mark.parametrize("line, words", [
    ("rate = 5m", "5,000,000 a second"), ("versus = pol, epoll-lt", "Did you mean poll"),
    ("title = #1", "title is empty"),
    ("[server a]\ncommand = a {port}\nsend = @body\nexpect = x", "not for a file")])
def test_what_may_mean_something_else_says_how_it_was_read(tmp_path, line, words):
    with pytest.warns(Ambiguous, match=words):
        read(tmp_path, CLEAN + line)


def test_the_command_line_says_how_it_was_read_too():
    done = c10k("run", "--connections", "2,500", "--dry-run")
    assert done.returncode == 0 and done.stderr.count("2,500 is read as 2 and 500") == 1


def test_a_colour_a_rate_and_quoted_shell_words_are_understood(tmp_path):
    experiment = read(tmp_path, CLEAN + "rate = 30/m\n[server a]\ncolour = #FF0000 # red\n"
                      "command = sh -c 'cd d && ./s {port} > log' --x=\"a | b\" A=1")
    assert (experiment.points[0].rate, experiment.servers[-1].appearance.colour) == (0.5, "FF0000")
    assert len(experiment.servers[-1].program.command) == 5


def test_utf_16_is_named(tmp_path):
    with pytest.raises(UsageError, match="UTF-8"):
        read(tmp_path, CLEAN.encode("utf-16"))


@given(strategies.lists(strategies.integers(1, 10**7), min_size=2, max_size=6),
       strategies.sampled_from([", ", " ", "; ", ",\n"]), strategies.sampled_from(["d", ",d"]))
def test_any_list_reads_back(values, separator, style):
    text = separator.join(format(value, style) for value in values)
    assert [quantities.count(item, 1, 10**7) for item in quantities.numbers(text)] == values


def test_quantities_are_read_as_the_c_programs_read_them():
    """tests/unit/quantity_test.c holds the C parser to the same table."""
    readers = {"count": lambda text: quantities.count(text, 0, 10**18),
               "number": lambda text: quantities.parse(text, quantities.COUNT, ""),
               "bytes": lambda text: quantities.count(text, 0, 10**18, quantities.BYTES),
               "seconds": lambda text: quantities.seconds(text, 0), "percent": quantities.percent,
               "rate": quantities.rate}
    rows = [line.split("\t") for line in (ROOT / "tests/quantities.tsv").read_text().splitlines()
            if not line.startswith("#")]
    assert len(rows) > 40
    for kind, text, meaning in rows:
        if meaning == "refused":
            with pytest.raises(ValueError):
                readers[kind](text)
        else:
            assert readers[kind](text) == pytest.approx(float(meaning)), text


def test_a_small_share_is_one_connection(tmp_path):
    points = read(tmp_path, CLEAN.replace("active = 10", "active = 0.1%")).points
    assert [point.active for point in points] == [1, 2, 10]


@pytest.mark.parametrize("name", experiment_file.built_in())
@pytest.mark.parametrize("quick", [False, True])
def test_every_built_in_experiment_loads(name, quick):
    overrides = experiment_file.Overrides(quick=quick)
    assert all(each.points for each in experiment_file.load([name], overrides))


def test_the_default_run_is_seven_models_by_five_sizes_by_three_repeats(tmp_path):
    *lines, total = c10k("run", "--dry-run", cwd=tmp_path).stdout.splitlines()
    assert total.startswith("105 trials") and len(set(lines)) == 105
    assert [line[-1] for line in lines] == sorted("123" * 35)
    assert all("10 active, rate 1000" in line for line in lines) and not list(tmp_path.iterdir())
    assert "30 trials" in c10k("run", "--quick", "--dry-run").stdout
    assert "6 trials" in c10k("run", "--dry-run", "--models=poll", "--connections=100,300").stdout


@pytest.mark.parametrize("arguments, word", [
    ("run nope", "idle"), ("run --models aio", "aio"), ("run --repeats 0", "--repeats"),
    ("run --connections 1e9", "--connections"), ("run --connections 9M", "do not fit"),
    ("run --duration soon", "500ms"), ("run --bogus", "--help"), ("run --resume", "--out"),
    ("run --server mine", "NAME=COMMAND"), ("run --server a=./absent{port}", "absent"),
    ("run idle designs real --repeats 100", "limit is 10,000"), ("serve aio", "aio"),
    ("report .", "environment.json"), ("frobnicate", "--help"), ("", "--help")])
def test_bad_usage_is_one_line_and_leaves_nothing(tmp_path, arguments, word):
    assert_refused(c10k(*arguments.split(), cwd=tmp_path), word)
    assert not list(tmp_path.iterdir())
