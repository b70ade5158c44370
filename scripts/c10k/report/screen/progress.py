"""A run's progress in the terminal. It is the listener that the command line gives the loop."""
import datetime
import math
import time

import rich.progress

from ...analysis import capacity
from ...data.record import LoadRecord, Record
from ...text import listing, printable, show
from . import terminal
from .terminal import err

LOG_EVERY_S = 60  # without a terminal, a set that went well gets a line no more often


def state_of(record: Record, bound_s: float) -> str:
    """Empty if there is nothing to tell."""
    if record.status != "ok":
        return f"{record.status} ({record.reason})"
    if not bound_s or not isinstance(record, LoadRecord):
        return ""
    held = "held" if capacity.holds(record, bound_s) else "over the bound"
    tail_us = capacity.tail_us(record) or 0
    name = "net p99" if tail_us == record.net_latency.p99_us else "p99"
    return f"{name} {show(tail_us, 'us')}, {held}"


def states_of(records: list[Record], bound_s: float) -> str:
    states = []
    for record in records:
        if state := state_of(record, bound_s):
            states.append(f"{record.model} {state}" if len(records) > 1 else state)
    if states:
        return listing(dict.fromkeys(states))
    return "disturbed" if any(record.noise.disturbed for record in records) else "ok"


class Progress:
    """Redrawn only between sets, so that it takes no CPU from one."""

    def note(self, text: str) -> None:
        terminal.note(text)

    def warm_up_failed(self, name: str, record: Record, is_alone: bool) -> None:
        when = "in its warm-up" if is_alone else "beside another server, so each will run alone"
        terminal.note(printable(f"{name} failed {when}: {record.reason}"))
        terminal.servers_words(record.server_output or "")

    def begin(self) -> None:
        self.what = ""
        self.started = time.monotonic()
        self.logged = -math.inf
        self.told: set[tuple[str, str, float, str]] = set()
        self.bar = rich.progress.Progress(
            rich.progress.BarColumn(20),
            rich.progress.TextColumn("{task.description}", markup=False),
            console=err, auto_refresh=False, transient=True, disable=not err.is_terminal)
        self.task = self.bar.add_task("")
        self.bar.start()

    def set_started(self, what: str, left_s: float) -> None:
        spent_s = time.monotonic() - self.started
        left = str(datetime.timedelta(seconds=round(left_s))).removeprefix("0:")
        self.what = f"{left} left  {printable(what)}"
        self.bar.update(self.task, completed=spent_s, total=spent_s + left_s,
                        description=self.what, refresh=True)

    def is_news(self, record: Record) -> bool:
        """A flag is told once for each server and point."""
        key = record.experiment, record.model, record.x, record.status
        is_news = record.status != "ok" and key not in self.told
        self.told.add(key)
        return is_news

    def set_finished(self, records: list[Record], bound_s: float = 0) -> None:
        """A server that cannot run here is told with the results, which lack its own words."""
        for each in records:
            has_said_more = (each.reason or "") not in (each.server_output or each.reason or "")
            if each.status == "unsupported" and has_said_more and self.is_news(each):
                terminal.note(f"{each.model} cannot run here: {each.reason}")
                terminal.servers_words(each.server_output or "")
        records = [each for each in records if each.status != "unsupported" and not each.not_tried]
        if not records:
            return
        news = [record for record in records if self.is_news(record)]
        if err.is_terminal:
            gets_line = bool(news) and not terminal.screens.on  # a lesson's verdict lists them
        else:
            gets_line = bool(news) or time.monotonic() - self.logged >= LOG_EVERY_S
        if gets_line:
            self.logged = time.monotonic()
            err.print(printable(f"{self.what}: {states_of(records, bound_s)}"), soft_wrap=True)
        for record in news:
            if record.status == "failed":
                terminal.servers_words(record.server_output or "")

    def end(self) -> None:
        if err.is_terminal:
            self.bar.stop()
