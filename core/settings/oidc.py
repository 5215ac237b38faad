"""Signing in to the dashboard by OpenID Connect."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from core.settings.section import Names, Section, ServerUrl

_ADMIN = re.compile(r"[^@\s]+@[^@\s]+|sub:\S+")


def _people(names: list[str]) -> list[str]:
    if not all(map(_ADMIN.fullmatch, names)):
        raise ValueError("each must be one person's email address, or sub: and their id")
    return names


def _callback(url: str) -> str:
    if not url.endswith("/oauth2callback"):
        raise ValueError("must be the dashboard's address, followed by /oauth2callback")
    return url


class OidcSettings(Section):
    """Named admins sign in to the dashboard once `issuer` is set."""

    issuer: ServerUrl | None = Field(
        default=None, description="The provider, such as `https://accounts.google.com`."
    )
    client_id: str | None = Field(default=None, description="The dashboard's id there.")
    client_secret: SecretStr | None = Field(default=None, description="Its secret.")
    redirect_uri: Annotated[ServerUrl, AfterValidator(_callback)] | None = Field(
        default=None,
        description="The dashboard's address and `/oauth2callback`. By default its local address.",
    )
    admins: Annotated[Names, AfterValidator(_people)] = Field(
        default=[], description="Who may sign in: verified email addresses, or `sub:ID`."
    )

    @model_validator(mode="after")
    def _whole(self) -> Self:
        needed = ("issuer", "client_id", "client_secret")
        missing = [name for name in needed if not getattr(self, name)]
        if missing and (self.admins or len(missing) < len(needed)):
            raise ValueError(f"sign-in also needs {' and '.join(f'oidc.{n}' for n in missing)}")
        return self
