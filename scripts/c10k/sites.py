"""Where trials run. This is the machine that we are on; cluster.py has the case of several."""
from typing import Any

from . import launch, limits, machine, trial
from .servers import Server


class Site:
    def missing(self, server: Server) -> str:
        return launch.missing(server)

    def version(self, server: Server) -> str | None:
        return launch.version(server)

    def room(self, server: Server, wanted: int) -> limits.Limit:
        return limits.room(server, wanted)

    def tightest(self, server: Server, wanted: int) -> limits.Limit:
        return limits.tightest(server, wanted)

    def environment(self) -> dict[str, Any]:
        return {"machine": machine.describe()}

    def noise(self) -> list[str]:
        return machine.noise()

    def carry_out(self, order: trial.Order) -> trial.Record:
        return trial.carry_out(order)

    def lost(self) -> str:
        """After a failed trial: why no other can work either; empty if they may."""
        return ""
