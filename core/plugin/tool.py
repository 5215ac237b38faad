"""What a tool is, and the decorator that makes one from a typed function."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import (
    Annotated,
    Any,
    Concatenate,
    Literal,
    TypedDict,
    TypeVar,
    Unpack,
    get_args,
    get_origin,
    get_type_hints,
    overload,
)

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from core.plugin.tool_context import ToolContext, ToolError, ToolOutput

Group = Literal["everyday", "web", "memory", "documents", "mcp", "workspace"]
# A figure follows from the arguments alone. Passages are what a search found, and may be none.
Gives = Literal["text", "figure", "passages"]
Function = Callable[..., Any]
Deps = TypeVar("Deps")


@dataclass(frozen=True)
class Tool:
    """Something that the model can call. `run` validates its own arguments."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[ToolContext, dict[str, Any]], Awaitable[str | ToolOutput]]
    side_effects: bool = False
    needs_approval: bool = False
    group: Group = "everyday"
    gives: Gives = "text"
    server: str = ""  # the MCP server that it belongs to
    follows_scope: bool = False  # it reads only what `caller.scope` admits, so guests may use it
    echoes: bool = False  # it gives back the model's own words, so a link in them is not trusted
    pages: bool = False  # it keeps to `ctx.room` itself, and says how to read on
    live: bool = False  # it checks rights as it runs, so its results are not kept for later turns
    is_asked_for: Callable[[str], object] | None = None  # by a message, whatever the router says
    timeout_seconds: float = 20
    max_output: int = 400_000  # characters; the model is shown as much as there is room for
    status: str = ""  # shown while it runs: "Checking the weather"


class Options(TypedDict, total=False):
    name: str
    side_effects: bool
    needs_approval: bool
    group: Group
    gives: Gives
    follows_scope: bool
    echoes: bool
    pages: bool
    live: bool
    is_asked_for: Callable[[str], object]
    timeout_seconds: float
    max_output: int
    status: str


@overload
def tool(function: Function, /) -> Tool: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Function], Tool]: ...
def tool(
    function: Function | None = None, /, **options: Unpack[Options]
) -> Tool | Callable[[Function], Tool]:
    """Make a tool whose schema is the function's signature and whose prompt is its docstring.

    A first parameter of type `ToolContext` is filled from the turn and hidden from the model.
    A synchronous function runs in a thread.
    """
    if function is None:
        return partial(_from_function, options=options)
    return _from_function(function, options)


def tool_with_deps(
    **options: Unpack[Options],
) -> Callable[[Callable[Concatenate[Deps, ...], Any]], Callable[[Deps], Tool]]:
    """`tool`, for a function that takes its feature's parts first. Give them to get the tool."""
    return lambda function: lambda deps: _from_function(function, options, deps)


def _from_function(function: Function, options: Options, *bound: object) -> Tool:
    name = options.get("name", function.__name__)
    description = " ".join((function.__doc__ or "").split())
    if not description:
        raise TypeError(f"The tool {name} needs a docstring: it is what the model reads.")
    hints = get_type_hints(function, include_extras=True)
    parameters = list(inspect.signature(function).parameters.values())[len(bound) :]
    takes_context = bool(parameters) and hints.get(parameters[0].name) is ToolContext
    model = _arguments_model(name, parameters[takes_context:], hints)

    async def run(ctx: ToolContext, arguments: dict[str, Any]) -> str | ToolOutput:
        call = partial(
            function, *bound, *([ctx] if takes_context else []), **_validate(model, arguments)
        )
        is_async = inspect.iscoroutinefunction(function)
        returned = await (call() if is_async else asyncio.to_thread(call))
        return returned if isinstance(returned, ToolOutput) else str(returned)

    named: Options = {**options, "name": name}
    schema = compact_schema(model.model_json_schema())
    return Tool(description=description, parameters=schema, run=run, **named)


def _arguments_model(
    name: str, parameters: list[inspect.Parameter], hints: Mapping[str, Any]
) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for parameter in parameters:
        if parameter.name not in hints:
            raise TypeError(f"The parameter {parameter.name} of the tool {name} needs a type.")
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[parameter.name] = (_described(hints[parameter.name]), default)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, protected_namespaces=())
    return create_model(name, __config__=config, **fields)


def _described(hint: Any) -> Any:
    """Read the text of `Annotated[str, "text"]` as the argument's description."""
    extras = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    texts = [extra for extra in extras if isinstance(extra, str)]
    return Annotated[hint, Field(description=texts[0])] if texts else hint


def _validate(model: type[BaseModel], arguments: Mapping[str, Any]) -> dict[str, Any]:
    fields = model.model_fields
    # Models send null for an optional argument that they mean to leave out.
    given = {
        name: value
        for name, value in arguments.items()
        if value is not None or (name in fields and fields[name].is_required())
    }
    try:
        return dict(model.model_validate(given))
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].lower()}"
            for problem in error.errors()
        )
        expected = ", ".join(
            name if field.is_required() else f"{name} (optional)" for name, field in fields.items()
        )
        raise ToolError(
            f"Invalid arguments ({problems}). {model.__name__} takes: {expected or 'nothing'}."
        ) from None


_MAPS_OF_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_SUBSCHEMAS = ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties")


def compact_schema(schema: Any) -> Any:
    """Drop what costs tokens and tells the model nothing: titles, empty defaults, "or null"."""
    if isinstance(schema, list):
        return [compact_schema(member) for member in schema]
    if not isinstance(schema, dict):
        return schema
    compact = {}
    for key, value in schema.items():
        if key in _MAPS_OF_SCHEMAS and isinstance(value, dict):
            compact[key] = {name: compact_schema(member) for name, member in value.items()}
        elif not _is_noise(key, value):
            compact[key] = compact_schema(value) if key in _SUBSCHEMAS else value
    choices = [choice for choice in compact.get("anyOf", []) if choice != {"type": "null"}]
    if len(choices) == 1 and isinstance(choices[0], dict):
        del compact["anyOf"]
        return choices[0] | compact
    return compact


def _is_noise(key: str, value: object) -> bool:
    return (
        key in ("title", "$schema")
        or (key == "default" and value in (None, ""))
        or (key == "additionalProperties" and value is False)
    )
