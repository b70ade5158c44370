"""The targets for c10k run with no options, for --quick, and for the lessons."""
import time
from dataclasses import dataclass
from pathlib import Path

from .. import layout, scratch
from ..analysis import findings, results
from ..analysis.verdicts import Finding
from ..config import lessons
from ..data.measures import CPU_PER_REQUEST
from ..host import process
from ..host.process import TrialError
from ..report.sentences import wording
from .measuring import neighbour
from .targets import Check, bound_check, count_check, known

SCANNING_MODELS = ["select", "poll"]
CLOSE_MODELS = ["threads", "epoll-et", "libev", "uring"]
LONGEST_S = 600


@dataclass
class TimedRun:
    cpu: list[Finding]  # per request, against the baseline's
    took_s: float

    def widths_percent(self, overall: bool) -> list[float]:
        return [100 * each.half_width for each in self.cpu
                if each.model in CLOSE_MODELS and (each.x is None) == overall]

    @property
    def shows_the_scan(self) -> bool:
        found = [each for each in self.cpu if each.model in SCANNING_MODELS and (each.x or 0) > 300]
        return bool(found) and all(each.verdict == "higher" for each in found)


def timed(*arguments: str) -> TimedRun:
    """The whole command, with its report, as a user would run it."""
    with scratch.folder() as out:
        started = time.monotonic()
        worked, said = process.run_helper([layout.launcher, *arguments, "--out", out],
                                          timeout_s=LONGEST_S)
        took_s = time.monotonic() - started
        if not worked:
            raise TrialError("failed", f"c10k {' '.join(arguments)} failed: {said[-300:]}")
        found = findings.find(results.load(Path(out)).outcomes[0])
    return TimedRun([each for each in found if each.measure is CPU_PER_REQUEST], took_s)


def quick_checks(count: int) -> list[Check]:
    quiet = [timed("run", "--quick") for _ in range(count)]
    with neighbour(busy=True):
        busy = [timed("run", "--quick") for _ in range(count)]
    checks = [count_check(f"{setting}: runs without select and poll higher from 1,000 on",
                          sum(not run.shows_the_scan for run in runs), count, 0)
              for setting, runs in (("--quick", quiet), ("--quick, busy neighbour", busy))]
    return [*checks, bound_check("--quick: its time", [run.took_s for run in quiet], " s", 20)]


def method_checks(paired: TimedRun) -> list[Check]:
    """Whether unbroken load finds the same gaps."""
    unbroken = timed("run", "--method=unbroken", "--models=epoll-lt,poll",
                     "--connections=100,1k,10k")
    in_turns = {each.x: each for each in paired.cpu if each.model == "poll"}
    checks = []
    for apart in unbroken.cpu:
        if apart.x:
            turns = in_turns[apart.x]
            agree = known(turns.low) <= known(apart.high) and known(apart.low) <= known(turns.high)
            checks.append(Check(f"poll / epoll-lt at {apart.x:,.0f}, paired and unbroken",
                                wording.change(turns), wording.change(apart), "they overlap",
                                agree))
    return checks


def checks(pairs: int) -> list[Check]:
    """A default run takes a minute, so there are fewer of them."""
    runs = [timed("run") for _ in range(max(pairs // 2, 1))]
    found = [bound_check("default run: its time", [run.took_s for run in runs], " s", 60)]
    for where, overall, target in (("at each size", False, 6), ("over all sizes", True, 3)):
        widths = [width for run in runs for width in run.widths_percent(overall)]
        found.append(bound_check(f"default run: close models' CPU per request {where}, ±", widths,
                                 "%", target))
    return [*found, *quick_checks(pairs), *method_checks(runs[0])]


def lesson_checks(_: int) -> list[Check]:
    times_s = {name: timed("lesson", name).took_s for name in lessons.built_in()}
    slowest = max(times_s, key=times_s.__getitem__)
    return [bound_check(f"the slowest lesson, {slowest}", [times_s[slowest]], " s", 25)]
