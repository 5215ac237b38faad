"""Who may use each tool, and where the web tools go."""

from pydantic import Field, SecretStr

from core.settings.section import Names, Section, ServerUrl


class ToolSettings(Section):
    """A rule names a tool (`weather`), a group (`web`) or a pattern (`github_*`)."""

    off: Names = Field(default=[], description="Tools that nobody can use.")
    admins_only: Names = Field(default=[], description="Tools that only admins can use.")
    roles: dict[str, Names] = Field(
        default={}, description="For each tool named, the roles that can use it, besides admins."
    )
    channels: dict[str, Names] = Field(
        default={}, description="For each tool named, the ids of the channels where it works."
    )
    trusted: Names = Field(default=[], description="Tools that run without waiting for Approve.")
    allowed_hosts: Names = Field(
        default=[],
        description="Hosts that can be read though their address is private: `wiki.corp`, "
        "`wiki.corp:8443` or `*.corp`.",
    )
    contact: str = Field(
        default="",
        description="Your email address, sent to the web services. Wikipedia and MyMemory "
        "allow many more requests with one.",
    )
    searxng_url: ServerUrl | None = Field(
        default=None, description="A SearXNG server to search with, in place of DuckDuckGo."
    )
    openweathermap_key: SecretStr | None = Field(
        default=None, description="Take the current weather from OpenWeatherMap."
    )
    openweathermap_url: ServerUrl = Field(
        default="https://api.openweathermap.org", description="OpenWeatherMap's base URL."
    )
    open_meteo_url: ServerUrl = Field(
        default="https://api.open-meteo.com", description="Open-Meteo's base URL for forecasts."
    )
    geocoding_url: ServerUrl = Field(
        default="https://geocoding-api.open-meteo.com",
        description="Open-Meteo's base URL for place names.",
    )
    wikipedia_url: ServerUrl = Field(
        default="https://{language}.wikipedia.org", description="Wikipedia's base URL."
    )
    dictionary_url: ServerUrl = Field(
        default="https://api.dictionaryapi.dev", description="Free Dictionary's base URL."
    )
    wiktionary_url: ServerUrl = Field(
        default="https://en.wiktionary.org", description="Wiktionary's base URL."
    )
    mymemory_url: ServerUrl = Field(
        default="https://api.mymemory.translated.net", description="MyMemory's base URL."
    )
    ipinfo_url: ServerUrl = Field(default="https://ipinfo.io", description="ipinfo's base URL.")
