"""c10k live, in tmux at 80 by 24."""
import os
import re

import pytest

from harness import C10K, assert_refused, c10k, eventually, marked_processes, run


@pytest.fixture
def tmux(tmp_path):
    def call(*arguments):
        return run("tmux", "-u", "-f", "/dev/null", "-S", tmp_path / "socket", *arguments).stdout
    yield call
    call("kill-server")


def start(tmux, tmp_path, prefix=""):
    tmux("new", "-d", "-x", 80, "-y", 24, "sh", "-c",
         f"trap : INT; echo before; stty -g >{tmp_path}/a; MARK={tmp_path} {prefix} {C10K} live; "
         f"code=$?; stty -g >{tmp_path}/b; echo exit $code; sleep 60")

    def shows(pattern):
        return eventually(lambda: re.search(pattern, tmux("capture-pane", "-p"), re.S), 40)
    return shows


def assert_left_clean(tmux, tmp_path, shows, code):
    assert "CPU" not in shows(f"before.*exit {code}").string
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()
    assert not marked_processes(tmp_path)


@pytest.mark.slow
def test_the_keys(tmux, tmp_path):
    shows = start(tmux, tmp_path)
    assert "q quit" in shows(r"poll +10 open +epoll-lt +10 open").string.splitlines()[23]
    tmux("send", "+", "+")
    shows(r"1,000 idle.*poll +1,010 open +epoll-lt +1,010 open")
    tmux("send", "-", "R")
    shows(r"200 requests/s.*poll +110 open +epoll-lt +110 open")
    tmux("send", "b")
    shows(r"p99 latency (\d\d\.\d|\d\d\d?) ms")
    tmux("send", "2")
    shows(r"poll +110 open +epoll-et +110 open")
    tmux("send", "q")
    assert_left_clean(tmux, tmp_path, shows, 0)


def test_one_cpu_and_ctrl_c(tmux, tmp_path):
    shows = start(tmux, tmp_path, f"taskset -c {max(os.sched_getaffinity(0))}")
    shows("The servers share a core.*10 open")
    tmux("send", "C-c")
    assert_left_clean(tmux, tmp_path, shows, 130)


def test_it_needs_a_terminal():
    assert_refused(c10k("live"), "terminal")
