"""Cutting a sequence into runs, as `itertools.batched` does from Python 3.12 on."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key", int, str)

_KEYS_A_STATEMENT = 500


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def sql_batches(keys: Iterable[Key]) -> list[Sequence[Key]]:
    """A statement can name only so many. Sorted, so that writers take their locks in one order."""
    return batches(sorted(keys), _KEYS_A_STATEMENT)
