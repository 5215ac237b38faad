"""What a typed unit may mean. pint is handed single names only, since it would evaluate 9**9**9."""

import re
import threading
import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import islice, product
from typing import Any

from core.plugin.tool_context import ToolError

_DEGREES = {
    "degC": "c celsius celcius centigrade",
    "degF": "f fahrenheit farenheit",
    "kelvin": "k kelvin kelvins",
    "degR": "r rankine",
}
# Everyday meanings, which outrank pint's: to it "mb" is a millibarn and "gr" a grain.
_EVERYDAY = {
    **{word: unit for unit, words in _DEGREES.items() for word in words.split()},
    **dict.fromkeys(("'", "′", "’"), "foot"),
    **dict.fromkeys(('"', "′′", "”", "''", "ins"), "inch"),
    **dict.fromkeys(("kph", "kmh", "kmph"), "kilometer_per_hour"),
    **dict.fromkeys(("barrel", "bbl"), "oil_barrel"),
    **dict.fromkeys(("tbs", "tbl", "tblsp"), "tablespoon"),
    **{f"{size[0]}b": f"{size}byte" for size in ("kilo", "mega", "giga", "tera", "peta")},
    **{f"{size[0]}ib": f"{size}byte" for size in ("kibi", "mebi", "gibi", "tebi", "pebi")},
    "kilo": "kilogram", "gm": "gram", "gr": "gram", "mcg": "microgram", "ltr": "liter",
    "ml": "milliliter", "mo": "month", "wk": "week", "meg": "megabyte", "gig": "gigabyte",
    "mb": "megabyte millibar", "nm": "nanometer nautical_mile", "oz": "ounce fluid_ounce",
    "ounce": "ounce fluid_ounce", "c": "degC cup", "m": "meter minute", "pt": "pint point",
    "lb": "pound force_pound", "pound": "pound force_pound", "t": "metric_ton teaspoon",
    "kwh": "kilowatt_hour", "mwh": "megawatt_hour", "mah": "milliampere_hour", "bhp": "horsepower",
    "ps": "metric_horsepower picosecond", "h": "hour", "s": "second", "g": "gram gravity",
    "acre": "international_acre", "rpm": "revolutions_per_minute per_minute", "deg": "degree",
    "degree": "degree", "st": "stone", "mt": "metric_ton", "mhz": "megahertz", "ghz": "gigahertz",
    "mpa": "megapascal", "mj": "megajoule", "kt": "knot kilometric_ton", "kn": "knot kilonewton",
    "imperial_ton": "long_ton",
}  # fmt: skip
_BY_CASE = {
    "Cal": "kilocalorie", "Calories": "kilocalorie", "B": "byte", "b": "bit",
    "Kb": "kilobit", "Mb": "megabit", "Gb": "gigabit", "Tb": "terabit", "NM": "nautical_mile",
    "T": "metric_ton tablespoon", "mWh": "milliwatt_hour", "mHz": "millihertz",
    "mPa": "millipascal", "mJ": "millijoule", "Mt": "megametric_ton", "mT": "millitesla",
}  # fmt: skip
_SPELLINGS = [
    (r"^(?:°|deg(?:rees?|s)?\.?)[ _]*(?=[cfk]|r$|rankine)", ""),
    (r"\bmpg\b", "mile/gallon"),
    (r"\bkm?pl\b", "km/l"),
    (r"\bfl\.?[ _]?(?:oz|ounce)s?\b", "fluid ounce"),
    (r"\b([kmgt]?)(?-i:Bps)\b", r"\1B/s"),
    (r"\b([kmgt])bps\b", lambda found: f"{found[1].upper()}b/s"),
    (r"\bbps\b", "bit/s"),
    (r"\bfps\b", "ft/s"),
    (r"(?-i:\bNm\b)", "newton meter"),
    (r"^(.+/)(\w+) \(?(uk|us|imp|imperial)\)?$", r"\1\3 \2"),
    (r"^(uk|us|imp|imperial) (.+/)", r"\2\1 "),
    (r"^(.+) \((uk|us|imp|imperial|metric)\)$", r"\2 \1"),
    (r"\b(?:uk|imp|british)\b\.?", "imperial"),
    (r"\bu\.?s\b\.? ", ""),
    (r"[ _](?:per|an?)[ _]", "/"),
    (r"\b(?:square|sq\.?)[ _]?([a-z]+)", r"\1^2"),
    (r"\b(?:cubic[ _]?|cu\.? )([a-z]+)", r"\1^3"),
    (r" squared\b", "^2"),
    (r" cubed\b", "^3"),
    (r" ?\*\* ?", "^"),
    (r"−", "-"),
    (r"\.|\(s\)", ""),
]
_FACTOR = re.compile(r"""(100 ?)?([^\d^/]+?|\w*H2O)(?:\^?(-?[1-4]))?""")
_DEFINITIONS = (
    "metric_cup = 250 * milliliter",
    "mach = 340.29 * meter / second",
    "international_acre = 43560 * foot ** 2",  # pint's is the survey acre, retired in 2023
    "per_minute = 1 / minute",
)
_KINDS = {
    "length": "m", "mass": "kg", "time": "s", "temperature": "K", "area": "m**2", "volume": "l",
    "speed": "m/s", "energy": "J", "power": "W", "pressure": "Pa", "force": "N", "data": "bit",
    "data rate": "bit/s", "angle": "rad", "fuel economy": "km/l",
}  # fmt: skip
# Units that differ from place to place: the answer says which was meant.
_NOTES = {
    **{unit: f"US {unit}s" for unit in ("gallon", "quart", "pint", "cup", "ton")},
    "fluid_ounce": "US fluid ounces",
    "calorie": "small calories; a food Calorie is a kcal",
    "oil_barrel": "oil barrels of 42 US gallons",
    "month": "average months",
}

