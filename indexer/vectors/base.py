"""What every back end provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.saves import ClipsState, clips_state


@dataclass(frozen=True)
class Match:
    """A video, by its number in the store, and its clip nearest to the query."""

    video: int
    clip: int
    cosine: float


class VectorIndex(ABC):
    """A copy of a store's features. One thread at a time may use it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._followed: ClipsState | None = None
        self._synced: ClipsState | None = None

    def sync(self, *, wait: bool = True) -> bool:
        """For the indexer: hold exactly the store's features, in the form best to search.

        Unless it is to `wait`, long work on that form may go on in the background. Returns
        whether all is done.
        """
        if (state := clips_state(self._store)) != self._synced:
            self._update(thorough=True)
            self._followed = self._synced = state
        return True

    def follow(self) -> None:
        """Before a search: the same features, in whatever form is quickest to make."""
        if (state := clips_state(self._store)) != self._followed:
            self._update(thorough=False)
            self._followed = state

    def close(self) -> None:  # noqa: B027 (most hold nothing)
        """Stop any work in the background."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _update(self, *, thorough: bool) -> None:
        """Add, replace and remove videos, by their times of saving. From empty, it rebuilds."""

    @abstractmethod
    def search(self, vector: Floats, count: int, among: Sequence[int] | None = None) -> list[Match]:
        """The `count` videos with the nearest clips, or all if there are fewer; best first.

        `among` has the numbers of the only videos that may be returned.
        """
