"""The answer to: what does an idle connection cost?"""
from ...analysis import idle_cost
from ...analysis.results import Outcome, Series
from ...analysis.verdicts import Finding
from ...data.measures import CPU_SHARE, MEMORY_PER_CONNECTION, NET_P99, P50
from ...text import brief, listing
from .. import overview
from ..sentences import answer, labels, wording
from ..tables import Table

NS_PER_US = 1000
GROWS_BY = 2  # a server whose CPU grows so much is told size by size


def table(outcome: Outcome) -> Table:
    first, last = (labels.tick(outcome, x) for x in (outcome.xs[0], outcome.xs[-1]))
    x = outcome.xs[-1]
    tail, memory = (overview.as_measured(outcome, each, x)
                    for each in (NET_P99, MEMORY_PER_CONNECTION))
    columns = {f"CPU\nat {first}": (CPU_SHARE, outcome.xs[0]), f"CPU\nat {last}": (CPU_SHARE, x),
               f"p50\nat {last}": (P50, x), f"{tail.noun}\nat {last}": (tail, x),
               memory.noun.replace(" per", "\nper"): (memory, x)}
    return Table("", ["", *columns], [
        [series.label, *(overview.figure(series.at(x), measure) for measure, x in columns.values())]
        for series in outcome.series])


def grows(series: Series) -> bool:
    shares = [share for _, share in answer.figures_of(series, CPU_SHARE)]
    return len(shares) > 1 and shares[-1] >= GROWS_BY * shares[0]


def nanoseconds(value_us: float) -> str:
    return brief(NS_PER_US * value_us)


def added_cpu(outcome: Outcome) -> list[str]:
    """No connection saves CPU, so a fall shows an error of that size, which could hide a rise."""
    clauses, flat = [], {}
    for series in outcome.series:
        if not (slope := idle_cost.slope_us(series)):
            continue
        if slope.low is None or slope.high is None:
            clauses.append(f"{nanoseconds(slope.value)} ns (one set) under {series.label}")
        elif grows(series):
            clauses.append(f"{nanoseconds(slope.value)} ns ({nanoseconds(slope.low)} to "
                           f"{nanoseconds(slope.high)}) under {series.label}")
        else:
            flat[series.label] = max(abs(slope.low), abs(slope.high))
    if flat:
        are_the_rest = clauses and len(flat) > 1 and len(clauses) + len(flat) == len(outcome.series)
        clauses.append(f"at most {nanoseconds(max(flat.values()))} ns under "
                       + ("the others" if are_the_rest else wording.some(flat)))
    if not clauses:
        return ["What one idle connection adds to a request is not given: that needs two sizes at "
                "which under half of the core is used."]
    return [f"One idle connection adds CPU to every request: {listing(clauses)}."]


def told(outcome: Outcome, found: list[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Those over all the sizes, where neither side's cost grows, and the others at the largest."""
    level = {series.model for series in outcome.series
             if not grows(series) and not grows(outcome.baseline)}
    overall = [each for each in answer.of_lead(outcome, found)
               if each.x is None and each.model in level]
    return overall, [each for each in answer.told(outcome, found)
                     if each.model not in {one.model for one in overall}]


def against_baseline(outcome: Outcome, found: list[Finding]) -> list[str]:
    overall, others = told(outcome, found)
    sentences = answer.comparison(outcome, others) if others or not overall else []
    if overall:
        start = "Over" if sentences else f"Against {outcome.baseline.label}'s CPU, over"
        sentences.append(f"{start} all sizes: {answer.changes(outcome, overall)}.")
    return [" ".join(sentences)]


def sentences(outcome: Outcome, found: list[Finding]) -> list[str]:
    return [*added_cpu(outcome), *against_baseline(outcome, found), *answer.growing_memory(outcome)]
