"""A run's folder: locking it, appending to it safely, and reading it back."""
import contextlib
import fcntl
import io
import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ..errors import OutputError, UsageError
from ..text import slug
from . import concealment, typed
from .environment import Environment
from .record import SCHEMA, Record

MAX_MIB = {"environment.json": 16, "trials.jsonl": 256}


@dataclass
class Versioned:
    schema: int


def fresh_path(name: str) -> Path:
    stem = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{slug(name)}"
    number, path = 1, Path("results", stem)
    while True:
        with writing(path), contextlib.suppress(FileExistsError):
            path.mkdir(parents=True)
            return path
        number += 1
        path = Path("results", f"{stem}-{number}")


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """The kernel drops the lock when we die, so a killed run leaves none behind."""
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"another run is writing to {path}. Choose another --out.") from None
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def locked_empty(path: Path) -> Iterator[None]:
    with locked(path):
        if any(path.iterdir()):
            raise UsageError(f"{path} is not empty. Choose another --out.")
        yield


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """A write that fails does not know its file's name."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}.") from None


def replace(path: Path, content: bytes) -> None:
    """Write whole or not at all, and never through a link that came with the folder."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with writing(path):
            with open(draft, "xb") as file:
                file.write(content)
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_environment(path: Path, environment: Environment) -> None:
    text = json.dumps(typed.dump(concealment.in_environment(environment)), indent=1) + "\n"
    replace(path / "environment.json", text.encode())


def append(path: Path, records: list[Record]) -> None:
    """All of them or, if the disk fills, none."""
    lines = (typed.dump(record) | {"server_output": None} for record in records)
    unwritten = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in lines).encode()
    with writing(path / "trials.jsonl"), open(path / "trials.jsonl", "ab", buffering=0) as file:
        size = file.tell()
        try:
            while unwritten:
                unwritten = unwritten[file.write(unwritten):]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            raise


def opened(file: Path) -> BinaryIO:
    if file.stat().st_size > MAX_MIB[file.name] << 20:
        raise UsageError(f"{file} is over {MAX_MIB[file.name]} MiB, which is the most that c10k "
                         "reads. Restore it from a copy, or split the run.")
    return file.open("rb")


def read_environment(path: Path) -> Environment:
    file = path / "environment.json"
    if not file.is_file():
        raise UsageError(f"{path} has no environment.json. Give the folder that a run wrote.")
    try:
        with opened(file) as stream:
            fields = json.load(stream)
        if typed.load(Versioned, fields).schema > SCHEMA:
            raise UsageError(f"{path} was written by a newer c10k. Upgrade to open it.")
        return concealment.in_environment(typed.load(Environment, fields))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is damaged: {error}. Restore it from a copy.") from None


def read_record(line: bytes) -> Record:
    record = typed.load(Record, json.loads(line))
    if record.schema > SCHEMA:
        raise ValueError("its schema is that of a newer c10k")
    return record


def read_trials(path: Path) -> tuple[list[Record], bytes]:
    """The whole lines, and the half-written last one if there is one."""
    file, records = path / "trials.jsonl", []
    with opened(file) if file.is_file() else io.BytesIO() as stream:
        for number, text in enumerate(stream, 1):
            try:
                if text.strip():
                    records.append(read_record(text))
            except (ValueError, RecursionError) as error:
                is_last = not stream.read().strip()
                if is_last and isinstance(error, (json.JSONDecodeError, UnicodeError)):
                    return records, text.rstrip()
                raise UsageError(f"{file}, line {number}: {error}. Restore the file from a copy, "
                                 "or delete the line.") from None
    return records, b""


def repair_last_line(path: Path) -> None:
    """Before appending: set a half-written line aside, and end the last whole one."""
    file, torn = path / "trials.jsonl", read_trials(path)[1]
    content = file.read_bytes() if file.is_file() else b""
    if torn:
        replace(path / "trials.torn", torn)
        content = content[:content.rindex(torn)]
    replace(file, content.rstrip() + b"\n" if content.strip() else b"")
