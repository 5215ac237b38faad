import pytest

from core.plugin.tool_context import ToolContext
from core.types.messages import Message
from tests.sample_files import pdf
from tests.servers.rag import RagServer


@pytest.fixture
def rag():
    with RagServer() as server:
        yield server


async def call(services, name, arguments, standing="member"):
    message = Message.direct("", "ada")
    sender = message.sender.model_copy(update={"standing": standing})
    caller = await services.directory.caller(sender, message.place)
    return await services.tools.call(
        name, arguments, ToolContext(services.settings, services.clock, caller, message)
    )


async def test_search_docs_finds_the_page_or_says_that_there_is_none(services, library):
    await library.add_bytes("handbook.pdf", pdf("Welcome.", "Refunds are paid within 30 days."))
    found = await call(services, "search_docs", {"query": "refund policy"})
    assert (found.sources[0].source, found.sources[0].page) == ("handbook.pdf", 2)
    nothing = await call(services, "search_docs", {"query": "volcanoes of Iceland"})
    assert nothing.output == "Nothing relevant was found in the documents."


async def test_search_docs_keeps_to_the_callers_audiences(services, library):
    await library.add_bytes("team.txt", b"Refunds are paid within 30 days.")
    await library.add_bytes("bo.txt", b"My refund is late.", audience="dm:terminal:bo")
    member = await call(services, "search_docs", {"query": "refunds"})
    guest = await call(services, "search_docs", {"query": "refunds"}, standing="guest")
    assert ([one.source for one in member.sources], guest.sources) == (["team.txt"], [])


async def test_the_rag_tools_need_an_endpoint(services):
    assert not {"ask_rag", "retrieve_chunks"} & {tool.name for tool in services.tools.all()}


async def test_retrieve_chunks_gives_citable_sources(make_services, rag):
    rag.chunks = [("Pods are small.", "pods.md", 0.75), ("Nœuds.", "nodes.md", 0.5), ("", "", 0)]
    services = make_services(rag={"endpoint": rag.endpoint})
    result = await call(services, "retrieve_chunks", {"question": "Pods?", "top_k": 2})
    assert [(one.text, one.source, one.score) for one in result.sources] == rag.chunks[:2]
    assert all(one.is_citable for one in result.sources)
    assert rag.requests == [("Pods?", 2)]


async def test_ask_rag_joins_the_stream_without_the_thinking(make_services, rag):
    rag.answer = ["Pods are ", "small."]
    services = make_services(rag={"endpoint": f"http://{rag.endpoint}"})
    assert (await call(services, "ask_rag", {"question": "Pods?"})).output == "Pods are small."


@pytest.mark.parametrize("name", ["ask_rag", "retrieve_chunks"])
async def test_a_rag_failure_names_its_cause(make_services, name):
    with RagServer() as rag:
        services = make_services(rag={"endpoint": rag.endpoint})
        rag.answer, rag.failing = ["Half an ans"], True
        assert "failed (INTERNAL)" in (await call(services, name, {"question": "Pods?"})).error
        assert "empty" in (await call(services, name, {"question": " "})).error
    assert "could not be reached" in (await call(services, name, {"question": "Pods?"})).error


async def test_a_guest_never_reaches_the_rag_server(make_services, rag):
    services = make_services(rag={"endpoint": rag.endpoint})
    assert not (await call(services, "ask_rag", {"question": "Pods?"}, standing="guest")).ok
    assert rag.requests == []
