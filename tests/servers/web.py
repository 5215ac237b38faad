"""A stand-in for every web service that the tools call, and for ordinary web pages.

The replies are constructed from each service's documented shapes, not captured.
"""

from datetime import date, timedelta

from aiohttp import web

from core.settings.tools import ToolSettings
from tests.servers.base import LoopbackServer

OPENWEATHERMAP_KEY = "owm-test-key"
PLACES = [
    ("Oslo", "Oslo", "Norway", "NO", 59.91, 10.75, "Europe/Oslo"),
    ("Paris", "Île-de-France", "France", "FR", 48.85, 2.35, "Europe/Paris"),
    ("Paris", "Texas", "United States", "US", 33.66, -95.56, "America/Chicago"),
    ("Ghent", "Flanders", "Belgium", "BE", 51.05, 3.72, "Europe/Brussels"),
    ("Tromsø", "Troms", "Norway", "NO", 69.65, 18.96, "Europe/Oslo"),
]
PLACE_FIELDS = ("name", "admin1", "country", "country_code", "latitude", "longitude", "timezone")
ARTICLES = {
    "Mercury": {"type": "disambiguation", "extract": "Mercury most commonly refers to:"},
    "Mercury_(planet)": {"type": "standard", "extract": "Mercury is the first planet."},
    "Mercury_(element)": {"type": "standard", "extract": "Mercury is a chemical element."},
    "AC/DC": {"type": "standard", "extract": "AC/DC are an Australian rock band."},
}
RAVEN = {
    "partOfSpeech": "noun",
    "definitions": [{"definition": "A large black bird.", "example": "A raven croaked."}],
    "synonyms": ["corbie"],
    "antonyms": [],
}


