"""Where in a program's own source a call was made, from its debugging information."""
import re
import subprocess
from functools import cache
from pathlib import Path

from ... import layout
from ...host import process

OUR_LIBRARY = re.compile(r"/(servers/common|lib/(os|cli|protocol))/")
MAX_SOURCE_BYTES = 256 * 1024


def own_source(name: str) -> Path | None:
    """Headers and our library are passed over. An installed model was built somewhere else."""
    if OUR_LIBRARY.search(name) or Path(name).suffix.lower() not in (".c", ".cpp", ".cc", ".cxx"):
        return None
    places = [Path(name), layout.DATA / "servers" / name.rpartition("/servers/")[2]]
    return next((path for path in places
                 if path.is_file() and path.stat().st_size <= MAX_SOURCE_BYTES), None)


@cache
def of_frames(program: str, frames: tuple[int, ...]) -> list[tuple[Path, int]]:
    """The innermost first. Empty if they cannot be told."""
    if not frames or not process.locate("addr2line"):
        return []
    told = subprocess.run(["addr2line", "--inlines", "--exe", program, *map(hex, frames)],
                          capture_output=True, text=True, errors="surrogateescape").stdout
    return [(path, int(line)) for name, line in re.findall(r"^(.*):([1-9]\d*)", told, re.MULTILINE)
            if (path := own_source(name))]


def text_of(path: Path) -> list[str]:
    """Its lines as the compiler counts them."""
    return path.read_text("utf-8-sig", "replace").expandtabs(4).rstrip("\n").split("\n")
