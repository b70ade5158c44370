"""Right answers get full marks, starters little, and each typical mistake its own diagnosis."""
import csv
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys

import pytest

from c10k.config import servers
from c10k.host import launch
from c10k.run import generator
from c10k.teach import examination, exercises, handed_in, idle_cost, sources, starter
from harness import MOCK, PLAIN, ROOT, assert_refused, c10k, marked_processes, run, slow_but

MISTAKES = {path.stem: path for path in sorted(ROOT.glob("teaching/exercises/mistakes/*.patch"))}
STARTER_FAILS_FIRST = {"poll": "silent-client", "epoll": "wait-call", "edge": "edge-triggered",
                       "find-the-bug": "slow-reader"}
BUSY = ["sh", "-c", "while :; do :; done"]


def grade(*arguments, **options):
    done = c10k("grade", "--json", "-", *arguments, timeout=400, **options)
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    result["failed"] = [check for check in result["checks"] if check["passed"] is False]
    assert done.returncode == bool(result["failed"]) == (not result["passed"])
    assert (result["score"] == result["max_score"]) == result["passed"]
    assert all(check["hint"] for check in result["failed"])
    return result


def failures(*arguments, **options):
    return [check["name"] for check in grade(*arguments, **options)["failed"]]


def solution(name):
    return ROOT / exercises.find(name).solution


def patched(path, folder):
    """Writes folder/server.c, and returns the patch's exercise and diagnosis."""
    said = dict(re.findall(r"^(exercise:|diagnosis:|---) (\S+)$", path.read_text(), re.M))
    done = run("patch", "--fuzz", 0, "-o", folder / "server.c", ROOT / said["---"], path)
    assert done.returncode == 0, done.stdout
    return said["exercise:"], said["diagnosis:"]


def test_the_exercises_and_hints_are_whole():
    for each in exercises.known().values():
        assert sum(each.marks.values()) == 90
        assert set(examination.names_for(each)) <= set(examination.all_claims(each))
        assert len(starter.handout(each).splitlines()) < 55  # one page
    assert all(section.text(step) for section in examination.hints().values() for step in "123")
    for protocol in ("echo", "chat"):
        assert "protocol" not in map(examination.default_diagnosis, examination.claims(protocol))
    assert len(MISTAKES) >= 20


@pytest.mark.parametrize("name", [
    *slow_but([name for name in exercises.known() if name != "chat"], "echo-poll"),
    pytest.param("chat", marks=pytest.mark.release)])
def test_the_starter_gets_little_and_the_solution_everything(tmp_path, name):
    folder, exercise = tmp_path / "my lab", exercises.find(name)
    assert c10k("exercise", name, folder).returncode == 0
    assert "BROKEN" not in (folder / "server.c").read_text()
    if exercise.is_plain:
        assert exercise.is_unchanged((folder / "server.c").read_text())
        shutil.copy(solution(exercise.after or "poll"), folder / "server.c")
    if exercise.after or not exercise.is_plain:
        built = run("make", "-s", cwd=folder)
        assert (built.returncode, built.stderr) == (0, "")
        result = grade("./server", cwd=folder)
        assert result["score"] <= 10
        assert exercise.is_plain or result["failed"][0]["name"] == STARTER_FAILS_FIRST[name]

    shutil.copy(solution(name), folder / "server.c")
    built = run("make", "-s", cwd=folder)
    assert (built.returncode, built.stderr) == (0, "")
    assert failures(folder / "server") == []
    if exercise.is_plain:
        checked = run("make", "-s", "check", cwd=folder)
        assert (checked.returncode, checked.stderr) == (0, "") and "\nok 2 " in checked.stdout
    assert_refused(c10k("exercise", name, folder), "not empty")


@pytest.mark.parametrize("name", slow_but(MISTAKES, "blocking-accept-loop", "echo-without-sigpipe",
                                          mark=pytest.mark.release))
