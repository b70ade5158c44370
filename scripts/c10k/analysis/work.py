"""Whether two servers did the same work, as far as the size of their replies shows."""
from collections import defaultdict
from statistics import median
from typing import NamedTuple

from .cells import Cell

LIKE_SHARE, LIKE_BYTES = 0.1, 16  # sizes are alike if they are within either


class Sizes(NamedTuple):
    request: str  # empty if there is no mix
    own_bytes: float
    base_bytes: float

    @property
    def ratio(self) -> float:
        if self.own_bytes == self.base_bytes:
            return 1
        return self.own_bytes / max(self.base_bytes, 1 / 2)

    @property
    def gap(self) -> float:
        return abs(self.own_bytes - self.base_bytes) / (min(self.own_bytes, self.base_bytes) or 1)

    @property
    def allowed(self) -> float:
        """As a share of the smaller. An empty reply is like no other."""
        smaller = min(self.own_bytes, self.base_bytes)
        return max(LIKE_SHARE, LIKE_BYTES / smaller) if smaller else LIKE_SHARE


def reply_sizes(cell: Cell) -> dict[str, float]:
    sizes = defaultdict(list)
    for trial in cell.loads:
        by_kind: dict[str, int | None] = {kind.name: kind.reply_bytes for kind in trial.by_request
                                          if kind.reply_bytes is not None}
        for request, size in (by_kind or {"": trial.reply_bytes}).items():
            if size is not None and not trial.broke:
                sizes[request].append(size)
    return {request: median(each) for request, each in sizes.items()}


def compare(pairs: list[tuple[Cell, Cell]]) -> list[Sizes]:
    """By request, at the point where they differ most. Each pair has the baseline's cell first."""
    found = []
    for base_cell, own_cell in pairs:
        base, own = reply_sizes(base_cell), reply_sizes(own_cell)
        found += [Sizes(request, own[request], base[request]) for request in own if request in base]
    return list({each.request: each for each in sorted(found, key=lambda each: each.gap)}.values())
