"""c10k trace --html: what it records of the real kernel, and the page that steps through it."""
import json
import re

import pytest

from c10k.config import lectures
from c10k.teach.replay import recorded, scenes, source_lines
from harness import PLAIN, ROOT, assert_refused, c10k, run, slow_but

STORED = sorted({name for path in lectures.built_in()
                 for name in lectures.load(path).named("replay")})


def record(tmp_path, server, scene=None):
    done = c10k("trace", server, "--html", tmp_path / "r.html", "--json", tmp_path / "r.json",
                *(["--scene", scene] if scene else []), timeout=300)
    assert done.returncode == 0, done.stderr
    found = json.loads((tmp_path / "r.json").read_text())
    return found[0] if scene else {each["scene"]: each for each in found}


def socket_of(step, peer):
    return next(each for each in step["sockets"] if each["peer"] == peer)


def received(replay):
    return [each["received"] for each in replay["steps"][-1]["clients"]]


def built(tmp_path, source, *flags):
    (path := tmp_path / "my server.c").write_text(source)
    done = run("cc", "-D_GNU_SOURCE", *flags, path, "-o", tmp_path / "server")
    assert done.returncode == 0, done.stderr
    return f"{tmp_path}/server {{port}}"


def test_bytes_lie_unread_while_an_edge_triggered_loop_sleeps(tmp_path):
    replay = record(tmp_path, "et-read-once", "long-message")
    [stuck] = [step for step in replay["steps"] if "5,904 bytes unread" in step["says"]]
    own = socket_of(stuck, "A")
    assert own["unread"] == 5904 and "by edge" in own["watched"]
    assert stuck["threads"] == ["thread 1 is in epoll_wait(…)"]
    assert socket_of(replay["steps"][-1], "A")["unread"] == 1809


@pytest.mark.parametrize("name", slow_but(["threads", "select", "poll", "epoll-lt", "epoll-et"],
                                          "poll"))
def test_a_right_server_answers_in_every_scene_and_each_call_is_on_its_line(tmp_path, name):
    replays = record(tmp_path, name)
    assert list(replays) == list(scenes.SCENES)
    for replay in replays.values():
        assert all(received(replay)) and replay["steps"][-1]["says"] == "The scene ends here."
        for step in replay["steps"]:
            if step.get("returned") in ("recv", "send", "poll", "select", "epoll_wait"):
                line = replay["sources"][step["place"]["file"]][step["place"]["lines"][0] - 1]
                assert f"{step['returned']}(" in line
    assert received(replays["slow-reader"])[0] > scenes.SLOW_BYTES
    assert max(each["unsent"] for step in replays["slow-reader"]["steps"]
               for each in step["sockets"]) > 10_000
    said = [step["says"] for step in replays["blocked-handler"]["steps"]]
    assert ("B finds nothing to read." in said) == (name != "threads")


@pytest.mark.parametrize("name", ["select", "poll", "epoll-lt"])
def test_the_answer_to_a_question_is_what_the_wait_then_does(tmp_path, name):
    steps = record(tmp_path, name, "three-clients")["steps"]
    answers = []
    for at, step in enumerate(steps):
        if question := step.get("question"):
            then = next(each for each in steps[at + 1:] if each["actor"] == "server")
            answers.append([question["choices"][place] for place in question["right"]])
            assert sorted(re.findall(r"\d+ \(\w+\)", then["says"])) == answers[-1]
    assert {len(each) for each in answers} == {0, 1, 2}


@pytest.mark.slow
def test_each_broken_server_shows_its_fault(tmp_path):
    assert received(record(tmp_path, "lt-short-write", "slow-reader"))[0] < scenes.SLOW_BYTES
    assert received(record(tmp_path, "threads-shared-fd", "three-clients"))[:2] == [0, 0]
    steps = record(tmp_path, "lt-always-writable", "one-request")["steps"]
    assert any("round and round" in step["says"] for step in steps)


@pytest.mark.parametrize("flags", slow_but(["-g -O2 -D_FORTIFY_SOURCE=2", "-g -no-pie", "-O2",
                                            "-g -fsanitize=address"], "-g -no-pie"))
def test_a_students_own_program(tmp_path, flags):
    text = (ROOT / "teaching/exercises/solutions/echo_poll.c").read_text()
    server = built(tmp_path, "\ufeff" + text.replace("\n", "\r\n"), *flags.split())
    replay = record(tmp_path, server, "three-clients")
    assert all(received(replay))
    assert replay["sources"] == ({"my server.c": text.splitlines()} if "-g" in flags else {})
    assert str(tmp_path) not in (tmp_path / "r.html").read_text()


def test_a_server_that_dies_gets_its_replay_up_to_there(tmp_path):
    text = (ROOT / "teaching/exercises/solutions/echo_poll.c").read_text()
    server = built(tmp_path, text.replace("    return count > 0", "    if (count > 999) abort();\n"
                                          "    return count > 0"), "-g")
    assert "SIGABRT" in record(tmp_path, server, "long-message")["steps"][-1]["says"]


def test_what_cannot_be_replayed_is_refused(tmp_path):
    page = tmp_path / "r.html"
    assert_refused(c10k("trace", "uring", "--html", page), "io_uring")
    assert_refused(c10k("trace", "poll", "--scene", "slow-raeder"), "slow-reader")
    assert_refused(c10k("trace", ROOT / "servers/poll.c", "--html", page), "Build it")
    page.write_text("mine")
    assert_refused(c10k("trace", "poll", "--html", page), "would be lost")


def test_without_a_page_the_steps_are_printed():
    listing = f"{PLAIN}/teaching/listings/epoll {{port}}"
    said = c10k("trace", listing, "--scene", "Half_Close").stdout
    assert re.search(r"epoll.c:\d+  recv\(5, …, 4096\) = 0", said)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_replay_is_of_the_listing_as_it_is_now(name):
    file = f"{name.split()[0]}.c"
    assert recorded.load(name).sources == {file: source_lines.text_of(lectures.LISTINGS / file)}


@pytest.mark.slow
def test_the_page_steps_both_ways_checks_a_prediction_and_keeps_text_as_text(tmp_path, browser):
    from selenium.webdriver import Keys
    text = (ROOT / "teaching/listings/edge_once.c").read_text()
    trap = "/* </script><script>document.title = 'run'</script> */\n"
    record(tmp_path, built(tmp_path, trap + text, "-g", f"-I{ROOT}/teaching/listings"))
    browser.get((tmp_path / "r.html").as_uri())

    def part(selector):
        return browser.find_element("css selector", selector)
    assert browser.title != "run" and "</script>" in part(".source").get_attribute("textContent")
    part(".scene").send_keys(Keys.DOWN, Keys.DOWN)
    while "10,000" not in part(".says").text:
        part(".next").click()
    for ticks, verdict in ((0, "No. It will report 5 (A)."), (1, "Right.")):
        for box in browser.find_elements("css selector", ".choices input")[1:1 + ticks]:
            box.click()
        part(".predict button").send_keys(Keys.ENTER)
        assert part("output").text.startswith(verdict)
    part(".next").send_keys(Keys.ARROW_RIGHT * 2)
    assert "recv(" in part(".current").text and "5,904" in part(".sockets").text
    part(".next").send_keys(Keys.ARROW_LEFT)
    assert "epoll_wait(" in part(".current").text and "10,000" in part(".sockets").text
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
