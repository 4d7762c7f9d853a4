"""`itertools.batched`, which Python 3.11 lacks."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Each has `size` items, but the last may have fewer. None is empty."""
    left = iter(items)
    while batch := list(itertools.islice(left, size)):
        yield batch
