"""Whether a change may pass, for --fail-on-regression. Nothing passes that was not judged."""
from dataclasses import dataclass, field
from typing import NamedTuple

from ..data.measures import NET_P99, Measure
from ..data.record import Status
from . import capacity, changes, events, leaks, tails, work
from .cells import Cell
from .results import Outcome, Series
from .verdicts import Finding

EXIT_WORSE, EXIT_UNDECIDED = 1, 3


class Lost(NamedTuple):
    """A server that was ok before, at a point that now has no valid figure."""
    experiment: str
    label: str
    x: float | None
    status: Status | None  # None if it was not measured at all


class Covered(NamedTuple):
    """The longest that a process of every server was measured. Anything rarer may be missed."""
    seconds: float
    requests: int


@dataclass
class Gate:
    tolerance: float
    tail_tolerance: float  # a short run cannot hold a tail to a few percent
    lost: list[Lost] = field(default_factory=list)
    worse: list[Finding] = field(default_factory=list)
    undecided: list[Finding] = field(default_factory=list)
    cleared: list[Finding] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)  # labels of servers that lack a figure
    other_load: dict[str, list[str]] = field(default_factory=dict)  # its keys, by server
    varying: dict[str, list[str]] = field(default_factory=dict)  # routes, unlike the baseline's
    too_few: list[Finding] = field(default_factory=list)  # tails of one kind of request
    counted: list[events.Counted] = field(default_factory=list)
    unlike: list[work.Unlike] = field(default_factory=list)
    leaking: list[leaks.Leak] = field(default_factory=list)
    long_tails: list[tails.Pooled] = field(default_factory=list)
    covered: Covered | None = None
    disturbed: bool = False  # some figure rests on disturbed trials

    def allowance(self, measure: Measure) -> float:
        return max(self.tolerance, self.tail_tolerance) if measure.is_rough else self.tolerance

    def rules_out(self, finding: Finding) -> bool:
        """Whether the bad end of its interval is within the allowance."""
        if finding.low is None or finding.high is None:
            return False
        if finding.obstacle not in (None, "drift"):
            return False
        if finding.measure.better == "lower":  # with the drift taken out, and left in
            worst = finding.high * max(finding.drift, 1)
        else:
            worst = 1 / (finding.low * min(finding.drift, 1))
        return worst <= 1 + self.allowance(finding.measure)

    def add(self, found: list[Finding], required: list[Finding]) -> None:
        """Any finding can fail the gate, and each required one must clear it.

        The net p99 clears it for the p99 as measured, which is the same but for the machine's
        pauses.
        """
        found, required = ([each for each in own if not each.measure.is_a_copy]
                           for own in (found, required))
        self.worse += [each for each in found if each.worse]
        judged = {(each.model, each.x, each.measure) for each in required}
        for each in required:
            has_stand_in = each.measure.tail and (
                each.model, each.x, each.measure.stand_in) in judged
            if each.worse or each.measure.better == "neither" or has_stand_in:
                continue
            if self.rules_out(each):
                self.cleared.append(each)
            elif each.measure.request and each.measure.tail:
                self.too_few.append(each)
            else:
                self.undecided.append(each)

    def add_pooled_tail(self, pooled: tails.Pooled) -> None:
        """It cannot fail the gate, since one long stall is enough to set it."""
        allowance = self.allowance(NET_P99)
        own = [each for each in self.undecided + self.cleared
               if each.label == pooled.label and each.measure.tail and each.measure.net]
        if pooled.is_beyond(allowance):
            self.long_tails.append(pooled)
            self.cleared = [each for each in self.cleared if each not in own]
        elif pooled.is_within(allowance):
            self.cleared += [each for each in own if each in self.undecided]
            self.undecided = [each for each in self.undecided if each not in own]

    def add_server(self, label: str, pairs: list[tuple[Cell, Cell]]) -> None:
        """What is not a ratio. Each pair has the baseline's cell, and then the server's."""
        self.counted += events.compare(label, pairs)
        self.leaking += leaks.compare(label, pairs)
        for pooled in tails.compare(label, pairs):
            self.add_pooled_tail(pooled)
        self.unlike += work.compare(label, pairs)
        for pair in pairs:
            for cell in pair:
                self.disturbed |= bool(cell.disturbed)
                if lives := [Covered(trial.settings.duration_s or 0, trial.requests.completed)
                             for trial in cell.loads if trial.status == "ok"]:
                    self.covered = min(max(lives), self.covered or max(lives))

    @property
    def exit_status(self) -> int:
        results = {each.result for each in self.counted} | {each.result for each in self.leaking}
        if self.worse or self.lost or "more" in results:
            return EXIT_WORSE
        if (self.undecided or self.unjudged or self.other_load or self.unlike or self.long_tails
                or self.varying or "unresolved" in results):
            return EXIT_UNDECIDED
        return 0 if self.cleared else EXIT_UNDECIDED


