"""JSON to dataclasses and back. A value is checked once, here, when its file is read."""
import dataclasses
import itertools
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, NewType, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")
Loader = Callable[[Any], Any]
Signed = NewType("Signed", int)  # such as what a system call returns
MAX_NUMBER = 1e18


class Wrong(Exception):
    """A value that is not of its type. The arguments are the fields that lead to it."""


class Rows:
    """Rows of whole numbers. Most of a file is such, and lists would take eight times the room."""
    width = 0

    def __init__(self, rows: Sequence[Sequence[int]] = ()) -> None:
        try:
            self.numbers = array("Q", itertools.chain.from_iterable(rows))
        except (TypeError, OverflowError):
            raise Wrong from None
        if set(map(len, rows)) - {self.width} or max(self.numbers, default=0) >= MAX_NUMBER:
            raise Wrong

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return zip(*(self.numbers[column::self.width] for column in range(self.width)))

    def __len__(self) -> int:
        return len(self.numbers) // self.width

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rows) and self.numbers == other.numbers


def optional(default: Any = None, name: str = "") -> Any:
    """A field that is left out of the file while it has its default. `name` is its key there."""
    metadata = {"optional": default}
    if name:
        metadata["name"] = name
    if isinstance(default, (list, dict)):
        return dataclasses.field(default_factory=type(default), metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def part(kind: Callable[[], T]) -> T:
    """A field whose own fields stand beside its owner's in the file."""
    return dataclasses.field(default_factory=kind, metadata={"part": True})


def checked(kind: type, value: Any) -> Any:
    if not isinstance(value, kind):
        raise Wrong
    return value


def load_float(value: Any) -> float:
    """JSON writes 2.0 as 2. Nothing that we measure is negative or infinite."""
    if type(value) not in (float, int) or not 0 <= value < MAX_NUMBER:
        raise Wrong
    return float(value)


def load_int(value: Any) -> int:
    if type(value) is not int or not 0 <= value < MAX_NUMBER:
        raise Wrong
    return value


def load_signed(value: Any) -> int:
    """Other people's files may have it in quotes."""
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        raise Wrong from None


LOADERS: dict[Any, Loader] = {
    int: load_int, float: load_float, Signed: load_signed, Any: lambda value: value,
    str: lambda value: checked(str, value), bool: lambda value: checked(bool, value),
    Path: lambda value: Path(checked(str, value))}


def has_kinds(base: type[T], choose: Callable[[dict[str, Any]], type[T]]) -> None:
    """Wherever a `base` is read, `choose` tells from its fields which subclass it is."""
    LOADERS[base] = lambda value: load_fields(choose(checked(dict, value)), value)


@cache
def fields_of(kind: type) -> list[tuple[str, str, Loader, bool]]:
    """Each one's name, its key, its loader and whether it is needed. A part has no key."""
    hints = get_type_hints(kind)
    return [(each.name, "" if "part" in each.metadata else each.metadata.get("name", each.name),
             loader_for(hints[each.name]), each.default is each.default_factory)
            for each in dataclasses.fields(kind)]


def load_fields(kind: type, value: Any) -> Any:
    given, loaded = checked(dict, value), {}
    for name, key, loader, is_needed in fields_of(kind):
        try:
            if key in given or not key:
                loaded[name] = loader(given[key] if key else given)
            elif is_needed:
                raise Wrong
        except Wrong as wrong:
            raise Wrong(key, *wrong.args) from None
    return kind(**loaded)


def load_choice(choices: tuple[str, ...], value: Any) -> Any:
    if value not in choices:
        raise Wrong
    return value


def load_tuple(loaders: list[Loader], value: Any) -> tuple[Any, ...]:
    if len(checked(list, value)) != len(loaders):
        raise Wrong
    return tuple(loader(each) for loader, each in zip(loaders, value))


def loader_for(kind: Any) -> Loader:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in LOADERS:
        return LOADERS[kind]
    if origin is Literal:
        return lambda value: load_choice(arguments, value)
    if not origin and issubclass(kind, Rows):
        return lambda value: kind(checked(list, value))
    if not origin:
        return lambda value: load_fields(kind, value)
    inner = [loader_for(each) for each in arguments if each not in (NoneType, ...)]
    if origin in (Union, UnionType):
        [only] = inner
        return lambda value: None if value is None else only(value)
    if origin is dict:
        return lambda value: {key: inner[1](each) for key, each in checked(dict, value).items()}
    if origin is list or ... in arguments:
        make = list if origin is list else tuple
        return lambda value: make(map(inner[0], checked(list, value)))
    return lambda value: load_tuple(inner, value)


def load(kind: type[T], value: Any) -> T:
    """Raises ValueError, which names the field."""
    try:
        loaded: T = loader_for(kind)(value)
        return loaded
    except Wrong as wrong:
        where = ".".join(filter(None, wrong.args)) or "it"
        raise ValueError(f"{where} has a wrong or incomplete value") from None


def dump_fields(value: Any) -> dict[str, Any]:
    dumped: dict[str, Any] = {}
    for field in dataclasses.fields(value):
        own = getattr(value, field.name)
        if "part" in field.metadata:
            dumped |= dump_fields(own)
        elif "optional" not in field.metadata or own != field.metadata["optional"]:
            dumped[field.metadata.get("name", field.name)] = dump(own)
    return dumped


def dump(value: Any) -> Any:
    """What json.dumps takes."""
    if dataclasses.is_dataclass(value):
        return dump_fields(value)
    if isinstance(value, dict):
        return {key: dump(each) for key, each in value.items()}
    if isinstance(value, (list, tuple, Rows)):
        return [dump(each) for each in value]
    return str(value) if isinstance(value, Path) else value
