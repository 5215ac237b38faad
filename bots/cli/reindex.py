"""`corvid reindex`, and the embedding that follows `corvid docs add`."""

from rich.progress import Progress

from bots.cli.common import Json, console, emit, errors, run_with_services
from core.app.services import Services

_ROWS_A_STEP = 128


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


async def finish_embedding(services: Services) -> None:
    """Embed what was left to the background job, if a person is watching and no bot has begun."""
    from core.search.reindex import embed_missing, is_embedding
    from core.store.indexing import count_not_embedded_by

    if not (waiting := await services.db.call(count_not_embedded_by, services.embedder.name)):
        return
    errors.print(
        f"Passages that only keywords find so far: {waiting:,}. A running Corvid embeds them in "
        "the background, and so does `corvid jobs run index`.",
        soft_wrap=True,
    )
    if errors.is_terminal:
        with Progress(console=errors, transient=True) as bar:
            task = bar.add_task("Embedding (Ctrl-C leaves it for later)", total=waiting)
            while not await services.db.call(is_embedding):
                if not (done := await embed_missing(services, _ROWS_A_STEP)):
                    break
                bar.advance(task, done)
