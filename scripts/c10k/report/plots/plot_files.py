"""Putting the figures into a result folder, without losing a script that its owner has edited."""
import hashlib
from pathlib import Path

from ...data import folder

MARK = b"# c10k report keeps this file once it differs from: "
SAME_RUN_S = 2


def marked(script: bytes) -> bytes:
    return script + MARK + hashlib.sha256(script).hexdigest()[:16].encode() + b"\n"


def keep_if_edited(file: Path) -> bool:
    """One from an earlier release has no mark. If it is newer than its report, it gets one."""
    if file.is_symlink() or not file.is_file():
        return False
    content = file.read_bytes()
    if MARK in content:
        return content != marked(content[:content.index(MARK)])
    report = file.parents[1] / "report.html"  # which is written after the scripts
    if report.exists() and file.stat().st_mtime > report.stat().st_mtime + SAME_RUN_S:
        folder.replace(file, content + b"\n" + MARK + b"what it was\n")
        return True
    return False


def write(plots: Path, files: dict[str, bytes]) -> list[str]:
    """Returns the scripts that were kept. What was drawn from one is kept with it."""
    if plots.is_symlink():
        plots.unlink()
    plots.mkdir(exist_ok=True)
    kept = [name for name in files if name.endswith(".gp") and keep_if_edited(plots / name)]
    kept_figures = {Path(name).stem for name in kept}
    for name, content in files.items():
        file = plots / name
        if file.stem in kept_figures and file.suffix != ".csv" and file.exists():
            continue
        folder.replace(file, marked(content) if file.suffix == ".gp" else content)
    return kept
