"""c10k compare: is the difference between two runs real?

The trials of one repeat ran close together and share the machine's mood, so the unit of evidence
is the repeat: its geometric mean over the points that both runs have. docs/suite.md has the rule.
"""
import math
import statistics
from dataclasses import dataclass

from . import chart, figures, prose, stats
from .errors import Refusal
from .measures import MEASURES, SWEEPS
from .page import Chapter
from .quantities import brief
from .results import Cell, Outcome, Run
from .tables import Table

SETTINGS = ["path", "new_connection", "arrivals", "duration_s", "warmup_s", "repeats", "bench"]


@dataclass
class Change:
    """One measure of one model: the logarithm of each repeat's mean, in A and in B."""
    experiment: str
    label: str
    measure: str
    sides: list[list[float]]
    ratio: stats.Ratio = stats.Ratio(1)

    def verdict(self, tolerance: float) -> str:
        if self.ratio.low is None or self.ratio.high is None:
            return "cannot tell from one repeat"
        if self.ratio.low <= 1 + tolerance and self.ratio.high >= 1 / (1 + tolerance):
            return "no measurable difference"
        better = (self.ratio.value > 1) == MEASURES[self.measure].more_is_better
        return "improvement" if better else "regression"


def shared_cells(a: Outcome, b: Outcome) -> dict[str, list[tuple[Cell, Cell]]]:
    """By model, the points at which both runs applied the same load."""
    theirs = {series.model: series for series in b.series}
    return {series.label: [(cell, other) for cell in series.cells
                           if (other := theirs[series.model].at(cell.x))
                           and a.point(cell.x) == b.point(cell.x)]
            for series in a.series if series.model in theirs and a.sweep == b.sweep}


def judged_measures(outcome: Outcome) -> list[str]:
    return list(dict.fromkeys([outcome.figures[0], *({"p50_us"} & set(outcome.figures))]))


def changes(a: Outcome, b: Outcome) -> list[Change]:
    found = []
    for measure in judged_measures(a):
        for label, cells in shared_cells(a, b).items():
            pairs = [pair for pair in ([cell.repeats(measure) for cell in both] for both in cells)
                     if all(pair) and min(pair[0] + pair[1]) > 0]
            if pairs:
                found.append(Change(a.name, label, measure, [
                    [statistics.fmean(map(math.log, repeat))
                     for repeat in zip(*(pair[side] for pair in pairs))] for side in (0, 1)]))
    return found


def estimate(found: list[Change]) -> None:
    """Student's t, with the error rate split over all the changes (Bonferroni). Three repeats say
    little about the noise, so it is pooled over the models, but never put below a model's own."""
    def squares(change: Change) -> tuple[float, int]:
        return (sum(statistics.pvariance(side) * len(side) for side in change.sides),
                sum(len(side) - 1 for side in change.sides))
    for change in found:
        before, after = change.sides
        shift = statistics.fmean(after) - statistics.fmean(before)
        change.ratio = stats.Ratio(stats.grow(shift))
        if min(len(before), len(after)) < 2:
            continue
        alike = [squares(other) for other in found
                 if (other.experiment, other.measure) == (change.experiment, change.measure)]
        own, freedom = squares(change), sum(each[1] for each in alike)
        variance = max(own[0] / own[1], sum(each[0] for each in alike) / freedom)
        half = (stats.t_critical(1 - (1 - stats.CONFIDENCE) / len(found), freedom)
                * math.sqrt(variance * (1 / len(before) + 1 / len(after))))
        change.ratio = stats.Ratio(*map(stats.grow, (shift, shift - half, shift + half)))


def overlay(runs: tuple[Run, Run], a: Outcome, b: Outcome, measure: str) -> chart.Chart:
    drawn = figures.figure(runs[1], b, measure)
    panel_of = {series.model: line.panel for series, line in zip(b.series, drawn.lines)}
    for series in a.series:
        drawn.lines.insert(0, chart.line_of(series, measure, panel_of.get(series.model, 1)))
        drawn.lines[0].dashed = True
        drawn.lines[0].label = "" if series.model in panel_of else series.label
    drawn.data = ""
    drawn.caption[:0] = [f"Dashed: A, {runs[0].name}. {prose.machine(runs[0])} "
                         f"Solid: B, {runs[1].name}."]
    return drawn


