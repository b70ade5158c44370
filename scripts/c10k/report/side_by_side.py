"""Two servers at one point: a row for each finding, with the worst first."""
from ..analysis import events
from ..analysis.gate import Gate
from ..analysis.results import Outcome
from ..analysis.verdicts import Finding
from ..data.measures import NET_P99, P99
from ..text import show
from .sentences import labels, wording
from .tables import Table

MAX_ROUTES = 3
WORSE, PASSES, UNTOLD = "worse", "passes", "could not tell"


def fits(outcome: Outcome, found: list[Finding]) -> bool:
    return (len(outcome.series) == 2 and len(outcome.xs) == 1 and outcome.experiment.shares_points
            and bool(found))


def result(finding: Finding, gate: Gate | None) -> str:
    if gate and not finding.differs:
        return PASSES if finding in gate.cleared else UNTOLD
    return wording.verdict(finding)


def shown(found: list[Finding], gate: Gate | None) -> list[Finding]:
    """The raw p99 only if it adds to the net one, and only the routes that stand out."""
    own = {each.measure: each for each in found if not each.measure.is_a_copy}
    if P99 in own and NET_P99 in own and (own[NET_P99].worse or not own[P99].worse):
        del own[P99]
    routes = [each for each in own.values() if each.measure.request
              and (each.differs or gate and each in gate.undecided)]
    routes.sort(key=wording.worst_first)
    return [each for each in own.values() if not each.measure.request] + routes[:MAX_ROUTES]


def row(outcome: Outcome, finding: Finding, gate: Gate | None) -> list[str]:
    figures = [show(value, finding.measure.unit) + ("*" if finding.disturbed else "")
               for value in (finding.baseline_value, finding.value)]
    name = labels.noun(outcome, finding.measure).replace(" latency of ", " of ")
    return [name, *figures, wording.change(finding), result(finding, gate)]


def event_rows(outcome: Outcome, gate: Gate | None) -> list[list[str]]:
    words = {"more": WORSE, "unresolved": UNTOLD if gate else "",
             "not_more": PASSES if gate else ""}
    return [[each.kind.noun, f"{each.base.events:,}", f"{each.own.events:,}", "",
             words[each.result]]
            for series, pairs in outcome.beside_baseline()
            for each in events.compare(series.label, pairs)
            if each.kind is events.STALLS or each.own.events or each.base.events]


def table(outcome: Outcome, found: list[Finding], gate: Gate | None) -> Table:
    own = sorted(shown(found, gate), key=lambda each: -each.gap if each.worse else 0)
    rows = [row(outcome, each, gate) for each in own] + event_rows(outcome, gate)
    rows.sort(key=lambda cells: cells[-1] != WORSE)
    [(other, _)] = outcome.beside_baseline()
    return Table("", ["", outcome.baseline.label, other.label, "change", ""], rows)


def left_out(found: list[Finding], gate: Gate | None) -> list[str]:
    rows = shown(found, gate)
    count = sum(each.worse and each not in rows for each in found if each.measure.request)
    return [f"Further figures of single routes that are worse: {count}."] if count else []
