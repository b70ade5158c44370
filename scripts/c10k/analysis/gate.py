"""A gate: a list of checks, from one run or from two. Nothing passes that was not judged."""
from dataclasses import dataclass, field
from typing import NamedTuple

from ..data import allowances
from ..data.measures import CAPACITY, FAILURES, Measure
from ..text import printable
from . import capacity, changes, events, findings
from .cells import Cell, fell_behind_blamelessly
from .checks import Allowances, Check
from .results import Outcome, Series, make_outcome
from .server_checks import ServerChecks, failures, gave_out
from .verdicts import Finding, Tolerances

EXIT_WORSE, EXIT_UNDECIDED = 1, 3


class Covered(NamedTuple):
    """The longest that a process of every server was measured. Anything rarer may be missed."""
    seconds: float
    requests: int


@dataclass
class Gate:
    checks: list[Check] = field(default_factory=list)
    not_checked: list[Measure] = field(default_factory=list)  # for too few requests
    switched_off: list[Measure] = field(default_factory=list)
    covered: Covered | None = None

    @property
    def exit_status(self) -> int:
        results = {each.result for each in self.checks}
        if "fail" in results:
            return EXIT_WORSE
        return 0 if results == {"pass"} else EXIT_UNDECIDED


def covered(cells: list[Cell]) -> Covered | None:
    lives = [[Covered(round(trial.watched_s, 1), trial.requests.completed)
              for trial in events.ok_trials([cell])] for cell in cells]
    return min((max(each) for each in lives if each), default=None)


def of_servers(servers: list[ServerChecks]) -> Gate:
    return Gate([check for each in servers for check in each.checks],
                list(dict.fromkeys(measure for each in servers for measure in each.not_checked)),
                list(dict.fromkeys(measure for each in servers for measure in each.switched_off)),
                covered([cell for each in servers for cell in each.base_cells + each.own_cells]))


def allowances_of(lines: list[str], tolerances: Tolerances) -> Allowances:
    return Allowances(tolerances, list(map(allowances.read, lines)))


def of_outcome(outcome: Outcome, found: list[Finding], tail_tolerance: float) -> Gate:
    """Every server against the baseline, at the experiment's one point. A failed trial has a check
    of its own, and does not keep the other sets from being judged."""
    experiment, servers = outcome.experiment, []
    allowed = allowances_of(experiment.allow, Tolerances(experiment.tolerance, tail_tolerance))
    failed = {series.model: failures(trial for cell in series.cells for trial in cell.trials)
              for series in outcome.series}
    if any(failed.values()):
        outcome = make_outcome(experiment, [each for each in outcome.trials if not gave_out(each)])
        found = findings.find(outcome, tail_tolerance) if outcome.xs else []
    for name, reason in experiment.failed_warm_ups.items():
        failed[printable(name)].insert(0, reason)
    wanted = [*findings.judged_measures(outcome), *findings.request_measures(outcome)]
    for series, pairs in outcome.beside_baseline():
        servers.append(own := ServerChecks(series, pairs, allowed))
        own.add_failures(failed[outcome.baseline.model], failed[series.model])
        if pairs or not (failed[outcome.baseline.model] or failed[series.model]):
            own.add_figures(wanted, [each for each in found if each.model == series.model])
            own.add_counts()
            own.add_sizes()
            own.add_varying([route for route in outcome.varying(series)
                             if route not in outcome.varying(outcome.baseline)])
    return of_servers(servers)


def is_inconclusive(cell: Cell) -> bool:
    """Most of its trials fell behind through the generator or the machine."""
    return any(map(fell_behind_blamelessly, cell.counted))


def works(cell: Cell) -> bool:
    """Or may work, for all that the run shows."""
    return is_inconclusive(cell) or any(trial.status == "ok" for trial in cell.trials)


def check_failures(own: ServerChecks) -> bool:
    """Whether either run has any. An overload counts only at a point that both runs could judge."""
    base: list[str] = []
    failed: list[str] = []
    for pair in own.pairs:
        is_open = any(map(is_inconclusive, pair))
        if is_open:
            own.add(FAILURES, x=pair[0].x, cause="fell_behind")
        for reasons, cell in zip((base, failed), pair):
            reasons += failures(trial for trial in cell.counted
                                if not (is_open and trial.status == "overloaded"))
    own.add_failures(base, failed)
    return bool(base or failed)


def check_search(own: ServerChecks, a: Outcome, after: Series, found: list[Finding]) -> None:
    """A search tries other rates each time, so only its result is compared."""
    earlier, later = (capacity.of(each, a.experiment.capacity_bound_s)
                      for each in (own.series, after))
    is_excused = later.disturbed or all(map(is_inconclusive, after.cells))
    is_lost = earlier.value and not later.value and not is_excused
    if not earlier.fails and (later.fails or is_lost):
        own.add(FAILURES, cause="failed_again",
                detail=after.cells[0].reason or "it holds no rate under the bound")
    else:
        own.add_figures([CAPACITY], found)


def check_points(own: ServerChecks, a: Outcome, b: Outcome, after: Series,
                 found: list[Finding]) -> None:
    """Over all the points, and at any one that is shown to be worse, which those would dilute."""
    for cell in filter(works, own.series.cells):
        if not after.at(cell.x):
            is_planned = a.point(cell.x) in b.experiment.points
            own.add(FAILURES, x=cell.x, cause="missing" if is_planned else "no_figure")
    if not own.pairs:
        own.add(FAILURES, cause="no_figure")
        return
    has_failures = check_failures(own)
    if found or not has_failures:
        counted = list(dict.fromkeys([*changes.overall(found),
                                      *(each for each in found if each.worse)]))
        measured = {each.measure for each in found}
        wanted = [each for each in [*changes.judged_measures(a, b), CAPACITY]
                  if each in measured or each in a.measures and not each.net]
        own.add_figures(wanted, counted)
        own.add_counts()
        own.add_sizes()


def between_runs(a: Outcome, b: Outcome | None, found: list[Finding], allowed: Allowances) -> Gate:
    """Each server that worked in A, against itself in B. If none did, each is named with why."""
    later = {series.model: series for series in b.series if series.cells} if b else {}
    shared = {series.model: pairs for series, pairs in changes.shared_cells(a, b)} if b else {}
    servers = []
    working = [series for series in a.series if any(map(works, series.cells))]
    for before in working or [series for series in a.series if series.cells]:
        pairs = [pair for pair in shared.get(before.model, []) if works(pair[0])]
        servers.append(own := ServerChecks(before, pairs, allowed))
        own_found = [each for each in found if each.model == before.model]
        if b and before.model in later and (keys := changes.unlike_load(a, b, before)):
            own.add(FAILURES, cause="other_load", detail=", ".join(keys))
        elif not working:
            own.add_failures(failures(trial for cell in before.cells for trial in cell.trials), [])
        elif not b or before.model not in later:
            own.add(FAILURES, cause="missing")
        elif a.experiment.shares_points:
            check_points(own, a, b, later[before.model], own_found)
        else:
            check_search(own, a, later[before.model], own_found)
    return of_servers(servers)
