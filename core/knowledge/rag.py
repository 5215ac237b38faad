"""A client of go-to-rag's `rag.v1.RAGService`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from core.plugin.tool_context import ToolError
from core.types.events import Evidence

_SERVICE = "/rag.v1.RAGService"
RETRIEVE_TIMEOUT_SECONDS = 20
ASK_TIMEOUT_SECONDS = 90

# Each message's fields, numbered from 1. Fields that Corvid doesn't use are left off the end.
_MESSAGES = {
    "Question": {"question": "string", "top_k": "int32"},
    "Chunk": {"text": "string", "source": "string", "score": "double"},
    "Chunks": {"chunks": "message"},
    "Answer": {"answer": "string"},
}


@dataclass(frozen=True)
class RagClient:
    endpoint: str

    async def retrieve(self, question: str, top_k: int) -> list[Evidence]:
        async with self._channel() as channel:
            call = channel.unary_unary(f"{_SERVICE}/RetrieveChunks")
            raw = await call(_question(question, top_k), timeout=RETRIEVE_TIMEOUT_SECONDS)
        return [
            Evidence(kind="document", text=one.text, source=one.source or "RAG", score=one.score)
            for one in _message("Chunks").FromString(raw).chunks
            if one.text.strip()
        ]

    async def ask(self, question: str) -> str:
        """The server's answer, without its reasoning."""
        async with self._channel() as channel:
            call = channel.unary_stream(f"{_SERVICE}/Ask")
            stream = call(_question(question), timeout=ASK_TIMEOUT_SECONDS)
            return "".join([_message("Answer").FromString(raw).answer async for raw in stream])

    @asynccontextmanager
    async def _channel(self) -> AsyncIterator[Any]:
        try:
            import grpc
        except ImportError:
            raise ToolError("The RAG tools need Corvid's `rag` extra to be installed.") from None
        target = self.endpoint.removeprefix("http://").removeprefix("grpc://").rstrip("/")
        # A channel of its own for each call, so that none is left waiting out a reconnect delay.
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        try:
            async with grpc.aio.insecure_channel(target, options) as channel:
                yield channel
        except grpc.aio.AioRpcError as error:
            causes = {
                grpc.StatusCode.UNAVAILABLE: "could not be reached",
                grpc.StatusCode.DEADLINE_EXCEEDED: "took too long to answer",
                grpc.StatusCode.INVALID_ARGUMENT: "refused the question as empty or invalid",
                grpc.StatusCode.UNIMPLEMENTED: "is not a go-to-rag server",
            }
            cause = causes.get(error.code(), f"failed ({error.code().name})")
            raise ToolError(f"The RAG server {cause}.") from None


def _question(text: str, top_k: int = 0) -> bytes:
    return bytes(_message("Question")(question=text, top_k=top_k).SerializeToString())


@cache
def _message(name: str) -> Any:
    from google.protobuf import message_factory

    return message_factory.GetMessageClass(_descriptors().FindMessageTypeByName(name))


@cache
def _descriptors() -> Any:
    """Built here, because generated code is tied to the protobuf release that wrote it."""
    from google.protobuf import descriptor_pb2, descriptor_pool

    file = descriptor_pb2.FileDescriptorProto(name="rag.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (field_name, kind) in enumerate(fields.items(), 1):
            field = message.field.add(name=field_name, number=number, type=f"TYPE_{kind.upper()}")
            if kind == "message":
                field.type_name, field.label = "Chunk", field.LABEL_REPEATED
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool
