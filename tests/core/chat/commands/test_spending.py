import pytest


@pytest.fixture
async def chat(start):
    return await start(access={"admins": ["slack:boss"]})


async def test_usage_names_people_only_in_private(chat):
    await chat.say("ana", "hi")
    private = (await chat.say("boss", "!admin usage")).text
    assert "in 1 calls" in private and "gpt" in private and "- ana: " in private
    general = chat.channel("general")
    public = (await chat.command("boss", "admin", "usage", general, private=False)).text
    assert "Today" in public and "ana" not in public
    assert "Only admins" in (await chat.say("ana", "!admin usage")).text


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [("250000", 250_000), ("250,000", 250_000), ("1.5M", 1_500_000), ("off", 0)],
)
async def test_a_budget_is_read_as_people_write_it(chat, typed, tokens):
    await chat.say("boss", f"!admin budget person {typed}")
    assert chat.services.settings.limits.daily_tokens_per_person == tokens


@pytest.mark.parametrize("typed", ["all 250.000", "all 1,5m", "all -3", "all", "500k"])
async def test_a_budget_that_could_mean_two_things_is_refused(chat, typed):
    assert "`off`" in (await chat.say("boss", f"!admin budget {typed}")).text
    assert not chat.services.live_settings.stored


async def test_a_new_budget_holds_at_once(chat, model):
    await chat.say("ana", "hi")
    await chat.say("boss", "!admin budget person 1")
    await chat.say("ana", "Write a haiku")
    assert len(model.chat_requests) == 1
