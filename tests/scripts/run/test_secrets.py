"""A marker goes into every place where a user or a server can put text, and reaches no file."""
import json
import os
import re
import shlex
import shutil
import string
import sys

import pytest
from hypothesis import given, strategies

from c10k.data import concealment
from c10k.values import secrets, variables
from harness import ROOT, assert_refused, c10k, trials, with_trait

MOCK = f"{sys.executable} {ROOT}/tests/mock_traits.py"
MARKER = re.compile(rb"Sec\d+ret")


def markers(*files):
    return {(file.name, marker) for file in files if file.is_file()
            for marker in MARKER.findall(file.read_bytes())}


def leaks(done, *files):
    return [*MARKER.findall((done.stdout + done.stderr).encode()), *markers(*files)]


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("REQUEST_LOG", str(tmp_path / "log"))
    return tmp_path / "log"


@pytest.mark.slow
@pytest.mark.parametrize("trait", ["none", "complains"])
def test_versus_sends_them_and_keeps_none(tmp_path, log, monkeypatch, trait):
    monkeypatch.setenv("MINE", "Sec6ret")
    (tmp_path / "headers").write_text("Accept: Sec5ret\n")
    with with_trait(trait) as server:
        done = c10k("versus", f"a={server.url('/Sec7ret/api?token=Sec1ret')}",
                    f"b=env DB_PASSWORD=Sec2ret {MOCK} {trait} {{port}} -p Sec8ret",
                    "-H", "Authorization: Bearer Sec3ret", "--header=X-Own: s=Sec4ret",
                    "-H", f"@{tmp_path}/headers", "-HUser-Agent: Sec9ret {env:MINE}",
                    "--warmup", "0", "--budget", "1s", "--out", tmp_path / "out")
    assert done.returncode == (trait == "complains"), done.stderr
    assert not markers(*(tmp_path / "out").rglob("*"))
    assert ("Sec2ret" in done.stderr) == (trait == "complains")
    assert ("GET /Sec7ret/api?token=Sec1ret HTTP/1.1\nAuthorization: Bearer Sec3ret\nX-Own: "
            "s=Sec4ret\nAccept: Sec5ret\nUser-Agent: Sec9ret Sec6ret\n") in log.read_text()


ANSWERS = (f"{sys.executable} -c \"import socket;"
           "s = socket.create_server(('127.0.0.1', {port}));"
           "clients = [(c, c.send(b'Sec30ret')) for c, _ in iter(s.accept, None)]\"")
PLACES = {
    "dies": "[server a]\ncommand = sh -c 'echo postgres://app:Sec1ret@db/shop; exit 3' {port}\n"
            "[server b]\ncommand = sh -c 'echo Sec2ret; exit 77' {port}\n"
            "[server c]\ncommand = true\nfiles = mine.ini\nprepare = sh -c 'echo Sec3ret; false'",
    "answers": f"[server a]\ncommand = {ANSWERS}\nversion = echo 1.2 at 10.0.0.1 with Sec1ret\n"
               f"[server b]\ncommand = {ANSWERS}\nsend = Sec2ret\nexpect = Sec3ret",
    "mix": "mix = 1:/a/Sec1ret?Sec2ret=Sec3ret&Sec4ret, 2:POST /b#Sec5ret\nbody = mine.ini\n"
           "varying = GET /a/Sec1ret?Sec2ret=Sec3ret&Sec4ret\nactive = 2\nheartbeat = 50ms\n"
           "heartbeat_path = /Sec6ret\nslow_calls = 1\nslow_path = /?Sec7ret\n"
           f"[server a]\ncommand = {MOCK} none {{port}}",
    "log": f"requests = access.log\n[server a]\ncommand = {MOCK} complains {{port}}",
    "push": "push = websocket\npath = /ws?Sec1ret\npublish_path = /Sec2ret\nsubscribe = Sec3ret\n"
            f"publish_message = Sec4ret {{payload}}\n[server a]\ncommand = {MOCK} none {{port}}"}


