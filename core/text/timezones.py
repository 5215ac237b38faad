"""Finds the IANA time zone for what a person calls theirs, with no network."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

# What the zone database lacks. An abbreviation stands for its region, since people write EST in
# July too, and a state that spans two zones has the one where most of its people live.
_ALIASES = {
    "UTC": "utc, gmt, z, zulu, universal, greenwich mean, coordinated universal",
    "America/New_York": "et, est, edt, eastern, us eastern, east coast, nyc, ny, new york city, "
    "boston, washington dc, dc, philadelphia, atlanta, miami, orlando, pittsburgh, charlotte, "
    "baltimore, connecticut, delaware, florida, indiana, kentucky, maine, maryland, massachusetts, "
    "michigan, new hampshire, new jersey, north carolina, ohio, pennsylvania, rhode island, "
    "south carolina, vermont, virginia, west virginia",
    "America/Chicago": "ct, cst, cdt, central, us central, dallas, houston, austin, san antonio, "
    "minneapolis, nashville, new orleans, st louis, kansas city, alabama, arkansas, illinois, "
    "iowa, kansas, louisiana, minnesota, mississippi, missouri, nebraska, north dakota, oklahoma, "
    "south dakota, tennessee, texas, wisconsin",
    "America/Denver": "mt, mst, mdt, mountain, us mountain, salt lake city, colorado, idaho, "
    "montana, new mexico, utah, wyoming",
    "America/Los_Angeles": "pt, pst, pdt, pacific, us pacific, west coast, la, sf, san francisco, "
    "bay area, san diego, seattle, portland, las vegas, california, nevada, oregon, "
    "washington state",
    "America/Phoenix": "arizona",
    "America/Anchorage": "akst, akdt, alaska",
    "Pacific/Honolulu": "hst, hawaii",
    "America/Toronto": "ottawa, montreal, ontario, quebec",
    "America/Edmonton": "calgary, alberta",
    "America/Vancouver": "british columbia",
    "America/Sao_Paulo": "brt, rio, rio de janeiro, brasilia",
    "America/Santiago": "chile",
    "America/Guayaquil": "ecuador, quito",
    "America/Argentina/Buenos_Aires": "argentina",
    "Europe/London": "bst, uk, britain, british, great britain, united kingdom, england, scotland, "
    "wales, manchester, edinburgh, glasgow",
    "Europe/Lisbon": "portugal, porto",
    "Europe/Madrid": "spain, barcelona, seville",
    "Europe/Paris": "cet, cest, central european, lyon, marseille",
    "Europe/Berlin": "germany, munich, hamburg, frankfurt, cologne",
    "Europe/Amsterdam": "holland, rotterdam",
    "Europe/Brussels": "ghent, antwerp",
    "Europe/Zurich": "geneva, bern",
    "Europe/Rome": "milan, naples",
    "Europe/Prague": "czechia",
    "Europe/Athens": "eet, eest, eastern european",
    "Europe/Kyiv": "ukraine, kiev",
    "Europe/Moscow": "msk, st petersburg",
    "Europe/Istanbul": "turkiye, ankara",
    "Africa/Johannesburg": "sast, cape town",
    "Asia/Jerusalem": "tel aviv",
    "Asia/Dubai": "uae, abu dhabi",
    "Asia/Kolkata": "ist, delhi, new delhi, mumbai, bangalore, bengaluru, chennai, pune, calcutta",
    "Asia/Singapore": "sgt",
    "Asia/Kuala_Lumpur": "malaysia",
    "Asia/Ho_Chi_Minh": "hanoi, ho chi minh city",
    "Asia/Hong_Kong": "hkt",
    "Asia/Shanghai": "china, beijing, shenzhen, guangzhou",
    "Asia/Seoul": "kst, korea, south korea",
    "Asia/Tokyo": "jst, osaka, kyoto",
    "Australia/Perth": "awst",
    "Australia/Sydney": "aest, aedt, australian eastern",
    "Pacific/Auckland": "nzst, nzdt, new zealand, wellington",
}
# Offsets that the Etc/GMT zones lack, each with a place that keeps it all year.
_ODD_OFFSETS = {
    "+3:30": "Asia/Tehran",
    "+4:30": "Asia/Kabul",
    "+5:30": "Asia/Kolkata",
    "+5:45": "Asia/Kathmandu",
    "+6:30": "Asia/Yangon",
    "+9:30": "Australia/Darwin",
}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]) ?(\d{1,2}):?(\d\d)?")
_FILLER = re.compile(r"^(?:in|the) |(?: (?:standard|daylight|summer|local))? time ?(?:zone)?$")


def find_zone(text: str) -> str | None:
    """The zone for an IANA name, city, country, US state, abbreviation or UTC offset."""
    name = _FILLER.sub("", _plain(text))
    if offset := _OFFSET.fullmatch(name):
        return _offset_zone(offset[1], int(offset[2]), int(offset[3] or 0))
    zones = _zones_by_name()
    if name in zones:
        return zones[name]
    # In "Paris, Texas" the region decides, unless it has several zones, as in "Denver, USA".
    city, _, region = (part.strip() for part in name.rpartition(","))
    if city and region in zones and len(region) > 2:
        return zones[region]
    code = {"usa": "us", "uk": "gb"}.get(region, region)
    return zones[city] if zones.get(city) in _zones_by_country().get(code, ()) else None


def utc_offset(moment: datetime) -> str:
    """Such as UTC+5:30."""
    minutes = int((moment.utcoffset() or timedelta()).total_seconds() // 60)
    hours, rest = divmod(abs(minutes), 60)
    return f"UTC{'-' if minutes < 0 else '+'}{hours}" + (f":{rest:02}" if rest else "")


def on_the_clock(wall: datetime, zone: ZoneInfo) -> datetime:
    """When clocks there show `wall`: the first time if twice, and later by the gap if never."""
    return wall.replace(tzinfo=zone, fold=0).astimezone(UTC).astimezone(zone)


def _offset_zone(sign: str, hours: int, minutes: int) -> str | None:
    if minutes:
        return _ODD_OFFSETS.get(f"{sign}{hours}:{minutes}")
    if hours > (14 if sign == "+" else 12):
        return None
    # The Etc zones count the other way round.
    return f"Etc/GMT{'-' if sign == '+' else '+'}{hours}" if hours else "UTC"


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.lower().replace("−", "-").replace("&", "and"))
    return " ".join(re.sub("[\u0300-\u036f.]", "", letters).replace("_", " ").split())


def _rows(path: str) -> list[list[str]]:
    lines = files("tzdata").joinpath(path).read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


@cache
def _zones_by_country() -> dict[str, list[str]]:
    """By the country's name and by its code."""
    zones: dict[str, list[str]] = {}
    for code, _, zone, *_ in _rows("zoneinfo/zone.tab"):
        zones.setdefault(code.lower(), []).append(zone)
    names = _rows("zoneinfo/iso3166.tab")
    return zones | {_plain(name): zones.get(code.lower(), []) for code, name in names}


@cache
def _zones_by_name() -> dict[str, str]:
    keys = [key for (key,) in _rows("zones") if "/" in key]
    countries = _zones_by_country()
    current = [zone for zones in countries.values() for zone in zones]
    cities = [key for key in keys if not key.startswith(("Etc", "US", "Canada", "Brazil"))]
    return (
        {_plain(key): key for key in keys}
        | {_plain(key.rpartition("/")[2]): key for key in (*cities, *current)}
        | {name: zones[0] for name, zones in countries.items() if len(zones) == 1 and name[2:]}
        | {name: zone for zone, names in _ALIASES.items() for name in names.split(", ")}
    )
