"""JSON schemas on their way to a model, and JSON on its way back."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from core.llm.engine import Schema

Shape = TypeVar("Shape", bound=BaseModel)
Json = dict[str, Any]

MOST_OBJECTS_TRIED = 20


@lru_cache(maxsize=256)
def schema_of(shape: type[BaseModel]) -> Schema:
    definition = shape.model_json_schema()
    for node in _nodes(definition):
        node.pop("title", None)  # It repeats the name, and costs tokens.
    return Schema(re.sub(r"[^a-zA-Z0-9_-]", "_", shape.__name__)[:64], definition)


def closed(definition: Json) -> Json:
    """A copy whose objects allow no properties but those that they list."""
    copy: Json = json.loads(json.dumps(definition))
    for node in _nodes(copy):
        if "properties" in node:
            node["additionalProperties"] = False
    return copy


def strict(definition: Json) -> Json | None:
    """The schema as strict mode wants it, or None if it has a free-form part."""
    copy = closed(definition)
    for node in _nodes(copy):
        node.pop("default", None)
        if "$ref" in node:
            node.pop("description", None)
        elif "properties" in node:
            node["required"] = list(node["properties"])
        elif node.get("type") == "object" or not node.keys() & {"type", "anyOf", "enum", "const"}:
            return None
    return copy


def parse(text: str, shape: type[Shape]) -> Shape:
    """The first JSON object in the text that fits. The ValueError says what was wrong."""
    problem = ""
    for candidate in json_objects(text):
        try:
            return shape.model_validate(candidate)
        except ValidationError as error:
            problem = problem or "; ".join(
                f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
                for fault in error.errors()[:5]
            )
    raise ValueError(problem or "it held no complete JSON object")


def json_objects(text: str) -> Iterator[Json]:
    """The outermost JSON objects in a text, whatever prose or fences surround them."""
    decoder, end = json.JSONDecoder(strict=False), 0
    starts = (brace.start() for brace in re.finditer(r"\{", text) if brace.start() >= end)
    for start in islice(starts, MOST_OBJECTS_TRIED):
        try:
            found, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            end = error.pos  # The parts of a broken object are no answer.
        except RecursionError:
            return
        else:
            yield found


def _nodes(node: Any) -> Iterator[Json]:
    if not isinstance(node, dict):
        return
    yield node
    for key in ("properties", "$defs"):
        for child in node.get(key, {}).values():
            yield from _nodes(child)
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        for child in node.get(key, []):
            yield from _nodes(child)
    for key in ("items", "additionalProperties"):
        yield from _nodes(node.get(key))
