"""Each server's capacity: in words and as bars."""
from ...analysis import capacity, stats
from ...analysis.capacity import Capacity
from ...analysis.results import Outcome, Run, Series
from ...data.measures import CAPACITY, NET_P99
from ...text import brief, show, slug
from ..plots import chart
from ..plots.bars import Bar, Bars
from ..sentences import captions
from ..tables import Table


def capacities(outcome: Outcome) -> list[tuple[Series, Capacity]]:
    bound_s = outcome.experiment.capacity_bound_s
    return [(series, capacity.of(series, bound_s)) for series in outcome.series]


def rate(value: float) -> str:
    return brief(float(f"{value:.3g}"))


def words(series: Series, found: Capacity) -> str:
    if not series.cells:
        return "not measured"
    if not found.value:
        cell = series.cells[0]
        if cell.status != "ok":
            return f"none: {cell.status}, {cell.reason}"
        return f"none: p99 is over the bound even at {brief(cell.x)}/s"
    if found.fails:
        return f"fails above {rate(found.value)}/s"
    if found.floor:
        return f"at least {rate(found.value)}/s"
    interval = " to ".join(map(rate, found.interval)) if found.interval else "one search"
    return f"{rate(found.value)}/s{'*' if found.disturbed else ''} ({interval})"


def bound(outcome: Outcome) -> str:
    """Such as: net p99 under 10 ms."""
    is_net = any(cell.figures(NET_P99) for cell in outcome.cells)
    limit = show(1e6 * outcome.experiment.capacity_bound_s, "us")
    return f"{NET_P99.noun if is_net else 'p99'} under {limit}"


def answer(outcome: Outcome) -> str:
    found = capacities(outcome)
    named = found if len(found) < 4 else [each for each in found if each[0] is outcome.baseline]
    return (f"The highest rate with {bound(outcome)}: "
            + "; ".join(f"{series.label}, {words(series, each)}" for series, each in named) + ".")


def searches(outcome: Outcome) -> Table:
    """They differ, so a rate near the capacity can hold in one and miss the bound in another."""
    rows = [[series.label, str(repeat), f"{rate(each.rate_per_s)}/s" if each.rate_per_s else "none",
             "yes" if repeat in found.rates else "no"]
            for series, found in capacities(outcome)
            for repeat, each in sorted(found.crossings.items())]
    return Table("What each search found. The capacity is their geometric mean, so a trial at that "
                 "rate may miss the bound", ["model", "search", "highest rate", "counted"], rows)


def bar_of(series: Series, found: Capacity) -> Bar:
    text = words(series, found)
    if found.floor == "generator":
        text += ": generator's limit"
    parts = [(found.value, chart.style_of(series)[0])] if found.value else []
    return Bar(series.label, parts, text, found.interval)


def exhibit(run: Run, outcome: Outcome) -> Bars:
    bars = [bar_of(series, found) for series, found in capacities(outcome)]
    title = f"What rate does each server hold with {bound(outcome)}?"
    return Bars(f"{slug(outcome.name)}-{CAPACITY.name}", title,
                [*captions.setting(run, outcome), f"Whiskers are {stats.CONFIDENCE:.0%} intervals "
                 "over the searches."],
                bars, "requests/s", "")
