"""The top of the command tree, and the flags that every subcommand shares."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup


def build_app(commands: Mapping[str, tuple[str, str]]) -> typer.Typer:
    class LazyGroup(TyperGroup):
        """Lists placeholders, and loads only the command that was named."""

        def list_commands(self, ctx: Any) -> list[str]:
            return list(commands)

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            return (
                TyperCommand(cmd_name, help=commands[cmd_name][1]) if cmd_name in commands else None
            )

        def resolve_command(self, ctx: Any, args: list[str]) -> Any:
            name, _, rest = super().resolve_command(ctx, args)
            return name, _load(str(name), commands[str(name)][0]), rest

    app = _plain_app(cls=LazyGroup)
    app.callback()(_shared_flags)
    return app


def _plain_app(**options: Any) -> typer.Typer:
    # Rich's help is slow to import, and its tracebacks print local variables, secrets too.
    return typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=False,
        no_args_is_help=True,
        **options,
    )


def _load(name: str, target: str) -> Any:
    module, _, attribute = target.partition(":")
    found = getattr(import_module(f"bots.cli.{module}"), attribute)
    holder = _plain_app()
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name, no_args_is_help=True)
    else:
        holder.command(name)(found)
    return typer.main.get_group(holder).commands[name]


def _shared_flags(
    home: Annotated[Path | None, typer.Option(help="The data folder.")] = None,
    config: Annotated[Path | None, typer.Option(help="A file in place of corvid.toml.")] = None,
) -> None:
    """Corvid, an assistant for your team's Discord server and Slack workspace."""
    # Through the environment, so that the dashboard's process gets them too.
    if home:
        os.environ["CORVID_HOME"] = str(home.absolute())
    if config:
        os.environ["CORVID_CONFIG"] = str(config.absolute())
