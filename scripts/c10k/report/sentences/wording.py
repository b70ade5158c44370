"""Findings in words."""
import math
from collections.abc import Iterable

from ...analysis.stats import Interval
from ...analysis.verdicts import Finding
from ...text import brief, listing

TIMES_FROM, WIDE = 2, 10  # a smaller ratio reads better as a percentage, unless it may be huge


def two_digits(value: float) -> str:
    return brief(float(f"{value:.2g}"))


def signed(ratio: float) -> str:
    """How far it is from 1, in percent. One that is nearly 0 does not read as 100% less."""
    off = 100 * (ratio - 1)
    if 0 < ratio < 0.01:
        return f"{off:+.{math.ceil(-math.log10(100 * ratio))}f}"
    if abs(off) < 0.05:
        return "0"
    return f"{off:+.1f}" if abs(off) < 0.95 else f"{off:+.0f}"


def in_times(ratio: Interval) -> bool:
    return ratio.value >= TIMES_FROM or (ratio.high or 0) >= WIDE


def amount(ratio: Interval) -> str:
    if in_times(ratio):
        return f"{two_digits(ratio.value)} times"
    return f"{signed(ratio.value)}%"


def reach(ratio: Interval) -> str:
    if ratio.low is None or ratio.high is None:
        return "one set"
    number = two_digits if in_times(ratio) else signed
    return f"{number(ratio.low)} to {number(ratio.high)}"


def change(finding: Finding, between: str = " ") -> str:
    """Such as: +10% (+7 to +13), or 6 times (5 to 7)."""
    return f"{amount(finding.interval)}{between}({reach(finding.interval)})"


def verdict(finding: Finding) -> str:
    """Empty if its interval lies across the tolerance."""
    if finding.verdict == "same":
        return f"within {percent(finding.tolerance)}"
    if not finding.differs:
        return ""
    if finding.measure.better == "neither":
        return finding.verdict
    return "worse" if finding.worse else "better"


def cell(finding: Finding) -> str:
    """For a table of the report."""
    lines = [change(finding, "\n"), verdict(finding)]
    if finding.obstacle == "drift":
        lines.append(f"{signed(finding.ratio * finding.drift)}% with the machine's drift")
    return "\n".join(filter(None, lines))


def worst_first(finding: Finding) -> tuple[bool, float]:
    return not finding.worse, -finding.gap


def percent(share: float) -> str:
    return f"{brief(100 * share)}%"


def some(words: Iterable[str], most: int = 6) -> str:
    found = list(dict.fromkeys(words))
    if len(found) > most:
        found[most - 1:] = [f"{len(found) - most + 1} more"]
    return listing(found)
