"""Numbers and lists as people type them, and as people like to read them."""
import math
import re

COUNT = {"": 1.0, "k": 1e3, "m": 1e6}
BYTES = {prefix + suffix: 1024.0 ** power for power, prefix in enumerate(["", "k", "m", "g"])
         for suffix in ("", "b", "ib")}
SECONDS = {"": 1.0, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0}
GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+"


def parse(text: str, units: dict[str, float], example: str) -> float:
    match = re.fullmatch(rf"({GROUPED}|\d{{1,18}}|(?=\.))(\.\d+)? *([a-z%]*)", text.strip().lower())
    if not match or match[3] not in units:
        raise ValueError(f"'{text}' is not a value like {example}")
    if units is COUNT and not match[3] and re.fullmatch(r"[1-9]\d*\.000", match[0]):
        raise ValueError(f"'{text}' may or may not mean thousands; write it without the dot")
    return float(match[1].replace(",", "") + (match[2] or "")) * units[match[3]]


def within(value: float, least: float, most: float, text: str, unit: str = "") -> float:
    if not least <= value <= most:
        raise ValueError(f"'{text}' is out of range; give {least:,g}{unit} to {most:,.0f}{unit}")
    return value


def count(text: str, least: int, most: int, units: dict[str, float] = COUNT) -> int:
    value = within(parse(text, units, "100 or 10k"), least, most, text)
    if abs(value - round(value)) > 1e-6:
        raise ValueError(f"'{text}' is not a whole number")
    return round(value)


def seconds(text: str, least: float = 0.001) -> float:
    return round(within(parse(text, SECONDS, "500ms or 1.5s"), least, 3600, text, " s"), 6)


def percent(text: str, most: float = 100) -> float:
    return within(parse(text, {"%": 1.0}, "10%"), 0.0001, most, text, "%")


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
        items += re.split(r",(?!0\d\d\b)", token)  # no number starts with a zero
    return [item for item in items if item]


def brief(value: float) -> str:
    """Three significant digits, never with an exponent."""
    if value == 0:
        return "0"
    text = f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def show(value: float, unit: str) -> str:
    steps = {"us": (1000, ["µs", "ms", "s"]), "bytes": (1024, ["B", "KiB", "MiB", "GiB", "TiB"])}
    if unit not in steps:
        return brief(value) + unit
    step, names = steps[unit]
    power = 0
    while power < len(names) - 1 and value >= step ** (power + 1):
        power += 1
    return f"{brief(value / step ** power)} {names[power]}"


def printable(text: object) -> str:
    """One line with no control characters, whoever wrote it."""
    return "".join(char if char.isprintable() else " " for char in str(text))


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60] or "x"
