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
        """Come to hold exactly the store's videos. From empty, this is a rebuild."""
        videos, held = self.store.videos(), self.video_numbers()
        if gone := held - videos.keys():
            self.remove(gone)
        for number in sorted(videos.keys() - held):
            video = videos[number]
            self.add(number, self.store.features([(video, slice(0, video.clip_count))])[0])

    @abstractmethod
    def video_numbers(self) -> set[int]: ...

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
