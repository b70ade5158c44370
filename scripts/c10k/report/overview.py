"""The one table that goes with an experiment's answer."""
from ..analysis import findings
from ..analysis.cells import Cell
from ..analysis.results import Outcome, Series
from ..analysis.verdicts import Finding
from ..data.measures import NET_P99, P50, P99, Measure
from .sentences import answer, labels
from .tables import Table, cell_text

ROOMY_OTHERS = 2  # figures beside the lead measure's that leave room for a change on one line


def ends(outcome: Outcome) -> list[float]:
    """The first point, and the last that any server could be measured at."""
    last = max((cell.x for cell in outcome.cells if cell.worst.ran), default=outcome.xs[-1])
    return list(dict.fromkeys([outcome.xs[0], last]))


def as_measured(outcome: Outcome, measure: Measure, x: float) -> Measure:
    """The one whose figures a column has: the net p99 and the whole memory, if there are any."""
    if measure not in (P99, NET_P99):
        return outcome.or_its_part(measure)
    has_net = any(cell.x == x and cell.figures(NET_P99) for cell in outcome.cells)
    return NET_P99 if has_net else P99


def other_measures(outcome: Outcome, lead: Measure, x: float) -> list[Measure]:
    """Latency and memory come first, since they say the least of what CPU does."""
    named = dict.fromkeys(as_measured(outcome, each, x) for each in outcome.measures)
    others = [each for each in named
              if lead not in (each, each.stand_in) and each is not lead.stand_in]
    memory = [each for each in others if each.unit == "bytes"]
    first = [each for each in others if each in (P50, P99, NET_P99, *memory[:1])]
    shown = list(dict.fromkeys(first + others))[:max(len(first), ROOMY_OTHERS)]
    return sorted(shown, key=others.index)


def heading(outcome: Outcome, measure: Measure, x: float) -> str:
    noun = labels.noun(outcome, measure)
    if len(outcome.xs) == 1:
        return noun
    # Two columns of sizes, under their plot, speak for themselves. One alone does not.
    place = labels.tick if len(ends(outcome)) > 1 else labels.phrase
    return f"{noun}\nat {place(outcome, x)}"


def against_baseline(outcome: Outcome, series: Series, told: list[Finding]) -> str:
    if series is outcome.baseline:
        return "baseline"
    finding = next((each for each in told if each.model == series.model), None)
    return answer.change(outcome, finding) if finding else "-"


def figure(cell: Cell | None, measure: Measure) -> str:
    if cell and not cell.can_judge(measure):
        return cell.status.replace("_", " ")
    return cell_text(cell, measure, False).replace("\n", ", ")


def column(outcome: Outcome, measure: Measure, x: float) -> list[str]:
    return [heading(outcome, measure, x),
            *(figure(series.at(x), measure) for series in outcome.series)]


def table(outcome: Outcome, told: list[Finding]) -> Table:
    """`told` has the findings that the answer is about. They follow the column that they are of."""
    lead, xs = findings.lead_measure(outcome), ends(outcome)
    if told and told[0].x is not None:
        xs = list(dict.fromkeys([xs[0], told[0].x]))
    columns = [["", *(series.label for series in outcome.series)],
               *(column(outcome, lead, x) for x in xs)]
    others = other_measures(outcome, lead, xs[-1])
    if told:
        changes = [against_baseline(outcome, each, told) for each in outcome.series]
        if len(others) > ROOMY_OTHERS and len(xs) > 1:
            changes = [text.replace(" (", "\n(") for text in changes]
        columns.append([f"against {outcome.baseline.label}", *changes])
    columns += [column(outcome, measure, xs[-1]) for measure in others]
    head, *rows = (list(row) for row in zip(*columns))
    return Table("", head, rows)
