"""The temporary folder in which a server with `files` runs."""
import os
import pwd
import re
import shutil
import tempfile
import threading
from functools import cache
from pathlib import Path

from .. import scratch
from ..data.server import Program
from ..values import variables
from .process import TrialError, run_helper

PREPARE_TIMEOUT_S = 600
BUILDING = threading.Lock()

Files = tuple[tuple[str, str], ...]  # names and texts


def fill(text: str, values: dict[str, object]) -> str:
    """Only our own names are replaced, so the braces of a configuration file survive."""
    return re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), text)


def write(files: Files, folder: Path) -> None:
    for name, text in files:
        (folder / name).write_text(text, "utf-8", "surrogateescape")


def run_prepare(command: tuple[str, ...], install: str, folder: Path) -> None:
    worked, output = run_helper(list(map(variables.filled, command)), folder, PREPARE_TIMEOUT_S)
    if not worked:
        raise TrialError("unsupported" if install else "failed",
                         f"{Path(command[0]).name} failed to prepare it. {install}".strip(), output)


@cache
def built_once(files: Files, command: tuple[str, ...],
               install: str) -> "tempfile.TemporaryDirectory[str]":
    """It is kept until c10k ends, since a compiler takes longer than many trials."""
    built = scratch.folder()
    write(files, Path(built.name))
    run_prepare(command, install, Path(built.name))
    return built


def hand_to_nobody(folder: Path) -> list[str]:
    if os.geteuid() != 0:
        return []
    user = pwd.getpwnam("nobody")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    return ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]


def prepare(program: Program, folder: Path, values: dict[str, object]) -> list[str]:
    """Returns what runs a command there as an ordinary user, if we are not one."""
    originals = tuple((Path(name).name, (program.folder / name).read_text(
        encoding="utf-8-sig", errors="surrogateescape")) for name in program.files)
    filled = tuple((name, fill(text, values)) for name, text in originals)
    command = tuple(program.prepare)
    if command and filled == originals:
        with BUILDING:
            built = built_once(originals, command, program.install)
        shutil.copytree(built.name, folder, symlinks=True, dirs_exist_ok=True)
    else:
        write(filled, folder)
        if command:
            run_prepare(command, program.install, folder)
    return hand_to_nobody(folder)
