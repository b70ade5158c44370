"""A classic's chapter: the published result beside today's."""
from ...analysis import claims
from ...analysis.results import Outcome, Run
from ...data.environment import Classic
from ...data.record import BenchRecord
from ...text import printable, slug
from .. import tables
from ..chapter import Chapter
from ..plots import chart, figures
from ..sentences import captions, labels
from ..sentences import claims as claim_text


def figure(run: Run, classic: Classic, parts: list[Outcome], verdict: str) -> chart.Chart:
    measure, panels, lines = parts[0].measures[0], [], []
    for outcome in parts:
        detail = printable(outcome.experiment.panel)
        style = {series.model: chart.style_of(series) for series in outcome.series}
        if rows := [row for row in classic.published if row.experiment == outcome.name]:
            panels.append(f"Published: {detail}".rstrip(": "))
            for row in rows:
                lines.append(chart.Line(
                    0, printable(row.label), *style.get(row.model, ("888888", 6)),
                    [chart.Dot(float(x), float(y)) for x, y in row.points], len(panels)))
        panels.append(f"Today: {detail}".rstrip(": "))
        lines += [chart.line_of(series, measure, len(panels)) for series in outcome.series]
    today = "Today, last panel" if len(parts) > 1 else "Today"
    caption = [printable(" ".join([f"Original: {classic.credit}.", *classic.scaled])),
               f"{today}: " + " ".join(figures.caption(run, parts[-1], measure))]
    return chart.Chart(slug(classic.name), f"{parts[0].title} ({verdict})",
                       caption, panels, lines, measure, labels.axis(parts[0]))


def clock_check(outcome: Outcome) -> list[str]:
    gaps = [trial.operation_us / trial.own_clock_us - 1 for trial in outcome.trials
            if isinstance(trial, BenchRecord) and trial.own_clock_us and trial.operation_us
            and not trial.repeated]
    if not gaps:
        return []
    worst = max(abs(gap) for gap in gaps)
    return [f"hyperfine and the program's own clock differ by {worst:.1%} "
            f"at most, and by {100 * sum(gaps) / len(gaps):+.1f}% on average."]


def chapter(run: Run, classic: Classic, parts: list[Outcome]) -> Chapter:
    by_name = {outcome.name: outcome for outcome in parts}
    judged = [claims.judge(claim, by_name, claims.published_ratio(classic, claim))
              for claim in classic.claims]
    verdict, measure = claims.verdict(judged), parts[0].measures[0]
    ratios = tables.Table(f"Ratios of {measure.noun}",
                          ["claim", "published", "today", "bound", "result"],
                          [claim_text.row(each) for each in judged], numbers=False)
    differences = tables.Table("How our method differs", ["difference"], [
        [printable(text)] for text in classic.differences + classic.scaled], numbers=False)
    return Chapter(
        parts[0].title,
        [f"Verdict: {verdict}.",
         *map(printable, classic.scaled),
         *(flag for outcome in parts for flag in captions.flags(outcome, with_marks=False)),
         *captions.disturbances(parts)],
        f"{printable(classic.credit)}. {claim_text.RULE} A bound that the classic's file does "
        "not state is the square root of the published ratio.",
        [],
        [differences, *(tables.measure_table(outcome, measure) for outcome in parts),
         *map(tables.flagged_trials, parts)], run.rerun(parts[0]),
        lead=(figure(run, classic, parts, verdict), ratios), overview=[ratios],
        tables=[differences], notes=clock_check(parts[0]))


def chapters(run: Run) -> list[Chapter]:
    found = []
    for classic in run.environment.classics:
        if parts := [outcome for outcome in run.outcomes if outcome.name in classic.parts]:
            found.append(chapter(run, classic, parts))
    return found
