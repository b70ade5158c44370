"""Telling that a server's program has changed, so that two programs' trials are not merged."""
import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..data.server import Server
from ..values import secrets, variables
from .process import locate

# Other files that a command names may be logs or data, which change by themselves. See others().
SCRIPTS = {".py", ".js", ".mjs", ".ts", ".jar", ".java", ".class", ".rb", ".pl", ".php", ".lua",
           ".exs", ".dll"}
SOURCES = SCRIPTS | {".sh", ".conf", ".cfg", ".ini", ".toml", ".yaml", ".yml"}
WRITTEN = {".log", ".out", ".pid", ".db", ".sqlite", ".sqlite3"}
MAX_READ_BYTES = 16 * 2**20


def named_files(server: Server) -> list[Path]:
    return files_among(map(variables.filled, server.program.command[1:]), server.program.folder)


def files_among(words: Iterable[str], folder: Path) -> list[Path]:
    found = []
    for word in words:
        for part in (word, *word.split()):  # it may be a shell's command, or --option=FILE
            path = folder / part.rpartition("=")[2].strip("();&'\"")
            if os.path.isfile(path):
                found.append(path)
    return found


def is_program(path: Path) -> bool:
    return path.suffix in SOURCES or os.access(path, os.X_OK)


def program_files(server: Server) -> list[Path]:
    """Its program, and the programs, scripts and settings that its command names."""
    program = server.program
    found = []
    if executable := locate(program.command[0], program.folder):
        found.append(Path(executable))
    found += filter(is_program, named_files(server))
    return found + [program.folder / name for name in program.files]


@cache
def digest(path: Path, _size: int, _changed_ns: int) -> bytes:
    return hashlib.sha256(path.read_bytes() if os.access(path, os.R_OK) else b"").digest()


def of(server: Server) -> str:
    files = [(path, path.stat()) for path in program_files(server) if path.is_file()]
    return hashlib.sha256(b"".join(digest(path, stat.st_size, stat.st_ctime_ns)
                                   for path, stat in files)).hexdigest()[:16]


def others(servers: list[Server]) -> dict[str, str]:
    """A digest of each other file that the commands name, by its name. It is a short one, since
    the file may hold a password."""
    digests: dict[str, bytes] = {}
    for path in sorted({path for server in servers for path in named_files(server)}):
        if not is_program(path) and path.suffix not in WRITTEN:
            stat = path.stat()
            own = (digest(path, stat.st_size, stat.st_ctime_ns) if stat.st_size < MAX_READ_BYTES
                   else str((stat.st_size, stat.st_mtime_ns)).encode())
            digests[path.name] = digests.get(path.name, b"") + own
    return {name: secrets.digest(own.hex())[:secrets.DIGITS] for name, own in digests.items()}
