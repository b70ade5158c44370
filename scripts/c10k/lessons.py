"""c10k lesson: an experiment file with a claim, a question, some source and a verdict."""
import shlex
import sys
import textwrap
from pathlib import Path
from typing import Any

from . import (chart, claims, experiments, figures, folder, ini, launch, layout, prose, tables,
               terminal)
from .errors import Refusal
from .page import Chapter
from .quantities import printable
from .results import Outcome, Run

VERDICTS = {"holds": "true", "holds in part": "true in part", "no longer holds": "false",
            "cannot tell": "this run cannot tell"}


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(layout.DATA.glob("lessons/*.ini"))
            if "lesson" in ini.read(path)}


def excerpts(text: str, beside: Path) -> list[list[str]]:
    """For each line FILE COUNT TEXT: COUNT lines of the file, from the first that holds TEXT."""
    found = []
    for line in filter(None, text.splitlines()):
        name, count, start = (line.split(maxsplit=2) + ["", ""])[:3]
        path = next((each for each in (beside / name, layout.DATA / name) if each.is_file()), None)
        if not (path and count.isdigit() and start):
            raise ValueError(f"'{line}' is not FILE COUNT TEXT, with a file that exists")
        lines = path.read_text("utf-8-sig", "replace").expandtabs(4).splitlines()
        first = next((index for index, each in enumerate(lines) if start in each), None)
        if first is None:
            raise ValueError(f"{name} has no line with '{start}'")
        found.append([f"{name}:{first + 1}", *textwrap.dedent(
            "\n".join(lines[first:first + int(count)])).splitlines()])
    return found


def load(name: str) -> tuple[list[experiments.Experiment], dict[str, Any]]:
    path = built_in().get(ini.normal(name), Path(name))
    if not path.is_file():
        raise Refusal(f"there is no lesson or file called '{name}'. "
                      + ini.suggest(ini.normal(name), built_in()))
    chosen = experiments.load([str(path.absolute())], experiments.Overrides())
    sections = ini.read(path)
    section = sections.get("lesson", ini.Section())
    section.allow(["claim", "question", "source", "try"])
    stated = claims.read(sections, path.stem)
    if "claim" not in section or not stated:
        raise Refusal(f"{path} is not a lesson. Add [lesson] with a claim, and a [claim TEXT].")
    known = {(each.name, ini.normal(server.name)) for each in chosen for server in each.servers}
    for claim in stated:
        if not (claim["at_least"] or claim["at_most"]) or any(
                tuple(side[:2]) not in known for side in claim["sides"]):
            raise Refusal(f"{path}: [claim {claim['text']}] needs at_least or at_most above 0, and "
                          "only models that the experiment runs.")
    for experiment in chosen:
        experiment.rerun = shlex.join(["c10k", "lesson", name])
    return chosen, {"name": path.stem, "claim": section.text("claim"), "claims": stated,
                    "question": section.text("question"), "try": section.read("try", shlex.split),
                    "source": section.read("source", lambda text: excerpts(text, path.parent))}


def introduce(lesson: dict[str, Any]) -> None:
    terminal.say()
    terminal.say(f"The claim: {lesson['claim']}", "bold")
    terminal.say()
    terminal.say(f"Predict: {lesson['question']}", "yellow")
    pause("Press Enter to see the code.")
    for place, *lines in lesson["source"]:
        terminal.say()
        terminal.say(place, "cyan")
        for line in lines:
            terminal.out.print("  " + printable(line), soft_wrap=True)
    terminal.say()
    pause("Press Enter to see what happens.")


def pause(prompt: str) -> None:
    if sys.stdin.isatty() and sys.stdout.isatty():
        terminal.say(prompt, "dim")
        sys.stdin.readline()


