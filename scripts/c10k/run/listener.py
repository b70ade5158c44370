"""How a run reports its progress, without knowing who shows it."""
from typing import Protocol

from ..data.record import Record


class Listener(Protocol):
    def note(self, text: str) -> None:
        """Something that the user should know, such as a source of noise."""

    def warm_up_failed(self, name: str, record: Record, is_alone: bool) -> None:
        """If not `is_alone`, it fails only while another server is up."""

    def begin(self) -> None: ...

    def set_started(self, what: str, left_s: float) -> None: ...

    def set_finished(self, records: list[Record], bound_s: float = 0) -> None: ...

    def end(self) -> None:
        """Called after begin, however the run ends."""
