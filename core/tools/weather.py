"""The weather now and in the coming days, from Open-Meteo and, with a key, OpenWeatherMap."""

import logging
from datetime import date, datetime
from typing import Annotated

from pydantic import BaseModel, Field

from core.plugin.tool import tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.plugin.tool_limits import check_length
from core.settings.tools import ToolSettings
from core.tools.deps import ToolDeps
from core.tools.geocoding import MAX_PLACE_CHARACTERS, Spot, coordinates, geocode
from core.tools.location import host_location, stated_location
from core.tools.web_service import NotFound, WebService
from core.types.events import Evidence
from core.web.fetch import FetchError

log = logging.getLogger(__name__)

MAX_DAYS = 16
_OWN_PLACE = ("", "here", "home", "me", "my location", "current", "current location", "local")
_WMO_CODES = {
    0: "clear", 1: "mainly clear", 2: "partly cloudy", 3: "overcast", 45: "fog", 48: "freezing fog",
    51: "light drizzle", 53: "drizzle", 55: "heavy drizzle", 56: "freezing drizzle",
    57: "heavy freezing drizzle", 61: "light rain", 63: "rain", 65: "heavy rain",
    66: "freezing rain", 67: "heavy freezing rain", 71: "light snow", 73: "snow", 75: "heavy snow",
    77: "snow grains", 80: "light rain showers", 81: "rain showers", 82: "violent rain showers",
    85: "snow showers", 86: "heavy snow showers", 95: "thunderstorm",
    96: "thunderstorm with hail", 99: "thunderstorm with heavy hail",
}  # fmt: skip


class _Now(BaseModel):
    time: datetime | None = None
    weather_code: int | None = None
    temperature_2m: float | None = None
    apparent_temperature: float | None = None
    relative_humidity_2m: float | None = None
    wind_speed_10m: float | None = None


class _Days(BaseModel):
    """Parallel lists, with null where a model has no value."""

    time: list[date] = []
    weather_code: list[int | None] = []
    temperature_2m_min: list[float | None] = []
    temperature_2m_max: list[float | None] = []
    precipitation_probability_max: list[float | None] = []


class _Forecast(BaseModel):
    current: _Now = _Now()
    daily: _Days = _Days()


class _Readings(BaseModel):
    temp: float
    feels_like: float | None = None
    humidity: float | None = None


class _Sky(BaseModel):
    description: str


class _OpenWeather(BaseModel):
    name: str = ""
    main: _Readings
    weather: list[_Sky] = Field(min_length=1)
    wind: dict[str, float] = {}
    coord: dict[str, float] = {}
    sys: dict[str, object] = {}


@tool_with_deps(group="web", status="Checking the weather", timeout_seconds=30)
async def weather(
    deps: ToolDeps,
    ctx: ToolContext,
    location: Annotated[str, 'A city, or "lat, lon". Omit for the user\'s'] = "",
    days: Annotated[int, "Forecast days, today included"] = 3,
) -> ToolOutput:
    """Get the current weather and the forecast."""
    settings = ctx.settings.tools
    days = max(2, min(days, MAX_DAYS))  # Models ask for 1 when they mean tomorrow.
    place = ToolOutput(location.strip())
    if place.text.lower() in _OWN_PLACE:
        place = await _own_place(deps, ctx)
    check_length("location", place.text, MAX_PLACE_CHARACTERS)
    reports = await _open_weather_reports(settings, place.text, days)
    if not reports:
        spot = await geocode(settings, place.text)
        forecast = await _forecast(settings, spot, days)
        reports = [_credited(spot, [_now_line(forecast.current), *_day_lines(forecast.daily)])]
    return ToolOutput("\n".join(report.text for report in reports), reports + place.sources)


async def _own_place(deps: ToolDeps, ctx: ToolContext) -> ToolOutput:
    """Only where `location` may be used: an admin who turns that off means no IP look-ups."""
    if "location" not in ctx.usable_tools:
        raise ToolError("Give a location, or ask the user for one.")
    return await stated_location(deps, ctx) or ToolOutput(await host_location(ctx))