_lock = threading.Lock()


@dataclass(frozen=True)
class Reading:
    unit: Any
    scale: float  # 0.01 for "per 100 km"
    kind: str
    note: str


@cache
def _load() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    for definition in _DEFINITIONS:
        registry.define(definition)
    return registry


def _registry() -> Any:
    with _lock:  # Units of two registries don't mix, so parallel first calls must share one.
        return _load()


def quantity(amount: float, unit: Any) -> Any:
    return _registry().Quantity(amount, unit)


def readings(typed: str) -> list[Reading]:
    """What the text may mean, likeliest first."""
    text = " ".join(unicodedata.normalize("NFKC", typed.replace("º", "°")).split())
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)  # type: ignore[call-overload]
    factors = [
        factor
        for position, side in enumerate(text.split("/"))
        for factor in _factors(side.strip(), -1 if position else 1)
    ]
    if not all(factors):
        raise ToolError(f"Unknown unit {typed!r}. Try its full name, such as kilometer.")
    return [_reading(choice) for choice in islice(product(*factors), 16)]


_Factor = tuple[str, int, float]  # pint's name, its exponent and a scale


def _factors(text: str, sign: int) -> list[list[_Factor]]:
    """The meanings of each unit in a product. "light year" is one unit, and "newton meter" two."""
    whole = _meanings(text, sign)
    return (
        [whole] if whole else [_meanings(word, sign) for word in re.split(r"[ *·]+|-(?=\D)", text)]
    )


def _meanings(text: str, sign: int) -> list[_Factor]:
    found = _FACTOR.fullmatch(text)
    if not found:
        return []
    exponent = sign * int(found[3] or 1)
    return [(name, exponent, 100.0**sign if found[1] else 1.0) for name in _names(found[2])]


def _names(word: str) -> list[str]:
    word = re.sub("[ -]", "_", word.strip())
    lower = word.lower()
    everyday = _BY_CASE.get(word) or _EVERYDAY.get(lower)
    if not everyday and len(lower) > 2:
        everyday = _EVERYDAY.get(lower.removesuffix("s"))
    symbol = {"°": "degree", "%": "percent"}.get(word, word)
    # Capitals in "KM" or "Miles" mean nothing, but those in "MW" or "MJ" do.
    shouted = word.isupper() and not re.fullmatch("[MG][WJVN]|[A-Z]", word)
    spellings = (lower, symbol) if shouted else (symbol, lower)
    names = everyday.split() if everyday else []
    for spelling in spellings:
        names += _known_to_pint(spelling, case_sensitive=True)
    names += _known_to_pint(lower, case_sensitive=False)
    if not names and lower.endswith("s"):  # kgs
        names = _known_to_pint(lower[:-1], case_sensitive=True)
    return list(dict.fromkeys(names))


def _known_to_pint(spelling: str, case_sensitive: bool) -> list[str]:
    """A unit's own symbol hides any prefixed one, or "min" would be a milli-inch next to "m"."""
    parsed = _registry().parse_unit_name(spelling, case_sensitive=case_sensitive)
    plain = [name for prefix, name, _ in parsed if not prefix]
    return plain or [prefix + name for prefix, name, _ in parsed if "degree_" not in name]


def _reading(factors: tuple[_Factor, ...]) -> Reading:
    registry = _registry()
    unit, scale = registry.Unit(""), 1.0
    for name, exponent, factor_scale in factors:
        # In a rate such as °C per hour, a degree is a difference and has no offset.
        is_difference = (len(factors) > 1 or exponent != 1) and f"delta_{name}" in registry
        unit *= registry.Unit(f"delta_{name}" if is_difference else name) ** exponent
        scale *= factor_scale
    notes = [_NOTES[name] for name, _, _ in factors if name in _NOTES]
    return Reading(unit, scale, _kind(unit), ", ".join(notes))


def _kind(unit: Any) -> str:
    """By root units, because to pint bytes, angles and percentages are all alike dimensionless."""
    root = _registry().get_root_units(unit)[1]
    for kind, example in _KINDS.items():
        if root == _registry().get_root_units(example)[1]:
            return kind
    return str(root)
