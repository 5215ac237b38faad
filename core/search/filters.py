"""What a search of chunks may be narrowed to."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from core.store.documents import Kind


@dataclass(frozen=True)
class Filter:
    """A field that is left empty narrows nothing. None of them can widen a scope."""

    kinds: Collection[Kind] = ()
    audiences: Collection[str] = ()
    documents: Collection[int] = ()  # by id
    since: datetime | None = None  # a period leaves out chunks that have no time
    until: datetime | None = None


EVERYTHING = Filter()
