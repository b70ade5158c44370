"""An experiment's answer, in a few plain sentences. They are about the measure that it leads with,
since among all the others a few intervals lie off by chance."""
import itertools
from collections import defaultdict

from ...analysis import findings, leaks
from ...analysis.results import Outcome, Series
from ...analysis.verdicts import Finding
from ...data.measures import Measure
from ...text import listing, show
from . import labels, wording

MAX_NAMED = 6


def of_lead(outcome: Outcome, found: list[Finding]) -> list[Finding]:
    measure = findings.lead_measure(outcome)
    return [each for each in found if each.measure is measure]


def told(outcome: Outcome, found: list[Finding]) -> list[Finding]:
    """The findings that the answer states: the lead measure's, at the largest point."""
    lead = of_lead(outcome, found)
    x = max((each.x or 0 for each in lead), default=0)
    return [each for each in lead if (each.x or 0) == x]


def change(outcome: Outcome, finding: Finding) -> str:
    """Where one side lacks a set, the ratio is not that of the table's figures. Its own follow."""
    if finding.x is None:
        return wording.change(finding)
    [series] = [each for each in outcome.series if each.model == finding.model]
    cells = [each.at(finding.x) for each in (series, outcome.baseline)]
    if all(len(cell.figures(finding.measure)) == finding.sets for cell in cells if cell):
        return wording.change(finding)
    own, base = (show(each, finding.measure.unit)
                 for each in (finding.value, finding.baseline_value))
    return (f"{wording.amount(finding.interval)} ({wording.reach(finding.interval)}; {own} "
            f"against {base} in the sets that both have)")


def changes(outcome: Outcome, found: list[Finding]) -> str:
    """Such as: poll 39 times (35 to 44) and libev +2% (-1 to +5). The widest gaps come first."""
    found = sorted(found, key=lambda each: -each.gap)
    parts = [f"{each.label} {change(outcome, each)}" for each in found]
    if len(parts) > MAX_NAMED:
        parts[MAX_NAMED - 1:] = [f"{len(parts) - MAX_NAMED + 1} that are closer to it"]
    return listing(parts)


def along_the_sweep(outcome: Outcome, lead: list[Finding]) -> list[str]:
    """How one model stands to the baseline at each point, if the experiment asks."""
    own = [each for each in lead
           if [each.baseline, each.model] == outcome.experiment.versus and each.x]
    if not own:
        return []
    parts = [f"{wording.change(each)} at {labels.tick(outcome, each.x or 0)}" for each in own]
    return [f"{own[0].label}'s {own[0].measure.noun} against {outcome.baseline.label}'s, by "
            f"{labels.axis(outcome)}: {', '.join(parts)}."]


def convergence(outcome: Outcome, lead: list[Finding]) -> list[str]:
    """In a sweep of the work: from where on each model is the same as the baseline."""
    if outcome.sweep != "work":
        return []
    groups = defaultdict(list)
    for series in outcome.series:
        own = [each for each in lead if each.model == series.model]
        if same := list(itertools.takewhile(lambda each: each.verdict == "same", reversed(own))):
            groups[same[-1].x or 0].append(series.label)
    if not groups:
        return []
    starts = "; ".join(f"from {labels.phrase(outcome, x)} for {listing(names)}"
                       for x, names in sorted(groups.items()))
    tolerance = wording.percent(outcome.experiment.tolerance)
    return [f"The choice is shown not to matter, to within {tolerance}, {starts}."]


def figures_of(series: Series, measure: Measure) -> list[tuple[float, float]]:
    return [(cell.x, estimate.value) for cell in series.cells
            if cell.can_judge(measure) and (estimate := cell.estimate(measure))]


def at_both_ends(outcome: Outcome) -> list[str]:
    """The baseline's figures, unless another server got further."""
    measure = findings.lead_measure(outcome)
    series = max([outcome.baseline, *outcome.series],
                 key=lambda each: len(figures_of(each, measure)))
    figures = figures_of(series, measure)
    if len(figures) < 2:
        return []
    first, last = (f"{show(value, measure.unit)} at {labels.phrase(outcome, x)}"
                   for x, value in (figures[0], figures[-1]))
    return [f"For {series.label}, {labels.noun(outcome, measure)} is {first} and {last}."]


def growing_memory(outcome: Outcome) -> list[str]:
    """Of any server, whatever the baseline's did."""
    clauses = []
    for series in outcome.series:
        trials = [trial for cell in series.cells[-1:] for trial in leaks.followed(cell)]
        if trials and all(map(leaks.keeps_growing, trials)):
            grown = show(min(map(leaks.grown_bytes, trials)), "bytes")
            clauses.append(f"{series.label} by {grown} in {trials[0].settings.duration_s:g} s")
    if not clauses:
        return []
    return [f"Memory kept growing, as it does in a leak or while a heap fills: {listing(clauses)}."]


def nothing_compared(outcome: Outcome) -> list[str]:
    measure = findings.lead_measure(outcome)
    if not measure.from_trials:
        return []
    if len(outcome.series) == 1:
        return ["There is one server, so nothing is compared."]
    return [f"Nothing is compared: that needs a valid {measure.noun} above zero for "
            f"{outcome.baseline.label}, the baseline, and for another server under the same load."]


def comparison(outcome: Outcome, found: list[Finding]) -> list[str]:
    if not (stated := told(outcome, found)):
        return nothing_compared(outcome)
    x, noun = stated[0].x, labels.noun(outcome, stated[0].measure)
    where = f" at {labels.phrase(outcome, x)}" if x and len(outcome.xs) > 1 else ""
    return [f"Against {outcome.baseline.label}'s {noun}{where}: {changes(outcome, stated)}."]


def answer(outcome: Outcome, found: list[Finding]) -> list[str]:
    lead = of_lead(outcome, found)
    return [*(along_the_sweep(outcome, lead) or at_both_ends(outcome)), *growing_memory(outcome),
            *comparison(outcome, found), *convergence(outcome, lead)]
