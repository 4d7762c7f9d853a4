"""What every back end provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Match:
    """A video, by its number in the store, and its clip nearest to the query."""

    video: int
    clip: int
    cosine: float


class VectorIndex(Protocol):
    def sync(self) -> None:
        """Come to hold exactly the store's videos. From empty, this is a rebuild."""

    def search(
        self, vector: NDArray[np.float32], count: int, among: Sequence[int] | None = None
    ) -> list[Match]:
        """The `count` videos with the nearest clips, or all if there are fewer; best first.

        `among` has the numbers of the only videos that may be returned.
        """
