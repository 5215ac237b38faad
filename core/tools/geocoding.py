"""From a place's name or coordinates to a point on the map, through Open-Meteo."""

import re

from pydantic import BaseModel

from core.plugin.tool_context import ToolError
from core.settings.tools import ToolSettings
from core.text.words import fold
from core.tools.web_service import WebService

MAX_PLACE_CHARACTERS = 200
_DEGREES = r"([+-]?\d{1,3}(?:\.\d+)?) ?°? ?"
_COORDINATES = re.compile(
    rf"\(?(?:lat\w*[ :=]*)?{_DEGREES}([ns])?[,; ]+(?:lo?n\w*[ :=]*)?{_DEGREES}([ew])?\)?", re.I
)
_SHORT_NAMES = {
    "nyc": "new york", "la": "los angeles", "sf": "san francisco", "dc": "washington, dc",
}  # fmt: skip
_COUNTRY_CODES = {
    "usa": "us", "america": "us", "united states of america": "us", "uk": "gb", "britain": "gb",
    "great britain": "gb", "uae": "ae", "holland": "nl", "netherlands": "nl", "turkey": "tr",
}  # fmt: skip
_REGIONS = (
    "al alabama,ak alaska,az arizona,ar arkansas,ca california,co colorado,ct connecticut,"
    "de delaware,dc district of columbia,fl florida,ga georgia,hi hawaii,id idaho,il illinois,"
    "in indiana,ia iowa,ks kansas,ky kentucky,la louisiana,me maine,md maryland,ma massachusetts,"
    "mi michigan,mn minnesota,ms mississippi,mo missouri,mt montana,ne nebraska,nv nevada,"
    "nh new hampshire,nj new jersey,nm new mexico,ny new york,nc north carolina,nd north dakota,"
    "oh ohio,ok oklahoma,or oregon,pa pennsylvania,ri rhode island,sc south carolina,"
    "sd south dakota,tn tennessee,tx texas,ut utah,vt vermont,va virginia,wa washington,"
    "wv west virginia,wi wisconsin,wy wyoming,on ontario,bc british columbia,ab alberta,"
    "qc quebec,nsw new south wales,vic victoria,qld queensland"
)
_REGION_NAMES = dict(entry.split(" ", 1) for entry in _REGIONS.split(","))


class Spot(BaseModel):
    name: str
    latitude: float
    longitude: float
    admin1: str = ""  # the state or province
    admin2: str = ""
    country: str = ""
    country_code: str = ""
    timezone: str = ""

    @property
    def label(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, (self.name, self.admin1, self.country))))

    def lies_in(self, region: str) -> bool:
        own = {fold(name) for name in (self.admin1, self.admin2, self.country, self.country_code)}
        return bool(own & {region, _COUNTRY_CODES.get(region), _REGION_NAMES.get(region)})


class _Matches(BaseModel):
    results: list[Spot] = []  # absent when nothing matches


def coordinates(text: str) -> Spot | None:
    found = _COORDINATES.fullmatch(text.strip().replace("−", "-"))
    if not found:
        return None
    latitude = float(found[1]) * (-1 if found[2] in ("s", "S") else 1)
    longitude = float(found[3]) * (-1 if found[4] in ("w", "W") else 1)
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise ToolError("Coordinates are a latitude up to ±90, then a longitude up to ±180.")
    return Spot(name=f"{latitude:g}, {longitude:g}", latitude=latitude, longitude=longitude)


async def geocode(settings: ToolSettings, place: str) -> Spot:
    """The best-known place of that name, within the region if one follows: "Paris, TX"."""
    if spot := coordinates(place):
        return spot
    service = WebService("Open-Meteo", settings.geocoding_url, settings)
    for name, regions in _readings(_SHORT_NAMES.get(place.strip().lower(), place)):
        # The service filters by region only after it has cut the list, so that is done here.
        query = {"name": name, "count": 100 if regions else 1}
        spots = (await service.get("/v1/search", _Matches, query)).results
        fitting = [spot for spot in spots if not regions or any(map(spot.lies_in, regions))]
        if fitting:
            return max(fitting, key=lambda spot: sum(map(spot.lies_in, regions)))
        if spots:
            known = "; ".join(spot.label for spot in spots[:3])
            raise ToolError(f"No place called {place!r} was found. There is: {known}.")
    raise ToolError(f"No place called {place!r} was found. Try the nearest city.")


def _readings(place: str) -> list[tuple[str, list[str]]]:
    """A name and its regions. With no comma, the last words may still be one: "Austin Texas"."""
    name, *regions = (part.strip() for part in place.split(","))
    readings = [(name, regions)]
    words = [] if regions else name.split()
    for size in (1, 2):
        if len(words) > size:
            readings.append((" ".join(words[:-size]), [" ".join(words[-size:])]))
    return [
        (name, [fold(region).replace(".", "") for region in regions if region])
        for name, regions in readings
    ]
