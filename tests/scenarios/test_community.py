"""The recipe "A community help desk on Discord"."""

import pytest

from core.agent.router import weights
from core.agent.router.corpus import built_in_examples
from core.knowledge.library import Library
from core.types.llm import ChatMessage, Completion, Request
from tests.scenarios.stage import Stage, quote_first_passage, recipe
from tests.servers.discord import DiscordServer
from tests.servers.embeddings import EmbeddingServer
from tests.servers.llm import Failure, prompt_text
from tests.servers.site import SiteServer, page, sitemap

pytestmark = pytest.mark.slow

PASSWORD = "To reset your password, open Settings and press Reset. The link lasts 24 hours."
PAGES = {
    "/password": page("Passwords", PASSWORD),
    "/install": page(
        "Installing", "Kestrel needs Python 3.11. Install it with pip install kestrel."
    ),
    "/billing": page("Billing", "Invoices are sent monthly. Refunds are paid within 30 days."),
}
RESET = ("Locked out", "How do I reset my password?")


class Community(Stage):
    def __init__(self, make_services, discord, site):
        super().__init__(make_services, discord=discord)
        self.discord, self.site = discord, site
        self.moderators, self.helpers = discord.add_role("Moderators"), discord.add_role("Helpers")
        self.forum = discord.add_channel("help", forum_tags=["Account", "Solved"])
        self.lounge = discord.add_channel("ask-corvid")
        self.mod = discord.add_user("Mo", self.moderators)
        self.helper = discord.add_user("Hal", self.helpers)
        self.ana, self.bo = discord.add_user("Ana"), discord.add_user("Bo")
        named = (discord.guild, self.moderators, self.helpers, self.forum, self.lounge)
        ids = {f"110000000000000000{n}": one.id for n, one in enumerate(named, 1)}
        self.settings = recipe("Discord", ids)

    async def post(self, user, title, text, tags=()):
        """Open a forum post, and return Corvid's answer."""
        thread = self.discord.add_forum_post(user, self.forum, title, text, tags).channel
        await self.settle()
        (answer,) = self.discord.replies(thread)
        return answer

    async def say(self, user, channel, text, **options):
        """What Corvid then posts there for all to see, if anything."""
        before = len(self.discord.replies(channel))
        self.discord.say(
            user, channel, text.replace("@Corvid", self.discord.bot.mention), **options
        )
        await self.settle()
        return next(iter(self.discord.replies(channel)[before:]), None)

    async def press(self, user, post, label):
        return await self._reply_to(self.discord.press(user, post, label))

    async def slash(self, user, channel, name, **options):
        return await self._reply_to(self.discord.slash(user, channel, name, **options))

    async def spend(self, model, tokens):
        done = Completion(ChatMessage(role="assistant"), model, prompt_tokens=tokens)
        await self.services.budget.record(Request([]), done)

    def told(self, user):
        return [post.text for post in self.discord.replies(self.discord.dm(user))]

    async def _reply_to(self, interaction):
        await self.settle()
        return interaction.replies[-1]


@pytest.fixture(scope="module")
def embeddings():
    with EmbeddingServer() as server:
        yield {"base_url": f"{server.url}/v1"}


async def fit_router(services):
    """To a sample of its examples. A first start takes them all, which is slow without ONNX."""
    fitted = await weights.fit_examples(built_in_examples()[::15], services.embedder)
    fitted.save(weights.trained_path(services.settings.home, services.settings.embeddings))


@pytest.fixture
async def town(make_services, model, embeddings):
    model.fallback = quote_first_passage
    with DiscordServer() as discord, SiteServer() as site:
        site.pages = PAGES | {"/sitemap.xml": sitemap(*(site.url + path for path in PAGES))}
        town = Community(make_services, discord, site)
        town.settings["embeddings"] |= embeddings
        await town.start(town.settings)
        await fit_router(town.services)
        await Library(town.services).add([f"{site.url}/sitemap.xml"], collection="docs")
        yield town
        await town.stop()


