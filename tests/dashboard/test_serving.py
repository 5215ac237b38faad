"""The dashboard as a process, and in Chromium."""

import shutil
import subprocess
import sys
from contextlib import suppress

import aiohttp
import httpx
import pytest
from playwright.async_api import async_playwright, expect

from tests.bots.slack import helpers
from tests.browser import PATIENCE_MS, choose, drawn, fill, press
from tests.conftest import GROQ_KEY
from tests.insight import add_turn, scores
from tests.process import Running
from tests.servers.llm import call
from tests.servers.oidc import OidcServer
from tests.waiting import free_port, until

pytestmark = pytest.mark.slow

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


async def serving(port):
    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/_stcore/health").is_success

    await until(answers, 240)
    return f"http://127.0.0.1:{port}"


@pytest.mark.parametrize("command", [["dashboard"], ["bots.cli", "dashboard"]])
def test_it_does_not_listen_beyond_loopback_without_a_password(environment, command):
    variables = environment | {"CORVID_DASHBOARD_HOST": "0.0.0.0"}
    ended = subprocess.run([sys.executable, "-m", *command], env=variables, capture_output=True)
    assert ended.returncode == 1
    assert b"Set CORVID_ADMIN_PASSWORD" in ended.stderr


async def test_it_prints_nothing_and_ends_with_its_parent(environment):
    variables = environment | {"CORVID_DASHBOARD_PORT": str(port := free_port())}
    command = [sys.executable, "-P", "-m", "dashboard", "--with-parent"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=variables, **pipes) as process:
        await serving(port)
        assert process.communicate(timeout=60)[0] == b""


async def test_other_sites_are_refused(environment):
    with Running(environment, "dashboard") as corvid:
        url = await serving(corvid.dashboard_port)
        async with aiohttp.ClientSession() as client:

            async def connects(**headers):
                with suppress(aiohttp.WSServerHandshakeError):
                    async with client.ws_connect(f"{url}/_stcore/stream", headers=headers):
                        return True

            assert await connects(Origin=url)
            assert not await connects(Origin="http://localhost:9")
            assert not await connects(Origin="http://other.test", Host="other.test")


@pytest.fixture
async def page():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        context = await browser.new_context(viewport={"width": 1360, "height": 900})
        context.set_default_timeout(PATIENCE_MS)
        yield await context.new_page()
        await browser.close()


async def test_from_chat_to_trace_to_review(environment, model, page):
    planted = f"<img src='{model.url}/a.png'> ![b]({model.url}/b.png)"
    answer = f"15% of 2850 is 427.5. The kite festival opened in Lisbon in 1987. {planted}"
    model.queue(call("calculator", expression="2850*0.15"), answer)
    model.on_schema("Scores", scores(0.5, planted))
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with Running(environment | {"CORVID_ADMIN_PASSWORD": "open sesame"}, "run") as corvid:
        await page.goto(url := await serving(corvid.dashboard_port))
        assert httpx.put(f"{url}/_stcore/upload_file/a/b").text == "Sign in first."
        await fill(page.get_by_role("textbox", name="Admin password"), "open sesame")
        await press(page.get_by_role("button", name="Sign in"))
        await press(page.get_by_role("link", name="Chat"))
        await press(page.get_by_role("button", name="What is 15% of 2850?"))
        await expect(page.locator(".stChatMessage").get_by_text("<img src=")).to_be_visible()
        await expect(page.get_by_text("Tool: calculator")).to_be_visible()
        await page.set_viewport_size({"width": 1200, "height": 650})  # a small laptop
        await expect(page.get_by_text("Faithfulness", exact=True)).to_be_attached()
        await page.get_by_test_id("stAppScrollToBottomContainer").evaluate("e => e.scrollTop = 1e6")
        await expect(page.locator(".stChatMessage").first).to_be_in_viewport()
        await page.set_viewport_size({"width": 1360, "height": 900})

        await page.reload()  # the visit, and the chat with it, outlive this
        await press(page.get_by_role("link", name="Full trace"))
        await expect(page.locator("mark").first).to_contain_text("The kite festival")
        await press(page.get_by_text("Tool: calculator"))
        await expect(page.get_by_text("expression: 2850*0.15").last).to_be_attached()
        async with page.expect_download() as download:
            await press(page.get_by_role("button", name="JSON"))
        assert "kite festival" in (await (await download.value).path()).read_text()

        await press(page.get_by_role("link", name="Quality"))
        await press(page.get_by_role("tab", name="Review queue"))
        await drawn(row := page.locator("[class*=st-key-row-]"))
        await row.click()
        await press(page.get_by_role("button", name="Correct answer"))
        await fill(page.get_by_label("The right answer"), "It is 427.5.")
        await press(page.get_by_role("button", name="Post correction"))
        await expect(page.get_by_text("Chat now shows the correction.")).to_be_visible()
        await page.goto(f"{url}/quality?tab=Review+queue")
        await expect(page.get_by_text("Nothing to review")).to_be_visible()

        await page.set_viewport_size({"width": 375, "height": 650})  # a phone
        await page.goto(f"{url}/memory?kind=Messages")
        await press(page.get_by_role("button", name="Reveal"))
        await press(page.get_by_role("button", name="Edit"))
        await expect(page.get_by_role("button", name="Save")).to_be_in_viewport(ratio=1)

        await page.goto(f"{url}/documents")
        notes = {"name": "notes.md", "mimeType": "text/markdown", "buffer": b"Lunch is at noon."}
        await drawn(page.get_by_test_id("stFileUploader"))
        async with page.expect_response("**/upload_file/**") as upload:
            await page.locator("input[type=file]").set_input_files(notes)
        assert (await upload.value).ok

        assert [one for one in requested if not one.startswith((url, "data:", "blob:"))] == []
        assert "kite" not in corvid.output and "Traceback" not in corvid.output