def chapter(runs: tuple[Run, Run], a: Outcome, b: Outcome, found: list[Change],
            tolerance: float) -> tuple[Chapter, bool]:
    def span(ratio: stats.Ratio | None) -> str:
        if not ratio:
            return "-"
        return brief(ratio.value) + (f" ({brief(ratio.low)} to {brief(ratio.high)})"
                                     if ratio.low and ratio.high else "")
    cells = shared_cells(a, b)
    broken = [f"Regression: {label} at {a.phrase(old.x)} was ok and is {new.status}."
              for label, pairs in cells.items() for old, new in pairs
              if old.status == "ok" and new.status in ("failed", "limit")]
    broken += [f"Regression: {label} at {a.phrase(old.x)} kept up, and is now overloaded."
               for label, pairs in cells.items() for old, new in pairs if old.status == "ok"
               and all(trial["status"] == "overloaded" for trial in new.trials)]
    moved = [f"{each.verdict(tolerance).capitalize()}: {each.label}'s "
             f"{MEASURES[each.measure].noun} is {span(each.ratio)} times what it was."
             for each in found if each.verdict(tolerance) in ("regression", "improvement")]
    widths = [each.ratio.high / each.ratio.value for each in found if each.ratio.high]
    reach = [f"These repeats can show a change from about "
             f"{statistics.median(widths) * (1 + tolerance) - 1:.0%} up."] if widths else [
        "Cannot tell: that needs ok points with the same load, and two repeats in each run."]
    exhibits = [(overlay(runs, a, b, measure), Table(
        f"B over A: {MEASURES[measure].noun}", ["model", "ratio (interval)", "verdict"],
        [[each.label, span(each.ratio), each.verdict(tolerance)]
         for each in found if each.measure == measure])) for measure in judged_measures(a)]
    points = Table("B over A at each point, with intervals that are not corrected for their number",
                   ["model", SWEEPS[a.sweep][0], *(MEASURES[m].noun for m in judged_measures(a))],
                   [[label, a.tick(old.x), *(span(stats.ratio(new.repeats(m), old.repeats(m)))
                                             for m in judged_measures(a))]
                    for label, pairs in cells.items() for old, new in pairs])
    method = (f"The intervals hold together with {stats.CONFIDENCE:.0%} confidence. A change "
              f"counts only if its whole interval lies beyond {tolerance:.0%}.")
    sentences = broken + moved or ["No measurable difference."] * bool(widths)
    return (Chapter(a.title, sentences + reach, method, exhibits, [points], runs[1].rerun(b)),
            any(sentence.startswith("Regression") for sentence in sentences))


def differences(runs: tuple[Run, Run]) -> Table:
    a, b = ({**run.facts, **{f"{outcome.name} {key}": text for outcome in run.outcomes
                             for key, text in outcome.described(SETTINGS).items()}} for run in runs)
    return Table("What differs between the runs", ["fact", "A", "B"],
                 [[key, a.get(key, "-"), b.get(key, "-")] for key in a | b
                  if a.get(key) != b.get(key)])


def compare(runs: tuple[Run, Run], tolerance: float) -> tuple[list[Chapter], bool]:
    """A chapter for each experiment that both runs have, and whether B has regressed."""
    pairs = [(a, b) for a in runs[0].outcomes for b in runs[1].outcomes if a.name == b.name]
    if not pairs and len(runs[0].outcomes) == len(runs[1].outcomes) == 1:
        pairs = [(runs[0].outcomes[0], runs[1].outcomes[0])]
    if not any(any(shared_cells(a, b).values()) for a, b in pairs):
        raise Refusal("the two runs have no model and load in common. Run the same experiment for "
                      "both, with the same --capacity if its rates are shares.")
    found = [change for a, b in pairs for change in changes(a, b)]
    estimate(found)
    written = [chapter(runs, a, b, [each for each in found if each.experiment == a.name], tolerance)
               for a, b in pairs if a.sweep == b.sweep]
    return [each for each, _ in written], any(regressed for _, regressed in written)
