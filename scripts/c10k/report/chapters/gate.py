"""What a gate judged, and why it passed or did not."""
import json
from collections import defaultdict

from ...analysis import events
from ...analysis.gate import EXIT_UNDECIDED, EXIT_WORSE, Gate, Lost
from ...analysis.results import Outcome
from ...analysis.verdicts import Finding
from ...data.measures import Measure
from ...text import brief, show
from ..sentences import wording

VERDICTS = {0: "pass", EXIT_WORSE: "fail", EXIT_UNDECIDED: "unresolved"}
HEADLINES = {0: "PASS: {own} is no worse than {base}, within the limits below.",
             EXIT_WORSE: "FAIL: {own} is worse than {base}.",
             EXIT_UNDECIDED: "COULD NOT TELL whether {own} is worse than {base}."}


def place(x: float | None) -> str:
    return f" at {brief(x)}" if x else ""


def by_model(found: list[Finding]) -> str:
    models = defaultdict(list)
    for each in found:
        models[each.measure.noun].append(each.label)
    nouns = defaultdict(list)
    for noun, names in models.items():
        nouns[wording.some(names)].append(noun)
    return "; ".join(f"{wording.some(own, 4)} for {names}" for names, own in nouns.items())


def changes(word: str, found: list[Finding], one_point: bool) -> list[str]:
    """One for each model and measure: that over all points if there is one. A measure that has a
    stand-in, such as the raw p99, is told only where that is not."""
    first: dict[tuple[str, Measure], Finding] = {}
    for each in sorted(found, key=lambda each: (each.x is not None, bool(each.measure.stand_in))):
        first.setdefault((each.model, each.measure.stand_in or each.measure), each)
    return [f"{word}: {each.label}'s {each.measure.noun}{'' if one_point else place(each.x)}, "
            f"{wording.change(each)}." for each in sorted(first.values(), key=wording.worst_first)]


def loss(lost: Lost) -> str:
    who = f"{lost.label}{place(lost.x)}"
    if not lost.status:
        return f"Regression: {who} is missing from {lost.experiment} in B."
    if lost.status == "ok":
        return f"Regression: {who} holds no rate under the bound."
    if lost.status == "failed":
        return f"Regression: {who} failed."
    return f"Regression: {who} is {lost.status}."


def losses_and_leaks(gate: Gate) -> list[str]:
    return [*map(loss, gate.lost), *(f"Regression: {wording.leak(each)}." for each in gate.leaking
                                     if each.result == "more")]


def regressions(gate: Gate, one_point: bool) -> list[str]:
    return [*losses_and_leaks(gate), *changes("Regression", gate.worse, one_point),
            *(f"Regression: {wording.counts(each)}." for each in gate.counted
              if each.result == "more")]


def unlike_work(gate: Gate) -> list[str]:
    return [f"The replies differ in size, so it cannot pass: {wording.unlike(each)}."
            for each in gate.unlike]


def doubtful_count(counted: events.Counted) -> str:
    cause = ("most requests met a pause of the machine" if counted.is_too_disturbed
             else "chance may explain it")
    return f"Could not tell, since {cause}: {wording.counts(counted)}."


def not_ruled_out(gate: Gate) -> list[str]:
    def badness(finding: Finding) -> float:
        return finding.ratio if finding.measure.better == "lower" else 1 / finding.ratio

    worst = max(gate.undecided, key=badness)
    remedies = [wording.OBSTACLES[each.obstacle] for each in gate.undecided if each.obstacle]
    if gate.disturbed:
        remedies.append(wording.OBSTACLES["disturbed"])
    remedies.append(wording.OBSTACLES["one_repeat"])
    return [f"A regression is not ruled out in {by_model(gate.undecided)}. The worst as measured "
            f"is {worst.label}'s {worst.measure.noun}, {wording.change(worst)}.",
            f"To settle it, {', or '.join(dict.fromkeys(remedies))}."]