@pytest.mark.slow
@pytest.mark.parametrize("name", PLACES)
def test_no_place_in_a_file_leaks(tmp_path, experiment, name):
    (tmp_path / "access.log").write_text(
        'Sec1ret - Sec2ret [1/Jan/2026] "GET /u/Sec3ret@a.org/cart?Sec4ret HTTP/1.1" 200 1')
    done = c10k("run", experiment(PLACES[name], models=""), "--out", tmp_path / "out")
    assert trials(tmp_path / "out") and (tmp_path / "out/report.html").exists(), done.stderr
    assert not markers(*(tmp_path / "out").rglob("*"))
    shown = {"dies": ["app:Sec1ret@db", "Sec2ret", "Sec3ret"], "answers": ["Sec30ret"]}
    assert all(words in done.stderr for words in shown.get(name, []))


TEXT = strategies.text(string.ascii_letters + string.digits + string.punctuation + " ", max_size=8)


@given(TEXT, TEXT, strategies.sampled_from([
    ("--server", "a=./s -p {}"), ("--server", "a=http://h/{}"), ("--path", "/{}"),
    ("-H", "A: {}"), ("--subscribe", "{}"), ("--mix", "1:/a,2:/b?{}"), ("--allow", "/{}:p99=any"),
    ("--allow", "cpu=5%,/{}:p99=any"), ("--mix", "1:M-SEARCH /{}"), ("--path", '"/a?{}"')]))
def test_a_stored_command_line_has_no_marker_and_stays_as_it_is(before, after, place):
    flag, template = place
    stored = concealment.command_line(["c10k", flag, template.format(f"{before}Sec1ret{after}")])
    assert "Sec1ret" not in stored and concealment.command_line(shlex.split(stored)) == stored


@given(strategies.text("/?&=.-_aB1{}", max_size=12))
def test_the_generator_gets_a_path_as_it_was_typed(rest):
    assert variables.filled(secrets.in_target(f"/{rest}")) == f"/{rest}"


@pytest.mark.slow
def test_only_the_generator_has_a_headers_value(tmp_path, experiment):
    file = experiment(f"[server a]\ncommand = sh -c 'env > seen; exec {MOCK} none {{port}}'",
                      models="", headers="Authorization: Bearer Sec1ret")
    assert c10k("run", file, "--out", tmp_path / "out").returncode == 0
    assert "PATH=" in (tmp_path / "seen").read_text() and not markers(tmp_path / "seen")


@pytest.mark.slow
@pytest.mark.parametrize("option, value, is_same", [
    ("--path", "/?keyword={}", False), ("-H", "Cookie: {}", True)])
def test_only_a_credential_may_change_between_runs(tmp_path, experiment, option, value, is_same):
    for word in ("one", "other"):
        c10k("run", experiment(), option, value.format(word), "--out", tmp_path / word)
    c10k("compare", "one", "other", "--fail-on-regression", "--out", "c", cwd=tmp_path)
    checks = json.loads((tmp_path / "c/gate.json").read_text())["checks"]
    assert all(each["cause"] != "other_load" for each in checks) == is_same


@pytest.mark.parametrize("line, stored", [
    ("v20.1.2", "v20.1.2"), ("nginx version: nginx/1.22.1", "1.22.1 (digest"),
    ("go version go1.19.8 linux/amd64", "1.19.8 (digest"), ("db://a:1.5@10.0.0.1", "(digest")])
def test_only_a_version_is_stored_as_one(line, stored):
    found = secrets.in_version(line)
    assert found.startswith(stored) and secrets.in_version(found) == found