async def _forecast(settings: ToolSettings, spot: Spot, days: int) -> _Forecast:
    query = {
        "latitude": spot.latitude,
        "longitude": spot.longitude,
        "current": ",".join(name for name in _Now.model_fields if name != "time"),
        "daily": ",".join(name for name in _Days.model_fields if name != "time"),
        "timezone": "auto",
        "forecast_days": days,
    }
    service = WebService("Open-Meteo", settings.open_meteo_url, settings)
    return await service.get("/v1/forecast", _Forecast, query)


def _credited(spot: Spot, lines: list[str]) -> Evidence:
    if not any(lines):
        raise FetchError(f"Open-Meteo has no weather for {spot.label}.")
    text = "\n".join([f"Weather in {spot.label}", *filter(None, lines)])
    return Evidence(kind="web", text=text, title="Open-Meteo", source="https://open-meteo.com/")


async def _open_weather_reports(settings: ToolSettings, place: str, days: int) -> list[Evidence]:
    """Empty when there is no key or the service fails, since Open-Meteo can then do it all."""
    if not settings.openweathermap_key:
        return []
    spot = coordinates(place)
    where = {"lat": spot.latitude, "lon": spot.longitude} if spot else {"q": place}
    query = {**where, "units": "metric", "appid": settings.openweathermap_key.get_secret_value()}
    service = WebService("OpenWeatherMap", settings.openweathermap_url, settings)
    reports = []
    try:
        now = await service.get("/data/2.5/weather", _OpenWeather, query)
        label = ", ".join(filter(None, (now.name or place, str(now.sys.get("country", "")))))
        reports.append(_open_weather_report(label, now))
        if {"lat", "lon"} <= now.coord.keys():
            spot = Spot(name=label, latitude=now.coord["lat"], longitude=now.coord["lon"])
            reports.append(
                _credited(spot, _day_lines((await _forecast(settings, spot, days)).daily))
            )
    except FetchError as error:
        if not isinstance(error, NotFound):
            log.warning("%s", error)
    return reports


def _open_weather_report(label: str, now: _OpenWeather) -> Evidence:
    readings = _Now(
        temperature_2m=now.main.temp,
        apparent_temperature=now.main.feels_like,
        relative_humidity_2m=now.main.humidity,
        wind_speed_10m=now.wind["speed"] * 3.6 if "speed" in now.wind else None,
    )
    text = f"Weather in {label}\n{_now_line(readings, now.weather[0].description)}"
    source = "https://openweathermap.org/"
    return Evidence(kind="web", text=text, title="OpenWeatherMap", source=source)


def _now_line(now: _Now, sky: str = "") -> str:
    if now.temperature_2m is None:
        return ""
    parts = [sky or _sky(now.weather_code), _temperature(now.temperature_2m)]
    if now.apparent_temperature is not None:
        parts.append(f"feels like {_temperature(now.apparent_temperature)}")
    if now.relative_humidity_2m is not None:
        parts.append(f"humidity {now.relative_humidity_2m:.0f}%")
    if now.wind_speed_10m is not None:
        parts.append(f"wind {now.wind_speed_10m:.0f} km/h ({now.wind_speed_10m / 1.609:.0f} mph)")
    local_time = f" ({now.time:%H:%M} there)" if now.time else ""
    return f"Now{local_time}: {', '.join(filter(None, parts))}"


def _day_lines(days: _Days) -> list[str]:
    lines = []
    for index, day in enumerate(days.time):
        values = {name: column[index] for name, column in days if index < len(column)}
        parts = [_sky(values.get("weather_code"))]
        for label, name in (("low", "temperature_2m_min"), ("high", "temperature_2m_max")):
            if values.get(name) is not None:
                parts.append(f"{label} {_temperature(values[name])}")
        if (chance := values.get("precipitation_probability_max")) is not None:
            parts.append(f"{chance:.0f}% chance of precipitation")
        if any(parts):
            name = {0: "Today, ", 1: "Tomorrow, "}.get(index, "")
            lines.append(f"{name}{day:%A} {day.day} {day:%b}: {', '.join(filter(None, parts))}")
    return lines


def _sky(code: int | None) -> str:
    return "" if code is None else _WMO_CODES.get(code, "")


def _temperature(celsius: float) -> str:
    """Both scales, because a model that converts by itself gets it wrong."""
    return f"{round(celsius, 1) + 0:g}°C ({round(celsius * 1.8 + 32)}°F)"
