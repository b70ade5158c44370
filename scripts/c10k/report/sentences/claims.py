"""Judged claims, in words."""
from ...analysis import stats
from ...analysis.claims import COUNT_MARGIN, Judgement
from ...text import brief, printable, show

RULE = (f"A claim holds if the whole {stats.CONFIDENCE:.0%} interval of its ratio is on the "
        "claimed side of the bound, and fails if it is wholly on the other. A timing needs two "
        "repeats. A count or a size that was taken once must clear the bound by "
        f"{COUNT_MARGIN} times. The verdict is 'holds' if every claim does, 'holds in part' if "
        "some do, 'no longer holds' if none does and one fails, and otherwise 'cannot tell'.")


def measured_text(judged: Judgement) -> str:
    return show(judged.ratio.value, judged.unit) if judged.ratio else "no valid figure"


def bound_text(judged: Judgement) -> str:
    return f"{'at least' if judged.at_least else 'at most'} {show(judged.bound, judged.unit)}"


def row(judged: Judgement) -> list[str]:
    ratio, unit = judged.ratio, judged.unit
    span = ""
    if ratio and ratio.low and ratio.high:
        span = f"\n({show(ratio.low, unit)} to {show(ratio.high, unit)})"
    return [printable(judged.claim.text), brief(judged.published) if judged.published else "-",
            measured_text(judged) + span, bound_text(judged), judged.result]
