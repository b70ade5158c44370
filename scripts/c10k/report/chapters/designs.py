"""The table that ends a search, and the sentences under it: which designs suit, and why not."""
import textwrap
from collections import defaultdict

from ...analysis import designs
from ...analysis.designs import Design, Fit
from ...analysis.results import Outcome
from ...analysis.verdicts import Finding
from ...data.experiments import LoadExperiment
from ...data.measures import (CAPACITY, COMMONEST_P99, CPU_PER_REQUEST, CPU_SHARE, MEMORY,
                              MEMORY_PER_CONNECTION, Measure)
from ...text import brief, listing, printable, show
from ..sentences import wording
from ..tables import Table
from . import capacity

FITS: dict[Fit, str] = {"suits": "suits", "falls_short": "falls short",
                        "unresolved": "could not tell"}
# The limits whose sentence can cover several designs.
SHARED_WORDS = ("generator", "disturbed", "cpu", "blocking", "slow_kind", "pauses", "sleeps",
                "queueing", "unexplained", "not_reached")


def ranked(outcome: Outcome) -> list[Design]:
    return sorted((designs.of(outcome, series) for series in outcome.series),
                  key=lambda design: -(design.capacity.value or 0))


def fit_of(outcome: Outcome, design: Design) -> str:
    if design.limit == "cannot_run" and design.fit(1) == "unresolved":
        return "not run"
    return FITS[design.fit(outcome.experiment.needed_per_s)]


def ratio_words(ratio: Finding | None) -> str:
    """One between lower bounds says nothing."""
    if not ratio or ratio.obstacle == "only_a_floor":
        return "-"
    return wording.change(ratio, "\n")


def costs(outcome: Outcome) -> dict[Measure, str]:
    """Where the search chose the connections they are few, and a heap that grows under the load
    would read as their cost."""
    experiment, cpu = outcome.experiment, {CPU_PER_REQUEST: "CPU per\nrequest"}
    if isinstance(experiment, LoadExperiment) and experiment.sizes_connections:
        return cpu | {MEMORY: "resident\nmemory"}
    memory = outcome.or_its_part(MEMORY_PER_CONNECTION)
    return cpu | {memory: memory.noun.replace(" per", "\nper")}


def row(outcome: Outcome, design: Design, ratio: Finding | None) -> list[str]:
    series, held = design.series, "none"
    if design.capacity.value:
        held = capacity.words(series, design.capacity).replace(" (", "\n(")
    cells = [series.label, held]
    for measure in costs(outcome):
        cost = design.figure(measure)
        cells.append("-" if cost is None else show(cost, measure.unit))
    if series is not outcome.baseline:
        cells.append(ratio_words(ratio))
    elif len(outcome.series) > 1:
        cells.append("the baseline")
    if outcome.experiment.needed_per_s:
        cells.append(fit_of(outcome, design))
    return cells


def table(outcome: Outcome, found: list[Finding]) -> Table:
    ratios = {each.model: each for each in found if each.measure is CAPACITY}
    head = ["", "capacity", *costs(outcome).values()]
    if len(outcome.series) > 1:
        head.append(f"capacity\nagainst {outcome.baseline.label}")
    if needed := outcome.experiment.needed_per_s:
        head.append(f"for {brief(needed)}/s")
    return Table(f"Capacity with {capacity.bound(outcome)}, and the costs at that rate",
                 head, [row(outcome, design, ratios.get(design.series.model))
                        for design in ranked(outcome)])


def span(own: list[Design], measure: Measure) -> str:
    """Over some designs, just past their capacity."""
    values = [value for design in own if (value := design.figure(measure, above=True)) is not None]
    if not values:
        return "an unknown amount"
    return " to ".join(dict.fromkeys(show(end, measure.unit) for end in (min(values), max(values))))


