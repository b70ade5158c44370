"""c10k benchmark: our targets. A speed is a ratio to a peer in the same run."""
from collections.abc import Callable

from ..errors import UsageError
from ..host import process
from ..report.screen import terminal
from . import default_run, request_files, resolution, services, simulation, speed
from .targets import Check, table

PARTS: dict[str, Callable[[int], list[Check]]] = {
    "generator": speed.generator_checks, "servers": speed.server_checks, "push": speed.push_checks,
    "scale": speed.scale_checks, "run": default_run.checks, "lessons": default_run.lesson_checks,
    "resolution": resolution.checks, "estimator": simulation.checks,
    "requests": request_files.checks, "services-unchanged": services.unchanged_checks,
    "services-cpu": services.cpu_checks, "services-changes": services.change_checks,
    "services-capacity": services.capacity_checks}
CHOICES = [*PARTS, "services"]


def benchmark(pairs: int, only: str | None) -> int:
    if only in (None, "generator", "servers") and not all(map(process.locate, ("wrk", "nginx"))):
        raise UsageError("the benchmark needs wrk and nginx. Run scripts/benchmark, which gets "
                         "them.")
    terminal.say("This takes some minutes. Run nothing else meanwhile.")
    checks = [check for name, part in PARTS.items() if only in (None, name, name.split("-")[0])
              for check in part(pairs)]
    terminal.table(table("Targets", checks), numbers=False)
    return int(any(check.met is False for check in checks))