async def test_a_post_is_followed_until_staff_reply_or_it_is_solved(town, model):
    answer = await town.post(town.ana, *RESET, tags=["Account"])
    thread = answer.channel
    assert answer.text == f"{PASSWORD} [1]\n\nSource: [1] <{town.site.url}/password>"
    assert "Locked out\nTags: Account" in prompt_text(model.chat_requests[0])
    assert not await town.say(town.bo, thread, "Same here, any ideas?")
    assert "30 days" in (await town.say(town.bo, thread, "@Corvid when are refunds paid?")).text
    assert not await town.say(town.bo, thread, "And invoices?")
    assert await town.say(town.ana, thread, "I still can't find it")
    assert PASSWORD in prompt_text(model.chat_requests[-1])
    assert not await town.say(town.ana, thread, "thanks, that worked!")
    assert not await town.say(town.helper, thread, "Check your spam too.", reply_to=answer)
    assert not await town.say(town.ana, thread, "Where is the spam folder?")

    other = (await town.post(town.bo, *RESET)).channel
    town.discord.set_tags(other, "Solved")
    assert not await town.say(town.bo, other, "How long does the link last?")
    assert town.discord.pings == []


async def test_a_mention_answers_a_post_that_was_made_while_corvid_was_down(town):
    await town.stop()
    thread = town.discord.add_forum_post(town.ana, town.forum, *RESET).channel
    await town.start(town.settings)
    assert "24 hours" in (await town.say(town.helper, thread, "@Corvid")).text


async def test_only_what_the_site_backs_is_shown_in_any_language(town, model):
    spanish = (
        "Abre Ajustes y pulsa Restablecer para cambiar la contraseña. El enlace dura {} horas [1]."
    )
    asked = ("Ayuda", "¿Cómo puedo restablecer mi contraseña?")
    for user, question, draft, shown in [
        (town.ana, RESET, "The reset link lasts 72 hours [1].", "couldn't find a reliable"),
        (town.ana, ("Football", "Who won the World Cup?"), "France.", "couldn't find a reliable"),
        (town.ana, ("Fußball", "Wer hat die WM gewonnen?"), "Frankreich.", "keine verlässliche"),
        (town.bo, asked, spanish.format(24), "24 horas"),
        (town.bo, asked, spanish.format(72), "No encontré"),
        (
            town.bo,
            ("助けて", "パスワードをリセットするには？"),
            "設定でリセットを押します [1]。",
            "/password",
        ),
    ]:
        model.fallback = draft
        answer = await town.post(user, *question)
        assert [shown in version for version in answer.versions] == [True], draft
        assert ("Unchecked" in answer.text) is ("Ask a human" not in answer.buttons)
    assert "web_search" not in str(model.requests)

    model.requests.clear()
    greeting = await town.say(town.mod, answer.channel, "@Corvid ¡hola!")
    assert (greeting.text[:9], model.requests) == ("Encantado", [])


async def test_helpers_are_pinged_once_a_post_and_not_without_end(town, model):
    answer = await town.post(town.ana, *RESET)
    assert "Only the person who asked" in (await town.press(town.bo, answer, "👎")).text
    offer = await town.press(town.ana, answer, "👎")
    assert "I've asked" in (await town.press(town.ana, offer, "Ask a human")).text
    assert "already" in (await town.press(town.ana, offer, "Ask a human")).text
    assert town.discord.pings == [town.helpers]
    assert not await town.say(town.ana, answer.channel, "@Corvid anyone?")
    await town.slash(town.mod, answer.channel, "admin", text="resume")
    assert await town.say(town.ana, answer.channel, "How long does the link last?")

    model.fallback = f"@everyone {town.moderators.mention} I don't know."
    for _ in range(3):
        unanswered = await town.post(town.ana, "Urgent", "Is there a dark theme?")
        reply = await town.press(town.ana, unanswered, "Ask a human")
    assert "in the last hour" in reply.text
    await town.say(town.bo, town.lounge, "@Corvid ping everyone")
    assert town.discord.pings == [town.helpers] * 3


