"""A graded result, in words and as JSON."""
import json

from ..text import listing, printable
from .examination import hints
from .exercises import OTHER_POINTS
from .probes import NOT_TRIED
from .scoring import Mark, Result

HINT_STEPS = 3
NO_EXERCISE = "No exercise was graded: these are only the general checks. Name one with --exercise."
GRADESCOPES_KEYS = {"score", "execution_time", "output", "output_format", "test_output_format",
                    "test_name_format", "visibility", "stdout_visibility", "extra_data", "tests",
                    "leaderboard"}


def hint(result: Result, mark: Mark, step: int) -> str:
    """c10k-check's guess is about the protocol, which in an exercise is not the student's code."""
    if mark.passed is not False:
        return ""
    if mark.likely and not result.exercise:
        return mark.likely
    section = hints()[mark.diagnosis]
    return " ".join(section.text(str(number)) for number in range(1, step + 1))


def mark_line(mark: Mark) -> tuple[str, str]:
    if mark.passed is None:
        word, style = "note", ""
    elif mark.passed:
        word, style = "pass", "green"
    else:
        word, style = "FAIL", "bold red"
    points = f" ({mark.points} of {mark.max_points})" if mark.max_points else ""
    if mark.passed and mark.points < mark.max_points:
        points = f" (its {mark.max_points} points do not count yet)"
    return f"{word}  {mark.name}{points}: {mark.detail}", style


def hint_line(result: Result, mark: Mark, step: int, offers_more: bool) -> tuple[str, str]:
    text = f"      Hint: {hint(result, mark, step)}"
    if offers_more and result.exercise and step < HINT_STEPS:
        text += f" (--hint {step + 1} tells more.)"
    return text, "yellow"


def lines(result: Result, step: int, offers_more: bool = True) -> list[tuple[str, str]]:
    """Each with its style. Later failures often follow from the first, so only that has a hint."""
    exercise = result.exercise
    tried = [mark for mark in result.marks if mark.detail != NOT_TRIED]
    shown = tried
    if exercise:
        shown = [mark for mark in tried if mark.max_points or not mark.passed]

    found = []
    for mark in shown:
        found.append(mark_line(mark))
        if result.failures and mark == result.failures[0]:
            found.append(hint_line(result, mark, step, offers_more))
    if untried := len(result.marks) - len(tried):
        found.append((f"----  {untried} more: {NOT_TRIED}", "bold red"))
    score = f"{result.score} of {result.max_score}"
    if not exercise:
        return [*found, (f"{score} passed. {NO_EXERCISE}", "bold")]

    if hidden := len(tried) - len(shown):
        found.append((f"pass  {hidden} more", "green"))
    earned = result.score - sum(mark.points for mark in result.marks)
    found.append((f"For passing all the other checks: {earned} of {OTHER_POINTS} points.", ""))
    unmet = [mark.name for mark in result.failures if mark.name in exercise.requires]
    if unmet:
        found.append((f"The exercise's own points count only once it passes {listing(unmet)}.", ""))
    return [*found, (f"{score} points for the {exercise.name} exercise.", "bold")]


def as_text(result: Result, step: int) -> str:
    return "".join(printable(text) + "\n" for text, _ in lines(result, step, offers_more=False))


def as_json(result: Result, step: int) -> str:
    return json.dumps({
        "schema": 1, "exercise": result.exercise.name if result.exercise else None,
        "note": None if result.exercise else NO_EXERCISE, "passed": not result.failures,
        "score": result.score, "max_score": result.max_score,
        "checks": [{"name": mark.name, "passed": mark.passed, "detail": mark.detail,
                    "hint": hint(result, mark, step), "diagnosis": mark.diagnosis or None,
                    "points": mark.points, "max_points": mark.max_points}
                   for mark in result.marks]}, indent=1) + "\n"


def for_gradescope(result: Result, step: int) -> str:
    """Its results.json, whose tests add up to the score."""
    def test(name: str, score: int, most: int, passed: bool, output: str) -> dict[str, object]:
        return {"name": name, "score": score, "max_score": most, "output": output,
                "status": "passed" if passed else "failed", "output_format": "text"}
    graded = [mark for mark in result.marks if mark.passed is not None]
    if result.exercise:
        tests = [test(mark.name, mark.points, mark.max_points,
                      bool(mark.passed) and mark.points == mark.max_points,
                      mark_line(mark)[0]) for mark in graded]
        tests += [test(name, 0, points, False, NOT_TRIED)
                  for name, points in result.exercise.marks.items()
                  if all(mark.name != name for mark in graded)]
        earned = result.score - sum(mark.points for mark in result.marks)
        tests.append(test("all the other checks", earned, OTHER_POINTS, earned > 0,
                          "These points are for passing every check that has none of its own."))
    else:
        tests = [test(mark.name, int(bool(mark.passed)), 1, bool(mark.passed), mark.detail)
                 for mark in graded]
    return json.dumps({"score": result.score, "output": as_text(result, step),
                       "output_format": "text", "tests": tests}, indent=1) + "\n"


def not_graded(reason: str) -> str:
    """For Gradescope."""
    return json.dumps({"score": 0, "output": f"Not graded: {printable(reason)}\n",
                       "output_format": "text", "tests": []}, indent=1) + "\n"


def is_for_gradescope(content: bytes) -> bool:
    """An autograder's script may have put one there, in case the grader is killed."""
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError):
        return False
    return isinstance(fields, dict) and bool(fields) and fields.keys() <= GRADESCOPES_KEYS
