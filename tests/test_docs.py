"""The manual: its links lead somewhere, its figures are the records', and its examples run."""
import re
import shlex
import shutil
import sys

import pytest

from c10k.cli.parser import make_parser
from harness import PLAIN, ROOT, c10k, run

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
ANSWERS_ALL = """#!/usr/bin/env node
require("http").createServer((request, reply) => reply.end("hello"))
    .listen(process.argv.at(-1), "127.0.0.1");
"""
SHORTLY = {"run": ["--dry-run"], "reproduce": ["--dry-run"], "lesson": ["--recorded"],
           "versus": ["--budget", "1s", "--warmup", "20ms"],
           "capacity": ["--repeats", "1", "--duration", "50ms", "--warmup", "20ms"]}
# These need another machine, or the reader's own protocol, results or students.
ONLY_PARSED = re.compile(r"://|--hosts|--subscribe|^c10k (compare|grade) ")


def examples(program):
    blocks = [block for page in PAGES
              for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)]
    lines = "".join(blocks).replace("\\\n", "").replace("scripts/run", "c10k run").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines
                if line.startswith(f"{program} ")]
    return sorted(set(map(shlex.join, commands)))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


@pytest.mark.slow
def test_the_tables_are_those_of_the_reference_results():
    done = run(sys.executable, ROOT / "scripts/quote_results.py", "--check", timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", examples("c10k"))
def test_an_example_runs(tmp_path, command):
    words = shlex.split(command)[1:]
    if ONLY_PARSED.search(command):
        assert make_parser().parse_args(words).action
        return
    if "{port}" in command and not shutil.which("node"):
        pytest.skip("the stand-in for the reader's server needs Node.js")
    for name in ("old", "new", "server"):
        (tmp_path / name).write_text(ANSWERS_ALL)
        (tmp_path / name).chmod(0o755)
    is_gate = "--fail-on-regression" in words
    if is_gate:  # only a server that fails gets the same verdict on every machine
        (tmp_path / "new").write_text(ANSWERS_ALL.replace("reply.end", "reply.writeHead(500).end"))
    shutil.copy(ROOT / "experiments/api.ini", tmp_path / "my.ini")
    (tmp_path / "load.ini").write_text("[experiment]\nmix = 9:/, 1:/pay\n")
    (tmp_path / "access.log").write_text(
        '203.0.113.7 - - [10/Oct/2026:13:55:36 +0000] "GET /orders/7 HTTP/1.1" 200 5\n')
    done = c10k(*words, *SHORTLY.get(words[0], []), cwd=tmp_path, timeout=400)
    assert done.returncode == (1 if is_gate else 0), done.stdout + done.stderr


@pytest.mark.parametrize("command", examples("c10k-load"))
def test_the_generator_accepts_an_example(tmp_path, command):
    done = run(PLAIN / "loadgen/c10k-load", "--dry-run", *shlex.split(command)[1:], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
