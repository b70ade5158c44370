"""The c10k command itself: its small commands, bad arguments and Ctrl-C."""
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from c10k.config import servers
from harness import C10K, assert_refused, c10k, round_trip, run, started


@pytest.mark.parametrize("url", ["ftp://h/", "http://", "http://h:99999/", "http://u:p@h/"])
def test_a_bad_url_is_refused(url):
    assert_refused(c10k("versus", "epoll-lt", f"far={url}"), "URL")


def test_list_and_serve():
    listed = c10k("list").stdout
    assert all(name in listed for name in [*servers.models(), *servers.real_systems(), "designs"])
    for name in ("libev-poll", "nginx"):
        with started(C10K, "serve", name, "--listen", "127.0.0.1:0") as server:
            with server.connect() as client:
                assert round_trip(client).startswith(b"HTTP/1.1 200")
            server.process.terminate()
            assert server.process.wait(10) == 0


def test_an_early_interrupt_is_quiet():
    with subprocess.Popen([C10K, "doctor"], stderr=subprocess.PIPE) as process:
        while "lib-dynload" not in Path(f"/proc/{process.pid}/maps").read_text():
            time.sleep(0.001)  # until it is importing
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


@pytest.mark.parametrize("arguments, words", [
    (["epoll-lt"], "two servers"), (["epoll-lt", "poll", "--connections", "10,20"], "one value"),
    (["epoll-lt", "poll", "--precision", "fine"], "--precision"), (["poll", "x=./s"], "{port}")])
def test_bad_options_are_refused(tmp_path, arguments, words):
    assert_refused(c10k("versus", *arguments, cwd=tmp_path), words)


def test_a_bound_that_would_have_no_effect_is_refused():
    assert_refused(c10k("run", "--p99", "10ms", "--dry-run"), "c10k capacity")
    assert c10k("run", "load", "--p99", "10ms", "--dry-run").returncode == 0


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-", "| true"])
@pytest.mark.parametrize("arguments", ["--help", "exercise"])
def test_a_closed_stream_ends_it_quietly(arguments, closing):
    done = run("bash", "-o", "pipefail", "-c", f"{C10K} {arguments} {closing}")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["C", "en_US.ISO-8859-1"])
def test_a_locale_that_is_not_utf_8(tmp_path, experiment, locale):
    run("localedef", "-i", "en_US", "-f", "ISO-8859-1", tmp_path / "en_US.ISO-8859-1", check=True)
    own = os.environ | {"LOCPATH": str(tmp_path), "LC_ALL": locale, "PYTHONUTF8": "0"}
    for arguments in (["run", experiment(title="Żółw → 亀?")], ["exercise", "echo-poll"],
                      ["lesson", "et-stall", "--slides", "--recorded"]):
        done = c10k(*arguments, env=own, cwd=tmp_path, encoding="latin-1")
        assert done.returncode == 0, done.stderr
    assert "Żółw → 亀?" in next(tmp_path.glob("results/*/report.md")).read_text()


def test_with_no_models_a_files_own_servers_run(experiment):
    done = c10k("run", experiment("[server own]\nlike = poll"), "--models", "", "--dry-run")
    assert done.returncode == 0 and "own, 5 connections" in done.stdout
