import pytest

from core.base.errors import CorvidError
from core.settings import load_settings
from dashboard import oidc
from dashboard.gate import Gate
from tests.insight import add_turn

PASSWORD = "correct hörse"


@pytest.fixture(autouse=True)
def _password(new_tab, monkeypatch):
    monkeypatch.setenv("CORVID_ADMIN_PASSWORD", PASSWORD)


async def sign_in(tab, password):
    tab.app.text_input[0].set_value(password)
    return await tab.press("Sign in")


@pytest.mark.parametrize("page", ["chat", "overview", "traces", "quality", "memory", "documents"])
async def test_a_page_shows_only_the_form_before_sign_in(tab, page):
    await tab.open(page)
    assert [title.value for title in tab.app.title] == ["Corvid"]
    assert [button.label for button in tab.app.button] == ["Sign in"]


async def test_a_link_survives_signing_in_and_signing_out_ends_the_visit(tab, services):
    await tab.open("traces", turn=add_turn(services, question="About apples"))
    assert "apples" not in await sign_in(tab, "wrong")
    assert "apples" in await sign_in(tab, PASSWORD)
    assert "apples" not in await tab.press("Sign out")


async def test_the_next_visit_inherits_nothing(tab, services):
    await tab.open("traces", turn=add_turn(services, question="About apples", private=True))
    await sign_in(tab, PASSWORD)
    assert "apples" in await tab.press("Reveal")
    tab.app.session_state["held_files"] = ["salaries.csv"]
    await tab.press("Sign out")
    assert "apples" not in await sign_in(tab, PASSWORD)
    assert "held_files" not in tab.app.session_state


async def test_a_new_tab_earns_no_new_guesses(new_tab):
    for _ in range(30):
        await (tab := new_tab()).open("traces")
        if "Too many wrong passwords" in await sign_in(tab, "wrong"):
            return
    pytest.fail("guessing was never slowed")


class Guessing:
    def __init__(self):
        self.now = 0
        self.gate = Gate(lambda: self.now)

    def says(self, guess, browser="a", address="", is_known=False):
        try:
            self.gate.enter(guess, PASSWORD, browser, address, is_known)
        except CorvidError as error:
            return str(error)
        return "in"

    def checked_in(self, seconds, guessers):
        """The moments at which a wrong guess was looked at."""
        return [
            self.now
            for self.now in range(seconds)
            for guesser in guessers(self.now)
            if "not the password" in self.says("wrong", *guesser)
        ]


def test_a_guesser_waits_ever_longer_and_a_neighbour_does_not():
    door = Guessing()
    assert door.checked_in(120, lambda _: [["a"]]) == [0, 1, 2, 4, 8, 16, 32, 62, 92]
    assert "Try again in 3 s" in door.says(PASSWORD)
    assert door.says(PASSWORD, "b") == "in"


def test_dropping_the_cookie_slows_only_new_browsers_of_that_network():
    door = Guessing()
    pool = [(f"b{number}", f"2001:db8::{number}") for number in range(50)]
    assert len(door.checked_in(600, lambda _: pool)) < 50
    assert "Too many" in door.says(PASSWORD, "new", "2001:db8::ffff")
    assert door.says(PASSWORD, "regular", "2001:db8::ffff", is_known=True) == "in"
    assert door.says(PASSWORD, "new", "192.0.2.1") == "in"


def test_many_addresses_earn_few_guesses():
    door = Guessing()
    pool = [(f"b{number}", f"192.0.2.{number}") for number in range(200)]
    assert len(door.checked_in(300, lambda _: pool)) < 130
    assert door.says(PASSWORD, "regular", "192.0.2.1", is_known=True) == "in"


ANA = {"sub": "7", "email": "Ana@example.com", "email_verified": True, "name": "Ana", "exp": 10}


@pytest.mark.parametrize(
    ("claims", "allowed", "outcome"),
    [
        ({}, ["ana@EXAMPLE.com"], "ana@example.com"),
        ({"email_verified": None}, ["sub:7"], "sub:7"),
        ({}, [], "is not an admin here"),
        ({"email": "ana@example.com.evil.test"}, ["ana@example.com"], "is not an admin here"),
        ({"email_verified": False}, ["ana@example.com"], "add sub:7 to"),
        ({"email_verified": "false"}, ["ana@example.com"], "add sub:7 to"),
        ({"email": "sub:8"}, ["sub:8"], "is not an admin here"),
        ({"exp": 4}, ["ana@example.com"], "has expired"),
    ],
)
def test_the_allow_list_admits_verified_addresses_and_ids(claims, allowed, outcome):
    if " " in outcome:
        with pytest.raises(CorvidError, match=outcome):
            oidc.admit(ANA | claims, allowed, now=5)
    else:
        assert oidc.admit(ANA | claims, allowed, now=5).user_id == outcome


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"issuer": "https://id.test", "client_id": "a"}, "also needs oidc.client_secret"),
        ({"admins": "@example.com"}, "one person's email address"),
        ({"redirect_uri": "https://corvid.test"}, "followed by /oauth2callback"),
    ],
)
def test_half_made_settings_are_named(given, problem):
    with pytest.raises(CorvidError, match=problem):
        load_settings({"oidc": given})
