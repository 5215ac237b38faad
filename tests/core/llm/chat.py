"""Short ways to write requests."""

from core.types.llm import ChatMessage, Request, TextChunk, ToolSpec

LARGE, SMALL = "openai/gpt-oss-120b", "openai/gpt-oss-20b"
CALCULATOR = ToolSpec(
    name="calculator",
    description="Evaluate an arithmetic expression.",
    parameters={
        "type": "object",
        "properties": {"expression": {"type": "string", "maxLength": 30}},
        "required": ["expression"],
    },
)


def said(role, content, **fields):
    return ChatMessage(role=role, content=content, **fields)


def ask(text="hi", **options):
    return Request([said("user", text)], **options)


def with_results(request, completion):
    results = [said("tool", "42", tool_call_id=call.id) for call in completion.message.tool_calls]
    return Request([*request.messages, completion.message, *results], tools=request.tools)


def long_chat(turns, words=200):
    messages = [said("system", "Be brief.")]
    for turn in range(turns):
        messages += [said("user", f"question {turn} " + "word " * words), said("assistant", "Yes.")]
    return [*messages, said("user", "The newest question?")]


def on_screen(items):
    """What a person sees once these chunks have arrived."""
    text = ""
    for item in items:
        if isinstance(item, TextChunk):
            text = item.text if item.restart else text + item.text
    return text


def models_called(server):
    return [body["model"] for body in server.requests]