def test_a_mistake_gets_its_diagnosis(tmp_path, name):
    exercise, diagnosis = patched(MISTAKES[name], tmp_path)
    result = grade("--exercise", exercise, "--hint", 3, tmp_path / "server.c")
    assert [check["diagnosis"] for check in result["failed"][:1]] == [diagnosis], result["failed"]
    assert not re.search("Byte i|status line|Connection header", json.dumps(
        [check["hint"] for check in result["failed"]]))
    wrong_design = diagnosis in ("wrong-wait", "scans", "level-triggered")
    assert result["score"] <= (10 if wrong_design else 90)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/answers/*.c")), ids=lambda path: path.stem)
def test_another_right_answer_gets_full_marks(path):
    assert failures("--exercise", re.search(r"exercise: ([\w-]+)", path.read_text())[1], path) == []


@pytest.mark.slow
def test_make_check_finds_a_mistake_with_no_c10k(tmp_path):
    c10k("exercise", "echo-back-pressure", tmp_path / "lab")
    patched(MISTAKES["echo-one-buffer-for-all"], tmp_path / "lab")
    checked = run("make", "-s", "check", cwd=tmp_path / "lab", env={"PATH": "/usr/bin:/bin"})
    assert checked.returncode and re.findall(r"not ok \d+ - ([\w-]+)", checked.stdout) == [
        "slow-reader"]


@pytest.mark.release
def test_the_chats_feedback_sets_its_time_beside_the_solutions():
    said = c10k("grade", "--exercise", "chat", solution("chat")).stdout
    assert re.search(r"last client in [\d.]+ .s, and with our solution in [\d.]+ .s", said), said


@pytest.mark.slow
def test_a_right_answer_in_another_language():
    assert failures("--exercise", "echo-timeouts", sys.executable,
                    ROOT / "tests/answers/echo_selectors.py", "{port}", "{idle_timeout_ms}") == []


@pytest.mark.release
@pytest.mark.alone
def test_a_right_answer_passes_beside_busy_processes_with_few_descriptors():
    busy = [subprocess.Popen(BUSY) for _ in range(2 * len(os.sched_getaffinity(0)))]
    try:
        assert failures("--exercise", "edge", PLAIN / "servers/c10k-epoll-et",
                        under=["prlimit", "--nofile=1024:4096"]) == []
    finally:
        for each in busy:
            each.kill()
            each.wait()


def test_with_too_few_descriptors_there_is_no_mark():
    assert_refused(c10k("grade", "--exercise", "chat", solution("chat"),
                        under=["prlimit", "--nofile=4096"]), "10,240 descriptors", "4,096")


@pytest.mark.slow
def test_a_server_that_runs_and_accepts_nobody_is_not_said_to_be_gone():
    with socket.create_server(("127.0.0.1", 0), backlog=1) as listener:
        said = run(PLAIN / "tools/check/c10k-check", "--only", "burst", "--timeout", "300ms",
                   f"tcp://127.0.0.1:{listener.getsockname()[1]}").stdout
    assert "queue is full" in said


@pytest.mark.parametrize("exercise, name, check", [
    ("epoll", "uring", "wait-call"), pytest.param("poll", "epoll-lt", "no-epoll",
                                                  marks=pytest.mark.slow),
    pytest.param("poll", "threads", "one-thread", marks=pytest.mark.slow)])
def test_a_correct_server_of_the_wrong_design_gets_little(exercise, name, check):
    result = grade("--exercise", exercise, PLAIN / f"servers/c10k-{name}")
    assert check in [each["name"] for each in result["failed"]] and result["score"] <= 10


@pytest.mark.release
def test_hints_come_in_steps_and_the_first_does_not_name_the_bug():
    said = [c10k("grade", "--exercise", "find-the-bug", *more, PLAIN / "servers/c10k-lt-short-write"
                 ).stdout for more in ([], ["--hint", 3])]
    assert not re.search("short|only some|returns", said[0]) and "--hint 2" in said[0]
    assert "only some of the bytes" in said[1] and "--hint" not in said[1]


def test_without_its_mark_a_folder_is_not_graded_and_says_so(tmp_path):
    assert c10k("exercise", "epoll", tmp_path / "lab").returncode == 0
    shutil.copy(PLAIN / "servers/c10k-poll", tmp_path / "lab/server")
    (tmp_path / "lab/.c10k-exercise").unlink()
    result = grade("./server", cwd=tmp_path / "lab")
    assert (result["score"], result["exercise"]) == (0, None) and "No exercise" in result["note"]
    assert "No exercise was graded" in c10k("grade", tmp_path / "lab/server").stdout


@pytest.mark.slow
def test_with_no_exercise_the_general_checks_pass_as_before(tmp_path):
    result = grade(PLAIN / "servers/c10k-poll", "--gradescope", tmp_path / "results.json")
    assert result["passed"] and "No exercise" in result["note"]
    assert json.loads((tmp_path / "results.json").read_text())["score"] == result["score"] > 20


@pytest.mark.release
@pytest.mark.parametrize("name, check", [
    ("et-read-once", "large-head"), ("lt-short-write", "slow-reader"),
    ("lt-always-writable", "idle-cpu")])
def test_a_broken_server_fails_for_the_right_reason(name, check):
    assert check in failures(PLAIN / f"servers/c10k-{name}")


@pytest.mark.parametrize("command, check", [
    (shlex.join(map(str, MOCK)) + " mute {port}", "hello"),
    ("sh -c 'kill -SEGV $$'", "starts"), ("sh -c 'sleep 600'", "starts")],
    ids=["hangs", "crashes", "never listens"])
@pytest.mark.slow
def test_a_server_that_hangs_or_crashes_gets_a_result(command, check):
    assert check in failures(command)


@pytest.mark.slow
def test_a_server_that_dies_of_a_reset_keeps_the_checks_that_it_passed():
    result = grade(shlex.join(map(str, MOCK)) + " dies-on-reset {port}")
    passed = {check["name"]: check["passed"] for check in result["checks"]}
    assert [passed[name] for name in ("hello", "keep-alive", "resets", "holds-many")] == [
        True, True, False, False]


@pytest.mark.parametrize("name, disturbed, scales", [("epoll-lt", 1, True), ("poll", 2, False)])
@pytest.mark.slow
def test_one_disturbed_reading_does_not_decide_on_scaling(monkeypatch, name, disturbed, scales):
    records, generate = [], generator.run

    def with_a_hiccup(*arguments):
        records.append(generate(*arguments))
        records[-1].server.cpu_us_per_request *= 1000 if len(records) == disturbed + 1 else 1
        return records[-1]
    monkeypatch.setattr(generator, "run", with_a_hiccup)
    with launch.serving(servers.find(name), [], idle_cost.TIMED_AMONG) as up:
        note = idle_cost.timed(up)[1]
    assert ("follows the active" in note.detail) == scales and len(records) == 6


UNRULY = {
    "does not compile": "int main(void) { return }",
    "hangs": "#include <unistd.h>\nint main(void) { pause(); }",
    "floods": '#include <stdio.h>\nint main(void) { for (;;) printf("%4000d", 1); }',
    "forks": "#include <unistd.h>\nint main(void) { for (int i = 0; i < 300 && fork(); i++); "
             "pause(); }",
    "hoards": "#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n"
              "char *volatile kept;\nint main(void) { for (int i = 0; i < 1000; i++) "
              "memset(kept = malloc(1 << 20), 1, 1 << 20); pause(); }"}


@pytest.mark.slow
def test_a_class(tmp_path):
    (sent := tmp_path / "handed in").mkdir()
    right = solution("echo-blocking").read_text()
    for name, source in UNRULY.items():
        (sent / f"{name}.c").write_text(source)
    c10k("exercise", "echo-blocking", sent / "idle")
    (sent / "=1+1.C").write_text("\ufeff" + right.replace("\n", "\r\n"))
    (sent / "Zoë, Y/lab").mkdir(parents=True)
    (sent / "Zoë, Y/lab/mine.c").write_text(right)
    (sent / "essay.pdf").write_text("%PDF")
    (sent / ".DS_Store").write_text("")
    done = c10k("grade", "--class", sent, "--csv", tmp_path / "marks.csv", "--gradescope",
                env=os.environ | {"MARK": str(tmp_path)}, timeout=300)
    assert done.returncode == 0 and not marked_processes(tmp_path), done.stderr
    rows = {row["student"]: row for row in csv.DictReader((tmp_path / "marks.csv").open())}
    assert {name: row["score"] for name, row in rows.items()} == {
        "'=1+1": "100", "Zoë, Y": "100"} | dict.fromkeys([*UNRULY, "idle"], "0") | {
            "essay.pdf": ""}
    for name, words in (("does not compile", "error"), ("hangs", "did not listen"),
                        ("floods", "printed"), ("forks", "processes"), ("hoards", "memory")):
        assert words in rows[name]["detail"]
        assert words in (tmp_path / f"marks-feedback/{name}.txt").read_text()
    assert [name for name in rows if rows[name]["note"] == "unchanged starter"] == ["idle"]
    results = json.loads((tmp_path / "marks-feedback/Zoë, Y/results.json").read_text())
    assert results["score"] == 100 and sum(each["max_score"] for each in results["tests"]) == 100


def test_an_unchanged_starter_is_known_whatever_its_comments_and_line_ends(tmp_path):
    c10k("exercise", "edge", tmp_path / "lab")
    text, edge = (tmp_path / "lab/server.c").read_text(), exercises.find("edge")
    (tmp_path / "alone.c").write_text("// mine\n" + text.replace("\n", "\r\n"))
    alone = handed_in.one(tmp_path / "alone.c")
    assert edge.is_unchanged(sources.of(alone, edge).main_text)
    assert sources.exercise_of([alone]) == edge
    assert not edge.is_unchanged(solution("edge").read_text())


@pytest.mark.slow
def test_bad_usage(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "server.c").write_text("int x;")
    for arguments, words in (
            ("./server", "make"), ("a b", "--class"), ("a/server.c b/server.c", "--class"),
            (".", "--class"), ("a/server.c", "--exercise"), ("--class .", "--csv"),
            ("--class . --csv m.csv", "--exercise"), ("--class none --csv m.csv", "not a folder"),
            ("--hint 9 a", "--hint"), ("", "./server")):
        assert_refused(c10k("grade", *arguments.split(), cwd=tmp_path), words)
    assert_refused(c10k("exercise", "pol", cwd=tmp_path), "poll")
