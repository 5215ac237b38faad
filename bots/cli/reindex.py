"""`corvid reindex`."""

from rich.progress import Progress

from bots.cli.common import Json, console, emit, errors, run_with_services
from core.app.services import Services


def reindex(as_json: Json = False) -> None:
    """Embed every memory and passage again, and rebuild the index. Corvid may keep running."""
    from core.search import reindex as rebuilding

    async def run(services: Services) -> tuple[int, str]:
        with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
            task = bar.add_task("Embedding", total=None)
            count = await rebuilding.reindex(
                services, lambda done, total: bar.update(task, completed=done, total=total)
            )
        return count, services.embedder.name

    count, model = run_with_services(run)
    if as_json:
        emit({"reindexed": count, "model": model})
    else:
        console.print(f"Memories and passages embedded with {model}: {count}.")
