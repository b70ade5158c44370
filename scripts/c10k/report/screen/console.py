"""A chapter in the terminal: one screen, which ends with the answer. --verbose adds the rest."""
from ..chapter import Chapter
from ..plots.chart import Chart
from . import terminal, text_plot


def details(chapter: Chapter) -> None:
    for shown in chapter.tables:
        if shown.rows:
            terminal.table(shown, shown.numbers)
    for sentence in chapter.notes:
        terminal.say(f"- {sentence}")
    terminal.say(chapter.method)
    terminal.say("The report's last table defines the terms.")
    terminal.say()


def present(chapter: Chapter, verbose: bool) -> None:
    if verbose:
        details(chapter)
    terminal.paragraph(chapter.title, "bold underline")
    if chapter.load:
        terminal.paragraph(chapter.load)
    terminal.say()
    if chapter.lead and isinstance(chapter.lead[0], Chart) and chapter.load:
        text_plot.draw(chapter.lead[0])
    for shown in chapter.overview:
        if shown.rows:
            terminal.table(shown, shown.numbers, terminal.screen_width())
    for sentence in chapter.findings:
        terminal.paragraph(sentence)
