"""A gate's checks in words."""
import math

from ...analysis.checks import Cause, Check
from ...data.measures import FAILURES, Measure
from ...text import brief, printable, show
from . import wording

CAUSES: dict[Cause, str] = {
    "failed_again": "{label} failed{again}: {detail}",
    "failed_once": "{label} failed once: {detail}",
    "baseline_failed": "{base} failed, so {label} cannot be cleared against it: {detail}",
    "missing": "{label} is missing from B{place}",
    "other_load": "{label} was not judged, because the runs differ in {detail}",
    "fell_behind": "{label} was not judged{place}: in one or both runs the generator fell behind, "
                   "or the server did beside other load. Lower the load, or repeat the runs on a "
                   "quiet machine",
    "children": "A server does not wait for its children, so their CPU time is lost and could not "
                "be counted. Make it wait for them, or give --allow cpu=any",
    "other_listener": "The port is held by a process that the command did not start, as with "
                      "docker run, so the server's CPU and memory are not known. Start the server "
                      "itself, or give --allow cpu=any --allow memory=any",
    "varies": "The replies of {label} to {request} vary, and those of {base} were not seen to. If "
              "they may, give --varying",
    "no_figure": "{nouns} of {label}{place} could not be compared, since one side has no figure",
    "too_few": "{nouns} had too few requests to be held to a bound. Give it more weight or rate",
    "one_repeat": "One set gives no interval. Allow more, with --budget or run's --repeats",
    "disturbed": "Other load disturbed one or both runs, and may explain {nouns} of {label}. "
                 "Measure again when the machine is quiet",
    "only_a_floor": "The capacity of {label} is only a lower bound. Lift the load's own limit"}


def noun(measure: Measure) -> str:
    return measure.noun.replace(" latency of ", " of ")


def place(check: Check, has_points: bool) -> str:
    return f" at {brief(check.x)}" if has_points and check.x is not None else ""


def figure(check: Check, value: float | None) -> str:
    if value is None:
        return "-"
    if check.measure.is_count:
        return f"{value:,.0f}"
    return show(value, check.measure.unit) + ("*" if check.disturbed else "")


def change(check: Check) -> str:
    """Against a bound, the interval of the figure itself."""
    ratio = check.ratio
    if not ratio or check.measure.is_count:
        return ""
    if check.bound is None:
        is_exact = ratio.low == ratio.high and ratio.high is not None
        return wording.amount(ratio) + ("" if is_exact else f" ({wording.reach(ratio)})")
    if ratio.low is None or ratio.high is None:
        return "(one set)"
    low, high = (show(check.bound * end, check.measure.unit) for end in (ratio.low, ratio.high))
    return f"({low.removesuffix(' ' + high.partition(' ')[2])} to {high})"


def allowed(check: Check) -> str:
    if check.measure is FAILURES:
        return "0"
    if check.bound is not None:
        most = check.bound * (1 + check.allowed)
        return f"{math.floor(most):,}" if check.measure.is_count else show(most, check.measure.unit)
    if check.allowed >= 1:
        return f"{wording.two_digits(1 + check.allowed)} times"
    return wording.percent(round(check.allowed, 3))


def measured(check: Check, base: str, has_points: bool) -> str:
    """Such as: new's p50 latency is 2 ms against 1 ms for old: 2 times (1.8 to 2.2), where ..."""
    verb = "are" if check.measure.is_count else "is"
    own, other = figure(check, check.value), figure(check, check.baseline_value)
    against = f" against {other} in {base}" if check.baseline_value is not None else ""
    if check.bound is None:
        drift = " net of the machine's drift" if check.net_of_drift else ""
        own = f"{own}{against}, or {change(check)}{drift}"
    else:
        own = f"{own} {change(check)}".strip() + against
    return (f"{check.label}'s {noun(check.measure)}{place(check, has_points)} {verb} {own}; "
            f"allowed: {allowed(check)}")


def causes(checks: list[Check], base: str, has_points: bool) -> list[str]:
    """A sentence for each cause that decided some of them."""
    found = []
    for check in checks:
        if check.cause in CAUSES:
            alike = [each for each in checks
                     if (each.cause, each.model) == (check.cause, check.model)]
            nouns = wording.some((noun(each.measure) for each in alike), 4)
            text = CAUSES[check.cause].format(
                label=check.label, base=base, detail=printable(check.detail).rstrip("."),
                again=f" {check.value:g} times" if check.value else "",
                place=place(check, has_points and len(alike) == 1), nouns=f"the {nouns}",
                request=printable(check.measure.request))
            found.append(f"{text.replace('the', 'The', 1) if text[:4] == 'the ' else text}.")
    return list(dict.fromkeys(found))