async def test_a_named_admin_signs_in_reviews_and_signs_out(environment, services, page):
    for number in range(30):
        add_turn(services, question=f"Number {number}", feedback=-1, private=number == 0)
    accounts = {
        name: {"email": f"{name}@example.com", "email_verified": True, "name": name.title()}
        for name in ("ana", "eve")
    }

    async def sign_in(name):
        await page.goto(f"{url}/quality?tab=Review+queue")
        await press(page.get_by_role("button", name="Sign in with"))
        await page.get_by_role("button", name=name).click()

    with OidcServer(**accounts) as provider:
        oidc = {"ISSUER": provider.url, "ADMINS": "ana@example.com"}
        oidc |= {"CLIENT_ID": provider.client_id, "CLIENT_SECRET": provider.client_secret}
        variables = environment | {f"CORVID_OIDC__{name}": value for name, value in oidc.items()}
        with Running(variables, "dashboard") as corvid:
            url = await serving(corvid.dashboard_port)
            await sign_in("eve")
            await expect(page.get_by_text("eve@example.com is not an admin")).to_be_visible()
            await sign_in("ana")
            await press(page.get_by_test_id("stPagination").get_by_text("2", exact=True))
            await drawn(row := page.locator("[class*=st-key-row-]", has_text="Private"))
            await row.click()
            await press(page.get_by_role("button", name="Reveal"))
            await expect(page.locator(".question")).to_have_text("Number 0")
            await page.go_back()
            await expect(page.locator(".turn", has_text="Number 0")).to_be_visible()
            await expect(page.locator(".turn")).to_have_count(5)

            second = await page.context.new_page()
            await second.goto(f"{url}/memory?tab=Audit+log")
            entry = second.locator("[class*=st-key-line-]", has_text="revealed")
            await expect(entry).to_contain_text("by Ana (dashboard:ana@example.com)")
            await press(second.get_by_role("button", name="Sign out"))
            for tab in (page, second):
                await expect(tab.get_by_role("button", name="Sign in with")).to_be_visible()
                await expect(tab.get_by_text("Number 0")).to_have_count(0)
            assert provider.client_secret not in corvid.output


async def test_the_checklist_leads_a_fresh_install_to_an_answer_in_slack(
    environment, model, slack, page
):
    fresh = {name: value for name, value in environment.items() if name != "GROQ_API_KEY"}
    fresh["CORVID_SLACK_API_URL"] = slack.environment["CORVID_SLACK_API_URL"]
    with Running(fresh, "run") as corvid:
        await page.goto(await serving(corvid.dashboard_port))
        # Slack's link comes a moment after the start, and the page is drawn again for it.
        await expect(page.locator("a", has_text="Create the app")).to_be_attached()
        await choose(page, "Provider", "Groq")
        await fill(page.get_by_role("textbox", name="Key"), GROQ_KEY)
        await press(page.get_by_role("button", name="Test"))
        await expect(page.get_by_test_id("stAlertContentSuccess")).to_be_visible()
        await press(page.get_by_role("button", name="Save").first)

        await expect(page.get_by_role("link", name="Create the app")).to_be_visible()
        await fill(page.get_by_role("textbox", name="Bot token (xoxb"), slack.bot_token)
        await fill(page.get_by_role("textbox", name="App token"), slack.app_token)
        await press(page.get_by_role("button", name="Connect").first)
        await expect(page.get_by_text("connected", exact=True)).to_be_visible()
        await helpers.answer(slack, "CGENERAL", slack.mention("UADA", "CGENERAL", "hi"))

        await choose(page, "Admins", "Ada")
        await page.keyboard.press("Escape")
        await press(page.locator(".st-key-first_admin_save button"))
        await expect(page.get_by_text("Corvid is set up.")).to_be_visible()
        for secret in (GROQ_KEY, slack.bot_token, slack.app_token):
            assert secret not in await page.content() + corvid.output
        assert "Traceback" not in corvid.output
