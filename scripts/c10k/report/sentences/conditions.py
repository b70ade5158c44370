"""The sentence that says what load an experiment applied, and how it was measured."""
from ...analysis.cells import Cell
from ...analysis.results import Outcome
from ...data import options
from ...data.experiments import BenchExperiment, DemoExperiment, LoadExperiment, PushExperiment
from ...data.points import SWEEPS, Sweep
from ...data.record import Method
from ...text import printable, show
from . import labels

PLAIN = {"pipeline": 1, "slow_calls": 0, "cores": 1, "work": 0, "in_progress": 0}  # not mentioned
METHODS: dict[Method, str] = {"paired": "in paired turns", "unbroken": "under unbroken load",
                              "simultaneous": "under load at the same time"}


def setting_words(outcome: Outcome, experiment: LoadExperiment, key: Sweep) -> str:
    """Empty if it needs no mention."""
    points, workload = [outcome.point(x) for x in outcome.xs], experiment.workload
    values = [point.value(key) for point in points]
    if key == "connections" and experiment.sizes_connections:
        used = [float(trial.connections.asked) for trial in outcome.trials]
        values = list(filter(None, used)) or values
    if key == outcome.sweep and len(points) > 1 or max(values) == PLAIN.get(key):
        return ""
    phrase = labels.in_own_terms(outcome, SWEEPS[key].phrase)
    if key == "active" and all(point.active == point.connections for point in points):
        return "" if isinstance(experiment, PushExperiment) else "all active"
    if key == "rate" and not max(values):
        return "closed loop"
    if key == "rate" and workload.ramp:
        start, end = (show(rate, "") for rate in workload.ramp)
        return phrase.format(f"a ramp from {start} to {end}")
    if key == "rate" and experiment.peak_per_s:
        peak = show(float(f"{experiment.peak_per_s:.2g}"), "")
        return f"{phrase.format(show(values[0], ''))} ({outcome.baseline.label}'s peak is {peak})"
    if key == "bytes":
        if workload.has_routes or experiment.path:
            return printable(workload.route_words or experiment.path)
        seen = [float(cell.reply_bytes) for cell in outcome.cells if cell.reply_bytes is not None]
        values = seen or values
    ends = dict.fromkeys(show(end, SWEEPS[key].unit) for end in (min(values), max(values)))
    return phrase.format(" to ".join(ends))


def option_words(outcome: Outcome, experiment: LoadExperiment) -> list[str]:
    """Of the options for servers, only those that all of them have."""
    first, *others = [options.given(server.listening) for server in experiment.servers]
    shared = [each for each in first if all(each in other for other in others)]
    return [printable(labels.in_own_terms(outcome, row.option.caption(value)))
            for row, value in options.given(experiment) + shared if row.option.caption]


def route(outcome: Outcome) -> str:
    servers = outcome.experiment.servers
    if any(trial.generator_hosts for cell in outcome.cells for trial in cell.loads):
        return "from other hosts"
    if any(server.program.url for server in servers):
        return "to the addresses given"
    if all(server.listening.unix for server in servers):
        return "over Unix sockets"
    return "over loopback"


def repeats(outcome: Outcome) -> str:
    """Such as: 5 to 40 × 0.1 s a point, in paired turns."""
    experiment = outcome.experiment

    def count(cell: Cell) -> int:
        return sum(not trial.long_lived for trial in cell.trials)
    most = max(map(count, outcome.cells))
    fewest = most
    if experiment.budget_s:
        fewest = min((count(cell) for cell in outcome.cells if cell.worst.ran), default=most)
    how_many = f"{most}" if fewest == most else f"{fewest} to {most}"
    windows_s = [trial.settings.duration_s for cell in outcome.cells for trial in cell.loads
                 if trial.settings.duration_s and not trial.long_lived and not trial.confirms]
    windows_s = windows_s or [experiment.duration_s]
    window = " to ".join(dict.fromkeys(f"{each:g}" for each in (min(windows_s), max(windows_s))))
    text = f"{how_many} × {window} s a point"
    if not experiment.shares_points:  # each search tries rates of its own
        searches = len({trial.repeat for trial in outcome.trials if not trial.confirms})
        text = f"{searches} {'search' if searches == 1 else 'searches'}, with {window} s at a rate"
    methods = {trial.measured_by for cell in outcome.cells for trial in cell.loads
               if trial.requests.scheduled and not trial.long_lived}
    if methods:
        text += ", " + " or ".join(METHODS[each] for each in sorted(methods))
    if any(trial.long_lived for trial in outcome.trials):
        text += f", and {experiment.long_window_s:g} s unbroken for stalls"
    return text


def load(outcome: Outcome) -> str:
    """What the clients did."""
    experiment = outcome.experiment
    if isinstance(experiment, DemoExperiment):
        return "Counted by c10k-demo."
    if isinstance(experiment, BenchExperiment):
        return "In one process, with no TCP."
    assert isinstance(experiment, LoadExperiment)
    parts = [words for key in SWEEPS if (words := setting_words(outcome, experiment, key))]
    parts += [printable(f"{server.label} asked for {server.protocol.path}")
              for server in experiment.servers if server.protocol.path]
    parts += [*option_words(outcome, experiment), route(outcome)]
    text = f"{', '.join(parts)}."
    return text[0].upper() + text[1:]


def describe(outcome: Outcome) -> str:
    if isinstance(outcome.experiment, DemoExperiment):
        return load(outcome)
    return f"{load(outcome).removesuffix('.')}; {repeats(outcome)}."
