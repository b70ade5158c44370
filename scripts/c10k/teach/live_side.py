"""One side of c10k live: a server, its idle connections, and short trials back to back."""
import contextlib
import threading
from collections import deque
from dataclasses import dataclass, replace

from .. import layout
from ..config import servers
from ..data.record import LoadRecord
from ..data.server import Server
from ..host import launch, process
from ..host.process import TrialError
from ..run import generator
from ..run.load import Load, arguments

ACTIVE = 10
BASE = Load(connections=ACTIVE, arrivals="uniform", slow_path="/sleep/100",
            duration_s=0.4, timeout_s=2, pacing="sleep")


@dataclass(frozen=True)
class LiveSettings:
    model: str
    idle: int
    rate: int
    blocks: int = 0  # how often the key has been pressed


class Side(threading.Thread):
    """The screen sets `settings` and reads `history`. c10k-load does all the measuring."""

    def __init__(self, settings: LiveSettings, server_cpu: int, generator_cpu: int) -> None:
        super().__init__(daemon=True)
        self.settings, self.cpus = settings, (server_cpu, generator_cpu)
        self.stopping = threading.Event()
        self.history: deque[LoadRecord] = deque(maxlen=200)
        self.problem = ""

    def follow(self, serving: launch.Serving, model: str) -> None:
        """Idle connections belong to generators that are almost never due to send."""
        target = generator.target_of(Server(model), serving)
        with contextlib.ExitStack() as holders:
            held, blocks = 0, self.settings.blocks
            while not self.stopping.is_set():
                settings = self.settings
                if settings.model != model:
                    return
                if settings.idle < held:
                    holders.close()
                    held = 0
                if settings.idle > held:
                    idle = replace(BASE, connections=settings.idle - held, active=1, rate=0.001,
                                   duration_s=24 * 3600)
                    holder = holders.enter_context(process.supervised(
                        [layout.program("c10k-load"), *arguments(idle, replace(target, pid=0))],
                        [self.cpus[1]]))
                    held = settings.idle
                slow_calls = 1 if settings.blocks > blocks else 0
                load = replace(BASE, rate=settings.rate, slow_calls=slow_calls)
                blocks = settings.blocks
                self.history.append(generator.run(load, target, [self.cpus[1]]))
                lost = held > 0 and holder.supervisor.poll() is not None
                self.problem = "cannot hold that many idle connections" if lost else ""

    def run(self) -> None:
        while not self.stopping.is_set():
            model = self.settings.model
            self.history.clear()
            try:
                with launch.serving(servers.find(model), [self.cpus[0]], 10_000) as serving:
                    self.follow(serving, model)
            except TrialError as error:
                self.problem = error.in_full
                self.stopping.wait(0.5)
