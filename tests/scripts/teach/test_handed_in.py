"""A class's work, in the shapes in which it arrives."""
import csv
import io
import zipfile

import pytest

from c10k.teach import exercises, handed_in, sources
from harness import ROOT, c10k

RIGHT = (ROOT / exercises.find("echo-blocking").solution).read_text()
WRONG = "int main(void) { return 0; }"
IN_CPP = """#include <arpa/inet.h>
#include <err.h>
#include <string>
#include <unistd.h>
#include <vector>
int main(int, char **argv) {
    sockaddr_in address{AF_INET, htons(std::stoi(argv[1])), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (sockaddr *)&address, sizeof address) || listen(listener, 128))
        err(1, "cannot listen");
    for (std::vector<char> bytes(999);;) {
        int client = accept(listener, nullptr, nullptr);
        for (ssize_t count; (count = recv(client, bytes.data(), bytes.size(), 0)) > 0;)
            send(client, bytes.data(), count, MSG_NOSIGNAL);
        close(client);
    }
}"""


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, text in files.items():
            opened.writestr(name, text)
    return archive.getvalue()


def chosen(files, exercise="echo-epoll"):
    [student] = handed_in.by_student(handed_in.in_zip("class", io.BytesIO(zipped(files))))
    return sources.of(student, exercises.find(exercise))


@pytest.mark.slow
def test_exports_are_graded_as_they_are(tmp_path):
    split = {"lab/src/main.c": '#include "echo.h"\nint main(int n, char **v) {return echo(n, v);}',
             "lab/include/echo.h": "int echo(int, char **);",
             "lab/src/echo.c": RIGHT.replace("int main(", "int echo(")}
    (tmp_path / "export.zip").write_bytes(zipped({
        "Ada King_11_assignsubmission_file_/lab.zip": zipped(split),
        "Ada King_12_assignsubmission_file/server.cpp": IN_CPP,
        "Bo Li_13_assignsubmission_onlinetext_/onlinetext.html": "sorry",
        "noorkhan_21_900_server.c": WRONG, "noorkhan_LATE_21_1000_server-1.c": RIGHT,
        "piet_22_901_lab.zip": zipped({"../../escaped.c": RIGHT, "__MACOSX/._escaped.c": "x"}),
        "rui_23_902_lab.zip": "not a zip"}))
    done = c10k("grade", "--class", "export.zip", "--exercise", "echo-blocking", "--csv", "m.csv",
                cwd=tmp_path, timeout=300)
    rows = list(csv.DictReader((tmp_path / "m.csv").open()))
    assert [(row["student"], row["id"], row["score"]) for row in rows] == [
        ("Ada King", "11", "100"), ("Ada King", "12", "100"), ("Bo Li", "13", ""),
        ("noorkhan", "21", "100"), ("piet", "22", "100"), ("rui", "23", "")], done.stdout
    assert "only onlinetext.html" in rows[2]["note"] and "not a zip" in rows[5]["note"]
    assert len(list((tmp_path / "m-feedback").iterdir())) == 6


@pytest.mark.parametrize("files, main", [
    ({"s/a/.c10k-exercise": "echo-poll", "s/b/.c10k-exercise": "echo-epoll"}, "s/b/server.c"),
    ({"s/b/server.c": "/*\n * Let the kernel keep the list, with epoll.\n */" + WRONG},
     "s/b/server.c"),
    ({"s/lab3_echo_epoll/main.c": WRONG, "s/epoll/main.c": WRONG}, "s/lab3_echo_epoll/main.c"),
    ({"s/lab3-epoll/main.c": WRONG}, "s/lab3-epoll/main.c"),
    ({"s/echo-epoll/.c10k-exercise": "echo-poll", "s/echo-epoll/server.c": WRONG},
     "s/echo-epoll/server.c")])
def test_among_several_labs_the_one_that_names_the_exercise_is_taken(files, main):
    own = chosen({"s/a/server.c": WRONG, "s/a/list.c": "", "s/b/server.c": WRONG} | files)
    assert str(own.main) == main and not any(name.name == "list.c" for name in own.files)


def test_an_anonymous_export_of_canvas_has_its_students():
    names = ["anon_aB3xZ_90_server.c", "LATE_anon_12345_91_server.c", "77_92_server.c",
             "LATE_78_93_server.c"]
    found = handed_in.by_student(handed_in.in_zip("class", io.BytesIO(zipped(
        dict.fromkeys(names, RIGHT)))))
    assert [(each.student, list(map(str, each.files))) for each in found] == [
        (name, ["server.c"]) for name in ("77", "78", "anon_12345", "anon_aB3xZ")]


@pytest.mark.parametrize("sent, kept", [
    ({"part-1.c": WRONG, "part-2.c": "int n;"}, {"part-1.c": WRONG, "part-2.c": "int n;"}),
    ({"server-1.c": WRONG, "server-2.c": RIGHT}, {"server.c": RIGHT}),
    ({"server.c": WRONG, "a.c": "old", "a-1.c": "new"}, {"server.c": WRONG, "a.c": "new"}),
    ({"server.c": WRONG, "a-1.h": "x"}, {"server.c": WRONG, "a.h": "x", "a-1.h": "x"})])
def test_a_number_in_a_name_is_a_version_or_a_part(sent, kept):
    files = chosen({f"ada_7_{place}_{name}": sent[name] for place, name in enumerate(sent)}).files
    assert {str(name): text.decode() for name, text in files.items()} == kept


def test_a_helper_called_server_is_not_taken_for_the_program():
    own = chosen({"s/main.c": WRONG, "s/src/server.c": "void serve(void) {}"})
    assert own.main.name == "main.c" and len(own.files) == 2


def test_names_that_look_like_an_export_stay_apart():
    names = ["alice_2024_10_05.c", "bob_2024_10_06.c", "lab_3_1_ann/a.c", "lab_3_2_bo/a.c"]
    files = handed_in.in_zip("class", io.BytesIO(zipped(dict.fromkeys(names, ""))))
    assert len(handed_in.by_student(files)) == 4


@pytest.mark.parametrize("files, reason", [
    ({"s/lab1/server.c": WRONG, "s/lab2/server.c": WRONG}, "several programs"),
    ({"s/echo-poll/a.c": WRONG, "s/chat/a.c": WRONG}, "none for echo-epoll"),
    ({"s.zip": zipped({"server.c": " " * (200 << 20)})}, "over 1 MiB"),
    ({"s/server.py": ""}, "only server.py")], ids=range(4))
def test_what_cannot_be_graded_has_its_reason(files, reason):
    with pytest.raises(handed_in.CannotGrade, match=reason):
        chosen(files)