def works(cell: Cell) -> bool:
    return any(trial.status == "ok" for trial in cell.trials) and not cell.worst.broke


def gave_out(cell: Cell) -> bool:
    """One overloaded repeat may be the machine's doing."""
    return cell.worst.broke or all(trial.status in ("overloaded", "unsupported")
                                   for trial in cell.trials)


def is_lost(base: Cell, cell: Cell) -> bool:
    """A busy machine can keep the baseline from being ok. It does not make replies wrong."""
    if cell.status == "failed" and base.worst.ran and not base.worst.broke:
        return True
    return works(base) and gave_out(cell)


def of_outcome(outcome: Outcome, found: list[Finding], tail_tolerance: float) -> Gate:
    """Every server against the baseline, at the experiment's one point."""
    gate = Gate(outcome.experiment.tolerance, tail_tolerance)
    gate.add(found, found)
    for series, pairs in outcome.beside_baseline():
        gate.add_server(series.label, pairs)
        if routes := sorted(set(outcome.varying(series)) - set(outcome.varying(outcome.baseline))):
            gate.varying[series.label] = routes
        measured = {each.measure for each in found if each.model == series.model}
        if any(is_lost(base, cell) for base, cell in pairs):
            gate.lost.append(Lost(outcome.name, series.label, None, series.cells[0].status))
        elif any(not each.net and each not in measured for each in outcome.measures):
            gate.unjudged.append(series.label)
    return gate


def check_search(gate: Gate, a: Outcome, before: Series, after: Series, is_judged: bool) -> None:
    """A search tries other rates each time, so only its result can be lost."""
    bound_s = a.experiment.capacity_bound_s
    earlier, later = capacity.of(before, bound_s), capacity.of(after, bound_s)
    if later.fails and not earlier.fails:
        gate.lost.append(Lost(a.name, before.label, None, "failed"))
    elif earlier.value and not later.value and not later.disturbed:
        gate.lost.append(Lost(a.name, before.label, None, after.cells[0].status))
    elif not is_judged:
        gate.unjudged.append(before.label)


def check_points(gate: Gate, a: Outcome, b: Outcome, before: Series, after: Series,
                 judged_xs: set[float | None]) -> None:
    worked = [cell.x for cell in before.cells if works(cell)]
    lost = []
    for x in worked:
        cell = after.at(x)
        if a.point(x) in b.experiment.points and (not cell or gave_out(cell)):
            lost.append(Lost(a.name, before.label, x, cell.status if cell else None))
    gate.lost += lost
    if not lost and not judged_xs.issuperset(worked):
        gate.unjudged.append(before.label)


def between_runs(gate: Gate, a: Outcome, b: Outcome | None, found: list[Finding]) -> None:
    gate.add(found, changes.overall(found))
    if b:
        for series, pairs in changes.shared_cells(a, b):
            gate.add_server(series.label, pairs)
    later = {series.model: series for series in b.series if series.cells} if b else {}
    for before in a.series:
        if not any(map(works, before.cells)):
            continue
        judged_xs = {each.x for each in found if each.model == before.model}
        if not b or before.model not in later:
            gate.lost.append(Lost(a.name, before.label, None, None))
        elif keys := changes.unlike_load(a, b, before):
            gate.other_load[before.label] = keys
        elif a.experiment.shares_points:
            check_points(gate, a, b, before, later[before.model], judged_xs)
        else:
            check_search(gate, a, before, later[before.model], bool(judged_xs))
