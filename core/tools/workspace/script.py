"""Finds every command that a bash script would run, and refuses what it can't be sure of."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from core.plugin.tool_context import ToolError

# A word's value, or None where only running the script would tell.
Word = str | None

_BASH = Language(tree_sitter_bash.language())
_EXPANSIONS = {"simple_expansion", "expansion", "command_substitution", "arithmetic_expansion"}
_COMPUTED = _EXPANSIONS | {"process_substitution", "ansi_c_string"}
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_ONE_LINE = {"command", "declaration_command", "file_redirect", "redirected_statement"}
_MAX_REPAIRS = 20


@dataclass(frozen=True)
class Script:
    commands: list[list[Word]]
    """Each command's name and arguments, except calls of the script's own functions."""
    variables: set[str]
    """The variables that it sets."""


def parse_script(source: str) -> Script:
    root = _parse(source.encode())
    nodes = list(_walk(root))
    for node in nodes:
        if doubt := _doubt(node):
            raise ToolError(f"Line {node.start_point.row + 1} of the script {doubt}.")
    functions = _functions(root)
    commands = []
    for node in nodes:
        if node.type == "command":
            words = _words(node)
            if words and functions.get(words[0], node.start_byte) >= node.start_byte:
                commands.append(words)
    targets = (node for node in nodes if node.type in ("variable_assignment", "for_statement"))
    names = (n.child_by_field_name("name") or n.child_by_field_name("variable") for n in targets)
    return Script(commands, {_bytes(name).decode() for name in names if name})


def _parse(source: bytes) -> Node:
    """The grammar can miss the line break after `a | b | c`, so those are given a semicolon."""
    for _ in range(_MAX_REPAIRS):
        root = Parser(_BASH).parse(source).root_node
        ends = {end for node in _walk(root) for end in _missed_line_ends(node, source)}
        if not ends:
            return root
        cuts = pairwise([0, *sorted(ends), len(source)])
        source = b";".join(source[start:end] for start, end in cuts)
    raise ToolError("The script can't be checked. End each of its commands with a semicolon.")


def _missed_line_ends(node: Node, source: bytes) -> Iterator[int]:
    if node.type not in _ONE_LINE:
        return
    for left, right in pairwise(child for child in node.children if child.type != "comment"):
        # The next word's first byte too: the grammar may count the line break as part of it.
        between = source[left.end_byte : right.start_byte + 1]
        if b"\n" in _ESCAPE.sub(b"", re.sub(rb"#.*", b"", between)):
            yield left.end_byte


def _walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))


def _bytes(node: Node) -> bytes:
    return node.text or b""


def _gaps(node: Node) -> list[bytes]:
    """The node's text that none of its children cover."""
    text, start = _bytes(node), node.start_byte
    edges = [edge - start for child in node.children for edge in child.byte_range]
    edges = [0, *edges, len(text)]
    return [text[left:right] for left, right in zip(edges[::2], edges[1::2], strict=True)]


def _doubt(node: Node) -> str | None:
    """Names the forms that the parser reads differently from bash, or not at all."""
    if node.is_error or node.is_missing:
        return "is not valid bash; check its quotes and brackets"
    if node.type == "unset_command":
        return "uses unset, which is not allowed"
    if node.type == "command" and b"\\\n" in _gaps(node):
        return "breaks a line inside a word; put a space before the backslash"
    if _has_trailing_arguments(node):
        return "has arguments after a redirection; put the redirection last"
    if _hides_substitution(node):
        return "has a substitution that can't be checked; store $(...) in a variable first"
    return None


def _has_trailing_arguments(node: Node) -> bool:
    if node.type == "file_redirect":
        return len(node.children_by_field_name("destination")) > 1
    return node.type == "heredoc_redirect" and bool(node.children_by_field_name("argument"))


def _hides_substitution(node: Node) -> bool:
    if not node.is_named or node.type in ("raw_string", "ansi_c_string", "comment"):
        return False
    if node.type == "command_substitution":
        return _bytes(node).startswith(b"`") and b"\\`" in _bytes(node)
    if node.type == "heredoc_body" and node.parent is not None:
        start = next(child for child in node.parent.children if child.type == "heredoc_start")
        if re.search(rb"['\"\\]", _bytes(start)):
            return False
    return any(re.search(rb"`|\$\(", _ESCAPE.sub(b"", gap)) for gap in _gaps(node))


def _functions(root: Node) -> dict[Word, int]:
    """Where each function is defined. One inside a branch may never be, so it doesn't count."""
    starts: dict[Word, int] = {}
    for node in root.children:
        in_background = node.next_sibling is not None and node.next_sibling.type == "&"
        name = node.child_by_field_name("name")
        if node.type == "function_definition" and name and not in_background:
            if any(n.type == "command_name" and n.text == name.text for n in _walk(node)):
                raise ToolError(f"The function {_bytes(name).decode()} calls itself. Use a loop.")
            starts.setdefault(_bytes(name).decode(), node.start_byte)
    return starts


def _words(command: Node) -> list[Word]:
    nodes = command.children_by_field_name("name") + command.children_by_field_name("argument")
    return [_value(node) for node in nodes]


def _value(word: Node) -> Word:
    if any(node.type in _COMPUTED for node in _walk(word)):
        return None
    try:
        return "".join(shlex.split(_bytes(word).decode()))
    except ValueError:
        return None
