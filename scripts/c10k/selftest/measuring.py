"""Running an experiment for the benchmark, through the loop that every command uses."""
import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from .. import scratch
from ..analysis import results
from ..analysis.results import Outcome
from ..config import experiment_file, servers
from ..data.experiments import Experiment, LoadExperiment
from ..data.server import Server
from ..host import launch
from ..report.screen.progress import Progress
from ..run import loop, session
from ..run.executor import Executor


def between(own: list[Server], **keys: object) -> LoadExperiment:
    """Short sets at one point, with these options. The first server is the baseline."""
    values = {"budget": "20s", "baseline": own[0].name, "warmup": "20ms", "duration": "250ms",
              "rate": "500", "active": "10", "tolerance": "5%"}
    values |= {key: str(value) for key, value in keys.items()}
    experiment = experiment_file.from_options(
        "versus", experiment_file.Overrides(experiment_file.preset(values), own))
    return dataclasses.replace(experiment, long_sets=False)


def measure(experiment: Experiment, executor: Executor | None = None) -> Outcome:
    with scratch.folder() as out:
        request = session.Request([experiment], ["benchmark"], Path(out), resumable=False)
        with session.opened(request, executor or Executor(), Progress()) as opened:
            loop.run(opened)
            return results.load(opened.path).outcomes[0]


@contextlib.contextmanager
def neighbour(busy: bool) -> Iterator[None]:
    """The model that never sleeps keeps one core busy."""
    with contextlib.ExitStack() as stack:
        if busy:
            stack.enter_context(launch.serving(servers.find("scan"), [], 1))
        yield
