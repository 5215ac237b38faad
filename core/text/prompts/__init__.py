"""The prompts, as templates in which an undefined variable raises."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(name: str, /, **values: object) -> str:
    return _templates.get_template(f"{name}.md").render(values).strip()
