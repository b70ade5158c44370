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
    if found.not_kept and not found.kept:
        return f"none was kept, down to {rate(min(trial.x for trial in found.not_kept))}/s"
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
    if len(found) == 1 and found[0][1].value and not found[0][1].fails:
        return f"{found[0][0].label} holds {words(*found[0])} with {bound(outcome)}."
    named = found if len(found) < 4 else [each for each in found if each[0] is outcome.baseline]
    return (f"The highest rate with {bound(outcome)}: "
            + "; ".join(f"{series.label}, {words(series, each)}" for series, each in named) + ".")


def how_kept(outcome: Outcome) -> list[str]:
    found = [each for _, each in capacities(outcome) if each.value and not each.fails]
    if not found:
        return []
    if not all(each.kept for each in found):
        return ["These rates held in short windows, and were not tried in a long one. There a "
                "queue may show at a lower rate."]
    shortest_s = min(each.kept.settings.duration_s or 0 for each in found if each.kept)
    return [f"{'That rate' if len(found) == 1 else 'Each rate'} was kept up for {shortest_s:g} s."]


def searches(outcome: Outcome) -> Table:
    rows = []
    for series, found in capacities(outcome):
        rows += [[series.label, f"search {repeat}",
                  f"{rate(each.rate_per_s)}/s" if each.rate_per_s else "none",
                  "" if repeat in found.found else "not counted"]
                 for repeat, each in sorted(found.crossings.items())]
        rows += [[series.label, f"{trial.settings.duration_s or 0:g} s", f"{rate(trial.x)}/s",
                  "kept" if trial is found.kept else "not kept"]
                 for trial in filter(None, [*reversed(found.not_kept), found.kept])]
    return Table("What each search found, and the long trials", ["server", "", "rate", ""], rows)


def bar_of(series: Series, found: Capacity) -> Bar:
    text = words(series, found)
    if found.floor == "generator":
        text += ": generator's limit"
    parts = [(found.value, chart.style_of(series)[0])] if found.value else []
    return Bar(series.label, parts, text, found.interval)


def exhibit(run: Run, outcome: Outcome) -> Bars:
    bars = [bar_of(series, found) for series, found in capacities(outcome)]
    who = bars[0].label if len(bars) == 1 else "each server"
    title = f"What rate does {who} hold with {bound(outcome)}?"
    return Bars(f"{slug(outcome.name)}-{CAPACITY.name}", title,
                [*captions.setting(run, outcome), f"Whiskers are {stats.CONFIDENCE:.0%} intervals "
                 "over the searches.", *how_kept(outcome), *captions.disturbances([outcome])],
                bars, "requests/s", "")
