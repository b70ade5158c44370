"""A lesson's chapter: its verdict, with a reason for each claim."""
import re

from ...analysis import claims
from ...analysis.results import Outcome, Run
from ...data.environment import Claim, Lesson
from ...data.measures import Measure
from ...data.record import DemoRecord, LoadRecord
from ...text import listing, printable, show
from .. import tables
from ..chapter import Chapter, Figure
from ..plots import chart, figures
from ..screen import terminal, text_plot
from ..sentences import captions, conditions, labels

NAMES = r"(e?poll|select|kqueue|io_uring|nginx|close)\b"  # which keep their small letter
VERDICTS = {"holds": "true", "holds in part": "true in part", "no longer holds": "false",
            "cannot tell": "this run cannot tell"}


def has_timeline(outcome: Outcome) -> bool:
    """With one point and a slow call, latency is drawn against time, not against the sweep."""
    return len(outcome.xs) == 1 and all(isinstance(trial, LoadRecord) and trial.timeline_us
                                        for trial in outcome.trials)


def figure(run: Run, outcome: Outcome, measure: Measure) -> Figure:
    drawn = figures.figure(run, outcome, measure)
    if has_timeline(outcome):
        slice_ms = 10 * outcome.experiment.window_s(outcome.point(outcome.xs[0]))
        for line, series in zip(drawn.lines, outcome.series):
            line.dots = [chart.Dot((index + 1) * slice_ms, float(value))
                         for cell in series.cells[:1]
                         for index, value in enumerate(cell.loads[0].timeline_us) if value]
        drawn.data, drawn.linear, drawn.x_name = "", "xy", "when the request was due (ms)"
        drawn.y_name = f"worst latency in each {slice_ms:g} ms"
        drawn.caption = [*captions.setting(run, outcome),
                         " ".join([*captions.flags(outcome), "The first repeat is drawn."])]
        return drawn
    return figures.of_measure(run, outcome, measure)


def titled(drawn: Figure, outcome: Outcome, measure: Measure) -> Figure:
    """The lesson's own title is its claim, so the first figure asks the experiment's question."""
    if measure is outcome.measures[0]:
        drawn.title = outcome.title
    return drawn


def place(side: claims.Side) -> str:
    """Empty if the experiment has one point."""
    outcome = side.outcome
    if len(outcome.xs) == 1:
        return ""
    if name := outcome.experiment.x_name.partition(":")[0]:
        return printable(f"{name}: {labels.tick(outcome, side.cell.x)}")
    return labels.phrase(outcome, side.cell.x)


def quantities(sides: list[claims.Side], measure: Measure) -> str:
    """Such as: 82% for poll, against 2% for epoll-lt (CPU share, 10,000 connections)."""
    first, last = sides[0], sides[-1]
    same_place = place(first) == place(last)
    parts = []
    for side in sides:
        text = show(side.value or 0, measure.unit)
        if side is first or side.series.label != first.series.label:
            text += f" for {side.series.label}"
        if first.outcome is not last.outcome and not side.outcome.point(side.cell.x).rate:
            text += " in a closed loop"
        if place(side) and not same_place:
            text += f" at {place(side)}"
        parts.append(text)
    what = labels.noun(first.outcome, measure)
    if place(first) and same_place:
        what += f", {place(first)}"
    return f"{', against '.join(parts)} ({what})"


def reason(judged: claims.Judgement) -> str:
    claim, measure = judged.claim, judged.measure
    question = claim.text if re.match(NAMES, claim.text) else labels.capitalised(claim.text)
    if absent := [side.series.label for side in judged.sides if not side.cell.worst.ran
                  and side.value is None]:
        return printable(f"{question}? Cannot tell: {listing(dict.fromkeys(absent))} could not be "
                         "measured.")
    if not measure or not judged.ratio:
        return printable(f"{question}? Cannot tell: that needs trials that are ok.")
    if judged.result == "cannot tell" and judged.ratio.high is None:
        return printable(f"{question}? Cannot tell from one repeat: "
                         f"{quantities(judged.sides, measure)}.")
    needed = judged.bound
    if len(judged.sides) > 1:
        needed *= judged.sides[1].value or 0
    needs = f"A yes needs {show(needed, measure.unit)} or {'more' if judged.at_least else 'less'}"
    answer, why = {"holds": ("Yes", claim.holds), "fails": ("No", claim.fails or f"{needs}."),
                   "cannot tell": ("Cannot tell", f"{needs}, and the repeats vary too much to "
                                   "tell.")}[judged.result]
    return printable(f"{question}? {answer}: {quantities(judged.sides, measure)}. {why}").strip()


def judge(run: Run, stated: list[Claim]) -> list[claims.Judgement]:
    return [claims.judge(claim, {each.name: each for each in run.outcomes}) for claim in stated]


def verdict_words(judged: list[claims.Judgement]) -> str:
    told = [each for each in judged if each.result != "cannot tell"]
    words = VERDICTS[claims.verdict(told)]
    return f"{words}, as far as this run could tell" if 0 < len(told) < len(judged) else words


def chapter(run: Run, lesson: Lesson) -> Chapter:
    first = run.outcomes[0]
    judged = judge(run, lesson.claims)
    reasons = [reason(each) for each in judged]
    said = [[series.label, printable(trial.said)] for series in first.series
            for cell in series.cells
            if isinstance(trial := cell.trials[0], DemoRecord) and trial.said]
    verdict = f"Verdict: {verdict_words(judged)}."
    if lesson.capped_at:
        verdict = (f"{verdict.removesuffix('.')}, with only {lesson.capped_at:,} connections. The "
                   "claims and their reasons are meant for more, which --recorded shows.")
    tried = [printable(run.environment.tried)] if run.environment.tried else []
    return Chapter(
        printable(lesson.claim),
        [verdict, *reasons,
         *(flag for outcome in run.outcomes for flag in captions.flags(outcome, with_marks=False)),
         *captions.disturbances(run.outcomes),
         *(note for outcome in run.outcomes for note in captions.unbroken(outcome))],
        " ".join([conditions.describe(first), captions.machine(run), *tried]),
        [(titled(figure(run, outcome, measure), outcome, measure),
          tables.measure_table(outcome, measure, False))
         for outcome in run.outcomes for measure in outcome.measures],
        [tables.Table("What happened", ["model", "result"], said),
         *map(tables.flagged_trials, run.outcomes)], run.rerun(first))


def present(content: Chapter) -> None:
    together = terminal.screens.together
    with together():
        terminal.say(content.method)
        terminal.say()
        if content.extras[0].rows:
            terminal.table(content.extras[0], numbers=False)
    leads = lead_figures(content)
    for drawn, numbers in content.exhibits:
        if any(drawn is lead for lead in leads):
            with together():
                terminal.say(drawn.title, "bold underline")
                if isinstance(drawn, chart.Chart):
                    text_plot.draw(drawn)
        with together():
            terminal.table(numbers)
    with together():
        terminal.say(content.findings[0], "bold")
        for reason in content.findings[1:]:
            terminal.say(f"- {reason}")


def lead_figures(content: Chapter) -> list[Figure]:
    """The first of each experiment."""
    firsts: dict[str, Figure] = {}
    for drawn, _ in content.exhibits:
        firsts.setdefault(drawn.name.rpartition("-")[0], drawn)
    return list(firsts.values())