def doubts(gate: Gate) -> list[str]:
    found = unlike_work(gate)
    found += [f"The replies of {label} to {wording.some(routes)} vary, and the baseline's were "
              "not seen to. If they may, give --varying." for label, routes in gate.varying.items()]
    if gate.undecided:
        found += not_ruled_out(gate)
    found += [doubtful_count(each) for each in gate.counted if each.result == "unresolved"]
    found += [f"Could not tell, since only one process showed it: {wording.leak(each)}."
              for each in gate.leaking if each.result == "unresolved"]
    found += [f"Could not tell, since a few stalls are enough to cause it: over all its requests, "
              f"the net p99 of {each.label} is {show(each.own_us.value, 'us')}, against the "
              f"baseline's {show(each.base_us.value, 'us')}." for each in gate.long_tails]
    if gate.other_load:
        keys = wording.some(key for own in gate.other_load.values() for key in own)
        found.append(f"Not judged, because the runs differ in {keys}: "
                     f"{wording.some(gate.other_load)}.")
    if gate.unjudged:
        found.append(f"Some figures of {wording.some(gate.unjudged)} could not be compared, since "
                     "one side has no valid trial there.")
    return found


def ruled_out(gate: Gate) -> list[str]:
    """What was ruled out."""
    found = []
    for rough in (False, True):
        if own := [each for each in gate.cleared if each.measure.is_rough == rough]:
            found.append(f"Not over {wording.percent(gate.allowance(own[0].measure))} worse: "
                         f"{by_model(own)}.")
    for each in gate.counted:
        is_worth_telling = each.kind is events.STALLS or each.own.events or each.base.events
        if each.result == "not_more" and is_worth_telling:
            found.append(f"Not shown to be more: {wording.counts(each)}.")
    return found


def limits(gate: Gate) -> list[str]:
    """What could not have been seen."""
    found = []
    if gate.too_few:
        found.append(f"Too few samples to judge, given their spread: {by_model(gate.too_few)}.")
    if gate.covered and gate.covered.requests:
        found.append(f"Anything rarer than once in {gate.covered.seconds:g} s, or in "
                     f"{gate.covered.requests:,} requests, may be missed.")
    return found


def allowances(gate: Gate) -> list[str]:
    most = {each.measure.is_rough: wording.percent(gate.allowance(each.measure))
            for each in gate.cleared}
    if len(most) < 2:
        return [f"To pass is to be at most {limit} worse." for limit in most.values()]
    return [f"To pass is to be at most {most[False]} worse, or {most[True]} for a p99 and for "
            "one route."]


def answer(gate: Gate, one_point: bool, has_table: bool) -> list[str]:
    """Only what decided it. The table of two servers shows their changes and counts."""
    if gate.exit_status == EXIT_WORSE:
        shown = losses_and_leaks(gate) if has_table else regressions(gate, one_point)
        return [*shown, *unlike_work(gate)]
    if gate.exit_status == EXIT_UNDECIDED:
        return doubts(gate)
    return [*(allowances(gate) if has_table else ruled_out(gate)), *limits(gate)]


def details(gate: Gate, one_point: bool, has_table: bool) -> list[str]:
    """All that the answer leaves out."""
    said = answer(gate, one_point, has_table)
    lines = [*regressions(gate, one_point), *doubts(gate), *ruled_out(gate), *limits(gate)]
    return [line for line in lines if line not in said]


def headline(exit_status: int, own: str, base: str) -> str:
    return HEADLINES[exit_status].format(own=own, base=base)


def headline_of(gate: Gate, outcome: Outcome) -> str:
    names = [series.label for series in outcome.series if series is not outcome.baseline]
    if gate.exit_status == EXIT_WORSE:
        blamed = {each.label for each in gate.worse} | {each.label for each in gate.lost}
        blamed |= {each.label for each in gate.counted if each.result == "more"}
        blamed |= {each.label for each in gate.leaking if each.result == "more"}
        names = [name for name in names if name in blamed]
    own = names[0] if len(names) == 1 else f"one of {', '.join(names)}"
    if len(names) > 1 and gate.exit_status != EXIT_UNDECIDED:
        own = f"each of {wording.some(names)}"
    return headline(gate.exit_status, own, outcome.baseline.label)


def as_json(gates: list[Gate], exit_status: int, more_reasons: list[str],
            one_point: bool = False) -> str:
    """gate.json. Its reasons are those of a verdict other than pass."""
    reasons = [text for gate in gates for text in regressions(gate, one_point) + doubts(gate)]
    covered = min((gate.covered for gate in gates if gate.covered), default=None)
    return json.dumps({"verdict": VERDICTS[exit_status], "reasons": reasons + more_reasons,
                       "covered": covered._asdict() if covered else None}, indent=1) + "\n"
