"""One paired set: several fresh servers, up at once, that take the load in short turns or, if
they mostly wait, all at the same time."""
import contextlib
import dataclasses
import random

from ..data.experiments import LoadExperiment
from ..data.record import LoadRecord
from ..host import launch, machine, process
from ..host.process import TrialError
from . import generator, trial
from .load import Load, Target
from .trial import TrialSpec


def burn_in(loaded: tuple[Load, Target], cpu: int) -> LoadRecord | None:
    """On that CPU, so that two servers get warm in the time of one."""
    load, target = loaded
    if not target.server.program.burn_in_s:
        return None
    with process.moved(target.pid, machine.choose_cpus().server, cpu):
        return trial.burn_in(load, target, [cpu])


def at_once(loads: list[tuple[Load, Target]], cpu: int) -> dict[int, LoadRecord]:
    """The generators sleep, so that they can share a CPU. Each has due times of its own, or every
    request would wait for its twin."""
    def one(numbered: tuple[int, tuple[Load, Target]], _: int) -> LoadRecord:
        slot, (load, target) = numbered
        load = dataclasses.replace(load, pacing="sleep", seed=load.seed * len(loads) + slot)
        return dataclasses.replace(generator.run(load, target, [cpu]), simultaneous=True)
    return dict(enumerate(machine.on_cpus(one, list(enumerate(loads)), [cpu] * len(loads))))


def run(specs: list[TrialSpec], experiment: LoadExperiment) -> dict[int, LoadRecord]:
    """The records by their place in `specs`. Some are missing if a server never sleeps, or if
    fewer than two got as far as their turns."""
    cpus = machine.choose_cpus()
    servings: dict[int, launch.Serving] = {}
    records: dict[int, LoadRecord] = {}
    # The order of starting decides where memory lies, which must favour nobody.
    order = random.SystemRandom().sample(range(len(specs)), len(specs))
    with contextlib.ExitStack() as stack:
        for index in order:
            server, load = specs[index].server, specs[index].load
            try:
                trial.check_path(server, load)
                servings[index] = stack.enter_context(launch.serving(server, [cpus.server],
                                                                     load.connections))
            except TrialError as error:
                records[index] = trial.error_record(error, server, load.connections)
        loads = {index: (specs[index].load, generator.target_of(specs[index].server, serving))
                 for index, serving in servings.items()}
        for index, failed in zip(loads, machine.on_both_cpus(burn_in, list(loads.values()))):
            if failed:
                records[index] = trial.add_server_details(failed, servings[index])
        ready = [index for index in loads if index not in records]
        if len(ready) > 1:
            own = [loads[index] for index in ready]
            measured = (at_once(own, cpus.generator) if experiment.simultaneous
                        else generator.run_paired(own, [cpus.generator], experiment.long_sets))
            for slot, record in measured.items():
                records[ready[slot]] = trial.add_server_details(record, servings[ready[slot]])
    machine.settle(sum(spec.load.connections for spec in specs))
    return records
