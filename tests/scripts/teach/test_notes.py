"""The course as pages, in a real browser at a phone's width."""
import re

import pytest

from harness import ROOT, assert_refused, c10k

KEPT = ROOT / "docs/course"
INSPECT = """
document.querySelectorAll("details").forEach((each) => each.open = true);
let widest = document.documentElement.scrollWidth;
const unfinished = [...document.querySelectorAll(".replay")].filter((replay) => {
    for (let i = 0; i < Number(replay.querySelector(".slider").max); i++) {
        replay.querySelector(".next").click();
        widest = Math.max(widest, document.documentElement.scrollWidth);
    }
    return !replay.querySelector(".says").textContent.endsWith("The scene ends here.");
});
const scrolling = [...document.querySelectorAll("main *")].filter((each) =>
    each.scrollWidth > each.clientWidth && getComputedStyle(each).overflowX === "auto");
return {widest, unfinished: unfinished.length,
        unreachable: scrolling.filter((each) => each.tabIndex < 0).length,
        undrawn: [...document.images].filter((each) => !each.naturalWidth).length,
        answers: [...document.querySelectorAll(".answer p")].map((each) => each.textContent),
        fetched: performance.getEntriesByType("resource").map((each) => each.name)};
"""


@pytest.mark.slow
def test_the_kept_copy_is_what_the_command_writes_and_an_edited_page_is_not_lost(tmp_path):
    """Figures are left out, since they differ with gnuplot's version."""
    def texts(folder):
        return {path.relative_to(folder): path.suffix == ".svg" or path.read_text()
                for path in folder.rglob("*.*")}
    assert c10k("lesson", "--notes", tmp_path, timeout=300).returncode == 0
    written, kept = texts(tmp_path), texts(KEPT)
    assert [name for name in written | kept if written.get(name) != kept.get(name)] == []
    (tmp_path / "epoll.html").write_text("my own words")
    assert_refused(c10k("lesson", "--notes", tmp_path, timeout=300), "epoll.html would be lost")
    assert_refused(c10k("lesson", "idle", "--notes", tmp_path), "whole course")


def test_every_link_stays_in_the_folder_and_every_page_is_in_the_contents():
    for page in KEPT.glob("*.html"):
        for target in re.findall(r'(?:href|src)="(?!data:)([^"]*)"', page.read_text()):
            assert (KEPT / target).is_file(), target
        assert page.name in ["index.html", *re.findall(r'href="(.*?)"',
                                                       (KEPT / "index.html").read_text())]


@pytest.mark.slow
def test_every_page_fits_a_phone_and_its_replays_run(browser):
    browser.resize(360, 740)
    answers = []
    for page in sorted(KEPT.glob("*.html")):
        browser.get(page.as_uri())
        seen = browser.execute_script(INSPECT)
        assert seen["widest"] <= 360, page.name
        assert [seen[key] for key in ("unfinished", "unreachable", "undrawn")] == [0] * 3, page.name
        assert all(name.startswith("file:") for name in seen["fetched"])
        answers += seen["answers"]
    assert len(answers) > 15 and all(re.search(r"\d", text) and "{" not in text for text in answers)


@pytest.mark.slow
def test_the_keyboard_alone_reaches_a_chapter_its_replay_and_an_answer(browser):
    from selenium.webdriver import ActionChains, Keys

    def tab_to(selector, *keys):
        for _ in range(60):
            ActionChains(browser).send_keys(Keys.TAB).perform()
            if browser.execute_script("return document.activeElement.matches(arguments[0])",
                                      selector):
                browser.switch_to.active_element.send_keys(*keys)
                return
        pytest.fail(f"Tab never reached {selector}")
    browser.get((KEPT / "index.html").as_uri())
    tab_to("[href='edges.html']", Keys.ENTER)
    tab_to(".replay", Keys.ARROW_RIGHT * 3, Keys.ARROW_LEFT)
    assert browser.find_element("css selector", ".position").text.startswith("3 of ")
    tab_to(".answer summary", Keys.ENTER)
    assert "3 reads" in browser.find_element("css selector", ".answer").text


@pytest.mark.parametrize("guide", sorted(ROOT.glob("teaching/homework/guides/*.md")),
                         ids=lambda path: path.stem)
def test_a_marking_guide_gives_the_points_that_its_assignment_names(guide):
    parts = re.findall(r"^## \d.*\((\d+) points\)", (guide.parents[1] / guide.name).read_text(),
                       re.MULTILINE)
    given = []
    for part, points in re.findall(r"^\| ?(\d?)[.\d]* \| (\d+) \|", guide.read_text(),
                                   re.MULTILINE):
        if part and int(part) > len(given):
            given.append(0)
        given[-1] += int(points)
    assert given == list(map(int, parts)) and sum(given) == 100
    assert not any(guide.read_text()[:15] in page.read_text() for page in KEPT.glob("*.html"))
