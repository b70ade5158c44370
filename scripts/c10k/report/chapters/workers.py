"""How a server's workers shared out the connections."""
from statistics import fmean

from ...analysis.results import Outcome, Run, Series
from ...text import slug
from ..chapter import Exhibit
from ..plots.bars import Bar, Bars
from ..sentences import captions, labels
from ..tables import Table

COLOURS = ["0072B2", "E69F00", "009E73", "CC79A7", "56B4E9", "D55E00"]


def shares_of(series: Series, x: float) -> list[float]:
    """By rank, since it is luck which worker leads."""
    cell = series.at(x)
    by_trial = [trial.server.workers_percents for trial in cell.loads] if cell else []
    return [fmean(ranked) for ranked in zip(*filter(None, by_trial))]


def exhibits(run: Run, outcome: Outcome) -> list[Exhibit]:
    x = outcome.xs[-1]
    found = {series.label: shares for series in outcome.series if (shares := shares_of(series, x))}
    if not found:
        return []
    words = {label: ", ".join(f"{share:.0f}" for share in shares) + "%"
             for label, shares in found.items()}
    bars = [Bar(label, [(share, COLOURS[rank % len(COLOURS)]) for rank, share in enumerate(shares)],
                words[label]) for label, shares in found.items()]
    what = f"Each worker's share of {labels.phrase(outcome, x)}"
    caption = [*captions.setting(run, outcome),
               "Each colour is one worker, the busiest first. Shares are means over the trials, "
               "and count the generator's connections to /stats too."]
    return [(Bars(f"{slug(outcome.name)}-workers", "Which worker gets the connections?", caption,
                  bars, what, "%"),
             Table(what, ["", "the busiest first"], [list(row) for row in words.items()]))]
