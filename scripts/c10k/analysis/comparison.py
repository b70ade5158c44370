"""Two runs compared: the findings of each experiment, and a gate's view of them."""
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import UsageError
from . import changes, gate
from .gate import Gate
from .results import Outcome, Run
from .verdicts import Finding, Tolerances, verdict_of

NOISE_FACTOR = 2  # what other load can do to a figure that is not a tail


@dataclass
class Compared:
    a: Outcome
    b: Outcome | None  # None if B lacks this experiment
    found: list[Finding]
    gate: Gate
    tolerances: Tolerances


def counterpart(a: Outcome, runs: tuple[Run, Run]) -> Outcome | None:
    """By name, unless each run has only one experiment."""
    one_each = all(len(run.outcomes) == 1 for run in runs)
    return next((b for b in runs[1].outcomes
                 if (one_each or b.name == a.name) and b.sweep == a.sweep), None)


def can_be_compared(a: Outcome, b: Outcome) -> bool:
    if any(changes.unlike_load(a, b, series) for series in a.series):
        return True  # the gate names what differs
    return any(cells or not a.experiment.shares_points for _, cells in changes.shared_cells(a, b))


def with_obstacle(finding: Finding) -> Finding:
    """Within a run, noise meets all servers alike. Between runs it can shift one side, and a change
    that slows the generator too looks like drift."""
    low, high = finding.low, finding.high
    if low is None or high is None:
        return finding
    noise_could_explain = finding.measure.is_rough or low < NOISE_FACTOR and high > 1 / NOISE_FACTOR
    if finding.disturbed and noise_could_explain:
        return replace(finding, obstacle="disturbed")
    verdicts = {finding.verdict,
                verdict_of(low * finding.drift, high * finding.drift, finding.tolerance)}
    if len(verdicts) > 1 and verdicts & {"lower", "higher"}:
        return replace(finding, obstacle="drift")
    return finding


def compare(runs: tuple[Run, Run], tolerances: Tolerances, raw: bool = False,
            allow: Sequence[str] = ()) -> list[Compared]:
    """`allow` adds to the allowances in B's experiments."""
    pairs = [(a, counterpart(a, runs)) for a in runs[0].outcomes]
    if not any(b and can_be_compared(a, b) for a, b in pairs):
        raise UsageError("the two runs have no model and load in common. Run the same experiment "
                         "for both, with the same --capacity if its rates are shares. For two "
                         "runs of versus, give both the same --rate and --connections.")
    earlier, later = (run.environment for run in runs)
    controlled = (earlier.machine, earlier.hosts) == (later.machine, later.hosts) and not raw
    compared = []
    for a, b in pairs:
        found = list(map(with_obstacle, changes.between(a, b, tolerances, controlled))) if b else []
        lines = [*(b.experiment.allow if b else []), *allow]
        checked = gate.between_runs(a, b, found, gate.allowances_of(lines, tolerances))
        compared.append(Compared(a, b, found, checked, tolerances))
    return compared


def exit_status(compared: list[Compared]) -> int:
    statuses = {each.gate.exit_status for each in compared}
    return gate.EXIT_WORSE if gate.EXIT_WORSE in statuses else max(statuses)
