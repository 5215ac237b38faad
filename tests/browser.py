"""Acting on a Streamlit page, which slides and is drawn again under a hand faster than any."""

from contextlib import suppress

from playwright.async_api import TimeoutError as BrowserTimeout
from playwright.async_api import expect

from tests.waiting import until

PATIENCE_MS = 120_000


async def drawn(target):
    """Until a redraw ends, what is visible may be the old widget that it is about to replace."""
    await expect(target).to_be_visible()
    running = target.page.locator(".stApp:not([data-test-script-state=notRunning])")
    await expect(running).to_have_count(0)


async def fill(field, text):
    await drawn(field)
    await field.fill(text)


async def press(target):
    """In one event: a button that moves between a mouse's down and up gets no click."""
    await drawn(target)
    await target.click(trial=True)  # it is enabled, and nothing covers it
    await target.focus()  # a field hands over its text when it is left
    await target.dispatch_event("click")


async def choose(page, field, option):
    """A redraw closes an open list, so it is opened until the option is pressed."""
    box = page.get_by_role("combobox", name=field)
    await drawn(box)

    async def is_chosen():
        if await box.get_attribute("aria-expanded") != "true":
            await box.press("ArrowDown")
        with suppress(BrowserTimeout):
            await page.get_by_role("option", name=option).dispatch_event("click", timeout=5000)
            return True

    await until(is_chosen, PATIENCE_MS / 1000)
