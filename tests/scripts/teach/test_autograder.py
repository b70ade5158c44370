"""The zip file for Gradescope. tests/platforms.sh autograder runs it under that site's limits."""
import json
import os
import shutil
import zipfile

import pytest

from c10k.teach import exercises
from harness import ROOT, assert_refused, c10k, run


def test_it_has_its_scripts_at_the_root_and_no_answer(tmp_path):
    assert c10k("exercise", "chat", "--autograder", tmp_path / "a.zip").returncode == 0
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        for name in ("setup.sh", "run_autograder"):
            assert archive.getinfo(name).external_attr >> 16 & 0o111
        assert b"--exercise chat " in archive.read("run_autograder")
        sources = [archive.read(name) for name in archive.namelist() if name.endswith(".c")]
    assert not any(b"epoll_wait(" in text or b"recv(client" in text for text in sources)
    assert all((ROOT / each.solution).read_bytes() not in sources
               for each in exercises.known().values())
    assert_refused(c10k("exercise", "--autograder", tmp_path / "a.zip"), "name")
    assert_refused(c10k("exercise", "chat", "--autograder", tmp_path / "a.tar"), ".zip")


@pytest.mark.slow
def test_it_builds_and_grades_with_nothing_of_the_checkout(tmp_path):
    c10k("exercise", "echo-epoll", "--autograder", tmp_path / "a.zip")
    shutil.unpack_archive(tmp_path / "a.zip", tmp_path / "source")
    done = run("bash", tmp_path / "source/setup.sh", timeout=300)
    assert done.returncode == 0, done.stderr
    (tmp_path / "submission").mkdir()
    for name, score in ((None, 0), ("echo-poll", 0), ("echo-epoll", 100)):
        if name:
            shutil.copy(ROOT / exercises.find(name).solution, tmp_path / "submission/server.c")
        done = run("sh", tmp_path / "source/run_autograder", timeout=300,
                   env=os.environ | {"AUTOGRADER": str(tmp_path)})
        results = json.loads((tmp_path / "results/results.json").read_text())
        assert done.returncode == 0 and results["score"] == score, results["output"]
        assert sum(each["score"] for each in results["tests"]) == score
        assert sum(each["max_score"] for each in results["tests"]) == (100 if name else 0)
