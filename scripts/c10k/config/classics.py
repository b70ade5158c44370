"""The classics' files: experiments with a published result and claims about it."""
import csv
import dataclasses

from .. import layout
from ..data.environment import Classic, PublishedSeries
from ..data.experiments import Experiment
from ..errors import UsageError
from ..values import quantities
from ..values.words import normal, suggest
from . import claims, experiment_file, ini

FOLDER = layout.DATA / "experiments/classics"
NAMES = ["kerrisk", "kegel", "libevent", "libenzi", "lemon", "gammo", "seda", "webfaction",
         "cloudflare", "loom"]


def published(name: str, classic: ini.Section) -> list[PublishedSeries]:
    """In our units, and on our axis."""
    file = FOLDER / f"{name}.csv"
    if not file.exists():
        return []
    scale = quantities.parse(classic.text("scale", "1"), quantities.COUNT, "")
    offset = int(classic.text("x_offset", "0"))
    found = []
    for row in csv.DictReader(line for line in file.read_text().splitlines() if line[0] != "#"):
        experiment, model, label = row.pop("experiment"), row.pop("model"), row.pop("label")
        points = [(int(x) + offset, float(y) * scale) for x, y in row.items() if y]
        found.append(PublishedSeries(experiment, model, label, points))
    return found


def definition(name: str, parts: list[str]) -> Classic:
    sections = ini.read(FOLDER / f"{name}.ini")
    classic = sections["classic"]
    return Classic(name, parts, classic.text("credit"),
                   classic.read("differences", lambda text: text.strip().splitlines()),
                   claims.read(sections, name), published(name, classic))


def load(names: list[str], overrides: experiment_file.Overrides
         ) -> tuple[list[Experiment], list[Classic]]:
    chosen, definitions = [], []
    for name in dict.fromkeys(map(normal, names or NAMES)):
        if name not in NAMES:
            raise UsageError(f"there is no classic called '{name}'. {suggest(name, NAMES)}")
        parts = experiment_file.load([str(FOLDER / f"{name}.ini")], overrides)
        definitions.append(definition(name, [part.name for part in parts]))
        chosen += [dataclasses.replace(part, rerun=overrides.command("reproduce", name))
                   for part in parts]
    return chosen, definitions
