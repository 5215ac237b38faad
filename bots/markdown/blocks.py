"""What is left of Markdown once it is flattened to what chat platforms can show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """A run of text in one style."""

    text: str
    bold: bool = False
    italic: bool = False
    struck: bool = False
    code: bool = False
    href: str = ""


@dataclass(frozen=True)
class Line:
    """One line of prose. `depth` counts the lists around it; `marker` is "-", "3." or empty."""

    spans: tuple[Span, ...]
    heading: int = 0
    quoted: bool = False
    depth: int = 0
    marker: str = ""
    gap: bool = False  # a blank line comes before it


@dataclass(frozen=True)
class Code:
    text: str
    language: str = ""
    gap: bool = False


Block = Line | Code


def plain(spans: tuple[Span, ...]) -> str:
    return "".join(span.text for span in spans)


def text_of(block: Block) -> str:
    return block.text if isinstance(block, Code) else plain(block.spans)
