"""c10k reproduce: published results beside today's. A run's folder keeps all that it needs."""
import csv
import dataclasses
from typing import Any

from . import chart, claims, experiments, figures, ini, layout, limits, prose, quantities, tables
from .errors import Refusal
from .measures import MEASURES
from .page import Chapter
from .quantities import printable
from .results import Outcome, Run

FOLDER = layout.DATA / "experiments/classics"
NAMES = ["kerrisk", "kegel", "libevent", "libenzi", "lemon", "gammo", "seda", "webfaction"]


def definition(name: str, parts: list[str]) -> dict[str, Any]:
    sections = ini.read(FOLDER / f"{name}.ini")
    classic, data = sections["classic"], FOLDER / f"{name}.csv"
    scale = quantities.parse(classic.text("scale", "1"), quantities.COUNT, "")
    lines = data.read_text().splitlines() if data.exists() else []
    return {
        "name": name, "parts": parts, "credit": classic.text("credit"),
        "differences": classic.read("differences", lambda text: text.strip().splitlines()),
        "claims": claims.read(sections, name),
        "published": [{"experiment": row.pop("experiment"), "model": row.pop("model"),
                       "label": row.pop("label"),
                       "points": [[int(x) + int(classic.text("x_offset", "0")), float(y) * scale]
                                  for x, y in row.items()]}
                      for row in csv.DictReader(line for line in lines if line[0] != "#")]}


def fit(experiment: experiments.Experiment) -> list[str]:
    """Scale the counts down to what this machine allows, and say so."""
    wanted = max(point.connections for point in experiment.points)
    limit = limits.in_one_process(experiment, wanted)
    if wanted <= limit.connections:
        return []
    experiment.points = list(dict.fromkeys(dataclasses.replace(
        point, connections=min(point.connections, limit.connections),
        active=min(point.active, limit.connections)) for point in experiment.points))
    return [f"Scaled down from {wanted:,} to {limit.connections:,}, because {limit.cause}."]


def load(names: list[str], overrides: experiments.Overrides
         ) -> tuple[list[experiments.Experiment], list[dict[str, Any]]]:
    chosen, definitions = [], []
    for name in dict.fromkeys(map(ini.normal, names or NAMES)):
        if name not in NAMES:
            raise Refusal(f"there is no classic called '{name}'. {ini.suggest(name, NAMES)}")
        parts = experiments.load([str(FOLDER / f"{name}.ini")], overrides)
        definitions.append(definition(name, [part.name for part in parts]))
        definitions[-1]["scaled"] = sorted({note for part in parts for note in fit(part)})
        chosen += [dataclasses.replace(part, rerun=overrides.command("reproduce", name))
                   for part in parts]
    return chosen, definitions


def published_ratio(classic: dict[str, Any], claim: dict[str, Any]) -> float | None:
    values = []
    for name, model, where in claim["sides"]:
        points = {float(x): float(y) for row in classic["published"] for x, y in row["points"]
                  if (row["experiment"], row["model"]) == (name, model)}
        values.append(points.get(claims.pick(sorted(points), where)) if points else None)
    return values[0] / values[1] if values[0] and values[1] else None


def figure(run: Run, classic: dict[str, Any], parts: list[Outcome], verdict: str) -> chart.Chart:
    measure, panels, lines = parts[0].figures[0], [], []
    for outcome in parts:
        detail = printable(outcome.settings.get("panel") or "")
        style = {series.model: series for series in outcome.series}
        if rows := [row for row in classic["published"] if row["experiment"] == outcome.name]:
            panels.append(f"Published: {detail}".rstrip(": "))
            for row in rows:
                like = style.get(row["model"])
                lines.append(chart.Line(
                    0, printable(row["label"]), like.colour if like else "888888",
                    like.marker if like else 6,
                    [chart.Dot(float(x), float(y), []) for x, y in row["points"]], len(panels)))
        panels.append(f"Today: {detail}".rstrip(": "))
        lines += [chart.line_of(series, measure, len(panels)) for series in outcome.series]
    caption = [printable(" ".join([f"Original: {classic['credit']}.", *classic["scaled"]])),
               f"Today{', last panel' * (len(parts) > 1)}: "
               + " ".join(figures.caption(run, parts[-1], measure))]
    return chart.Chart(quantities.slug(str(classic["name"])), f"{parts[0].title} ({verdict})",
                       caption, panels, lines, measure, parts[0].axis)


def clock_check(outcome: Outcome) -> list[str]:
    gaps = [trial["operation_us"] / trial["own_clock_us"] - 1 for trial in outcome.trials
            if trial.get("own_clock_us") and trial["operation_us"] and not trial.get("repeated")]
    worst = max((abs(gap) for gap in gaps), default=0)
    return [f"hyperfine and the program's own clock differ by {worst:.1%} "
            f"at most, and by {100 * sum(gaps) / len(gaps):+.1f}% on average."] if gaps else []


def chapter(run: Run, classic: dict[str, Any], parts: list[Outcome]) -> Chapter:
    by_name = {outcome.name: outcome for outcome in parts}
    judged = [claims.judge(claim, by_name, published_ratio(classic, claim))
              for claim in classic["claims"]]
    verdict, measure = claims.verdict(judged), parts[0].figures[0]
    ratios = tables.Table(f"Ratios of {MEASURES[measure].noun}",
                          ["claim", "published", "today", "bound", "result"],
                          [each.row() for each in judged])
    differences = tables.Table("How our method differs", ["difference"], [
        [printable(text)] for text in classic["differences"] + classic["scaled"]])
    return Chapter(
        parts[0].title,
        [f"Verdict: {verdict}.", *(f"{each.result.capitalize()}: {each.text}." for each in judged),
         *map(printable, classic["scaled"]), *clock_check(parts[0]),
         *(flag for outcome in parts for flag in prose.flags(outcome))],
        f"{printable(classic['credit'])}. {claims.RULE} A bound that the classic's file does not "
        "state is the square root of the published ratio.",
        [(figure(run, classic, parts, verdict), ratios)],
        [differences, *(tables.measure_table(outcome, measure) for outcome in parts),
         *map(tables.flagged_trials, parts)], run.rerun(parts[0]))


def chapters(run: Run) -> list[Chapter]:
    found = []
    for classic in run.environment["classics"]:
        if parts := [outcome for outcome in run.outcomes if outcome.name in classic["parts"]]:
            found.append(chapter(run, classic, parts))
    return found
