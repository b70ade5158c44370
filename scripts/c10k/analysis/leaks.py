"""Memory that keeps growing through a long window, as in a leak or while a heap fills."""
import itertools

from ..data.record import LoadRecord
from .cells import Cell

MIN_BYTES, MIN_SHARE = 2**20, 0.02  # of the resident memory
MIN_STEP_SHARE = 0.1  # of the whole growth, for a step to count as a rise


def grown_bytes(trial: LoadRecord) -> int:
    readings = trial.server.data_bytes_over_time
    return readings[-1] - readings[0] if readings else 0


def keeps_growing(trial: LoadRecord) -> bool:
    """In every step but one, which a collection may have undone."""
    grown = grown_bytes(trial)
    if grown < max(MIN_BYTES, MIN_SHARE * (trial.server.rss_bytes or 0)):
        return False
    steps = itertools.pairwise(trial.server.data_bytes_over_time)
    return sum(after - before < MIN_STEP_SHARE * grown for before, after in steps) <= 1


def followed(cell: Cell) -> list[LoadRecord]:
    return [trial for trial in cell.loads
            if trial.status == "ok" and trial.server.data_bytes_over_time]
