from importlib.resources import files

import pytest

from core.text.timezones import find_zone


@pytest.mark.parametrize(
    ("text", "zone"),
    [
        ("europe/madrid", "Europe/Madrid"),
        ("São Paulo", "America/Sao_Paulo"),
        ("Japan", "Asia/Tokyo"),
        ("the UK", "Europe/London"),
        ("EST", "America/New_York"),
        ("Pacific Standard Time", "America/Los_Angeles"),
        ("mountain timezone", "America/Denver"),
        ("Paris, Texas", "America/Chicago"),
        ("Denver, USA", "America/Denver"),
        ("UTC+2", "Etc/GMT-2"),
        ("gmt -05:00", "Etc/GMT+5"),
        ("+5:30", "Asia/Kolkata"),
        ("London, Canada", None),
        ("Australia", None),
        ("UTC+25", None),
        ("../zones", None),
        ("", None),
    ],
)
def test_zones_as_people_name_them(text, zone):
    assert find_zone(text) == zone


def test_every_iana_name_is_itself():
    names = [name for name in files("tzdata").joinpath("zones").read_text().split() if "/" in name]
    assert [name for name in names if find_zone(name) != name] == []
