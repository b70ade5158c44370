"""A run's folder: claiming it, appending to it safely, and reading it back."""
import contextlib
import fcntl
import itertools
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import quantities
from .errors import Refusal

SCHEMA = 1


def fresh_path(name: str) -> Path:
    stem = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{quantities.slug(name)}"
    paths = (Path("results", stem + (f"-{n}" if n > 1 else "")) for n in itertools.count(1))
    while True:
        with contextlib.suppress(FileExistsError):
            (path := next(paths)).mkdir(parents=True)
            return path


@contextlib.contextmanager
def claimed(path: Path) -> Iterator[None]:
    """The kernel drops the lock when we die, so a killed run leaves none behind."""
    path.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(f"another run is writing to {path}. Choose another --out.") from None
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def claimed_empty(path: Path) -> Iterator[None]:
    with claimed(path):
        if any(path.iterdir()):
            raise Refusal(f"{path} is not empty. Choose another --out.")
        yield


def replace(path: Path, content: bytes) -> None:
    """Write whole or not at all, and never through a link that came with the folder."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(draft, "xb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_environment(path: Path, environment: dict[str, Any]) -> None:
    replace(path / "environment.json", (json.dumps(environment, indent=1) + "\n").encode())


def append(path: Path, record: dict[str, Any]) -> None:
    """If the disk fills, the file is cut back to its last whole line."""
    line = (json.dumps(record, separators=(",", ":")) + "\n").encode()
    with open(path / "trials.jsonl", "ab", buffering=0) as file:
        size = file.tell()
        try:
            while line:
                line = line[file.write(line):]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            raise


def read_environment(path: Path) -> dict[str, Any]:
    file = path / "environment.json"
    if not file.is_file():
        raise Refusal(f"{path} has no environment.json. Give the folder that a run wrote.")
    try:
        environment: dict[str, Any] = json.loads(file.read_bytes())
        newer = environment["schema"] > SCHEMA
    except (ValueError, KeyError, TypeError) as error:
        raise Refusal(f"{file} is damaged ({error}). Restore it from a copy.") from None
    if newer:
        raise Refusal(f"{path} was written by a newer c10k. Upgrade to open it.")
    return environment


def read_trials(path: Path) -> tuple[list[dict[str, Any]], bytes]:
    """The records, and the half-written last line if there is one."""
    file = path / "trials.jsonl"
    lines = file.read_bytes().splitlines(keepends=True) if file.is_file() else []
    lines = [line for line in lines if line.strip()]
    records = []
    for number, line in enumerate(lines, 1):
        try:
            records.append(json.loads(line))
        except ValueError:
            if number == len(lines):
                return records, line
            raise Refusal(f"{file}: record {number} is damaged. Mend or delete it.") from None
    return records, b""


def mend_tail(path: Path) -> None:
    """Before appending: set a half-written line aside, and end the last whole one."""
    file, torn = path / "trials.jsonl", read_trials(path)[1]
    content = file.read_bytes() if file.is_file() else b""
    if torn:
        replace(path / "trials.torn", torn)
        content = content[:content.rindex(torn)]
    replace(file, content.rstrip() + b"\n" if content.strip() else b"")
