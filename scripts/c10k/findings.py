"""A few sentences computed from the data. They rest on ok points only."""
from . import prose, stats
from .measures import MEASURES
from .quantities import brief, show
from .results import Outcome

# With one repeat there is no interval, and only a gap beyond the machine's drift is reported.
GAP_WITHOUT_REPEATS = 2.0


def differs(ratio: stats.Ratio | None) -> bool:
    if ratio and ratio.low is None:
        return not 1 / GAP_WITHOUT_REPEATS < ratio.value < GAP_WITHOUT_REPEATS
    return bool(ratio and ratio.differs)


def times(ratio: stats.Ratio) -> str:
    span = f" ({brief(ratio.low)} to {brief(ratio.high)})" if ratio.low and ratio.high else ""
    return f"{brief(ratio.value)} times{span}"


def repeats_at(outcome: Outcome, name: str, x: float) -> dict[str, list[float]]:
    cells = {series.label: series.at(x) for series in outcome.series}
    return {label: values for label, cell in cells.items()
            if cell and (values := cell.repeats(name)) and min(values) > 0}


def ranking(outcome: Outcome, name: str) -> list[str]:
    """Who is best and worst at the largest point that at least two models reached."""
    measure = MEASURES[name]
    x = next((x for x in outcome.xs[::-1] if len(repeats_at(outcome, name, x)) > 1), None)
    if x is None:
        return []
    values = repeats_at(outcome, name, x)
    best, *others = sorted(values, key=lambda label: stats.centre(values[label]),
                           reverse=measure.more_is_better)
    ratios = {label: ratio for label in others
              if (ratio := stats.ratio(values[label], values[best]))}
    apart = [label for label in others if differs(ratios[label])]
    tied = [best, *(label for label in others if label not in apart)]
    shown = {series.label: estimate.show(measure.unit) for series in outcome.series
             if (cell := series.at(x)) and (estimate := cell.estimate(name))}
    text = f"At {outcome.phrase(x)}, {measure.noun} is {shown[best]} for {best}"
    if len(tied) > 1:
        text += f", with no measurable difference for {prose.listing(tied[1:])}"
    if apart:
        text += "; it is " + prose.listing(f"{times(ratios[label])} that for {label}"
                                           for label in apart[::-1][:3])
        text += f", with {prose.listing(apart[:-3])} in between" if apart[:-3] else ""
    return [text + "."]


def growth(outcome: Outcome, name: str) -> list[str]:
    low, high = outcome.xs[0], outcome.xs[-1]
    first, last = repeats_at(outcome, name, low), repeats_at(outcome, name, high)
    ratios = {label: ratio for label in last
              if low < high and (ratio := stats.ratio(last[label], first.get(label, [])))}
    moved = sorted((label for label in ratios if differs(ratios[label])),
                   key=lambda label: -ratios[label].value)
    flat = [label for label in ratios if label not in moved]
    parts = [f"becomes {prose.listing(f'{times(ratios[m])} as high for {m}' for m in moved)}"
             ] if moved else []
    parts += [f"shows no measurable difference for {prose.listing(flat)}"] if flat else []
    return [f"From {outcome.phrase(low)} to {outcome.tick(high)}, {MEASURES[name].noun} "
            f"{'; it '.join(parts)}."] if parts else []


def batching(outcome: Outcome) -> list[str]:
    x = outcome.xs[-1]
    share, batch = (repeats_at(outcome, name, x) for name in ("cpu_percent", "events_per_wakeup"))
    full = [f"{label} ({show(stats.centre(batch[label]), '')})" for label in batch
            if min(share.get(label, [0])) > 85 and min(batch[label]) > 1.5]
    if not full or outcome.sweep != "connections" or not outcome.point(x)["rate"]:
        return []
    return [f"A full core can still meet the rate, because each wake-up then finds several "
            f"events: {prose.listing(full)}."]


def caveats(outcome: Outcome) -> list[str]:
    cells = [cell for series in outcome.series for cell in series.cells]
    found = [f"Not ok, and left out above. {' '.join(flags)}"] if (
        flags := prose.flags(outcome)) else []
    if disturbed := sum(cell.disturbed for cell in cells):
        found.append(f"Other load or the hypervisor disturbed {disturbed} of the trials that "
                     "count, and the run had no repeats left for them.")
    if max(len(cell.trials) for cell in cells) == 1:
        found.append(f"With one repeat there are no intervals, and gaps under "
                     f"{GAP_WITHOUT_REPEATS:g} times count as not measurable.")
    else:
        found.append(f"Ranges in brackets are {stats.CONFIDENCE:.0%} confidence intervals.")
    return found


def find(outcome: Outcome) -> list[str]:
    lead = outcome.figures[0]
    others = [name for name in ("p50_us", "rss_bytes_per_connection", "rss_bytes")
              if name in outcome.figures[1:]]
    return [*ranking(outcome, lead), *growth(outcome, lead), *batching(outcome),
            *(sentence for name in others for sentence in ranking(outcome, name)),
            *caveats(outcome)]
