"""The replays that the notes show, and the figures that their questions take from them."""
import json

from ... import layout
from ...data import typed
from .steps import Replay


def load(name: str) -> Replay:
    """`name` is a listing's and a scene's, with a space between."""
    path = layout.DATA / f"results/reference/replays/{name.replace(' ', '-')}.json"
    return typed.load(list[Replay], json.loads(path.read_text()))[0]


def figures(replay: Replay) -> dict[str, int]:
    """By the names that an answer has in braces."""
    steps = replay.steps
    found = {"threads": len(steps[-1].threads),
             "unread_at_end": sum(each.unread for each in steps[-1].sockets),
             "most_unsent": max(each.unsent for step in steps for each in step.sockets),
             "unanswered": sum(not each.received for each in steps[-1].clients),
             "eagain": sum(step.call.endswith("EAGAIN") for step in steps),
             "unread_asleep": max(sum(each.unread for each in step.sockets) for step in steps
                                  if step.actor == "scene")}
    for name in {step.returned for step in steps}:
        found[name] = sum(step.returned == name for step in steps)
    return found | {f"read_by_{each.name}": each.received for each in steps[-1].clients}


def filled(sentence: str, replay: Replay) -> str:
    return sentence.format_map({name: f"{value:,}" for name, value in figures(replay).items()})
