"""The sign-in page: by OpenID Connect, by password, or either."""

from urllib.parse import urlsplit

import streamlit as st
from cachetools import TTLCache
from streamlit.navigation.page import StreamlitPage

from core.base.errors import CorvidError
from dashboard import controls, oidc, text, visit
from dashboard.gate import Gate

Link = tuple[str, dict[str, list[str]]]  # a page's name, and its query

_TOKEN_COOKIE_SECONDS = 30 * 24 * 3600
_AT_PROVIDER_SECONDS = 900


class _Door:
    def __init__(self) -> None:
        self.gate = Gate()
        # Streamlit's cookie outlives a visit, and a sign-out in another tab. So it opens one only.
        self.used_tokens: TTLCache[str, bool] = TTLCache(10_000, _TOKEN_COOKIE_SECONDS)
        # The provider sends everyone back to the first page. This is where each was going.
        self.links: TTLCache[str, Link] = TTLCache(1000, _AT_PROVIDER_SECONDS)


@st.cache_resource(show_spinner=False)
def _door() -> _Door:
    return _Door()


def show(page: StreamlitPage) -> None:
    settings = visit.settings()
    st.space("xlarge")
    with st.container(horizontal_alignment="center"), st.container(border=True, width=380):
        st.title("Corvid", anchor=False)
        if settings.oidc.issuer:
            with controls.reporting():
                _return_from_provider()
            _provider_button(page, settings.oidc.issuer)
        if settings.admin_password:
            _password_form(settings.admin_password.get_secret_value(), bool(settings.oidc.issuer))


def _provider_button(page: StreamlitPage, issuer: str) -> None:
    label = text.literal(f"Sign in with {urlsplit(issuer).hostname}")
    home = oidc.home(visit.settings())
    if (here := st.context.url) and urlsplit(here).netloc != urlsplit(home).netloc.lower():
        st.caption(text.literal(f"Signing in by name works at {home} (oidc.redirect_uri)."))
        st.link_button("Go there", home, width="stretch")
    elif st.button(label, type="primary", icon=":material/login:", width="stretch"):
        query = {name: st.query_params.get_all(name) for name in st.query_params}
        with visit.LOCK:
            _door().links[visit.cookie(visit.VISIT_COOKIE)] = (page.url_path, query)
        st.login()


def _return_from_provider() -> None:
    claims = st.user.to_dict()
    token = repr([claims.get(name) for name in ("sub", "iat", "nonce")])
    with visit.LOCK:
        link = _door().links.pop(visit.cookie(visit.VISIT_COOKIE), None)
        is_new = claims.get("is_logged_in") and token not in _door().used_tokens
        if is_new:
            _door().used_tokens[token] = True
    if is_new:
        visit.begin(claims)
        name, query = link or ("", {})
        if name:
            st.switch_page(f"views/{name}.py", query_params=query)
        st.rerun()
    if link:
        raise CorvidError(
            "The sign-in did not complete. If you did not cancel it, check oidc.client_secret."
        )


def _password_form(password: str, is_second: bool) -> None:
    with st.form("login", border=False):
        guess = st.text_input("Admin password", type="password", autocomplete="current-password")
        if st.form_submit_button(
            "Sign in", type="secondary" if is_second else "primary", width="stretch"
        ):
            with controls.reporting():
                browser, address = visit.browser(), str(st.context.ip_address or "")
                _door().gate.enter(guess, password, browser, address, visit.is_known_browser())
                visit.begin()
                st.rerun()
