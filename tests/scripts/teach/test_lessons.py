"""c10k lesson, live and from its recordings."""
import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

from c10k.config import lessons
from harness import C10K, ROOT, assert_refused, c10k, eventually, slow_but, trials

RECORDED_VERDICTS = {
    "blocked-loop": "true", "et-faster": "true in part", "et-stall": "true", "fd-race": "true",
    "herd": "true in part", "idle": "true", "pool": "true", "regular-files": "true in part",
    "scan": "true in part", "threads": "true in part", "wall": "true in part",
    "push": "true in part", "polling": "true in part",
    "readiness-or-completion": "true in part", "registration": "true in part",
    "uring-files": "true in part", "cores": "true", "nginx-apache": "true in part",
    "waiting": "true in part"}
OWN_LESSON = """[lesson]
claim = A thread waits less.
source = servers/poll.c 1 int ready = poll(
[experiment]
models = threads
connections = 2
duration = 100ms
repeats = 1
figures = held
[claim it holds a hundred]
value = threads@2
at_least = 100
fails = Only two were offered.
"""


@pytest.mark.parametrize("name", slow_but(lessons.built_in(), "idle", "et-stall"))
def test_every_lesson_quotes_real_source_and_has_a_recording(tmp_path, name):
    done = c10k("lesson", name, "--recorded", "--out", tmp_path, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    chosen, lesson = lessons.load(name)
    assert f"Predict: {lesson.question}" in done.stdout and "RECORDED" in done.stdout
    assert f"Verdict: {RECORDED_VERDICTS[name]}." in done.stdout
    assert "times, for a claim" not in done.stdout
    assert len(re.findall(r"\? (Yes|No|Cannot tell): ", done.stdout)) == len(lesson.claims)
    figures = [f"{each.name}-{measure}" for each in chosen for measure in each.figures]
    for figure in figures:
        assert "RECORDED" in (tmp_path / f"plots/{figure}.svg").read_text()
        assert (tmp_path / f"plots/{figure}.png").read_bytes().startswith(b"\x89PNG")
    starred = re.search(r"[\d%sB]\*", done.stdout) is not None
    assert ("some figures (*)" in done.stdout) == starred
    for place, first, *_ in lesson.source:
        file, line = place.split(":")
        assert (ROOT / file).read_text().splitlines()[int(line) - 1].strip() == first.strip()
        assert first in done.stdout


def counts(tmp_path, name):
    done = c10k("lesson", name, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    return {(each["model"], each["x"]): each["count"] for each in trials(tmp_path)}, done.stdout


@pytest.mark.slow
def test_et_stall_shows_the_bytes_that_one_read_leaves(tmp_path):
    """The lesson waits a fixed time, so a server that is held up leaves more."""
    unread, said = counts(tmp_path, "et-stall")
    assert unread["et-read-once", 1] >= 9904 and unread["et-read-once", 2] >= 5809
    assert "curl works against et-read-once" in said


def test_regular_files(tmp_path):
    ready, said = counts(tmp_path, "regular-files")
    assert [ready[name, 100] for name in ("select", "poll", "epoll")] == [100, 100, 0]
    assert "not permitted" in said and "Verdict: true in part." in said


def test_a_teachers_lesson_waits_only_on_a_terminal_and_judges_its_own_run(tmp_path):
    (path := tmp_path / "own.ini").write_text(OWN_LESSON)
    main, side = pty.openpty()
    os.set_blocking(main, False)
    seen = bytearray()

    def shows(text):
        try:
            seen.extend(os.read(main, 65536))
        except BlockingIOError:
            pass
        return text in seen
    with subprocess.Popen([C10K, "lesson", path, "--out", tmp_path / "out"], stdin=side,
                          stdout=side) as process:
        for prompt in (b"see the code", b"see what happens"):
            eventually(lambda: shows(prompt))
            assert not (tmp_path / "out/trials.jsonl").exists()
            os.write(main, b"\n")
        eventually(lambda: os.write(main, b"\n") and shows(b"Report"))
    assert process.returncode == 0 and b"Verdict: false." in seen and b"offered" in seen
    assert_refused(c10k("lesson", path, "--recorded", cwd=tmp_path), "no recording")


def test_a_claim_about_a_server_that_cannot_run_names_it(tmp_path):
    server = "[server gone]\ncommand = gone {port}\ninstall = Ask for gone.\n"
    (path := tmp_path / "own.ini").write_text(OWN_LESSON.replace("threads", "gone") + server)
    done = c10k("lesson", path, "--out", tmp_path / "out", stdin=subprocess.DEVNULL)
    assert "Cannot tell: gone could not be measured." in done.stdout, done.stderr


@pytest.mark.parametrize("old, new, word", [
    ("int ready", "gone", "has no line"), ("threads@2", "poll@2", "only models"),
    ("threads@2", "threads", "is not like"), ("at_least = 100", "", "at_least")])
def test_a_mistake_in_a_lesson(tmp_path, old, new, word):
    (path := tmp_path / "own.ini").write_text(OWN_LESSON.replace(old, new))
    assert_refused(c10k("lesson", path, cwd=tmp_path), word)


def test_a_verdict_gives_the_lessons_own_quantities(tmp_path):
    said = c10k("lesson", "et-faster", "--recorded", "--out", tmp_path).stdout
    assert "No: 4 for epoll-et-eagain, against 3 for epoll-lt (I/O system calls per" in said


def test_a_registration_outlives_a_close_while_there_is_a_copy(tmp_path):
    assert counts(tmp_path, "registration")[0] == {
        ("keep", 10): 10, ("close", 10): 0, ("close-with-copy", 10): 10, ("delete-first", 10): 0}


@pytest.mark.slow
def test_with_1024_descriptors_a_lesson_shrinks_or_offers_its_recording(tmp_path):
    few = ["prlimit", "--nofile=1024"]
    assert_refused(c10k("lesson", "wall", under=few, cwd=tmp_path), "--recorded", "1,024")
    done = c10k("lesson", "threads", "--out", tmp_path, under=few)
    assert done.returncode == 0 and "runs with 1,000 connections, and not 10,000" in done.stderr
    assert "with only 1,000 connections" in done.stdout
    assert {each["connections"]["verified"] for each in trials(tmp_path)} == {1000}


def screens(*arguments):
    """What a terminal of 80 by 24 shows between the pauses."""
    main, side = pty.openpty()
    fcntl.ioctl(main, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    environment = {key: value for key, value in os.environ.items()
                   if key not in ("LINES", "COLUMNS")} | {"NO_COLOR": "1", "TERM": "xterm"}
    shown = [b""]
    with subprocess.Popen([C10K, *map(str, arguments)], stdin=side, stdout=side, stderr=side,
                          env=environment) as process, contextlib.suppress(OSError):
        os.close(side)
        while more := os.read(main, 65536):
            shown[-1] += more
            if re.search(rb"Press Enter[^\n]*\n\Z", shown[-1]):
                shown.append(b"")
                os.write(main, b"\n")
    assert process.returncode == 0
    return [re.sub(r"\x1b\[[\d;?]*\w", "", each.decode()).splitlines() for each in shown]


@pytest.mark.parametrize("name", slow_but(lessons.built_in(), "readiness-or-completion",
                                          mark=pytest.mark.release))
def test_a_lesson_fits_the_screen_between_pauses(tmp_path, name):
    shown = screens("lesson", name, "--recorded", "--out", tmp_path)
    assert max(map(len, shown)) <= 24
    assert all(len(row) <= 80 or str(tmp_path) in row for rows in shown for row in rows)
    assert any("Verdict" in row for rows in shown for row in rows)


@pytest.mark.release
def test_a_lesson_fits_a_low_descriptor_limit_by_itself(tmp_path):
    done = c10k("lesson", "idle", under=["prlimit", "--nofile=1024"], cwd=tmp_path)
    assert done.returncode == 0 and ", with only 1,000 connections" in done.stdout, done.stderr
