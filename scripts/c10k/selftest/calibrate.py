"""c10k calibrate: inject effects of a known size, and see whether the instrument reports them."""
import socket
import threading
from dataclasses import dataclass

from ..config import servers
from ..data.record import LoadRecord
from ..host import launch, machine
from ..report.screen import terminal
from ..report.tables import Table
from ..run import generator
from ..run.load import Load
from ..text import show

TOLERANCE = 0.05
STALL_S, STALL_WINDOW_S = 1, 4


@dataclass
class Reading:
    effect: str
    figure: str
    expected_us: float
    measured_us: float | None

    @property
    def error(self) -> float | None:
        return None if self.measured_us is None else self.measured_us / self.expected_us - 1

    @property
    def agrees(self) -> bool:
        return self.error is not None and abs(self.error) <= TOLERANCE


def stall(port: int) -> None:
    with socket.create_connection((launch.HOST, port), 5) as connection:
        connection.sendall(f"GET /sleep/{STALL_S * 1000} HTTP/1.0\r\n\r\n".encode())
        connection.recv(4096)


def measure(model: str, path: str, rate: int, stalled: bool = False) -> LoadRecord:
    """Uniform arrivals, so that no request queues behind another by chance."""
    cpus, server = machine.choose_cpus(), servers.find(model)
    with launch.serving(server, [cpus.server], 10) as serving:
        timer = threading.Timer(1, stall, [serving.port])
        timer.daemon = True
        if stalled:
            timer.start()
        return generator.run(
            Load(connections=10, rate=rate, arrivals="uniform", path=path, warmup_s=0.2,
                 duration_s=STALL_WINDOW_S if stalled else 1.5),
            generator.target_of(server, serving), [cpus.generator])


def net(value: float | None, floor: float | None, *records: LoadRecord) -> float | None:
    valid = all(record.status == "ok" for record in records)
    return value - floor if valid and value is not None and floor is not None else None


def readings() -> list[Reading]:
    found = []
    base = measure("threads", "/", 30)
    for delay_ms in (5, 20, 100):
        record = measure("threads", f"/sleep/{delay_ms}", 30)
        found.append(Reading(f"delay of {delay_ms} ms", "p50 latency", delay_ms * 1000,
                             net(record.latency_us.p50, base.latency_us.p50, record, base)))
    for burn_ms in (5, 20):
        record = measure("threads", f"/spin/{burn_ms * 1000}", 30)
        found.append(Reading(f"CPU burn of {burn_ms} ms", "CPU per request", burn_ms * 1000, net(
            record.server.cpu_us_per_request, base.server.cpu_us_per_request, record, base)))
    # A request due t into the stall waits for the rest of it, and they fall due evenly.
    record = measure("epoll-lt", "/", 500, stalled=True)
    latency = record.latency_us
    for name, value, share_above in (("p90", latency.p90, 0.1), ("p99", latency.p99, 0.01),
                                     ("max", latency.max, 0)):
        found.append(Reading(f"stall of {STALL_S} s in {STALL_WINDOW_S} s", f"{name} latency",
                             1e6 * (STALL_S - share_above * STALL_WINDOW_S),
                             net(value, latency.p50, record)))
    return found


def calibrate() -> int:
    terminal.say("Injecting known delays, CPU burn and a stall. This takes about 15 s.")
    found = readings()
    terminal.table(Table(
        "Expected against measured, net of the base round trip",
        ["injected", "figure", "expected", "measured", "error", "verdict"],
        [[each.effect, each.figure, show(each.expected_us, "us"),
          "-" if each.measured_us is None else show(each.measured_us, "us"),
          "-" if each.error is None else f"{each.error:+.1%}",
          "agrees" if each.agrees else "DISAGREES"] for each in found]))
    wrong = sum(not each.agrees for each in found)
    if wrong:
        terminal.say(f"{wrong} of {len(found)} are off by more than {TOLERANCE:.0%}. c10k doctor "
                     "shows what adds noise here.")
        return 1
    terminal.say(f"All agree within {TOLERANCE:.0%}.")
    return 0
