"""One paired set: several fresh servers, up at once, that take the load in short turns."""
import contextlib
import random

from ..data.record import LoadRecord
from ..host import launch, machine, process
from ..host.process import TrialError
from . import generator, trial
from .load import Load, Target
from .trial import TrialSpec


def burn_in(loaded: tuple[Load, Target], cpu: int) -> None:
    """On that CPU, so that two servers get warm in the time of one."""
    (load, target), home = loaded, machine.choose_cpus().server
    process.move(target.pid, home, cpu)
    try:
        trial.burn_in(load, target, [cpu])
    finally:
        process.move(target.pid, cpu, home)


def run(specs: list[TrialSpec]) -> dict[int, LoadRecord]:
    """The records by their place in `specs`. Some are missing if a server never sleeps, or if
    fewer than two could start."""
    cpus, started = machine.choose_cpus(), []
    records: dict[int, LoadRecord] = {}
    # The order of starting decides where memory lies, which must favour nobody.
    order = random.SystemRandom().sample(range(len(specs)), len(specs))
    with contextlib.ExitStack() as stack:
        for index in order:
            server, load = specs[index].server, specs[index].load
            try:
                trial.check_path(server, load)
                serving = stack.enter_context(launch.serving(server, [cpus.server],
                                                             load.connections))
                started.append((index, serving))
            except TrialError as error:
                records[index] = trial.error_record(error, server, load.connections)
        loads = [(specs[index].load, generator.target_of(specs[index].server, serving))
                 for index, serving in started]
        with contextlib.suppress(TrialError):  # the same fault will show under unbroken load
            machine.on_both_cpus(burn_in, [each for each in loads
                                           if each[1].server.program.burn_in_s])
            for slot, record in generator.run_paired(loads, [cpus.generator]).items():
                index, serving = started[slot]
                records[index] = trial.add_server_details(record, serving)
    machine.settle(sum(spec.load.connections for spec in specs))
    return records
