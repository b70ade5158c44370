"""Two servers at one point: a row for each finding, with the worst first."""
from ..analysis.checks import Check
from ..analysis.gate import Gate
from ..analysis.results import Outcome
from ..analysis.verdicts import Finding
from ..data.measures import ERRORS, STALLS
from ..text import show
from .sentences import checks, labels, wording
from .tables import Table

MAX_ROUTES = 3
WORSE = "worse"


def fits(outcome: Outcome, found: list[Finding]) -> bool:
    return (len(outcome.series) == 2 and len(outcome.xs) == 1 and outcome.experiment.shares_points
            and bool(found))


def telling(found: list[Finding]) -> list[Finding]:
    """A measure that has a stand-in, such as the raw p99, only if it adds to that."""
    own = {each.measure: each for each in found if not each.measure.is_a_copy}

    def adds(finding: Finding) -> bool:
        stand_in = finding.measure.stand_in
        return not stand_in or stand_in not in own or finding.worse and not own[stand_in].worse
    return list(filter(adds, own.values()))


def shown(found: list[Finding]) -> list[Finding]:
    """Of the routes, only those that stand out."""
    own = telling(found)
    routes = sorted((each for each in own if each.measure.request and each.differs),
                    key=wording.worst_first)
    return [each for each in own if not each.measure.request] + routes[:MAX_ROUTES]


def row(outcome: Outcome, finding: Finding) -> list[str]:
    figures = [show(value, finding.measure.unit) + ("*" if finding.disturbed else "")
               for value in (finding.baseline_value, finding.value)]
    measure = finding.measure
    name = checks.noun(measure) if measure.request else labels.noun(outcome, measure)
    return [name, *figures, wording.change(finding), wording.verdict(finding)]


def counts(gate: Gate) -> list[Check]:
    return [each for each in gate.checks if each.measure in (STALLS, ERRORS)]


def table(outcome: Outcome, found: list[Finding], gate: Gate) -> Table:
    own = sorted(shown(found), key=lambda each: -each.gap if each.worse else 0)
    rows = [row(outcome, each) for each in own]
    rows += [[each.measure.noun, checks.figure(each, each.baseline_value),
              checks.figure(each, each.value), "", WORSE if each.result == "fail" else ""]
             for each in counts(gate)]
    rows.sort(key=lambda cells: cells[-1] != WORSE)
    [(other, _)] = outcome.beside_baseline()
    return Table("", ["", outcome.baseline.label, other.label, "change", ""], rows)


def left_out(found: list[Finding]) -> list[str]:
    rows = shown(found)
    count = sum(each.worse and each not in rows for each in telling(found) if each.measure.request)
    return [f"Further figures of single routes that are worse: {count}."] if count else []


def more_events(outcome: Outcome, gate: Gate) -> list[str]:
    """For where there is no such table."""
    return [f"{checks.measured(each, outcome.baseline.label, has_points=False)}."
            for each in counts(gate) if each.result == "fail"]
