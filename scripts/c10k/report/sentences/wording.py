"""Findings in words."""
import math
from collections.abc import Iterable

from ...analysis.events import Counted
from ...analysis.leaks import Leak
from ...analysis.verdicts import Finding, Obstacle
from ...analysis.work import Unlike
from ...text import brief, listing, printable, show

OBSTACLES: dict[Obstacle, str] = {
    "one_repeat": "allow more sets, with --budget or run's --repeats",
    "disturbed": "run it again when the machine is quiet",
    "only_a_floor": "lift the load's own limit", "drift": "run both together, with versus"}
TIMES_FROM, WIDE = 2, 10  # a smaller ratio reads better as a percentage, unless it may be huge


def two_digits(value: float) -> str:
    return brief(float(f"{value:.2g}"))


def signed(ratio: float) -> str:
    """How far it is from 1, in percent. One that is nearly 0 does not read as 100% less."""
    off = 100 * (ratio - 1)
    if ratio < 0.01:
        return f"{off:+.{math.ceil(-math.log10(100 * ratio))}f}"
    if abs(off) < 0.05:
        return "0"
    return f"{off:+.1f}" if abs(off) < 0.95 else f"{off:+.0f}"


def in_times(finding: Finding) -> bool:
    return finding.ratio >= TIMES_FROM or (finding.high or 0) >= WIDE


def amount(finding: Finding) -> str:
    if in_times(finding):
        return f"{two_digits(finding.ratio)} times"
    return f"{signed(finding.ratio)}%"


def reach(finding: Finding) -> str:
    if not finding.low or not finding.high:
        return "one set"
    number = two_digits if in_times(finding) else signed
    return f"{number(finding.low)} to {number(finding.high)}"


def change(finding: Finding, between: str = " ") -> str:
    """Such as: +10% (+7 to +13), or 6 times (5 to 7)."""
    return f"{amount(finding)}{between}({reach(finding)})"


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


def counts(counted: Counted) -> str:
    own, base = counted.own, counted.base
    return (f"{counted.kind.noun} of {counted.label}, {own.events:,} in {own.requests:,} requests "
            f"against the baseline's {base.events:,} in {base.requests:,}")


def leak(found: Leak) -> str:
    return (f"the memory of {found.label} kept growing, by {show(found.own_bytes, 'bytes')} in "
            f"{found.seconds:g} s against the baseline's {show(found.base_bytes, 'bytes')}")


def unlike(found: Unlike) -> str:
    to_what = f" to {printable(found.request)}" if found.request else ""
    return (f"{found.label} replies{to_what} with {show(found.own_bytes, 'bytes')}, and the "
            f"baseline with {show(found.base_bytes, 'bytes')}")


def percent(share: float) -> str:
    return f"{brief(100 * share)}%"


def some(words: Iterable[str], most: int = 6) -> str:
    found = list(dict.fromkeys(words))
    if len(found) > most:
        found[most - 1:] = [f"{len(found) - most + 1} more"]
    return listing(found)
