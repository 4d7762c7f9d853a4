"""Turn pictures into features, with as few runs of the backbone as will do."""

from collections import deque
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
from PIL import Image

from gtpsearch.gtp.backbone.spec import PATCH_SIDE, PATCHES_ACROSS
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.indexer.analyses.base import Models
from gtpsearch.indexer.media.pixels import Pixels
from gtpsearch.indexer.outputs import HALF

_PICTURES_PER_BATCH = 4
_STILL_DIFFERENCE = 6  # Of 255. Sensor and codec noise stay under it.

_Row = int | Halves
"""A picture's place in its batch, or its feature if that is known."""


class FeatureWriter:
    """Writes a feature for each picture. One that has barely changed repeats the last feature."""

    def __init__(self, file: BinaryIO, models: Models, exact: bool) -> None:
        self._file, self._models, self._exact = file, models, exact
        self._last: Pixels | None = None
        self._pictures: list[Pixels] = []
        self._rows: list[_Row] = []
        self._pending: deque[tuple[Callable[[], Halves], list[_Row]]] = deque()

    def add(self, picture: Pixels, known: Halves | None = None) -> None:
        # Compared with the last one embedded, so that a slow drift is noticed in the end.
        if self._last is not None and not self._exact and _barely_changed(self._last, picture):
            self._rows.append(self._rows[-1])
            return
        self._last = picture
        if known is not None:
            self._rows.append(known)
            return
        if len(self._pictures) == _PICTURES_PER_BATCH:
            self._send(leave=self._models.batches_in_flight)
        self._rows.append(len(self._pictures))
        self._pictures.append(picture)

    def finish(self) -> None:
        self._send(leave=0)

    def _send(self, leave: int) -> None:
        some = self._pictures
        wait = self._models.embed(np.stack(some)) if some else lambda: np.zeros(0, HALF)
        self._pending.append((wait, self._rows))
        self._pictures, self._rows = [], []
        while len(self._pending) > leave:
            wait, rows = self._pending.popleft()
            embedded = wait().astype(HALF)
            self._file.writelines(
                (embedded[row] if isinstance(row, int) else row).tobytes() for row in rows
            )


def _barely_changed(before: Pixels, after: Pixels) -> bool:
    """In each of the backbone's patches, so that a small thing entering a still scene counts."""
    first, second = (
        np.asarray(Image.fromarray(p).reduce(PATCH_SIDE // 4), np.int16) for p in (before, after)
    )
    patches = (
        np.abs(first - second).max(2).reshape(PATCHES_ACROSS, 4, PATCHES_ACROSS, 4).mean((1, 3))
    )
    return bool(patches.max() < _STILL_DIFFERENCE)


def contrast_of(picture: Pixels) -> float:
    """The largest standard deviation of a colour channel, from 0 for a blank frame to 127.5."""
    return max(float(picture[..., channel].std()) for channel in range(3))
