"""For servers that each add one thing to the one before: what each step gains."""
from ...analysis import findings, rankings
from ...analysis.results import Outcome, Run
from ...text import listing, slug
from ..chapter import Chapter
from ..plots import forest
from ..sentences import captions, labels, wording
from ..tables import Table


def add_to(content: Chapter, run: Run, outcome: Outcome) -> None:
    lead = findings.lead_measure(outcome)
    panels = [panel for panel in forest.by_point(outcome, rankings.steps(outcome), lead)
              if all(each.x is not None for each in panel.found.values())]
    if not panels:
        return
    what = f"{labels.capitalised(lead.noun)}, against the step before"
    first, last = outcome.series[0], outcome.series[-1]
    table = Table(what, [f"from {first.label}", *(panel.title for panel in panels)], [
        [series.label, *(wording.change(panel.found[series.model]) if series.model in panel.found
                         else panel.words(series.model) for panel in panels)]
        for series in outcome.series[1:]])
    whole = [f"{wording.change(each)} at {labels.phrase(outcome, x)}"
             for x, each in rankings.between(outcome, last, first).items() if x]
    content.overview = [table]
    content.findings = [f"The {lead.noun} after all the steps, {last.label} against "
                        f"{first.label}: {listing(whole)}."] if whole else []
    content.exhibits.insert(0, (forest.Forest(
        f"{slug(outcome.name)}-steps", outcome.title,
        [*captions.setting(run, outcome), forest.LEGEND,
         *captions.flags(outcome, with_marks=False)], outcome.series[1:], panels, what), table))
