"""One side of c10k live: a server, its idle connections, and short trials back to back."""
import contextlib
import threading
from collections import deque
from dataclasses import dataclass

from . import launch, layout, servers, trial

ACTIVE, SLICE = 10, "400ms"


@dataclass(frozen=True)
class Wish:
    model: str
    idle: int
    rate: int
    blocks: int = 0  # how often the key has been pressed


class Side(threading.Thread):
    """The screen sets `wish` and reads `history`. c10k-load does all the measuring."""

    def __init__(self, wish: Wish, server_cpu: int, generator_cpu: int) -> None:
        super().__init__(daemon=True)
        self.wish, self.cpus, self.stopping = wish, (server_cpu, generator_cpu), threading.Event()
        self.history: deque[trial.Record] = deque(maxlen=200)
        self.problem = ""

    def load(self, serving: launch.Serving, *options: str) -> list[str]:
        return [*options, "--pacing", "sleep", "--warmup", "0", "--timeout", "2s",
                f"http://{launch.HOST}:{serving.port}/"]

    def follow(self, serving: launch.Serving, model: str) -> None:
        """Idle connections belong to generators that are almost never due to send."""
        with contextlib.ExitStack() as holders:
            held, blocks = 0, self.wish.blocks
            while not self.stopping.is_set() and (wish := self.wish).model == model:
                if wish.idle < held:
                    holders.close()
                    held = 0
                if wish.idle > held:
                    holder = holders.enter_context(launch.leashed(
                        [layout.program("c10k-load"), *self.load(
                            serving, "-c", str(wish.idle - held), "-a", "1", "-r", "0.001",
                            "--arrivals", "uniform", "-d", "24h")], [self.cpus[1]]))
                    held = wish.idle
                block, blocks = ["--slow-path", "/sleep/100"] * (wish.blocks > blocks), wish.blocks
                self.history.append(trial.generate(self.load(
                    serving, "-c", str(ACTIVE), "-r", str(wish.rate), "-d", SLICE, "--arrivals",
                    "uniform", "--server-pid", str(serving.process.pid), *block), self.cpus[1]))
                lost = held and holder.leash.poll() is not None
                self.problem = "cannot hold that many idle connections" if lost else ""

    def run(self) -> None:
        while not self.stopping.is_set():
            model = self.wish.model
            self.history.clear()
            try:
                with launch.serving(servers.find(model), [self.cpus[0]], 10_000) as serving:
                    self.follow(serving, model)
            except launch.NotServing as error:
                self.problem = error.reason
                self.stopping.wait(0.5)
