import logging

import pytest

from core.store import memories
from core.store.memories import Memory
from core.types.messages import Address, Message, Place, Sender
from tests.servers.web import OPENWEATHERMAP_KEY


def from_ana(kind):
    place = Place(platform="slack", kind=kind, space="T1", channel=kind, visibility="open")
    sender = Sender(platform="slack", user_id="ana", space="T1")
    return Message(id="1", sender=sender, address=Address(place=place, user_id="ana"), text="")


def tell_in_private(services, city):
    fact = Memory(
        owner="slack:ana",
        audience="dm:slack:ana",
        kind="fact",
        text=f"Lives in {city}",
        key="location",
        value=city,
        at=services.clock.now(),
    )
    return services.db.run(memories.save, [fact])[0]


async def test_now_and_the_forecast_with_credit(use):
    result = await use("weather", location="oslo", days=2)
    assert result.output.splitlines() == [
        "Weather in Oslo, Norway",
        "Now (15:00 there): light rain, 4.5°C (40°F), feels like 1°C (34°F), humidity 81%, "
        "wind 14 km/h (9 mph)",
        "Today, Friday 26 Mar: overcast, low -2°C (28°F), high 6°C (43°F), "
        "40% chance of precipitation",
        "Tomorrow, Saturday 27 Mar: overcast, low -2°C (28°F), high 6°C (43°F)",
    ]
    assert [(source.kind, source.title) for source in result.sources] == [("web", "Open-Meteo")]


@pytest.mark.parametrize(
    ("place", "point"),
    [
        ("Paris", ("48.85", "2.35")),
        ("Paris, TX", ("33.66", "-95.56")),
        ("paris texas", ("33.66", "-95.56")),
        ("Paris, USA", ("33.66", "-95.56")),
        ("-33.9, 151.2", ("-33.9", "151.2")),
        ("40.7°N 74°W", ("40.7", "-74.0")),
    ],
)
async def test_finds_the_place_that_was_meant(use, web, place, point):
    assert (await use("weather", location=place, days=99)).ok
    [query] = web.queries("/v1/forecast")
    assert (query["latitude"], query["longitude"]) == point


@pytest.mark.parametrize(
    ("place", "cause"),
    [("Atlantis", "No place called"), ("Paris, Peru", "There is: Paris"), ("95, 10", "latitude")],
)
async def test_never_gives_another_places_weather(use, place, cause):
    assert cause in (await use("weather", location=place)).error


async def test_openweathermap_gives_the_present_and_its_key_stays_secret(use, caplog):
    caplog.set_level(logging.INFO)
    result = await use("weather", location="Oslo", tools={"openweathermap_key": OPENWEATHERMAP_KEY})
    assert "Now: light snow, 3°C (37°F), humidity 70%, wind 18 km/h" in result.output
    assert [source.title for source in result.sources] == ["OpenWeatherMap", "Open-Meteo"]
    assert OPENWEATHERMAP_KEY not in caplog.text + result.model_dump_json()


@pytest.mark.parametrize("status", [401, 404, 429, 500])
async def test_open_meteo_stands_in_for_openweathermap(use, web, status):
    web.failures["/data"] = status
    result = await use("weather", location="Oslo", tools={"openweathermap_key": OPENWEATHERMAP_KEY})
    assert "light rain" in result.output


async def test_the_newest_stated_place_is_the_default(use, services):
    tell_in_private(services, "Oslo")
    ghent = tell_in_private(services, "Ghent")
    assert (await use("location", said=from_ana("dm"))).output.endswith(": Ghent")
    result = await use("weather", said=from_ana("dm"))
    assert result.output.startswith("Weather in Ghent")
    assert result.sources[-1].ref == ghent.ref


@pytest.mark.parametrize("name", ["location", "weather"])
async def test_a_channel_gets_neither_a_private_place_nor_the_servers(use, services, web, name):
    tell_in_private(services, "Ghent")
    assert "Ask them" in (await use(name, said=from_ana("channel"))).error
    assert web.requests == []


async def test_an_api_caller_can_state_the_place(use):
    message = Message.direct("", "ana", "api", context=("location: Paris",))
    assert (await use("weather", said=message)).output.startswith("Weather in Paris")


async def test_the_terminal_is_located_by_ip(use, web):
    terminal = Message.direct("", "ana", "terminal")
    assert (await use("location", said=terminal)).output.endswith("by IP address: Oslo, NO")
    assert (await use("weather", said=terminal)).output.startswith("Weather in Oslo")
    web.failures["/json"] = 429
    assert "rate limit" in (await use("location", said=terminal)).error


async def test_a_place_is_known_before_any_fact_is_extracted(use, assistant):
    await assistant.ask(Message.direct("I live in Ghent.", "ana", "api"))
    assert "I live in Ghent." in (await use("location")).output
