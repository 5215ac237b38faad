"""The rule for the API and the dashboard: nothing listens beyond loopback without its secret."""

from ipaddress import ip_address

from core.base.errors import CorvidError
from core.settings import Settings


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_api(settings: Settings) -> None:
    if not (settings.api_token or is_loopback(settings.api_host)):
        raise CorvidError(f"Set CORVID_API_TOKEN before the API listens on {settings.api_host}.")


def asks_sign_in(settings: Settings) -> bool:
    return bool(settings.admin_password or settings.oidc.issuer)


def check_dashboard(settings: Settings) -> None:
    if not (asks_sign_in(settings) or is_loopback(host := settings.dashboard_host)):
        raise CorvidError(
            f"Set CORVID_ADMIN_PASSWORD or [oidc] before the dashboard listens on {host}."
        )


def local_url(host: str, port: int) -> str:
    """Where this machine reaches something that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
