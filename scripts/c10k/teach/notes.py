"""c10k lesson --notes: the course as static pages, from the lectures' files and the recordings."""
from dataclasses import dataclass
from pathlib import Path

import markupsafe

from .. import layout
from ..analysis import results
from ..config import lectures
from ..config.lectures import Entry
from ..data import outputs, typed
from ..errors import UsageError
from ..report import tables
from ..report.pages import page, summary
from ..report.screen import terminal
from ..report.sentences import captions, conditions
from . import answers, exercises, shown_lessons, starter
from .replay import recorded

HOMEWORK = layout.DATA / "teaching/homework"


@dataclass
class Page:
    file: str
    title: str
    part: str  # of the contents
    template: str
    content: dict[str, object]


def from_markdown(text: str) -> markupsafe.Markup:
    from markdown_it import MarkdownIt  # here, since it is slow to load and only the notes need it
    reader = MarkdownIt("commonmark", {"html": False}).enable("table")
    return markupsafe.Markup(reader.render(text).replace("<pre>", '<pre tabindex="0">'))


def chapters(entries: list[Entry]) -> list[list[Entry]]:
    found: list[list[Entry]] = []
    for entry in entries:
        if entry.kind == "chapter":
            found.append([])
        found[-1].append(entry)
    return found


def chapter_page(entries: list[Entry], part: str, files: dict[str, bytes]) -> Page:
    """Adds its figures to `files`."""
    shown = {each.name: shown_lessons.of(each.name, True) for each in entries
             if each.kind == "lesson"}
    replays = {each.name: recorded.load(each.name) for each in entries if each.kind == "replay"}
    for entry in entries:
        if entry.kind == "lesson":
            entry.answer = answers.filled(entry.answer, shown[entry.name].run, entry.name)
            files |= {f"figures/{each.name}.svg": each.svg for each in shown[entry.name].figures}
        elif entry.kind == "replay":
            entry.answer = recorded.filled(entry.answer, replays[entry.name])
    return Page(f"{entries[0].name}.html", entries[0].title, part, "notes_chapter.html",
                {"entries": entries, "lessons": shown, "replays": typed.dump(replays)})


def markdown_page(file: str, part: str, text: str, **more: object) -> Page:
    heading, _, body = text.partition("\n")
    return Page(file, heading.removeprefix("# "), part, "notes_task.html",
                {"body": body, "data": None} | more)


def homework_page(path: Path, files: dict[str, bytes]) -> Page:
    """Its name is that of the experiment, whose reference run it offers, for the servers
    that it names."""
    run = results.load(layout.DATA / "results/reference" / path.stem)
    outcome, csv = run.outcomes[0], f"data/{path.stem}.csv"
    files[csv] = summary.as_csv(run).encode()
    text = path.read_text()
    shown = [tables.measure_table(outcome, measure) for measure in outcome.measures]
    for table in shown:
        table.rows = [row for row in table.rows if f"`{row[0]}`" in text]
    return markdown_page(
        f"homework-{path.stem}.html", "Homework", text,
        data={"csv": csv, "tables": shown,
              "notes": [conditions.describe(outcome), captions.machine(run),
                        *captions.flags(outcome, with_marks=False),
                        *captions.disturbances([outcome])]})


def all_files() -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    pages = [chapter_page(entries, lecture.title, files)
             for lecture in map(lectures.load, lectures.built_in())
             for entries in chapters(lecture.entries)]
    pages += [markdown_page(f"lab-{name}.html", "The lab", starter.handout(each), exercise=name)
              for name, each in exercises.known().items() if each.is_plain]
    pages += [homework_page(path, files) for path in sorted(HOMEWORK.glob("*.md"))]
    pages.insert(0, Page("index.html", "The C10K problem", "", "notes_index.html",
                         {"pages": list(pages)}))

    templates = page.templates()
    templates.filters["markdown"] = from_markdown
    for before, own, after in zip([None, *pages], pages, [*pages[1:], None]):
        files[own.file] = templates.get_template(own.template).render(
            own.content, page=own, before=before, after=after).encode()
    for name in ("notes.css", "pictures.css", "replay.js"):
        files[name] = templates.get_template(name).render().encode()
    return files | {f"listings/{path.name}": path.read_bytes()
                    for path in lectures.LISTINGS.glob("*.[ch]")}


def write(folder: Path) -> int:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. --notes needs the name of a folder.")
    files = all_files()
    for name, content in files.items():
        outputs.check(folder / name, content.__eq__)
    for name, content in files.items():
        outputs.write(folder / name, content, content.__eq__)
    terminal.unbroken(f"Notes: {folder / 'index.html'}")
    terminal.say("Put the whole folder on any web server. The pages need nothing from elsewhere.")
    return 0
