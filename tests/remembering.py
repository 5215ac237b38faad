"""Puts memories in the store, for tests of what is found there."""

from datetime import timedelta

from core.memory.recall import recall
from core.search.embeddings import to_bytes
from core.store import memories
from core.store.memories import Memory
from core.types.audience import scope_for
from core.types.messages import Place, Sender

ADA = Sender(platform="slack", user_id="ada")
BEN = Sender(platform="slack", user_id="ben")
DM = Place(platform="slack")
GENERAL = Place(platform="slack", kind="channel", channel="general", visibility="open")
ADA_DM, BEN_DM, ADA_GENERAL = scope_for(ADA, DM), scope_for(BEN, DM), scope_for(ADA, GENERAL)


def tell(services, *texts, scope=ADA_DM, ago=timedelta(), **fields):
    """Store each text as said in `scope`, and return the last one's row."""
    common = {
        "owner": scope.identity,
        "audience": scope.audience,
        "kind": "message",
        "at": services.clock.now() - ago,
        "embedding_model": services.embedder.name,
    }
    rows = [
        Memory(text=text, embedding=to_bytes(vector), **common | fields)
        for text, vector in zip(texts, services.embedder.embed_sync(texts), strict=True)
    ]
    return services.db.run(memories.save, rows)[-1]


async def recalled(services, query, scope=ADA_DM, **options):
    return [evidence.text for evidence in await recall(services, scope, query, **options)]
