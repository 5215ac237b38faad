"""Writes the reference in docs/configuration.md from the settings themselves (`make docs`)."""

import json
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from core.settings import Settings

PAGE = Path(__file__).parent.parent / "docs" / "configuration.md"
MARK = "<!-- `make docs` writes the rest of this page. -->"


def section_of(annotation):
    inner = (annotation, *get_args(annotation))
    return next((t for t in inner if isinstance(t, type) and issubclass(t, BaseModel)), None)


def shown(field):
    if field.default_factory or field.default in (None, "", [], {}):
        return ""
    is_long_list = isinstance(field.default, list) and len(field.default) > 8
    return f"{len(field.default)} names" if is_long_list else f"`{json.dumps(field.default)}`"


def table(title, section):
    rows = [
        f"| `{name}` | {shown(field)} | {field.description} |"
        for name, field in section.model_fields.items()
        if field.description
    ]
    summary = [" ".join(section.__doc__.split()), ""] if section.__doc__ else []
    return "\n".join(
        [f"### {title}", "", *summary, "| Setting | Default | Meaning |", "|---|---|---|", *rows]
    )


def reference():
    tables = [table("Top level", Settings)]
    for name, field in Settings.model_fields.items():
        if section := section_of(field.annotation):
            key = "" if field.annotation is section else ".ID" if name == "places" else ".NAME"
            tables.append(table(f"`[{name}{key}]`", section))
    return f"{PAGE.read_text().partition(MARK)[0]}{MARK}\n\n" + "\n\n".join(tables) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
