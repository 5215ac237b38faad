"""Markdown, a passage a section."""

from markdown_it import MarkdownIt

from core.files.passage import Outline
from core.files.reading import File, Reading

_BLOCKS = MarkdownIt().disable("inline")
_INLINES = MarkdownIt()


def read(file: File) -> Reading:
    outline = Outline()
    lines = file.markup.split("\n")
    if body_start := _front_matter_end(lines):
        outline.add_text("\n".join(lines[1 : body_start - 1]))
        lines = lines[body_start:]
    tokens = _BLOCKS.parse("\n".join(lines))
    position = 0
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            outline.add_text("\n".join(lines[position : token.map[0]]))
            outline.add_heading(int(token.tag[1]), _plain(tokens[index + 1].content))
            position = token.map[1]
    outline.add_text("\n".join(lines[position:]))
    return Reading(outline.finish())


def _front_matter_end(lines: list[str]) -> int:
    """Left in, the closing rule would turn the metadata above it into a heading."""
    rules = [index for index, line in enumerate(lines[:100]) if line.rstrip() == "---"]
    return rules[1] + 1 if len(rules) > 1 and rules[0] == 0 and ":" in lines[1] else 0


def _plain(heading: str) -> str:
    tokens = _INLINES.parseInline(heading.replace("\n", " "))[0].children or []
    return "".join(token.content for token in tokens if token.type != "html_inline")
