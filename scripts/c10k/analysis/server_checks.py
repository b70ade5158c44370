"""The checks of one server against its baseline. The number of requests decides which exist."""
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ..data import measures
from ..data.measures import CPU_PER_DELIVERY, CPU_PER_REQUEST, CPU_SHARE, Measure, for_request
from ..data.record import Record
from . import events, work
from .cells import Cell, requests_behind
from .checks import Allowances, Cause, Check
from .results import Series
from .stats import Interval
from .verdicts import Finding

MIN_FOR_P50, MIN_FOR_P99 = 10, 100  # requests in one trial
MIN_FOR_STALLS = 4 * events.FEW_IN / 3  # in one trial; then three sets can clear them
ERRORS_ALLOWED = 0.25
OF_CPU = (CPU_PER_REQUEST, CPU_PER_DELIVERY, CPU_SHARE)


def gave_out(trial: Record) -> bool:
    return trial.status not in ("ok", "generator_limited")


def failures(trials: Iterable[Record]) -> list[str]:
    return [trial.reason or trial.status for trial in trials if gave_out(trial)]


def requests_by_trial(cells: list[Cell], measure: Measure) -> list[int]:
    return [requests_behind(trial, measure) if measure.of(trial) else 0
            for trial in events.ok_trials(cells) if not trial.long_lived] or [0]


def with_drift(finding: Finding) -> Interval:
    """Between two runs, what was taken for the machine's drift may have been the change."""
    if finding.low is None or finding.high is None:
        return Interval(finding.ratio)
    return Interval(finding.ratio, finding.low * min(finding.drift, 1),
                    finding.high * max(finding.drift, 1))


