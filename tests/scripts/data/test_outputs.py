"""No command writes over a file that c10k did not write, or that was edited."""
import json

import pytest

from c10k.data import outputs
from c10k.errors import UsageError
from harness import assert_refused, c10k

WORK = "int main(void) { return 0; }\n"


@pytest.mark.parametrize("command", [
    "grade server.c --exercise echo-poll --json",
    "grade server.c --exercise echo-poll --gradescope",
    "grade --class . --exercise echo-poll --csv", "trace poll --json",
    "lesson et-stall --slides --recorded --out"])
def test_somebodys_file_is_kept(tmp_path, command):
    name = "mine.html" if "slides" in command else "server.c"
    (tmp_path / name).write_text(WORK)
    assert_refused(c10k(*command.split(), name, cwd=tmp_path), name, "would be lost")
    assert (tmp_path / name).read_text() == WORK


def test_its_own_file_is_replaced_until_it_is_edited(tmp_path):
    (book := tmp_path / "marks.csv").touch()
    for text in ("ada,80", "ada,90"):
        outputs.write(book, text)
    book.write_text(book.read_text() + ",well done")
    (tmp_path / "link").symlink_to(book)
    for path in (book, tmp_path / "link"):
        with pytest.raises(UsageError, match="edited"):
            outputs.write(path, "ada,100")
    assert book.read_text() == "ada,90,well done"


@pytest.mark.slow
def test_edited_feedback_is_kept(tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/ada.c").write_text("broken")
    command = "grade --class class --exercise echo-poll --csv marks.csv".split()
    assert [c10k(*command, cwd=tmp_path).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "marks-feedback/ada.txt").write_text("See me.")
    assert_refused(c10k(*command, cwd=tmp_path), "ada.txt")


def test_gradescope_is_told_of_an_error(tmp_path):
    (tmp_path / "results.json").write_text('{"score": 100}')
    assert_refused(c10k("grade", "./absent", "--gradescope", cwd=tmp_path), "is not here")
    told = json.loads((tmp_path / "results.json").read_text())
    assert told["score"] == 0 and "./absent is not here" in told["output"]
