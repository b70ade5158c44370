"""A run's results: for each experiment, a cell for each server at each point."""
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ..data import folder
from ..data.environment import Environment
from ..data.experiments import Experiment
from ..data.measures import Measure
from ..data.points import Point, Sweep
from ..data.record import Record, that_count
from ..data.server import Server
from ..errors import UsageError
from ..text import printable
from .cells import Cell, Pool


@dataclass
class Series:
    number: int  # unique in the run: gnuplot selects rows by it, so no name has to match
    server: Server
    cells: list[Cell] = field(default_factory=list)
    shares_label: bool = False  # with another server of the experiment
    beside: list[Server] = field(default_factory=list)  # all those of the experiment

    @property
    def model(self) -> str:
        return printable(self.server.name)

    @property
    def label(self) -> str:
        label = printable(self.server.label)
        return f"{label} ({self.model})" if self.shares_label else label

    def at(self, x: float) -> Cell | None:
        return next((cell for cell in self.cells if cell.x == x), None)


@dataclass
class Outcome:
    """One experiment's results."""
    experiment: Experiment
    series: list[Series]
    trials: list[Record]  # with those that a later line replaces

    @property
    def name(self) -> str:
        return printable(self.experiment.name)

    @property
    def title(self) -> str:
        return printable(self.experiment.title)

    @property
    def sweep(self) -> Sweep:
        return self.experiment.sweep

    @property
    def measures(self) -> list[Measure]:
        return list(dict.fromkeys(map(self.or_its_part, self.experiment.measures)))

    def or_its_part(self, measure: Measure) -> Measure:
        """Its part, if no trial could measure the whole."""
        if measure.part and not any(cell.figures(measure) for cell in self.cells):
            return measure.part
        return measure

    @property
    def cells(self) -> list[Cell]:
        return [cell for series in self.series for cell in series.cells]

    @property
    def xs(self) -> list[float]:
        return sorted({cell.x for cell in self.cells})

    @property
    def baseline(self) -> Series:
        name = self.experiment.baseline_server.name
        return next(each for each in self.series if each.server.name == name)

    def beside_baseline(self) -> list[tuple[Series, list[tuple[Cell, Cell]]]]:
        """For each other server, the baseline's cell and its own at each point."""
        return [(series, [(base, cell) for cell in series.cells
                          if (base := self.baseline.at(cell.x))])
                for series in self.series if series is not self.baseline]

    def varying(self, series: Series) -> list[str]:
        """The routes whose replies were found to vary, in its warm-up or in a trial's."""
        found = [each.varying for each in self.experiment.warm_ups
                 if each.model == series.server.name]
        found += [trial.varying for cell in series.cells for trial in cell.loads]
        return list(dict.fromkeys(printable(route) for routes in found for route in routes))

    def point(self, x: float) -> Point:
        point = self.experiment.point_at(x)
        assert point, "load() refuses a trial at a point that the experiment does not have"
        return point


@dataclass
class Run:
    path: Path
    environment: Environment
    outcomes: list[Outcome]
    torn: bool  # the last line of trials.jsonl is half written

    @property
    def name(self) -> str:
        return printable(self.path.resolve().name)

    @property
    def failed(self) -> bool:
        return any(cell.status == "failed" for outcome in self.outcomes for cell in outcome.cells)

    def unmeasured(self) -> list[Server]:
        """The servers that have no figure at any point. A limit counts where it is the result."""
        missing = {server.name: server for experiment in self.environment.experiments
                   for server in experiment.servers}
        for outcome in self.outcomes:
            limit_counts = any(measure.result_at == "limit" for measure in outcome.measures)
            for cell in outcome.cells:
                for trial in cell.trials:
                    if trial.ran or limit_counts and trial.connections.verified:
                        missing.pop(trial.model, None)
        return list(missing.values())

    def rerun(self, outcome: Outcome) -> str:
        own = self.environment.rerun.get(outcome.experiment.name)
        return printable(own or self.environment.command)


def make_series(number: int, server: Server, records: list[Record], pools: bool) -> Series:
    by_x = defaultdict(list)
    for record in records:
        if record.model == server.name:
            by_x[record.x].append(record)
    pool = Pool() if pools else None
    cells = [Cell(x, by_x[x], pool) for x in sorted(by_x)]
    if pool:
        pool.cells = cells
    return Series(number, server, cells)


def make_outcome(experiment: Experiment, records: list[Record], first_number: int = 1) -> Outcome:
    own = [record for record in records if record.experiment == experiment.name]
    series = [make_series(number, server, that_count(own), experiment.sweeps_sizes)
              for number, server in enumerate(experiment.servers, first_number)]
    labels = Counter(each.label for each in series)
    for each in series:
        each.shares_label = labels[each.label] > 1
        each.beside = experiment.servers
    return Outcome(experiment, series, own)


def load(path: Path) -> Run:
    environment = folder.read_environment(path)
    records, torn = folder.read_trials(path)
    outcomes: list[Outcome] = []
    for experiment in environment.experiments:
        outcome = make_outcome(experiment, records, 1 + sum(len(each.series) for each in outcomes))
        for x in outcome.xs:
            fits_axis = x > 0 or experiment.sweep == "work"
            if not fits_axis or not experiment.point_at(x):
                raise UsageError(f"{path} has a trial at x = {x:g}, which its experiment does not "
                                 "list. Restore its environment.json and trials.jsonl from a copy.")
        outcomes.append(outcome)
    return Run(path, environment, [outcome for outcome in outcomes if outcome.xs], bool(torn))
