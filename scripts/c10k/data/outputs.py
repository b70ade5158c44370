"""Writing a file that the user names: never over one that c10k did not write, or that was edited.

What c10k has written is known by its digest, which is kept in the user's folder for state.
"""
import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from ..errors import UsageError
from . import folder

MAX_BYTES = 64 << 20  # more than c10k writes into one


def note_of(content: bytes) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "c10k/written", hashlib.sha256(content).hexdigest()[:32])


def check(path: Path, is_made_to_be_replaced: Callable[[bytes], bool] = lambda _: False) -> None:
    """Call it before the work. /dev/stdout and the like are no files of anybody's."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Give the name of a file.")
    if not path.is_file() or path.absolute().parts[1] in ("dev", "proc") and path.is_symlink():
        return
    with path.open("rb") as file:
        content = file.read(MAX_BYTES)
    if content and not os.path.exists(note_of(content)) and not is_made_to_be_replaced(content):
        raise UsageError(f"{path} would be lost: c10k did not write it, or it has been edited. "
                         "Choose another name, or move it away.")


def write(path: Path, text: str | bytes,
          is_made_to_be_replaced: Callable[[bytes], bool] = lambda _: False) -> None:
    content = text.encode(errors="replace") if isinstance(text, str) else text
    check(path, is_made_to_be_replaced)
    with folder.writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            folder.replace(path, content)
    with contextlib.suppress(OSError):  # the next run will then ask for another name
        note_of(content).parent.mkdir(parents=True, exist_ok=True)
        note_of(content).touch()
