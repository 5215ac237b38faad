"""What the groups of settings share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from platformdirs import user_cache_path
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    """Refuses unknown names, so that a typo is reported and never ignored."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True)


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


# A TOML array, or comma-separated text in the environment.
Names = Annotated[list[str], BeforeValidator(_split_commas)]


def _server_url(url: str) -> str:
    with suppress(ValueError):  # its text can quote a password
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip().rstrip("/")
    raise ValueError("must be an address such as https://host or http://host:8000/path")


ServerUrl = Annotated[str, AfterValidator(_server_url)]


def cache_dir() -> Path:
    """Where models are kept: outside the data folder, so that installs share them."""
    return user_cache_path("corvid")
