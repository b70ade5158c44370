"""{env:NAME}, which stands for a value that is not stored."""
import os
import re

from . import secrets

VARIABLE = r"\{env:(\w+)\}"


def names_in(text: str) -> list[str]:
    return re.findall(VARIABLE, text)


def value_of(name: str) -> str | None:
    return secrets.values.get(name, os.environ.get(name))


def filled(text: str) -> str:
    return re.sub(VARIABLE, lambda match: value_of(match[1]) or "", text)


def check_set(text: str) -> None:
    for name in names_in(text):
        if value_of(name) is None and name.startswith(secrets.PREFIX):
            raise ValueError(f"{{env:{name}}} stands for what c10k did not store. Type that in "
                             "its place")
        if value_of(name) is None:
            raise ValueError(f"{{env:{name}}} has no value. Export {name}")


def digests(text: str) -> dict[str, str]:
    """Of the user's own variables. The names that c10k gives hold theirs."""
    return {name: secrets.digest(os.environ[name])[:secrets.DIGITS]
            for name in sorted(names_in(text)) if name in os.environ}
