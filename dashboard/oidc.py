"""Named admins: the provider says who someone is, and the allow-list admits them."""

from collections.abc import Mapping
from secrets import token_urlsafe
from typing import Any

from core.admin.insight.viewer import Admin
from core.base.errors import CorvidError
from core.settings import Settings
from core.web.binding import local_url

Claims = Mapping[str, Any]

_CALLBACK = "/oauth2callback"
_DISCOVERY = "/.well-known/openid-configuration"


def home(settings: Settings) -> str:
    """The one address of the dashboard at which a sign-in can complete."""
    local = local_url(settings.dashboard_host, settings.dashboard_port)
    return (settings.oidc.redirect_uri or local).removesuffix(_CALLBACK)


def streamlit_secrets(settings: Settings) -> dict[str, Any]:
    oidc = settings.oidc
    if not (oidc.issuer and oidc.client_secret):
        return {}
    auth = {
        "server_metadata_url": oidc.issuer.removesuffix(_DISCOVERY) + _DISCOVERY,
        "client_id": oidc.client_id,
        "client_secret": oidc.client_secret.get_secret_value(),
        "redirect_uri": home(settings) + _CALLBACK,
        "cookie_secret": token_urlsafe(),  # so a restart ends sign-ins, as it does the password's
    }
    return {"auth": auth}


def admin_of(claims: Claims, allowed: list[str]) -> Admin | None:
    """An address counts only if it is verified: some providers let anyone type one in."""
    email, subject = str(claims.get("email", "")).lower(), f"sub:{claims.get('sub')}"
    name = str(claims.get("name") or email or subject)
    if _is_verified(claims) and email in map(str.lower, allowed) and not email.startswith("sub:"):
        return Admin(email, name)
    return Admin(subject, name) if subject in allowed else None


def admit(claims: Claims, allowed: list[str], now: float) -> Admin:
    if not now < claims.get("exp", 0):
        raise CorvidError("That sign-in has expired. Sign in again.")
    if admin := admin_of(claims, allowed):
        return admin
    if _is_verified(claims):
        raise CorvidError(f"{claims['email']} is not an admin here. oidc.admins lists who is.")
    raise CorvidError(
        "The provider gave no verified email address for this account. "
        f"To let it in, add sub:{claims.get('sub')} to oidc.admins."
    )


def _is_verified(claims: Claims) -> bool:
    return bool(claims.get("email")) and claims.get("email_verified") in (True, "true")