async def test_a_week_of_gaps_corrections_and_changes_to_the_site(town):
    wrong = await town.post(town.ana, "Refund", "When are refunds paid?")
    await town.press(town.ana, wrong, "👎")
    await town.say(town.mod, wrong.channel, "correct: Refunds take 14 days now.", reply_to=wrong)
    assert wrong.text == "Refunds take 14 days now.\n-# Corrected by an admin"
    again = await town.post(town.bo, "Money back", "How long until a refund is paid?")
    assert all(text in again.text for text in ("14 days", "correction"))

    await town.post(town.ana, "Dark mode", "Is there a dark theme?")
    await town.post(town.bo, "Tema oscuro", "¿Hay un tema oscuro?")
    town.site.pages |= {"/install": 404, "/password": 503}
    for kind in ("sync_documents", "alerts", "unanswered"):
        await town.run_job(kind)
    _, sync, weekly = town.told(town.mod)
    assert "503" in sync
    assert all(text in weekly for text in ("this week: 2", "#help", "1 like it"))
    assert "24 hours" in (await town.post(town.ana, *RESET)).text
    assert "3.11" not in (await town.post(town.bo, "Python", "Which Python do I need?")).text


async def test_the_quota_runs_out_step_by_step(town, model):
    model.tokens_per_minute, model.requests_per_day = 8000, 1000  # the free tier's
    await town.slash(town.mod, town.lounge, "help")
    await town.post(town.ana, *RESET)
    main = model.requests[-1]["model"]

    await town.spend(main, 175_000)
    report = await town.slash(town.bo, town.lounge, "research", text="password managers")
    assert "midnight UTC" in report.text

    await town.spend(main, 15_000)
    assert "24 hours" in (await town.post(town.ana, *RESET)).text
    assert model.requests[-1]["model"] != main
    await town.run_job("alerts")
    assert "fallback model" in town.told(town.mod)[-1]

    limit = "Rate limit reached on tokens per day (TPD): Limit 200000. Try again in 2h1m."
    spent = Failure(429, limit, "rate_limit_exceeded", retry_after=7260)
    model.refuse = lambda body: None if body["model"] == main else spent
    assert (await town.post(town.ana, *RESET)).text.startswith(PASSWORD)

    model.refuse = lambda body: spent
    passages = await town.post(town.bo, "Aide", "Comment est-ce que je change mon mot de passe ?")
    assert all(text in passages.text for text in ("épuisé", PASSWORD, "/password"))
    await town.run_job("alerts")
    assert "answer with passages" in town.told(town.mod)[-1]


async def test_moderators_stop_a_nuisance_from_chat(town):
    ana, lounge = town.ana, town.lounge
    assert not await town.say(ana, town.discord.general, "@Corvid hello")
    assert "limited" in (await town.slash(ana, lounge, "remind", text="here every minute hi")).text
    for _ in range(12):
        town.discord.mention(ana, lounge, "hi")
    await town.settle()
    assert len(town.discord.replies(lounge)) <= 5 + 2  # one refusal in each minute of the clock

    blocked = await town.slash(town.mod, lounge, "admin", text=f"block {ana.mention}")
    assert blocked.text == f"Ana (`{ana.id}`) is blocked."
    assert not await town.say(ana, lounge, "@Corvid hi")
    assert "blocked" in (await town.say(ana, town.discord.dm(ana), "hi")).text

    await town.slash(town.mod, lounge, "admin", text="server pause")
    assert not await town.say(town.bo, lounge, "@Corvid hi")
    assert "paused here still" in (await town.slash(town.mod, lounge, "admin", text="resume")).text
    await town.slash(town.mod, lounge, "admin", text="server resume")
    assert await town.say(town.bo, lounge, "@Corvid hi")


async def test_summary_is_for_those_who_can_read_the_history(town, model):
    await town.say(town.mod, town.lounge, "We meet in room 4711.")
    town.discord.deny(town.lounge, town.ana, "read_message_history")
    assert "can't read" in (await town.slash(town.ana, town.lounge, "summarize")).text
    assert model.requests == []
    assert (await town.slash(town.bo, town.lounge, "summarize")).ephemeral
    assert "4711" in prompt_text(model.chat_requests[-1])
