"""Claims about a ratio between two points of a run, and the rule that judges them."""
import math
import re
from dataclasses import dataclass
from typing import Any

from . import ini, quantities, stats
from .errors import Refusal
from .experiments import one_of
from .measures import MEASURES
from .quantities import brief, printable, show
from .results import Outcome

REFERENCE = r"(?:([\w-]+):)?([\w.-]+)@(first|last|\d+)"
DRIFT = 1.3  # stands in for the interval when there is one repeat
RULE = (f"A claim holds if the whole {stats.CONFIDENCE:.0%} interval of its ratio is on the "
        "claimed side of the bound, and fails if it is wholly on the other. With one repeat the "
        f"interval is the ratio times and divided by {DRIFT}. The verdict is 'holds' if every "
        "claim does, 'holds in part' if some do, 'no longer holds' if none does and one fails, "
        "and otherwise 'cannot tell'.")


def read(sections: dict[str, ini.Section], experiment: str) -> list[dict[str, Any]]:
    """The [claim TEXT] sections, in the form in which a result folder keeps them."""
    def sides(text: str) -> list[list[str]]:
        match = re.fullmatch(rf"{REFERENCE}(?: */ *{REFERENCE})?", text.strip())
        if not match:
            raise ValueError(f"'{text}' is not like poll@last / epoll-lt@100, or poll@first")
        return [[match[at] or experiment, ini.normal(match[at + 1]), match[at + 2]]
                for at in (1, 4) if match[at + 1]]

    def bound(text: str) -> float | None:
        return quantities.parse(text, quantities.BYTES, "1.5 or 10G") if text else None
    found = []
    for title, section in sections.items():
        if title.startswith("claim "):
            section.allow(["ratio", "value", "measure", "at_least", "at_most", "holds", "fails"])
            if "at_least" in section and "at_most" in section:
                raise Refusal(f"{section['at_most'].origin}: give one bound, not two.")
            found.append({"text": title.removeprefix("claim "),
                          "sides": section.read("value" if "value" in section else "ratio", sides),
                          "holds": section.text("holds"), "fails": section.text("fails"),
                          "measure": section.read("measure", one_of(list(MEASURES)))
                          if "measure" in section else None,
                          "at_least": section.read("at_least", bound),
                          "at_most": section.read("at_most", bound)})
    return found


def pick(xs: list[float], where: str) -> float:
    return xs[0] if where == "first" else xs[-1] if where == "last" else float(where)


@dataclass
class Judgement:
    text: str
    ratio: stats.Ratio | None
    published: float | None
    bound: float
    at_least: bool
    unit: str = ""  # of a claim about one value

    @property
    def result(self) -> str:
        if not self.ratio:
            return "cannot tell"
        low = self.ratio.value / DRIFT if self.ratio.low is None else self.ratio.low
        high = self.ratio.value * DRIFT if self.ratio.high is None else self.ratio.high
        if low <= self.bound <= high:
            return "cannot tell"
        return "holds" if (low > self.bound) == self.at_least else "fails"

    def row(self) -> list[str]:
        ratio = self.ratio
        span = f"\n{show(ratio.low, self.unit)} to {show(ratio.high, self.unit)}" if (
            ratio and ratio.low and ratio.high) else ""
        return [self.text, brief(self.published) if self.published else "-",
                show(ratio.value, self.unit) + span if ratio else "not measured",
                f"{'at least' if self.at_least else 'at most'} {show(self.bound, self.unit)}",
                self.result]


def judge(claim: dict[str, Any], outcomes: dict[str, Outcome],
          published: float | None = None) -> Judgement:
    """With no bound of its own, a claim must reach the square root of the published ratio: half
    of the effect, on a log scale."""
    def repeats(name: str, model: str, where: str) -> list[float]:
        if name not in outcomes:
            return []
        outcome = outcomes[name]
        planned = sorted(float(point[outcome.sweep]) for point in outcome.settings["points"])
        cells = [series.at(pick(planned, where)) for series in outcome.series
                 if ini.normal(series.model) == model]
        return [value for cell in cells if cell
                for value in cell.repeats(claim["measure"] or outcome.figures[0])]
    stated = claim["at_least"] or claim["at_most"]
    bound = float(stated or math.sqrt(published or 1))
    judged = Judgement(printable(claim["text"]), None, published, bound,
                       bool(claim["at_least"]) if stated else bound >= 1)
    top, *bottom = sides = claim["sides"]
    if not bottom and (values := repeats(*top)):
        judged.ratio = stats.Ratio(stats.centre(values), *(stats.interval(values) or ()))
        judged.unit = MEASURES[claim["measure"] or outcomes[top[0]].figures[0]].unit
    elif bottom and (top[:2] != sides[1][:2] or repeats(*top) != repeats(*sides[1])):
        judged.ratio = stats.ratio(repeats(*top), repeats(*sides[1]))
    return judged


def verdict(judgements: list[Judgement]) -> str:
    results = {each.result for each in judgements}
    if "holds" in results:
        return "holds" if len(results) == 1 else "holds in part"
    return "no longer holds" if "fails" in results else "cannot tell"
