"""Where a user's server has its code, as far as its command shows. python -m app shows none."""
import re
import shutil
from pathlib import Path

from ..data.server import Server
from . import fingerprint

SHELLS = ("sh", "bash", "dash", "zsh")
START_BYTES = 1 << 16


def start_of(path: Path) -> str:
    try:
        with path.open(errors="replace") as file:
            return file.read(START_BYTES)
    except OSError:
        return ""


def is_own_binary(path: Path) -> bool:
    """An interpreter has the name of one of the system's programs, wherever it lies."""
    is_common = any(shutil.which(each.name) for each in (path, path.resolve()))
    return start_of(path).startswith("\x7fELF") and not is_common


def files(server: Server) -> list[Path]:
    """Those that the command names, or a shell's script that it starts."""
    program, named = server.program, fingerprint.program_files(server)
    wrappers = [path for path in named if re.match(r"#!.*sh\b", start_of(path))]
    if Path(program.command[0]).name in SHELLS:
        wrappers += fingerprint.named_files(server)[:1]
    named += fingerprint.files_among(map(start_of, wrappers), program.folder)
    return [path for path in named if path.suffix in fingerprint.SCRIPTS or is_own_binary(path)]


def is_seen(server: Server, is_local: bool) -> bool:
    program = server.program
    return bool(program.is_ours or program.files or is_local and files(server))


def changed(server: Server, since_s: float) -> Path | None:
    """A file that it may load, and that has no fingerprint. `since_s` is cut to a whole second."""
    known = fingerprint.program_files(server)
    for own in [] if server.program.files else files(server):
        is_script = own.suffix in fingerprint.SCRIPTS
        for path in own.parent.rglob(f"*{own.suffix}") if is_script else [own]:
            if path not in known and path.is_file() and path.stat().st_ctime > since_s + 1:
                return path
    return None
