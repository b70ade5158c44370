"""What a class has handed in, as folders, zip files or a learning platform's export.

An archive is never unpacked. Its files are read into memory, up to a limit, and only when needed.
"""
import io
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from .exercises import CHECKER_FOLDER

MAX_FILE_BYTES, MAX_ZIP_BYTES, MAX_ENTRIES, MAX_ZIP_DEPTH = 1 << 20, 64 << 20, 200_000, 2
# An anonymous export has no name.
CANVAS = re.compile(r"(?:(?P<student>.+?)_)??(?:(?i:late)_)?(?P<id>\d+|anon_[A-Za-z\d]{5})"
                    r"_(?:(?P<version>\d+)_|(?=(?:link|text)\.html$))(?P<file>.+)")
MOODLE = re.compile(r"(?P<student>.+)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
# What Canvas, or the student's computer, adds to the name of a later version.
SENT_AGAIN = re.compile(r"(?:-\d{1,2}| \(\d{1,2}\))+(?=\.\w+$)")
# Our own code in a starter, and what tools leave behind.
NOT_THEIRS = re.compile(rf"(^|/)(lib/(os|cli|protocol|servers)|{CHECKER_FOLDER}/(tools|lib)"
                        r"|__MACOSX|CMakeFiles|\.[^/]+)/|(^|/)\._")
MAIN = re.compile(rb"\bmain\s*\([^;{}]*\)[^;{}]*\{")
NOT_STUDENTS = (".", "__MACOSX")  # how their names start

Opener = Callable[[], IO[bytes]]
Files = dict[PurePosixPath, Opener]


class CannotGrade(Exception):
    """A person must look at it. The message is the reason."""


@dataclass
class Submission:
    student: str
    id: str = ""  # the platform's
    files: Files = field(default_factory=dict)
    exported_as: dict[PurePosixPath, PurePosixPath] = field(default_factory=dict)


def content(name: PurePosixPath, opener: Opener, most_bytes: int = MAX_FILE_BYTES) -> bytes:
    try:
        with opener() as stream:
            found = stream.read(most_bytes + 1)
    except (OSError, zipfile.BadZipFile, RuntimeError, EOFError, zlib.error):
        raise CannotGrade(f"{name.name} cannot be read: it is damaged, or has a password") from None
    if len(found) > most_bytes:
        raise CannotGrade(f"{name.name} is over {most_bytes >> 20} MiB")
    return found


def in_zip(name: str, archive: Path | IO[bytes]) -> Files:
    """No name in it can lead out of a folder."""
    try:
        opened = zipfile.ZipFile(archive)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise CannotGrade(f"{name} is not a zip file, or is damaged") from None
    if len(opened.infolist()) > MAX_ENTRIES:
        raise CannotGrade(f"{name} holds over {MAX_ENTRIES:,} files")
    found: Files = {}
    for entry in opened.infolist():
        parts = [part for part in re.split(r"[/\\]", entry.filename) if part not in ("", ".", "..")]
        if parts:  # a folder's entry stays, so that a student with an empty one is listed
            found[PurePosixPath(*parts)] = partial(opened.open, entry)
    return found


def in_folder(folder: Path) -> Files:
    """A link is followed only if it is a student's whole folder."""
    found: Files = {}
    for entry in sorted(folder.iterdir()):
        found[PurePosixPath(entry.name)] = opener_of(entry)
        for place, folders, names in os.walk(entry):
            folders[:] = sorted(each for each in folders if not each.startswith("."))
            for path in (Path(place, name) for name in sorted(names)):
                found[PurePosixPath(path.relative_to(folder))] = opener_of(path)
    return found


def opener_of(path: Path) -> Opener:
    def open_it() -> IO[bytes]:
        if path.is_symlink():
            raise CannotGrade(f"{path.name} is a link")
        return path.open("rb") if path.is_file() else io.BytesIO()
    return open_it


def with_zips_opened(files: Files, depth: int = MAX_ZIP_DEPTH) -> Files:
    found: Files = {}
    room_bytes = MAX_ZIP_BYTES
    for name, opener in files.items():
        if NOT_THEIRS.search(str(name)):
            continue
        if name.suffix.lower() != ".zip" or not depth:
            found[name] = opener
            continue
        archive = content(name, opener, MAX_ZIP_BYTES)
        if (room_bytes := room_bytes - len(archive)) < 0:
            raise CannotGrade(f"its zip files take over {MAX_ZIP_BYTES >> 20} MiB")
        inner = with_zips_opened(in_zip(name.name, io.BytesIO(archive)), depth - 1)
        found |= {name.with_suffix("") / path: each for path, each in inner.items()}
    return found


def one(path: Path) -> Submission:
    """A file or a folder on the command line."""
    name = path.resolve().name
    if path.is_dir():
        return Submission(name, files={name / each: opener
                                       for each, opener in in_folder(path).items()})
    return Submission(path.stem, files={PurePosixPath(name): opener_of(path.resolve())})


def without_common_folder(files: Files) -> Files:
    """A class's folder that was zipped has one. A platform's export with one student has not."""
    tops = {name.parts[0] for name in files if not name.parts[0].startswith(NOT_STUDENTS)}
    if len(tops) != 1 or any(MOODLE.fullmatch(top) or CANVAS.fullmatch(top) for top in tops):
        return files
    return {PurePosixPath(*name.parts[1:]): opener for name, opener in files.items()
            if name.parts[0] in tops and name.parts[1:]}


def oldest_first(files: Files) -> Iterator[PurePosixPath]:
    def version(name: PurePosixPath) -> int:
        canvas = CANVAS.fullmatch(name.parts[0])
        return int(canvas["version"] or 0) if canvas else 0
    return iter(sorted(files, key=version))


def has_main(name: PurePosixPath, opener: Opener) -> bool:
    try:
        return bool(MAIN.search(content(name, opener)))
    except CannotGrade:
        return False


def keep_last_versions(submission: Submission) -> None:
    """server-1.c takes the place of server.c. But part-1.c and part-2.c are two parts, unless each
    is a whole program. A header keeps its name too, since either may be included."""
    files = submission.files
    versions = defaultdict(list)
    for name in files:
        versions[PurePosixPath(SENT_AGAIN.sub("", name.name))].append(name)
    for plain, names in versions.items():
        is_header = plain.suffix.lower().startswith(".h")
        may_be_parts = len(names) > 1 and plain not in names and plain.suffix.lower() != ".zip"
        if may_be_parts and not (is_header or all(has_main(each, files[each]) for each in names)):
            continue
        last, exported = files[names[-1]], submission.exported_as[names[-1]]
        for name in [] if is_header else names:
            del files[name]
        files[plain], submission.exported_as[plain] = last, exported


def by_student(files: Files) -> list[Submission]:
    found: dict[str, Submission] = {}
    from_canvas = set()
    folders = {name.parts[0] for name in files if name.parts[1:]}
    for name in oldest_first(files):
        first, *rest = name.parts
        if first.startswith(NOT_STUDENTS):
            continue
        export = MOODLE.fullmatch(first)
        if not export and first not in folders:  # Canvas exports only files
            export = CANVAS.fullmatch(first)
        if export:
            key = f"{export['student']}/{export['id']}"
            own = found.setdefault(key, Submission(export["student"] or export["id"], export["id"]))
            file = PurePosixPath(export["file"], *rest)
            own.files.pop(file, None)  # so that the order stays that of the versions
            own.files[file], own.exported_as[file] = files[name], name
            if export.re is CANVAS:
                from_canvas.add(key)
        else:
            student = re.sub(r"(?i)\.(c|cc|cpp|cxx|zip)$", "", first)
            found.setdefault(first, Submission(student)).files[name] = files[name]
    for key in from_canvas:
        keep_last_versions(found[key])
    return sorted(found.values(), key=lambda each: (each.student, each.id))