class WebServer(LoopbackServer):
    """`failures` maps the start of a path to a status; `pages` maps a path to a reply's parts."""

    def __init__(self):
        self.requests = []
        self.failures = {}
        self.pages = {}
        self.results = [
            {
                "url": "https://birds.example/raven",
                "title": "Ravens",
                "content": "Ravens are clever.",
            }
        ]
        self.translation_quota = 5000

    @property
    def settings(self):
        """The `tools` settings that send every service here."""
        return {name: self.url for name in ToolSettings.model_fields if name.endswith("_url")}

    def queries(self, path):
        return [dict(request.query) for request in self.requests if request.path == path]

    def add_routes(self, app):
        app.middlewares.append(self._record_or_fail)
        routes = {
            "/v1/search": self._geocode,
            "/v1/forecast": self._forecast,
            "/data/2.5/weather": self._openweathermap,
            "/w/rest.php/v1/search/page": self._wikipedia_search,
            "/api/rest_v1/page/summary/{title}": self._wikipedia_summary,
            "/api/v2/entries/en/{word}": self._free_dictionary,
            "/api/rest_v1/page/definition/{word}": self._wiktionary,
            "/get": self._mymemory,
            "/json": self._ipinfo,
            "/search": self._searxng,
            "/{path:.*}": self._page,
        }
        app.add_routes([web.get(path, handler) for path, handler in routes.items()])

    @web.middleware
    async def _record_or_fail(self, request, handler):
        self.requests.append(request)
        for start, status in self.failures.items():
            if request.path.startswith(start):
                headers = {"Retry-After": "7"} if status == 429 else {}
                return web.Response(status=status, text="<html>Sorry</html>", headers=headers)
        return await handler(request)

    async def _geocode(self, request):
        found = [place for place in PLACES if place[0].lower() == request.query["name"].lower()]
        results = [dict(zip(PLACE_FIELDS, place, strict=True)) for place in found]
        results = results[: int(request.query.get("count", 10))]
        return web.json_response({"generationtime_ms": 1} | ({"results": results} if found else {}))

    async def _forecast(self, request):
        days = int(request.query.get("forecast_days", 7))
        if not 0 <= days <= 16:
            reason = "Forecast days is invalid. Allowed range 0 to 16."
            return web.json_response({"error": True, "reason": reason}, status=400)
        now = {
            "temperature_2m": 4.5,
            "apparent_temperature": 1.0,
            "relative_humidity_2m": 81,
            "wind_speed_10m": 14.2,
            "weather_code": 61,
        }
        daily = {
            "weather_code": [3] * days,
            "temperature_2m_min": [-2.0] * days,
            "temperature_2m_max": [6.0] * days,
            "precipitation_probability_max": [40] + [None] * (days - 1),
        }
        dates = [str(date(2027, 3, 26) + timedelta(day)) for day in range(days)]
        return web.json_response(
            {
                "current": {"time": "2027-03-26T15:00", "interval": 900}
                | {name: now[name] for name in request.query["current"].split(",")},
                "current_units": {"temperature_2m": "°C", "wind_speed_10m": "km/h"},
                "daily": {"time": dates}
                | {name: daily[name] for name in request.query["daily"].split(",")},
            }
        )

    async def _openweathermap(self, request):
        if request.query.get("appid") != OPENWEATHERMAP_KEY:
            return web.json_response({"cod": 401, "message": "Invalid API key."}, status=401)
        if request.query.get("q", "Oslo") != "Oslo":
            return web.json_response({"cod": "404", "message": "city not found"}, status=404)
        temperature = 3.0 if request.query.get("units") == "metric" else 276.15
        return web.json_response(
            {
                "cod": 200,
                "name": "Oslo",
                "sys": {"country": "NO", "sunrise": 1806037200},
                "coord": {"lat": 59.91, "lon": 10.75},
                "main": {"temp": temperature, "humidity": 70},
                "wind": {"speed": 5, "deg": 200},
                "weather": [{"id": 600, "description": "light snow"}],
            }
        )

    async def _wikipedia_search(self, request):
        keys = [key for key in ARTICLES if request.query["q"].lower() in key.lower()]
        pages = [
            {"key": key, "title": key.replace("_", " "), "description": None, "excerpt": ""}
            for key in keys
        ]
        return web.json_response({"pages": pages})

    async def _wikipedia_summary(self, request):
        article = ARTICLES.get(request.match_info["title"])
        return web.json_response(article or {"title": "Not found."}, status=200 if article else 404)

    async def _free_dictionary(self, request):
        if request.match_info["word"] == "raven":
            return web.json_response(
                [{"word": "raven", "phonetic": "/ˈɹeɪvən/", "meanings": [RAVEN]}]
            )
        miss = {"title": "No Definitions Found", "message": "Sorry.", "resolution": "Try the web."}
        return web.json_response(miss, status=404)

    async def _wiktionary(self, request):
        if request.match_info["word"] not in ("raven", "chough"):
            return web.json_response({"title": "Not found."}, status=404)
        senses = [{"definition": ""}, {"definition": 'A <a href="/wiki/crow">crow</a>&#39;s kin.'}]
        meaning = {"partOfSpeech": "Noun", "language": "English", "definitions": senses}
        return web.json_response({"en": [meaning]})

    async def _mymemory(self, request):
        """It "translates" into capitals."""
        text, (source, target) = request.query["q"], request.query["langpair"].split("|")
        self.translation_quota -= len(text)
        status = "403"
        if len(text.encode()) > 500:
            text = "QUERY LENGTH LIMIT EXCEEDED. MAX ALLOWED QUERY : 500 CHARS"
        elif target in (source, "en" if source == "Autodetect" else None):
            text = "PLEASE SELECT TWO DISTINCT LANGUAGES"
        elif target == "xx":
            text = "'XX' IS AN INVALID TARGET LANGUAGE"
        elif self.translation_quota < 0:
            text, status = (
                "MYMEMORY WARNING: YOU USED ALL AVAILABLE FREE TRANSLATIONS FOR TODAY",
                200,
            )
        else:
            text, status = text.upper(), 200
        reply = {"responseData": {"translatedText": text}, "responseStatus": status}
        return web.json_response(reply | {"quotaFinished": None})

    async def _ipinfo(self, _):
        return web.json_response({"city": "Oslo", "country": "NO", "loc": "59.91,10.75"})

    async def _searxng(self, request):
        if request.query.get("format") != "json":
            return web.Response(text="<html></html>", content_type="text/html")
        return web.json_response({"results": self.results, "unresponsive_engines": []})

    async def _page(self, request):
        return web.Response(**self.pages.get(request.path, {"status": 404}))
