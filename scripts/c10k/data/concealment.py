"""The form in which an experiment and a command line are stored. values/secrets.py has the rules.

Folders of earlier releases hold more, and are read in this form too.
"""
import contextlib
import dataclasses
import re
import shlex
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ..values import secrets
from . import options
from .environment import Environment
from .experiments import LoadExperiment
from .server import Listening
from .traffic import Workload

T = TypeVar("T")
BY_FLAG = {flag: row for kind in (LoadExperiment, Workload, Listening) for row in options.rows(kind)
           for flag in (row.flag, row.option.letter) if flag and not row.is_switch}


def each_of(value: str | list[str], conceal: Callable[[str], str]) -> str | list[str]:
    return list(map(conceal, value)) if isinstance(value, list) else conceal(value)


def concealed(stored: T) -> T:
    """With every option that is part of a request put through its row's `conceal`."""
    if isinstance(stored, list):
        return cast(T, [concealed(each) for each in stored])
    if not dataclasses.is_dataclass(stored):
        return stored
    kind: type = type(stored)
    values: dict[str, Any] = {field.name: concealed(getattr(stored, field.name))
                              for field in dataclasses.fields(stored)}
    for row in options.rows(kind):
        if row.option.conceal:
            values[row.field] = each_of(values[row.field], row.option.conceal)
    return dataclasses.replace(stored, **values)


def in_value(flag: str, text: str) -> str:
    """Any other word is a name, a number or a server: NAME=COMMAND, or a URL."""
    if row := BY_FLAG.get(flag):
        return "\n".join(map(row.option.conceal or str, text.split("\n")))
    name, equals, command = ("", "", text) if re.match(r"\w+://", text) else text.partition("=")
    with contextlib.suppress(ValueError):
        return name + equals + " ".join(secrets.in_command(shlex.split(command)))
    return name + equals + secrets.mark(command)


def command_line(words: list[str]) -> str:
    """One of c10k's own."""
    shown = []
    for before, word in zip(["", *words], words):
        if joined := re.fullmatch(r"(?s)(-[A-Z]=?|--[\w-]+=)([^=].*)", word):
            shown.append(joined[1] + in_value(joined[1].rstrip("="), joined[2]))
        else:
            shown.append(in_value(before, word))
    return shlex.join(shown)


def in_text(command: str) -> str:
    try:
        return command_line(shlex.split(command))
    except ValueError:
        return secrets.mark(command)


def in_environment(environment: Environment) -> Environment:
    lesson = environment.lesson
    return dataclasses.replace(
        environment, experiments=[concealed(each).as_stored() for each in environment.experiments],
        command=in_text(environment.command),
        rerun={name: in_text(text) for name, text in environment.rerun.items()},
        versions={name: line and secrets.in_version(line)
                  for name, line in environment.versions.items()},
        lesson=lesson and dataclasses.replace(lesson,
                                              try_command=secrets.in_command(lesson.try_command)))
