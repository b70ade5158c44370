"""The targets for the speed of the generator and of the servers."""
from .. import layout
from ..analysis import ratios
from ..analysis.cells import Cell
from ..config import servers
from ..data import measures
from ..data.measures import Measure
from ..data.server import Program, Server
from ..host import launch, limits
from ..text import listing
from . import generator_cost
from .measuring import between, measure
from .targets import (Check, bound_check, known, peer_check, ratio_check, unjudged_check,
                      values_in)

EVENT_MODELS = ["select", "poll", "epoll-lt", "epoll-et", "libev", "uring"]
MAX_IDLE_BYTES = 256
MILLION = 1_000_000
SCALE_WINDOW_S = 3
CLOSED_LOOP = {"rate": "closed", "active": "all"}

GENERATOR_CPU = Measure("", "generator.cpu_us_per_request", "generator CPU per request", "us", "")
GENERATOR_MEMORY = Measure("", "generator.rss_bytes", "generator memory", "bytes", "")
SEND_LAG_P50 = Measure("", "send_lag_us.p50", "send lag p50", "us", "")
SEND_LAG_P99 = Measure("", "send_lag_us.p99", "send lag p99", "us", "")


def bare_loop(*words: str) -> Server:
    return Server("bare-loop", Program([layout.program("c10k-bare"), "{port}", *words]))


def alone(model: str, repeats: int, **keys: object) -> list[Cell]:
    settings = {"connections": 10_000, "duration": "1s", "warmup": "200ms", "budget": 0} | keys
    return measure(between([servers.find(model)], repeats=repeats, **settings)).cells


def wrk_checks(pairs: int) -> list[Check]:
    epoll = servers.find("epoll-lt")
    sides = [epoll.renamed(generator_cost.WRK), epoll.renamed("c10k-load")]
    checks = []
    for connections in (100, 10_000):
        outcome = measure(between(sides, connections=connections, duration="500ms", budget=0,
                                  repeats=2 * pairs, method="unbroken", **CLOSED_LOOP),
                          generator_cost.WatchedGenerators())
        checks.append(peer_check(f"{GENERATOR_CPU.noun} / wrk's, {connections:,} connections",
                                 outcome, GENERATOR_CPU, 0.62))
    return [*checks, peer_check("generator memory / wrk's, 10,000 connections", outcome,
                                GENERATOR_MEMORY, 0.1)]


def generator_checks(pairs: int) -> list[Check]:
    [short], [long] = (alone("epoll-lt", 2, duration=each, **CLOSED_LOOP) for each in ("1s", "10s"))
    [paced] = alone("epoll-lt", pairs, rate=2000)
    return [
        *wrk_checks(pairs),
        ratio_check("generator memory over 10 s / over 1 s",
                    ratios.between_cells(long, short, GENERATOR_MEMORY), 1.05),
        *(bound_check(f"{lag.noun} at 2,000 requests/s", values_in(paced, lag), "us", target_us)
          for lag, target_us in ((SEND_LAG_P50, 5), (SEND_LAG_P99, 50))),
        bound_check("opening and verifying 10,000 connections",
                    values_in(paced, measures.CONNECT_TIME), " s", 1)]


def idle_memory_check(what: str, **keys: object) -> Check:
    each = [max(values_in(alone(model, 1, **keys)[0], measures.PROCESS_PER_CONNECTION))
            for model in EVENT_MODELS]
    return bound_check(f"process memory per idle {what}, worst of {listing(EVENT_MODELS)}",
                       [max(each)], "bytes", MAX_IDLE_BYTES)


def server_checks(pairs: int) -> list[Check]:
    epoll, checks = servers.find("epoll-lt"), []
    for ours, peer, target in ((epoll, servers.find("nginx"), 0.85),
                               (servers.find("uring"), epoll, 0.9), (epoll, bare_loop(), 1.04),
                               (epoll.renamed("control"), epoll, None)):
        experiment = between([peer, ours], budget=f"{3 * pairs}s", precision="0.5%", **CLOSED_LOOP)
        checks.append(peer_check(f"{ours.name} CPU per request / {peer.name}'s, closed loop",
                                 measure(experiment), measures.CPU_PER_REQUEST, target))
    return [*checks, idle_memory_check("connection")]


def push_checks(pairs: int) -> list[Check]:
    broadcast = {"connections": 10_000, "rate": 4, "arrivals": "uniform", "duration": "1.5s",
                 "warmup": "200ms", "budget": 0}
    checks = []
    for peer, whose, kind, target in ((bare_loop("push"), "a bare loop of sends", "sse", 1.15),
                                      (servers.find("node-ws"), "Node's", "websocket", 0.5)):
        what = f"epoll-lt CPU per delivery / {whose}, 10,000 subscribers"
        if reason := launch.missing(peer):
            checks.append(unjudged_check(what, "not tried", reason))
            continue
        experiment = between([peer, servers.find("epoll-lt")], push=kind, repeats=pairs,
                             **broadcast)
        checks.append(peer_check(what, measure(experiment), measures.CPU_PER_DELIVERY, target))
    return [*checks, idle_memory_check("WebSocket subscriber", push="websocket", **broadcast)]


def scale_checks(pairs: int) -> list[Check]:
    """The peer is the same server with fewer connections. A million take minutes, so there are
    fewer repeats."""
    limit = limits.safe_limit(servers.find("workers"), MILLION)
    if limit.connections < MILLION:
        return [unjudged_check("1,000,000 connections", "not tried", limit.cause)]
    cells = alone("workers", max(pairs // 3, 2), connections="10k, 100k, 1M", warmup=0,
                  duration=f"{SCALE_WINDOW_S}s", timeout="3s")
    if broken := [cell for cell in cells if not cell.worst.ran]:
        return [Check(f"{cell.x:,.0f} connections", cell.status, cell.reason, "", False)
                for cell in broken]
    small, large, million = cells
    held = min(known(trial.connections.verified) for trial in million.trials)
    checks = [bound_check("connections short of 1,000,000, verified and held", [MILLION - held], "",
                          0)]
    for each in (measures.P50, measures.CPU_PER_REQUEST):
        checks.append(ratio_check(f"{each.noun} at 1M / at 10k",
                                  ratios.between_cells(million, small, each), 2))
    for what, each, target in (("time to connect", measures.CONNECT_TIME, 1.5),
                               ("server memory", measures.MEMORY, 1.25),
                               ("kernel memory", measures.KERNEL_MEMORY, 1.25)):
        checks.append(ratio_check(f"{what} per connection at 1M / at 100k",
                                  ratios.between_cells(million, large, each), target,
                                  scale=large.x / million.x))
    overheads_s = [trial.took_s - known(trial.connect_s) - SCALE_WINDOW_S
                   for trial in million.loads]
    return [*checks, bound_check("start-up and clean-up around 1M", overheads_s, " s", 10)]
