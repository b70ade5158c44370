"""Numbers and lists as people type them. tests/quantities.tsv holds this and lib/cli/quantity.c to
the same spellings."""
import re
import warnings
from collections.abc import Callable

from ..errors import Ambiguous
from ..text import listing
from . import bounds

COUNT = {"": 1.0, "k": 1e3, "m": 1e6}
BYTES = {prefix + suffix: 1024.0 ** power for power, prefix in enumerate(["", "k", "m", "g"])
         for suffix in ("", "b", "ib") if prefix or suffix != "ib"}
SECONDS = {"": 1.0, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0}
PERIODS = {"": 1, "/s": 1, "/m": 60, "/min": 60, "/h": 3600}
GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+"


def parse(text: str, units: dict[str, float], example: str) -> float:
    match = re.fullmatch(r"([1-9]\d{0,17}(?:,\d{3}){1,5}|\d{1,18}|(?=\.))(\.\d+)? *([a-z%]*)",
                         text.strip().lower())
    if not match or match[3] not in units:
        raise ValueError(f"'{text}' is not a value like {example}")
    if units is COUNT and not match[3] and re.fullmatch(r"[1-9]\d*\.000", match[0]):
        raise ValueError(f"'{text}' may or may not mean thousands; write it without the dot")
    return float(match[1].replace(",", "") + (match[2] or "")) * units[match[3]]


def within(value: float, low: float, high: float, text: str, unit: str = "") -> float:
    if not low <= value <= high:
        raise ValueError(f"'{text}' is out of range; give {low:,g}{unit} to {high:,.0f}{unit}")
    return value


def count(text: str, low: int, high: int, units: dict[str, float] = COUNT) -> int:
    value = within(parse(text, units, "100 or 10k"), low, high, text)
    if abs(value - round(value)) > 1e-6:
        raise ValueError(f"'{text}' is not a whole number")
    return round(value)


def counter(low: int, high: int, units: dict[str, float] = COUNT) -> Callable[[str], int]:
    return lambda text: count(text, low, high, units)


def speed(text: str) -> int:
    """Bytes a second."""
    if re.search(r"[KMG]b(/s)?$", text):
        raise ValueError(f"'{text}' may mean bits or bytes. Give bytes a second, such as 128K")
    return count(text.lower().removesuffix("/s"), 1, bounds.MAX_SLOW_BYTES_PER_S, BYTES)


def count_or_share(text: str) -> str:
    """Of the connections, in the form that c10k-load takes."""
    if text.endswith("%"):
        return f"{percent(text):g}%"
    return str(count(text, 1, bounds.MAX_CONNECTIONS))


def rate(text: str) -> float:
    """Requests a second."""
    number, slash, period = text.strip().partition("/")
    period_s = PERIODS.get(slash + period.lower())
    if period_s is None:
        raise ValueError(f"'{text}' is not a rate like 500, 2k/s or 5/m")
    value = parse(number, COUNT, "500, 10k, 5/m or closed") / period_s
    if number.endswith("m") and not slash:
        warnings.warn(f"A rate of {text} is read as {value:,.0f} a second. For a rate a minute, "
                      "write it like 5/m.", Ambiguous)
    return value


def ramp(text: str) -> list[float]:
    """Its two ends; empty if the rate is steady."""
    if ".." not in text:
        return []
    if "..." not in text:
        ends = [within(rate(end), 0, bounds.MAX_RATE_PER_S, end) for end in text.split("..", 1)]
        if ends[0] != ends[1]:
            return ends
    raise ValueError("a ramp has two different rates and two dots, as in 100..5000")


def seconds(text: str, low: float = 0.001, high: float = bounds.MAX_DURATION_S) -> float:
    value = parse(text, SECONDS, "500ms or 1.5s")
    return round(within(value, low, high, text, " s"), 6)


def seconds_or_zero(text: str) -> float:
    return seconds(text, 0)


def percent(text: str, high: float = 100) -> float:
    return within(parse(text, {"%": 1.0}, "10%"), 0.0001, high, text, "%")


def share(text: str) -> float:
    """5% is 0.05."""
    return within(parse(text, {"%": 1.0}, "5%"), 0, 100_000, text, "%") / 100


def words(text: str) -> list[str]:
    return [word for word in re.split(r"[\s,;]+", text) if word]


def numbers(text: str, commas_separate: bool = False) -> list[str]:
    """Split a list in which a comma may be a separator or a thousands mark."""
    text = re.sub(r"(?<=\d) +(?=[a-zA-Z%]{1,3}\b)(?!all\b)", "", text.strip(" ,;\n"))
    tokens = [token for token in re.split(r"\s*[,;]\s+|\s+,?|;", text) if token]
    items: list[str] = []
    for token in tokens:
        if re.fullmatch(GROUPED, token) and len(tokens) > 1:
            items.append(token)  # something else separates the items here
            continue
        if re.fullmatch(r"[1-9]\d{0,2},[1-9]\d\d", token) and not commas_separate:
            raise ValueError(f"'{token}' may be one number or two; write "
                             f"'{token.replace(',', '')}' or '{token.replace(',', ', ')}'")
        parts = re.split(r",(?!0\d\d\b)", token)  # no number starts with a zero
        items += parts
        if len(parts) > 1 and re.fullmatch(GROUPED, token):
            warnings.warn(f"{token} is read as {listing(parts)}. For one number, write "
                          f"{token.replace(',', '')}.", Ambiguous)
    return [item for item in items if item]
