import pytest

from core.plugin.tool_context import ToolError
from core.tools.unit_converter import unit_converter


async def convert(value, from_unit, to_unit):
    return await unit_converter.run(
        None, {"value": value, "from_unit": from_unit, "to_unit": to_unit}
    )


@pytest.mark.parametrize(
    ("value", "from_unit", "to_unit", "answer"),
    [
        (5, "km", "miles", "3.106856 miles"),
        (1, "KM", "Feet", "3280.84 Feet"),
        (100, "C", "F", "212 F"),
        (32, "°F", "°C", "0 °C"),
        (-40, "degrees Fahrenheit", "celsius", "-40 celsius"),
        (0, "degC", "kelvin", "273.15 kelvin"),
        (8, "oz", "g", "226.7962 g"),
        (8, "oz", "ml", "236.5882 ml (US fluid ounces)"),
        (1, "UK pint", "mL", "568.2613 mL"),
        ("1 1/2", "cups", "tbsp", "24 tbsp (US cups)"),
        ("1,000", "kilos", "lbs", "2204.623 lbs"),
        (60, "miles per hour", "kph", "96.56064 kph"),
        (1, "acre", "sq ft", "43560 sq ft"),
        (1, "m³", "litres", "1000 litres"),
        (30, "mpg", "L/100km", "7.840486 L/100km (US gallons)"),
        (1, "gb", "mb", "1000 mb"),
        (1, "GiB", "bytes", "1073741824 bytes"),
        (100, "Mbps", "MB/s", "12.5 MB/s"),
        (1, "MW", "mW", "1000000000 mW"),
        (1, "Nm", "ft-lb", "0.7375621 ft-lb"),
        (180, "degrees", "radians", "3.141593 radians"),
        (60, "rpm", "Hz", "1 Hz"),
        (180, "cm", "feet and inches", "5 ft 10.87 in"),
        ("5'11", "ft", "cm", "180.34 cm"),
        ("5 foot 11", "ft", "cm", "180.34 cm"),
        ("-5 ft 6 in", "ft", "in", "-66 in"),
        ("11 st 4 lb", "st", "kgs", "71.66759 kgs"),
        ("1h30m", "h", "min", "90 min"),
        (1, "T", "t", "1 t"),
        (1, "T", "tsp", "3 tsp"),
        (1, "MT", "kg", "1000 kg"),
        (1, "UK ton", "lb", "2240 lb"),
        (1, "UK fl. oz.", "ml", "28.41306 ml"),
        (1, "barrel", "l", "158.9873 l (oil barrels of 42 US gallons)"),
        (1, "NM", "km", "1.852 km"),
        (10, "kts", "km/h", "18.52 km/h"),
        (1, "KN", "N", "1000 N"),
        (1, "MBps", "Mbps", "8 Mbps"),
        (1, "Tb", "Gb", "1000 Gb"),
        (2.4, "ghz", "mhz", "2400 mhz"),
        (1, "mpa", "mPa", "1000000000 mPa"),
    ],
)
async def test_units_as_people_type_them(value, from_unit, to_unit, answer):
    assert await convert(value, from_unit, to_unit) == answer


@pytest.mark.parametrize(
    ("value", "from_unit", "to_unit", "cause"),
    [
        (1, "kg", "m", r"kg \(mass\) to m \(length\)"),
        (1, "ft", "kg", r"ft \(length\) to kg \(mass\)"),
        (1, "cup", "grams", "density"),
        (1, "byte", "degrees", "Can't convert"),
        (1, "octave", "decade^2", "Can't convert"),
        (1, "blorp", "m", "Unknown unit 'blorp'"),
        (1, "", "m", "Unknown unit"),
        (1, "USD", "EUR", "Currencies"),
        (-500, "C", "K", "absolute zero"),
        ("lots", "m", "ft", "not a usable number"),
        ("9**9**9", "m", "ft", "too large"),
        (1, "m**9**9**9", "m", "Unknown unit"),
        (1e308, "km", "nm", "too large"),
        (1, "m" * 500, "m", "too long"),
    ],
)
async def test_a_refusal_names_its_cause(value, from_unit, to_unit, cause):
    with pytest.raises(ToolError, match=cause):
        await convert(value, from_unit, to_unit)
