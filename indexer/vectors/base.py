"""What every back end provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gtpsearch.indexer.store import Store


@dataclass(frozen=True)
class Match:
    """A video, by its number in the store, and its clip nearest to the query."""

    video: int
    clip: int
    cosine: float


class VectorIndex(ABC):
    def __init__(self, store: Store) -> None:
        self.store = store

    def sync(self) -> None:
        """Come to hold exactly the store's videos. From empty, this is a rebuild.

        `save` must follow before a search.
        """
        # In this order, a video that an indexer adds meanwhile is never taken for a removed one.
        held, videos = self.clip_counts(), self.store.videos()
        if gone := held.keys() - videos.keys():
            self.remove(gone)
        for number, video in sorted(videos.items()):
            if held.get(number) != video.clip_count:
                self.add(number, self.store.features([(video, slice(0, video.clip_count))])[0])

    @abstractmethod
    def clip_counts(self) -> dict[int, int]:
        """How many clips of each video it holds. A server can be left with part of one."""

    @abstractmethod
    def add(self, video: int, features: NDArray[np.float16]) -> None: ...

    @abstractmethod
    def remove(self, videos: Collection[int]) -> None: ...

    @abstractmethod
    def save(self) -> None:
        """Make the changes last, and visible to other processes."""

    @abstractmethod
    def search(self, vector: NDArray[np.float32], count: int) -> list[Match]:
        """The `count` videos with the nearest clips, or all if there are fewer; best first."""