@pytest.mark.slow
def test_a_request_over_plain_tcp_keeps_none(tmp_path, experiment, log, monkeypatch):
    monkeypatch.setenv("MINE", "Sec3ret")
    file = experiment(
        f"[server mine]\ncommand = {MOCK} none {{port}}\n"
        r"send = GET /?a=Sec1ret HTTP/1.1\r\nCookie: Sec2ret\r\nAUTH {env:MINE}\r\n\r\n" "\n"
        r"expect = HTTP/1.1 200 X\r\nContent-Length: 5\r\n\r\nhello", models="")
    done = c10k("run", file, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert leaks(done, *(tmp_path / "out").rglob("*")) == []
    assert "GET /?a=Sec1ret HTTP/1.1\nCookie: Sec2ret\nAUTH Sec3ret\n" in log.read_text()


@pytest.mark.slow
def test_a_changed_value_is_noticed(tmp_path, experiment, monkeypatch):
    def measure(out, typed, exported, *options):
        monkeypatch.setenv("MINE", exported)
        file = experiment(headers=f"X-Key: {typed}\n  X-Other: {{env:MINE}}")
        return c10k("run", file, "--out", tmp_path / out, *options)
    assert measure("a", "Sec1ret", "Sec2ret").returncode == 0
    assert measure("a", "Sec1ret", "Sec2ret", "--resume").returncode == 0
    assert_refused(measure("a", "Sec3ret", "Sec2ret", "--resume"), "differs")
    assert_refused(measure("a", "Sec1ret", "Sec3ret", "--resume"), "differs")
    measure("b", "Sec3ret", "Sec4ret")
    done = c10k("compare", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "c")
    assert "X-Key" in done.stdout and "digest of MINE" in done.stdout
    assert leaks(done, *tmp_path.glob("[abc]/*")) == []


@pytest.mark.slow
def test_the_report_of_an_older_folder_shows_none_and_leaves_its_records(tmp_path):
    old = shutil.copytree(ROOT / "tests/released/v1/mix", tmp_path / "old")
    environment = json.loads((old / "environment.json").read_text())
    [stored] = environment["experiments"]
    path = stored["workload"]["mix"][0].partition(":")[2]
    stored["workload"]["mix"][0] += "?key=Sec1ret"
    stored["workload"]["headers"] = ["Cookie: Sec2ret"]
    environment["command"] += " -H 'Cookie: Sec2ret' --server 'b=env A=Sec3ret ./b {port}'"
    environment["rerun"] = {stored["name"]: environment["command"]}
    (old / "environment.json").write_text(json.dumps(environment))
    records = (old / "trials.jsonl").read_text()
    assert f'"path":"{path}"' in records
    records = records.replace(f'"path":"{path}"', f'"path":"{path}?key=Sec1ret"')
    (old / "trials.jsonl").write_text(records)
    done = c10k("report", old)
    assert done.returncode == 0 and (old / "trials.jsonl").read_text() == records
    assert {name for name, _ in leaks(done, *old.rglob("*"))} == {"environment.json",
                                                                  "trials.jsonl"}


@pytest.mark.parametrize("arguments", [
    ["a=http://bob:Sec1ret@127.0.0.1:1/"], ["http://bob:Sec1ret@127.0.0.1:1/"],
    ["a=http://:Sec1ret@127.0.0.1:1/"], ["./a -p Sec1ret --b=true {port}"],
    ["a=TOKEN=Sec1ret ./server {port}"], ["a=./server --token Sec1ret {port} > log"],
    ["poll", "-H", "Bearer Sec1ret"], ["poll", "--path", "/a b?c=Sec1ret"],
    ["poll", "--mix", "/a?c=Sec1ret"], ["poll", "--heder=Cookie:Sec1ret"],
    ["poll", "--mix", "1:/a?c=Sec1ret,1:/a?c=Sec1ret"]], ids=str)
def test_a_refusal_quotes_none(arguments):
    done = c10k("versus", "epoll-lt", *arguments)
    assert done.returncode == 2 and leaks(done) == []


@pytest.mark.slow
def test_the_printed_command_measures_the_same_or_says_what_it_lacks(tmp_path, experiment, log):
    file = experiment(f"[server mine]\ncommand = {MOCK} none {{port}}", models="")
    c10k("run", file, "-H", "X-Key: b", "--out", tmp_path / "first")
    [again] = json.loads((tmp_path / "first/environment.json").read_text())["rerun"].values()
    [name] = variables.names_in(again)
    assert_refused(c10k(*shlex.split(again)[1:], "--out", tmp_path / "second"), name)
    log.unlink()
    c10k(*shlex.split(again)[1:], "--out", tmp_path / "second", env=os.environ | {name: "b"})
    assert "X-Key: b\n" in log.read_text()
    assert "X-Key: b" not in trials(tmp_path / "second")[0]["load_command"]


def test_a_stored_command_must_be_typed_again():
    assert_refused(c10k("versus", "poll", "a=node {env:HIDDEN_0000}"), "did not store")
