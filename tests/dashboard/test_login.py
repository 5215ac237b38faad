import pytest

from core.base.errors import CorvidError
from dashboard.login import Gate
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


async def test_a_new_tab_earns_no_new_guesses(new_tab):
    for _ in range(30):
        await (tab := new_tab()).open("traces")
        if "Too many wrong passwords" in await sign_in(tab, "wrong"):
            return
    pytest.fail("guessing was never slowed")


def test_the_pause_doubles_and_even_the_right_password_waits():
    now = [0.0]
    gate, tried = Gate(PASSWORD, lambda: now[0]), []
    for now[0] in range(120):
        with pytest.raises(CorvidError) as refusal:
            gate.enter("wrong")
        tried += [now[0]] * ("not the password" in str(refusal.value))
    assert tried == [0, 1, 2, 4, 8, 16, 32, 62, 92]
    with pytest.raises(CorvidError, match="Try again in 3 s"):
        gate.enter(PASSWORD)
    now[0] = 122
    gate.enter(PASSWORD)
