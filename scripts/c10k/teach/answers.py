"""Which run a lesson's slides show, and the sentence that answers its claim."""
import contextlib
import dataclasses
from pathlib import Path

from ..analysis import completeness, results
from ..analysis.claims import Judgement
from ..config import claims, lessons
from ..data import folder
from ..data.environment import Lesson
from ..errors import UsageError
from ..report.chapters import lessons as lesson_report
from ..text import show


def own_runs(name: str) -> list[results.Run]:
    """The finished ones under results/, newest first."""
    files, runs = Path("results").glob("*/environment.json"), []
    for file in sorted(files, key=lambda each: -each.stat().st_mtime):
        with contextlib.suppress(UsageError):
            environment = folder.read_environment(file.parent)
            if environment.lesson and environment.lesson.name == name and not environment.recorded:
                runs.append(results.load(file.parent))
    return [run for run in runs if completeness.count(run).whole]


def could_tell(run: results.Run, lesson: Lesson) -> bool:
    """A run that was made smaller is not what the lesson's words are about."""
    was_capped = run.environment.lesson and run.environment.lesson.capped_at
    return not was_capped and all(each.result != "cannot tell"
                                  for each in lesson_report.judge(run, lesson.claims))


def run_for(lesson: Lesson, recorded: bool) -> results.Run:
    own = [] if recorded else own_runs(lesson.name)
    for run in own:
        if could_tell(run, lesson):
            return run
    if lessons.recording(lesson.name).is_dir():
        run = results.load(lessons.recording(lesson.name))
        return dataclasses.replace(
            run, environment=dataclasses.replace(run.environment, recorded=True))
    if not own:
        raise UsageError(f"{lesson.name} has no recording and no run under results/. Run it first.")
    return own[0]


def is_foreseen(judged: Judgement) -> bool:
    """A lesson explains the outcome that its author expects; if both, that is a yes."""
    return judged.result == ("holds" if judged.claim.holds or not judged.claim.fails else "fails")


def figure_text(judged: Judgement) -> str | None:
    if not judged.ratio or not judged.measure:
        return None
    if len(judged.sides) > 1:
        return f"{judged.ratio.value:.3g}"
    return show(judged.ratio.value, judged.measure.unit)


def filled(sentence: str, run: results.Run, experiment: str) -> str:
    """With the run's figures in its braces; empty if one of them is missing."""
    for figure in lesson_report.judge(run, claims.in_answer(sentence, experiment)):
        text = figure_text(figure)
        sentence = sentence.replace(figure.claim.text, text) if text else ""
    return sentence


def answer(run: results.Run, lesson: Lesson) -> list[str]:
    """The written sentence, with the run's figures. A run that contradicts it speaks for itself."""
    judged = lesson_report.judge(run, lesson.claims)
    if surprises := [each for each in judged if not is_foreseen(each)]:
        return list(map(lesson_report.reason, surprises))
    sentence = filled(lesson.answer, run, lesson.name)
    return [sentence] if sentence else list(map(lesson_report.reason, judged))
