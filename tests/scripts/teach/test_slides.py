"""The deck, in a real browser at a projector's size."""
import dataclasses
import re
import shutil

import pytest

from c10k.config import lessons
from c10k.teach import answers
from harness import assert_refused, c10k

webdriver = pytest.importorskip("selenium.webdriver")
# Of the slide that is shown: what sticks out of it or over its footer, and its smallest text.
INSPECT = """
const slide = document.querySelector("section.shown"), footer = slide.querySelector("footer");
const parts = [...slide.querySelectorAll("*")].filter((each) => each !== footer);
const code = slide.querySelector(":scope.code > pre");
const bottom = footer ? footer.getBoundingClientRect().top : innerHeight;
const outside = parts.filter((each) => {
    const box = each.getBoundingClientRect(), frame = each.parentElement.closest(".side, .socket");
    return box.height > 0 && (box.top < 0 || box.left < 0 || box.right > innerWidth + 1 ||
        box.bottom > (frame ? frame.getBoundingClientRect().bottom : bottom) + 1);
});
return {kind: slide.className, text: slide.innerText, outside: outside.map((each) => each.tagName),
        smallest: Math.min(...parts.map((each) => parseFloat(getComputedStyle(each).fontSize))),
        drawn: [...slide.querySelectorAll("img")].every((each) => each.naturalWidth > 0),
        notes: slide.querySelector("aside").textContent,
        code: code && code.scrollWidth <= code.clientWidth ? code.innerText : "",
        marked: slide.querySelectorAll(".marked").length,
        scanned: slide.querySelectorAll(".scanned").length};
"""


def walk(browser, path, width, height):
    browser.resize(width, height)
    browser.get("about:blank")
    browser.get(path.as_uri())
    body, slides = browser.find_element("tag name", "body"), []
    for _ in browser.find_elements("tag name", "section"):
        slides.append(browser.execute_script(INSPECT))
        body.send_keys(webdriver.Keys.ARROW_RIGHT)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    return slides


@pytest.mark.slow
def test_every_slide_fits_a_projector_and_the_picture_follows_the_traces(tmp_path, browser):
    done = c10k("lesson", "--slides", "--out", tmp_path, cwd=tmp_path, timeout=300)
    assert done.returncode == 0, done.stderr
    for width, height in ((1280, 720), (1024, 768)):
        slides = [each for deck in ("slides.html", "slides-2.html")
                  for each in walk(browser, tmp_path / deck, width, height)]
        assert [each["text"][:80] for each in slides if each["outside"] or not each["drawn"]] == []
        assert min(each["smallest"] for each in slides) >= 18 * width / 1280
    assert all(each["notes"] for each in slides)
    code = [each for each in slides if "code" in each["kind"].split()]
    assert all(each["marked"] for each in code)
    assert all(each["code"] and each["smallest"] >= 28 * width / 1280 for each in code)
    for call in ("fcntl(", "select(", "poll(watched", "epoll_wait(", "EPOLLET", "io_uring_submit"):
        assert any(call in each["code"] for each in code), call
    kinds = [each["kind"].replace("centred", "").split()[0] for each in slides]
    assert sum(pair == ("code", "claim") for pair in zip(kinds, kinds[1:])) >= 14
    steps = [each for each in slides if "wakeup" in each["kind"]]
    assert [each["scanned"] for each in steps] == [6, 6, 0, 0] + [0, 1, 0, 0] * 2
    assert "revents=POLLIN" in steps[2]["text"] and "on this machine" in steps[0]["text"]
    browser.find_element("tag name", "body").send_keys("n")
    browser.switch_to.window(browser.window_handles[-1])
    assert slides[-1]["notes"] in browser.find_element("tag name", "body").text


@pytest.mark.slow
def test_a_deck_uses_this_machines_run_and_keeps_text_as_text(tmp_path, browser):
    text = lessons.built_in()["registration"].read_text()
    (path := tmp_path / "own.ini").write_text(text.replace(
        "claim = Closing", "claim = <script>document.title = 'run'</script> Closing"))
    assert_refused(c10k("lesson", path, "--slides", cwd=tmp_path), "Run it first")
    assert c10k("lesson", path, cwd=tmp_path).returncode == 0
    assert "runs: 1." in c10k("lesson", path, "--slides", "--out", "deck.html", cwd=tmp_path).stdout
    slides = walk(browser, tmp_path / "deck.html", 1280, 720)
    assert "<script>" in slides[1]["text"] and browser.title != "run"
    assert "Verdict" in slides[-1]["text"] and "RECORDED" not in slides[-1]["text"]


def test_a_recorded_deck_says_so(tmp_path):
    assert c10k("lesson", "idle", "--slides", "--recorded", "--out", tmp_path).returncode == 0
    text = (tmp_path / "slides.html").read_text()
    assert "RECORDED" in text and "on this machine" not in text


@pytest.mark.parametrize("name", lessons.built_in())
def test_each_recording_bears_out_its_written_answer(name):
    lesson = lessons.load(name)[1]
    [sentence] = answers.answer(answers.run_for(lesson, recorded=True), lesson)
    assert "{" not in sentence
    assert all(piece.rpartition("}")[2] in sentence for piece in lesson.answer.split("{"))


def test_a_run_that_contradicts_the_answer_speaks_for_itself():
    lesson = lessons.load("idle")[1]
    lesson.claims[0] = dataclasses.replace(lesson.claims[0], at_least=1000)
    [sentence] = answers.answer(answers.run_for(lesson, recorded=True), lesson)
    assert sentence.startswith("poll's cost grows with the idle connections? No")


@pytest.mark.parametrize("status, is_used", [("ok", True), ("failed", False)])
def test_only_a_run_that_could_tell_replaces_the_recording(tmp_path, monkeypatch, status, is_used):
    monkeypatch.chdir(tmp_path)
    records = shutil.copytree(lessons.recording("scan"), tmp_path / "results/own") / "trials.jsonl"
    records.write_text(re.sub(r'"status": ?"ok"', f'"status": "{status}"', records.read_text()))
    run = answers.run_for(lessons.load("scan")[1], recorded=False)
    assert run.environment.recorded != is_used
