"""A go-to-rag server. It reads and writes protobuf's wire format itself, to check the client's."""

import struct
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet


def _text(number, value):
    """A length-delimited field of under 128 bytes."""
    data = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2, len(data)]) + data


class RagServer:
    def __init__(self):
        self.chunks = []  # (text, source, score)
        self.answer = []  # the pieces that are streamed
        self.failing = False
        self.requests = []

    def __enter__(self):
        methods = {
            "RetrieveChunks": grpc.unary_unary_rpc_method_handler(self._retrieve),
            "Ask": grpc.unary_stream_rpc_method_handler(self._ask),
        }
        service = grpc.method_handlers_generic_handler("rag.v1.RAGService", methods)
        self._server = grpc.server(ThreadPoolExecutor(2), [service])
        self.endpoint = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()

    def _accept(self, raw, context):
        fields = {one.field_number: one.data for one in UnknownFieldSet(Empty.FromString(raw))}
        question, top_k = fields.get(1, b"").decode(), fields.get(2, 0)
        self.requests.append((question, top_k))
        if not question.strip():
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "question is required")
        return top_k or 10

    def _retrieve(self, raw, context):
        top_k = self._accept(raw, context)
        if self.failing:
            context.abort(grpc.StatusCode.INTERNAL, "store failed")
        return b"".join(
            _text(1, _text(1, text) + _text(2, source) + struct.pack("<BdBB", 25, score, 32, index))
            for index, (text, source, score) in enumerate(self.chunks[:top_k])
        )

    def _ask(self, raw, context):
        self._accept(raw, context)
        yield _text(2, "Let me think.")
        yield from (_text(1, piece) for piece in self.answer)
        if self.failing:
            context.abort(grpc.StatusCode.INTERNAL, "model failed")