def limit_words(own: list[Design]) -> str:
    first, cpu = own[0], f"{span(own, CPU_SHARE)} of a core"
    if first.limit == "cannot_run":
        reason = first.series.cells[0].reason if first.series.cells else "not measured"
        reason = textwrap.shorten(reason, 120)
        held_too_few = first.above and first.above[0].status == "limit"
        return f"connections. {reason}" if held_too_few else reason
    if first.limit == "fails":
        failed = next(trial for trial in first.above if trial.broke)
        return printable(f"it fails, so its capacity is not known: {failed.reason}")
    if first.limit == "disturbed":
        return ("the machine disturbed the search, so the limit is not known. Run it again when "
                "the machine is quiet")
    if first.limit == "not_reached":
        return "not found, since the highest rate that was tried still held"
    if first.limit == "generator":
        example = ", such as /compute/100" if first.series.server.program.is_ours else ""
        return ("the limit found is the generator's, and the server may hold more. Give each "
                f"request more work{example}")
    if first.limit == "connections":
        return (f"the load's {first.above[0].connections.active:,} active connections, and the "
                "server may hold more. Raise --connections and --active, or leave them out")
    if first.limit in ("pauses", "sleeps"):
        longest = show(max(stalls.longest_us or 0 for each in own for stalls in each.stalls), "us")
        cause = ("pauses. It computes without answering, as a garbage collector does,"
                 if first.limit == "pauses" else "blocking. It sleeps while requests wait,")
        return f"{cause} for up to {longest}, with only {cpu} in use"
    if first.limit == "one_at_a_time":
        return (f"blocking. A reply takes {show(first.above[0].latency_us.min or 0, 'us')}, and it "
                f"gives one at a time with only {cpu} in use")
    if not first.held and first.limit in ("queueing", "unexplained"):
        cell = first.series.cells[0]
        return cell.reason or f"p99 is over the bound even at {brief(cell.x)}/s"
    if first.limit == "cpu":
        whose = ", heartbeats included" if first.above[0].heartbeats else ""
        return f"CPU. Just past that rate it uses {cpu}{whose}"
    if first.limit == "unexplained":
        return (f"could not tell. With {cpu} in use, a queue for the CPU would be shorter, and no "
                "stall of 10 ms was seen")
    slow, usual = first.slow_kind, first.above[0].commonest
    if not slow or not usual:
        return f"queueing. Requests that come close together wait for each other, at {cpu}"
    tail = span(own, COMMONEST_P99)
    if first.limit == "blocking":
        return printable(f"blocking. {usual.path} waits behind {slow.path}, and its p99 is {tail} "
                         f"with only {cpu} in use")
    return printable(f"{slow.path} queues, while {usual.path} keeps a p99 of {tail} with {cpu} "
                     "in use")


def is_it_enough(outcome: Outcome, design: Design) -> str:
    label, needed = design.series.label, brief(outcome.experiment.needed_per_s)
    if not design.capacity.value or design.capacity.fails:
        return f"{label} was not shown to hold {needed}/s with {capacity.bound(outcome)}."
    ending = {"suits": f"which is enough for {needed}",
              "falls_short": f"which is short of {needed}",
              "unresolved": f"and could not be shown to hold {needed}, nor to fall short"}
    return (f"{capacity.answer(outcome).removesuffix('.')}, "
            f"{ending[design.fit(outcome.experiment.needed_per_s)]}.")


def which_suit(outcome: Outcome, found: list[Design]) -> str:
    if len(found) == 1:
        return is_it_enough(outcome, found[0])
    goal = (f"{brief(outcome.experiment.needed_per_s)} requests/s with "
            f"{capacity.bound(outcome)}")
    suit, unsure = ([design.series.label for design in found if fit_of(outcome, design) == words]
                    for words in (FITS["suits"], FITS["unresolved"]))
    text = f"None of them was shown to hold {goal}."
    if suit:
        text = f"For {goal}, {listing(suit)} {'suits' if len(suit) == 1 else 'suit'}."
    return f"{text} Could not tell for {listing(unsure)}." if unsure else text


def answer(outcome: Outcome) -> list[str]:
    found = ranked(outcome)
    by_limit = defaultdict(list)
    for design in found:
        own_reason = "" if design.held and design.limit in SHARED_WORDS else limit_words([design])
        by_limit[design.limit, fit_of(outcome, design), own_reason].append(design)
    lines = [which_suit(outcome, found)] if outcome.experiment.needed_per_s else []
    lines += capacity.how_kept(outcome)
    return lines + [f"What limits {listing(each.series.label for each in own)}: "
                    f"{limit_words(own).rstrip('.')}." for own in by_limit.values()]