def try_first(lesson: dict[str, Any], experiment: experiments.Experiment, path: Path) -> None:
    """Run the lesson's everyday command against its first server, and keep what it printed."""
    if lesson["try"]:
        with launch.serving(experiment.servers[0], [], 10) as serving:
            worked, output = launch.run_helper([launch.fill(
                word, {"host": launch.HOST, "port": serving.port}) for word in lesson["try"]])
        tried = (f"{lesson['try'][0]} {'works' if worked else 'fails'} against "
                 f"{experiment.servers[0].label}: {output.strip()}")
        folder.write_environment(path, folder.read_environment(path) | {"tried": tried})


def copy_recording(name: str, path: Path) -> None:
    source = layout.DATA / f"results/reference/lesson-{name}"
    if not source.is_dir():
        raise Refusal(f"{name} has no recording. Run it without --recorded.")
    folder.write_environment(path, folder.read_environment(source) | {"recorded": True})
    folder.replace(path / "trials.jsonl", (source / "trials.jsonl").read_bytes())


def figure(run: Run, outcome: Outcome, measure: str) -> chart.Chart:
    """With one point and a slow call, the story is in time and not in the sweep."""
    drawn = figures.figure(run, outcome, measure)
    if len(outcome.xs) == 1 and all(trial.get("timeline_us") for trial in outcome.trials):
        slice_ms = 10 * float(outcome.settings["duration_s"])
        for line, series in zip(drawn.lines, outcome.series):
            line.dots = [chart.Dot((index + 1) * slice_ms, float(value), [])
                         for cell in series.cells[:1]
                         for index, value in enumerate(cell.trials[0]["timeline_us"]) if value]
        drawn.data, drawn.linear, drawn.x_name = "", "x", "when the request was due (ms)"
        drawn.y_name = f"worst latency in each {slice_ms:g} ms"
    return drawn


def chapter(run: Run) -> Chapter:
    lesson, first = run.environment["lesson"], run.outcomes[0]
    judged = [claims.judge(claim, {each.name: each for each in run.outcomes})
              for claim in lesson["claims"]]
    reasons = []
    for each, claim in zip(judged, lesson["claims"]):
        _, _, measured, bound, result = each.row()
        word = {"holds": "Yes", "fails": "No"}.get(result, "Cannot tell")
        reasons.append(printable(f"{each.text[0].upper()}{each.text[1:]}? {word}: "
                                 f"{measured.splitlines()[0]}{' times' * (len(claim['sides']) > 1)}"
                                 f", for a claim of {bound}. {claim.get(result, '')}").strip())
    said = [[printable(series.label), printable(cell.trials[0]["said"])] for series in first.series
            for cell in series.cells if "said" in cell.trials[0]]
    tried = [printable(run.environment["tried"])] if "tried" in run.environment else []
    return Chapter(
        printable(lesson["claim"]),
        [f"Verdict: {VERDICTS[claims.verdict(judged)]}.", *reasons,
         *(flag for outcome in run.outcomes for flag in prose.flags(outcome)),
         *prose.disturbances(run.outcomes)],
        " ".join([prose.load(first), prose.machine(run), *tried]),
        [(figure(run, outcome, measure), tables.measure_table(outcome, measure, False))
         for outcome in run.outcomes for measure in outcome.figures],
        [tables.Table("What happened", ["model", "result"], said),
         *map(tables.flagged_trials, run.outcomes)], run.rerun(first))


def present(content: Chapter) -> None:
    terminal.say(content.method)
    terminal.say()
    if content.extras[0].rows:
        terminal.table(content.extras[0], numbers=False)
    titles = {drawn.name.rpartition("-")[0]: drawn for drawn, _ in content.exhibits[::-1]}
    for drawn, numbers in content.exhibits:
        if any(drawn is lead for lead in titles.values()):
            terminal.say(drawn.title, "bold underline")
            terminal.plot(drawn)
        terminal.table(numbers)
    terminal.say(content.findings[0], "bold")
    for reason in content.findings[1:]:
        terminal.say(f"- {reason}")
