"""c10k grade --class: a folder of submissions in, a gradebook and each student's feedback out."""
import csv
import io
import os
import statistics
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from ..data import folder, outputs
from ..errors import UsageError
from ..report.pages import summary
from ..report.screen import terminal
from ..text import listing, printable
from . import examination, exercises, feedback, handed_in, sources, submissions
from .exercises import Exercise
from .handed_in import CannotGrade, Submission
from .scoring import Result

MAX_SUBMISSIONS = 2000
COLUMNS = ["student", "exercise", "score", "max_score", "note", "first_failure", "diagnosis",
           "detail"]
JOBS_PER_CPU, MAX_JOBS = 2, 16  # grading is mostly waiting


@dataclass
class Entry:
    submission: Submission
    result: Result | None  # None if a person must look
    notes: list[str]  # for the lecturer
    file: str = ""  # the one with the main function


def entry_for(builder: submissions.Builder, submission: Submission) -> Entry:
    exercise, notes = builder.exercise, []
    try:
        own = sources.of(submission, exercise)
        if exercise.is_unchanged(own.main_text):
            notes.append("unchanged starter")
        if own.exercise and own.exercise != exercise.name:
            notes.append(f"it is marked as {own.exercise}")
        if own.rivals:
            notes.append(f"{own.main.name} was graded, and not "
                         f"{listing(rival.name for rival in own.rivals)}")
        file = submission.exported_as.get(own.main, own.main)
        return Entry(submission, builder.grade(own), notes, str(file))
    except CannotGrade as reason:
        return Entry(submission, None, [f"not graded: {reason}"])
    except OSError as error:
        return Entry(submission, None, [f"not graded: {error.strerror}"])


def cell(text: str) -> str:
    return summary.as_text(printable(text))


def row(entry: Entry, exercise: Exercise) -> dict[str, object]:
    result = entry.result
    found: dict[str, object] = {
        "student": cell(entry.submission.student), "id": entry.submission.id,
        "exercise": exercise.name, "max_score": exercise.max_score,
        "note": cell(", ".join(entry.notes)), "file": cell(entry.file)}
    if not result:
        return found
    if result.failures:
        first = result.failures[0]
        found |= {"first_failure": first.name, "diagnosis": first.diagnosis,
                  "detail": cell(first.detail)}
    points = {mark.name: mark.points for mark in result.marks}
    return found | {check: points.get(check, 0) for check in exercise.marks} | {
        "score": result.score}


def students(source: Path, ours: list[Path]) -> list[Submission]:
    if source.is_dir():
        skipped = {path.name for path in ours if path.parent.resolve() == source.resolve()}
        files = {name: opener for name, opener in handed_in.in_folder(source).items()
                 if name.parts[0] not in skipped}
    elif source.is_file() and source.suffix.lower() == ".zip":
        try:
            files = handed_in.without_common_folder(handed_in.in_zip(source.name, source))
        except CannotGrade as reason:
            raise UsageError(f"{reason}. Download it again.") from None
    else:
        raise UsageError(f"--class needs the submissions, and {source} is not a folder or a zip "
                         "file.")
    found = handed_in.by_student(files)
    if not 0 < len(found) <= MAX_SUBMISSIONS or PurePosixPath(exercises.MARK) in files:
        raise UsageError(f"{source} must hold a folder or a file for each student, from 1 to "
                         f"{MAX_SUBMISSIONS:,} of them. For one student, leave out --class.")
    return found


def file_names(everyone: list[Submission]) -> list[str]:
    """For the feedback. Two students may have one name."""
    counts = Counter(each.student for each in everyone)
    return [each.student if counts[each.student] == 1 else f"{each.student} {each.id or number}"
            for number, each in enumerate(everyone, 1)]


def write_feedback(entry: Entry, path: Path, step: int, gradescope: bool) -> None:
    text = "".join(f"Note: {printable(note)}.\n" for note in entry.notes)
    if entry.result:
        text += feedback.as_text(entry.result, step)
    outputs.write(path.with_name(f"{path.name}.txt"), text)
    if gradescope and not entry.result:  # an earlier mark must not stand
        (path / "results.json").unlink(missing_ok=True)
    if gradescope and entry.result:
        outputs.write(path / "results.json", feedback.for_gradescope(entry.result, step))


def progress_line(entry: Entry) -> str:
    remarks = entry.notes
    if not remarks and entry.result and entry.result.failures:
        remarks = [entry.result.failures[0].diagnosis]
    score = entry.result.score if entry.result else "-"
    return f"{score:>3}  {entry.submission.student}" + "".join(f"  ({each})" for each in remarks)


def totals(entries: list[Entry], exercise: Exercise) -> str:
    scores = [entry.result.score for entry in entries if entry.result]
    text = f"{len(scores)} graded for the {exercise.name} exercise."
    if scores:
        text += (f" Median: {statistics.median(scores):g} of {exercise.max_score}. With full "
                 f"marks: {scores.count(exercise.max_score)}.")
    if left := len(entries) - len(scores):
        text += f" For you to look at, with no score: {left}."
    return text


def grade(source: Path, book: Path, name: str | None, step: int, gradescope: bool) -> int:
    outputs.check(book)
    feedback_dir = book.with_name(f"{book.stem}-feedback")
    everyone = students(source, [book, feedback_dir])
    exercise = exercises.find(name) if name else sources.exercise_of(everyone)
    if not exercise:
        raise UsageError("no submission says which exercise it is for. Add --exercise NAME.")
    examination.require_room(exercise)
    for file_name in file_names(everyone):
        outputs.check(feedback_dir / f"{file_name}.txt")
        if gradescope:
            outputs.check(feedback_dir / file_name / "results.json")

    entries = []
    pool = ThreadPoolExecutor(min(JOBS_PER_CPU * len(os.sched_getaffinity(0)), MAX_JOBS))
    with folder.locked(feedback_dir), submissions.builder(exercise) as builder:
        try:
            graded = pool.map(partial(entry_for, builder), everyone)
            for file_name, entry in zip(file_names(everyone), graded):
                entries.append(entry)
                write_feedback(entry, feedback_dir / file_name, step, gradescope)
                terminal.say(f"{len(entries):>3}/{len(everyone)}  {progress_line(entry)}")
        finally:
            pool.shutdown(cancel_futures=True)
    text = io.StringIO()
    writer = csv.DictWriter(text, [*COLUMNS, *exercise.marks, "id", "file"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(row(entry, exercise) for entry in entries)
    outputs.write(book, text.getvalue())
    terminal.say(totals(entries, exercise), "bold")
    terminal.say(f"Gradebook: {book}")
    terminal.say(f"Feedback:  {feedback_dir}")
    return 0
