"""c10k exercise --autograder: the zip file that Gradescope takes. It has the grader's source, which
its setup.sh builds, and no solution."""
import io
import stat
import zipfile
from pathlib import Path

from .. import layout
from ..data import outputs
from ..errors import UsageError
from ..report.screen import terminal
from . import exercises

SCRIPTS = exercises.FOLDER / "autograder"
GRADER = ["scripts/c10k/**/*.py", "lib/**/*.[ch]", "servers/common/*.[ch]", "tools/check/*.[ch]",
          "tools/supervise/*.[ch]", "tools/watch/*.c", "teaching/exercises/*.ini"]


def add(archive: zipfile.ZipFile, name: str, content: bytes, mode: int) -> None:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFREG | mode) << 16
    archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def write(name: str, path: Path) -> int:
    exercise = exercises.find(name)
    if path.suffix.lower() != ".zip":
        raise UsageError(f"Gradescope takes a zip file, and {path} does not end in .zip.")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for script in sorted(filter(Path.is_file, SCRIPTS.iterdir())):
            text = script.read_text().replace("@EXERCISE@", exercise.name)
            add(archive, script.name, text.replace("@VERSION@", layout.version).encode(), 0o755)
        for file in sorted(file for pattern in GRADER for file in layout.DATA.glob(pattern)):
            add(archive, f"c10k/{file.relative_to(layout.DATA)}", file.read_bytes(), 0o644)
    outputs.write(path, content.getvalue())
    terminal.unbroken(f"Autograder: {path}")
    terminal.say(f"Upload it to a programming assignment of {exercise.max_score} points. Students "
                 "hand in server.c.")
    terminal.say("It has been tried in a container with Gradescope's default limits, and not on "
                 "Gradescope itself. So first hand in a right answer yourself.")
    return 0
