"""What a gate checked, and why it passed or did not."""
import json
import math

from ...analysis.checks import Check
from ...analysis.gate import EXIT_UNDECIDED, EXIT_WORSE, Gate
from ...analysis.results import Outcome
from ...data.measures import FAILURES, REPLY_SIZE, Measure
from ...text import printable
from ..pages import summary
from ..sentences import checks as words
from ..sentences import wording
from ..tables import Table

VERDICTS = {0: "pass", EXIT_WORSE: "fail", EXIT_UNDECIDED: "unresolved"}
HEADLINES = {0: "PASS: {own} is no worse than {base}, within the limits below.",
             EXIT_WORSE: "FAIL: {own} is worse than {base}.",
             EXIT_UNDECIDED: "COULD NOT TELL whether {own} is worse than {base}."}
RESULTS = {"fail": "fail", "unresolved": "unresolved", "pass": ""}  # the worst first
MAX_ROWS, MAX_SENTENCES = 10, 6


def worst_first(checks: list[Check]) -> list[Check]:
    def place(check: Check) -> tuple[int, float]:
        beyond = 0.0
        if check.result != "pass" and check.worse_by:
            beyond = check.worse_by.value / (1 + check.allowed)
        return list(RESULTS).index(check.result), -beyond
    return sorted(checks, key=place)


def shown(gate: Gate) -> list[Check]:
    """Of those that pass, the main ones and any that has a bound of the user's."""
    def is_minor(check: Check) -> bool:
        measure = check.measure
        is_detail = measure in (FAILURES, REPLY_SIZE) or bool(measure.request)
        return is_detail and not check.has_users_bound
    return worst_first([each for each in gate.checks
                        if each.result != "pass" or not is_minor(each)])


def table(gate: Gate, outcome: Outcome) -> Table:
    labels = list(dict.fromkeys(each.label for each in gate.checks))
    rows = [[words.noun(each.measure) + (f" ({each.label})" if len(labels) > 1 else ""),
             words.figure(each, each.baseline_value), words.figure(each, each.value),
             words.change(each), words.allowed(each), RESULTS[each.result]]
            for each in shown(gate)[:MAX_ROWS]]
    own = labels[0] if len(labels) == 1 else "the other"
    return Table("", ["", outcome.baseline.label, own, "change", "allowed", ""], rows)


def reasons(gate: Gate, base: str, has_points: bool) -> list[str]:
    """Why it does not pass."""
    lines = []
    for result, word in (("fail", "Regression"), ("unresolved", "Could not tell")):
        own = [each for each in worst_first(gate.checks) if each.result == result]
        for each in own:
            start = "Over its bound" if each.has_users_bound and result == "fail" else word
            if not each.cause:
                lines.append(f"{start}: {words.measured(each, base, has_points)}.")
        lines += words.causes(own, base, has_points)
    return lines


def remedy(gate: Gate) -> list[str]:
    if gate.exit_status != EXIT_UNDECIDED or all(
            each.cause for each in gate.checks if each.result == "unresolved"):
        return []
    return ["An interval reaches past what is allowed. More sets would narrow it (--budget), and "
            "--allow loosens one check."]


def limits(gate: Gate) -> list[str]:
    """What a pass does not say."""
    lines = []
    if gate.not_checked:
        nouns = wording.some(map(words.noun, gate.not_checked), 4)
        lines.append(f"Not checked, for too few requests that could show it: {nouns}.")
    if gate.switched_off:
        lines.append(f"Switched off: {wording.some(map(words.noun, gate.switched_off), 4)}.")
    if gate.covered and gate.covered.requests:
        lines.append(f"A process was watched for {math.floor(gate.covered.seconds) or 1} s, and "
                     f"served {gate.covered.requests:,} requests. Anything rarer may be missed.")
    return lines


def beside_table(gate: Gate, outcome: Outcome) -> list[str]:
    rows = shown(gate)[:MAX_ROWS]
    others = [each for each in gate.checks if each not in rows and each.measure is not FAILURES]
    deciding = [each for each in gate.checks if each.result == VERDICTS[gate.exit_status]]
    lines = words.causes(deciding, outcome.baseline.label, has_points=False)
    if hidden := sum(each.result != "pass" for each in others):
        lines.append(f"{hidden} more checks do not pass; gate.json has them all.")
    elif routes := [printable(each.measure.request) for each in others if each.measure.request]:
        lines.append(f"The other checks of {wording.some(routes, 3)} pass.")
    lines += remedy(gate)
    return lines if gate.exit_status else lines + limits(gate)


def between_runs(gate: Gate, has_points: bool) -> list[str]:
    """The answer of compare, whose table has the ratios."""
    if not gate.exit_status:
        return [f"All {len(gate.checks)} checks pass.", *limits(gate)]
    lines = reasons(gate, "A", has_points)
    if len(lines) > MAX_SENTENCES:
        lines[MAX_SENTENCES - 1:] = [f"The report's notes have {len(lines) - MAX_SENTENCES + 1} "
                                     "more that do not pass."]
    return lines


def headline(exit_status: int, own: str, base: str) -> str:
    return HEADLINES[exit_status].format(own=own, base=base)


def headline_of(gate: Gate, outcome: Outcome) -> str:
    names = [series.label for series in outcome.series if series is not outcome.baseline]
    if gate.exit_status == EXIT_WORSE:
        failing = [each for each in gate.checks if each.result == "fail"]
        names = list(dict.fromkeys(each.label for each in failing))
        if all(each.has_users_bound for each in failing):
            return f"FAIL: a bound is exceeded by {wording.some(names)}."
    own = names[0] if len(names) == 1 else f"one of {', '.join(names)}"
    if len(names) > 1 and gate.exit_status != EXIT_UNDECIDED:
        own = f"each of {wording.some(names)}"
    return headline(gate.exit_status, own, outcome.baseline.label)


def named(measure: Measure) -> dict[str, object]:
    return {"measure": measure.name, "request": measure.request or None}


def entry(check: Check, outcome: Outcome) -> dict[str, object]:
    ratio = check.ratio
    fields = named(check.measure) | {
        "experiment": outcome.name, "model": check.model, "x": check.x, "value": check.value,
        "baseline_value": check.baseline_value, "bound": check.bound,
        "ratio": ratio and ratio.value, "low": ratio and ratio.low, "high": ratio and ratio.high,
        "allowed": check.allowed, "result": check.result, "cause": check.cause}
    return {key: summary.for_json(value) for key, value in fields.items()}


def as_json(gates: list[tuple[Gate, Outcome]], exit_status: int, base: str,
            more_reasons: list[str]) -> str:
    """gate.json. Its reasons are those of a verdict other than pass."""
    covered = min((gate.covered for gate, _ in gates if gate.covered), default=None)
    return json.dumps({
        "verdict": VERDICTS[exit_status],
        "reasons": [text for gate, outcome in gates
                    for text in reasons(gate, base, len(outcome.xs) > 1)] + more_reasons,
        "covered": covered._asdict() if covered else None,
        "checks": [entry(check, outcome) for gate, outcome in gates for check in gate.checks],
        "not_checked": [named(each) for gate, _ in gates for each in gate.not_checked],
        "switched_off": [named(each) for gate, _ in gates for each in gate.switched_off]},
        indent=1) + "\n"
