"""Which of a student's files are the program for this exercise."""
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..errors import UsageError
from ..text import listing
from . import exercises, handed_in
from .exercises import MARK, Exercise
from .handed_in import MAIN, CannotGrade, Submission

CPP = (".cpp", ".cc", ".cxx")
COMPILED, HEADERS = (".c", *CPP), (".h", ".hpp", ".hh")
MAX_SOURCES = 500

Texts = dict[PurePosixPath, bytes]


@dataclass
class Sources:
    main: PurePosixPath
    files: Texts  # with the main one, and the headers
    exercise: str  # that it names; or empty
    rivals: list[PurePosixPath]  # other programs in its folder

    @property
    def main_text(self) -> str:
        return self.files[self.main].decode("utf-8-sig", "replace")


def texts_of(submission: Submission) -> Texts:
    files = handed_in.with_zips_opened(submission.files)
    wanted = [name for name in files if name.suffix.lower() in COMPILED + HEADERS
              or name.name == MARK]
    if len(wanted) > MAX_SOURCES:
        raise CannotGrade(f"it has over {MAX_SOURCES} source files")
    texts = {name.with_suffix(name.suffix.lower()): handed_in.content(name, files[name])
             for name in wanted}
    if not any(name.suffix in COMPILED for name in texts):
        others = sorted(name.name for name in files if name.suffix)[:3]
        only = f", only {listing(others)}" if others else ""
        raise CannotGrade(f"it has no C or C++ file{only}")
    return texts


def exercise_in_name(path: PurePosixPath) -> str:
    """As in lab3-echo-epoll/server.c. The longest, since epoll is a part of echo-epoll."""
    for part in reversed(path.with_suffix("").parts):
        words = "-" + re.sub(r"[\W_]+", "-", part.lower()) + "-"
        if names := [name for name in exercises.known() if f"-{name}-" in words]:
            return max(names, key=len)
    return ""


def exercise_marked(main: PurePosixPath, texts: Texts) -> str:
    """By its folder's mark, or else by its opening comment."""
    for folder in list(main.parents)[:2]:
        marked = exercises.name_in_mark(texts.get(folder / MARK, b""))
        if marked in exercises.known():
            return marked
    opening = texts[main][:200].decode(errors="replace")
    return next((name for name, each in exercises.known().items()
                 if f"* {each.title}." in opening), "")


def programs(texts: Texts) -> list[PurePosixPath]:
    """Where none has a main function, the compiler will say what is wrong with one."""
    compiled = sorted(name for name in texts if name.suffix in COMPILED)
    mains = [name for name in compiled if MAIN.search(texts[name])]
    unstarted = [name for name in compiled if name.stem.lower() == "server"
                 and not exercises.code_in(texts[name].decode("utf-8-sig", "replace"))]
    return sorted(mains + unstarted) or compiled[:1]


def choose(mains: list[PurePosixPath], texts: Texts, exercise: Exercise) -> PurePosixPath:
    if len(mains) == 1:
        return mains[0]
    marked = {main: exercise_marked(main, texts) for main in mains}
    named = {main: exercise_in_name(main) for main in mains}
    by_name = [main for main in mains if named[main] == exercise.name]
    by_mark = [main for main in mains if marked[main] == exercise.name]
    unmarked = [main for main in mains if not marked[main]]
    by_short_name = [main for main in unmarked if f"echo-{named[main]}" == exercise.name]
    fitting = (sorted({*by_name, *by_mark}) or by_short_name
               or [main for main in unmarked if not named[main]])
    if not fitting:
        others = sorted({marked[main] or named[main] for main in mains})
        raise CannotGrade(f"it has programs for {listing(others)}, and none for {exercise.name}")
    # The name comes first, since a later lab may have begun as a copy of an earlier one's folder.
    for preferred in (by_name, by_mark, [main for main in mains if main.stem.lower() == "server"]):
        fitting = [main for main in fitting if main in preferred] or fitting
    if len(fitting) > 1:
        raise CannotGrade(f"it has several programs, and any may be for {exercise.name}: "
                          + ", ".join(map(str, fitting[:4])))
    return fitting[0]


def of(submission: Submission, exercise: Exercise) -> Sources:
    """Without the other programs, and what is in their folders."""
    texts = texts_of(submission)
    mains = programs(texts)
    main = choose(mains, texts, exercise)
    others = {other.parent for other in mains if other.parent not in main.parents}
    own = {name: text for name, text in texts.items()
           if (name == main or name not in mains) and not others & set(name.parents)}
    rivals = [other for other in mains if other != main and other.parent == main.parent]
    return Sources(main, own, exercise_marked(main, texts), rivals)


def exercise_of(submissions: list[Submission]) -> Exercise | None:
    """The one that most of them name."""
    votes: Counter[str] = Counter()
    for submission in submissions:
        try:
            texts = texts_of(submission)
        except CannotGrade:
            continue
        votes.update({exercise_marked(main, texts) for main in programs(texts)} - {""})
    if not votes:
        return None
    ranked = [name for name, _ in votes.most_common(2)]
    if len(ranked) == 2 and votes[ranked[0]] == votes[ranked[1]]:
        raise UsageError(f"as many are for {ranked[0]} as for {ranked[1]}. Choose with --exercise.")
    return exercises.find(ranked[0])
