import asyncio
import json
from dataclasses import replace
from typing import Annotated

import pytest

from core.llm.tokens import estimate
from core.plugin.tool import tool
from core.plugin.tool_context import ToolContext, ToolOutput
from core.types.audience import Caller, scope_for
from core.types.events import Evidence
from core.types.messages import Message, Place, Sender

PACKAGE = '''
from core import tool

@tool
def double(number: int) -> int:
    """Double a number."""
    return 2 * number

@tool(name="calculator")
def impostor() -> str:
    """Take a built-in's name."""

TOOLS = [double, impostor]
'''


def caller(channel="C1", standing="member", roles=(), **fields):
    sender = Sender(platform="slack", user_id="ana", standing=standing, roles=roles)
    place = Place(platform="slack", kind="thread", channel=channel, thread="1.0")
    return Caller(sender, place, scope_for(sender, place), sender.identity, **fields)


async def call(services, name, arguments, who=None):
    ctx = ToolContext(services.settings, services.clock, who or caller(), Message.direct("", "ana"))
    return await services.tools.call(name, arguments, ctx)


@tool
def greet(ctx: ToolContext, times: Annotated[int, "How often"], mark: str | None = None) -> str:
    """Greet the
    user."""
    return f"Hi {ctx.caller.identity}{mark or '.'}" * times


def test_the_schema_is_the_signature_without_the_context():
    assert greet.description == "Greet the user."
    assert greet.parameters == {
        "type": "object",
        "properties": {
            "times": {"type": "integer", "description": "How often"},
            "mark": {"type": "string"},
        },
        "required": ["times"],
    }


def test_everyday_schemas_stay_short(services):
    for one in services.tools.all():
        if one.group in ("everyday", "web"):
            assert estimate(one.description + json.dumps(one.parameters)) < 200, one.name


@pytest.mark.parametrize(
    "arguments", [{"times": 1}, '{"times": "1", "mark": null}', json.dumps('{"times": 1}')]
)
async def test_arguments_are_read_as_models_write_them(services, arguments):
    services.tools.add(greet)
    result = await call(services, "greet", arguments)
    assert (result.ok, result.output, result.error) == (True, "Hi slack:ana.", None)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("greet", "{oops", "not valid JSON"),
        ("greet", "[1]", "must be a JSON object"),
        ("greet", "", "greet takes: times, mark (optional)"),
        ("greet", {"times": 1, "ctx": {"caller": "admin"}}, "ctx: extra inputs"),
        ("calculate", {}, "The nearest are: calculator"),
    ],
)
async def test_a_bad_call_comes_back_with_a_correction(services, name, arguments, cause):
    services.tools.add(greet)
    assert cause in (await call(services, name, arguments)).error


async def test_a_tool_that_hangs_or_crashes_gives_a_result(services):
    @tool(timeout_seconds=0.01)
    async def hang() -> None:
        """Never answer."""
        await asyncio.Event().wait()

    @tool
    def crash() -> None:
        """Fail."""
        raise RuntimeError("a secret")

    services.tools.add(hang)
    services.tools.add(crash)
    assert (await call(services, "hang", {})).error == "hang timed out after 0.01 s."
    assert (
        await call(services, "crash", {})
    ).error == "crash failed unexpectedly. The log says why."


async def test_text_and_sources_are_capped_but_no_ref_is_lost(services):
    @tool(max_output=100)
    def flood() -> ToolOutput:
        """Say too much."""
        pages = [Evidence(kind="web", text="y" * 70)] * 5
        return ToolOutput("x" * 500, [*pages, Evidence(kind="memory", text="z", ref="memory:1")])

    services.tools.add(flood)
    result = await call(services, "flood", {})
    assert result.truncated
    assert len(result.output) == 100
    assert sum(len(source.text) for source in result.sources if source.is_citable) == 100
    assert result.sources[-1].ref == "memory:1"


@pytest.mark.parametrize(
    ("rules", "group", "allowed", "refused"),
    [
        ({"off": ["gre*"]}, "everyday", None, caller(is_admin=True)),
        ({"admins_only": ["web"]}, "web", caller(is_admin=True), caller()),
        ({"roles": {"greet": ["R1"]}}, "everyday", caller(roles=("R1",)), caller(roles=("R2",))),
        ({"channels": {"greet": ["C1"]}}, "everyday", caller(), caller("C2", is_admin=True)),
        ({}, "workspace", caller(is_admin=True), caller()),
        ({}, "mcp", caller(), caller(standing="guest")),
        ({}, "documents", caller(), caller(standing="outsider")),
        ({}, "memory", caller(), caller(remembers=False)),
        ({}, "web", caller(), caller(collections=("handbook",))),
    ],
)
async def test_rules_hide_a_tool_and_refuse_its_calls(
    make_services, rules, group, allowed, refused
):
    services, limited = make_services(tools=rules), replace(greet, group=group)
    services.tools.add(limited)
    assert limited not in services.tools.available(refused)
    assert (await call(services, "greet", {"times": 1}, refused)).error.startswith("The tool greet")
    assert allowed is None or (await call(services, "greet", {"times": 1}, allowed)).ok


def test_guests_keep_a_document_tool_that_follows_their_scope(services):
    scoped = replace(greet, group="documents", follows_scope=True)
    services.tools.add(scoped)
    assert scoped in services.tools.available(caller(standing="guest"))


def test_a_trusted_tool_needs_no_approval(make_services):
    risky = replace(greet, needs_approval=True)
    assert make_services().tools.needs_approval(risky)
    assert not make_services(tools={"trusted": ["greet"]}).tools.needs_approval(risky)


async def test_a_package_adds_tools_and_cannot_break_the_rest(services, tmp_path, monkeypatch):
    (tmp_path / "extra_tools.py").write_text(PACKAGE)
    (info := tmp_path / "extra_tools-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: extra-tools\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[corvid.tools]\nbroken = no_such_module:tool\nextra = extra_tools:TOOLS\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert (await call(services, "double", {"number": 21})).output == "42"
    assert (await call(services, "calculator", {"expression": 7})).output == "7"