@dataclass
class ServerChecks:
    series: Series
    pairs: list[tuple[Cell, Cell]]  # at each point the baseline's cell, and then its own
    allowances: Allowances
    checks: list[Check] = field(default_factory=list)
    not_checked: list[Measure] = field(default_factory=list)  # for too few requests
    switched_off: list[Measure] = field(default_factory=list)

    @property
    def base_cells(self) -> list[Cell]:
        return [base for base, _ in self.pairs]

    @property
    def own_cells(self) -> list[Cell]:
        return [own for _, own in self.pairs]

    def add(self, measure: Measure, **fields: Any) -> None:
        if self.allowances.is_off(measure):
            self.switched_off.append(measure)
        else:
            self.checks.append(Check(model=self.series.model, label=self.series.label,
                                     measure=measure, **fields))

    def add_failures(self, base: list[str], own: list[str]) -> None:
        """Each side's reasons."""
        cause: Cause | None = None
        if base:
            cause = "baseline_failed"
        elif own:
            cause = "failed_again" if len(own) > 1 else "failed_once"
        self.add(measures.FAILURES, value=len(own), baseline_value=len(base), cause=cause,
                 ratio=None if cause else Interval(1, 1, 1), detail=(base or own or [""])[-1])

    def has_enough(self, measure: Measure) -> bool:
        if not measure.percentile:
            return True
        least = MIN_FOR_P99 if measure.tail or measure.net else MIN_FOR_P50
        if measure.net:  # the machine decides how many are left, so each trial must have enough
            return min(requests_by_trial(self.base_cells + self.own_cells, measure)) >= least
        return fmean(requests_by_trial(self.base_cells, measure)) >= least

    def uncounted(self, measure: Measure) -> Cause | None:
        causes = [trial.server.uncounted for pair in self.pairs for cell in pair
                  for trial in cell.loads]
        if "other_listener" in causes and measure.field.startswith("server."):
            return "other_listener"
        return "children" if "children" in causes and measure in OF_CPU else None

    def add_bound(self, measure: Measure, bound: float) -> None:
        """At the point where the figure is highest."""
        own = [(mean.exp(), base, cell) for base, cell in self.pairs
               if (mean := cell.log_mean(measure))]
        if not own or not self.has_enough(measure):
            self.add(measure, bound=bound, cause="too_few" if own else "no_figure")
            return
        figure, base, cell = max(own, key=lambda each: each[0].value)
        base_figure = base.estimate(measure)
        self.add(measure, x=cell.x, value=figure.value, ratio=figure.over(bound), bound=bound,
                 baseline_value=base_figure.value if base_figure else None,
                 cause=self.uncounted(measure), disturbed=measure.timed and bool(cell.disturbed))

    def add_finding(self, finding: Finding) -> None:
        measure = finding.measure
        obstacle = None if finding.obstacle == "drift" else finding.obstacle
        self.add(measure, x=finding.x, value=finding.value, baseline_value=finding.baseline_value,
                 ratio=with_drift(finding), allowed=self.allowances.change(measure),
                 cause=self.uncounted(measure) or obstacle, disturbed=finding.disturbed,
                 net_of_drift=finding.drift != 1)

    def worth_checking(self, wanted: list[Measure], found: list[Finding]) -> Iterator[Measure]:
        """A measure gives way to its stand-in where that has enough to rest on, as p99 does to the
        net p99."""
        measured = {each.measure for each in found}
        stand_ins = {each.stand_in for each in wanted}
        for measure in wanted:
            stand_in = measure.stand_in
            if stand_in and stand_in in measured and self.has_enough(stand_in):
                yield stand_in
            elif measure not in stand_ins and measure.better != "neither" and not measure.is_a_copy:
                yield measure

    def add_figures(self, wanted: list[Measure], found: list[Finding]) -> None:
        """`found` has the server's findings that count."""
        wanted = wanted + [each.measure for each in self.allowances.given
                           if each.measure.from_trials and not each.route]
        for measure in dict.fromkeys(self.worth_checking(wanted, found)):
            own = [each for each in found if each.measure is measure]
            asked = self.allowances.asked(measure)
            if asked and asked.bound:
                self.add_bound(measure, asked.bound)
            elif own and not self.has_enough(measure):
                self.not_checked.append(measure)
            elif own:
                for finding in own:
                    self.add_finding(finding)
            elif measure.request and not self.has_enough(measure):
                self.not_checked.append(measure)
            else:
                self.add(measure, allowed=self.allowances.change(measure),
                         cause=self.uncounted(measure) or "no_figure")

    def add_count(self, measure: Measure, own: events.Count, base: events.Count,
                  allowed: float) -> None:
        fields: dict[str, Any] = dict(value=own.events, baseline_value=base.events, allowed=allowed)
        if not own.requests or not base.requests:
            self.add(measure, cause="no_figure", **fields)
        else:
            ratio, reference = events.against(own, base, allowed)
            self.add(measure, ratio=ratio, bound=reference, **fields)

    def add_counts(self) -> None:
        own, base = events.stalls(self.own_cells), events.stalls(self.base_cells)
        requests = fmean(requests_by_trial(self.base_cells, measures.P50)) * len(self.pairs)
        if base and requests >= MIN_FOR_STALLS:
            self.add_count(measures.STALLS, own or events.Count(0, 0, 0), base,
                           self.allowances.change(measures.STALLS))
        else:
            self.not_checked.append(measures.STALLS)
        own, base = events.errors(self.own_cells), events.errors(self.base_cells)
        if own.events or base.events:
            self.add_count(measures.ERRORS, own, base,
                           self.allowances.change(measures.ERRORS, ERRORS_ALLOWED))

    def add_sizes(self) -> None:
        for sizes in work.compare(self.pairs):
            measure = measures.REPLY_SIZE
            if sizes.request:
                measure = for_request(measure, sizes.request)
            self.add(measure, value=sizes.own_bytes, baseline_value=sizes.base_bytes,
                     ratio=Interval(sizes.ratio, sizes.ratio, sizes.ratio),
                     allowed=self.allowances.change(measure, sizes.allowed))

    def add_varying(self, routes: list[str]) -> None:
        """Those whose replies vary, where the baseline's do not."""
        for route in routes:
            measure = for_request(measures.REPLY_SIZE, route)
            self.checks = [each for each in self.checks if each.measure is not measure]
            self.add(measure, cause="varies")
