"""Read a video's shots from a store."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.indexer.outputs import HALF
from gtpsearch.indexer.store.clips import plain_rows
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.schema import shots

_OF_VIDEO = (
    sa.select(*shots.c["start", "end", "clip", "clips", "seconds", "contrast", "feature"])
    .where(shots.c.video == sa.bindparam("video"))
    .order_by(shots.c.start)
)


@dataclass(frozen=True)
class StoredShots:
    """The table's columns, with NaN for null. `features` has a row for each shot with its own."""

    start: NDArray[np.float64]
    end: NDArray[np.float64]
    clip: NDArray[np.intp]
    clips: NDArray[np.intp]
    seconds: NDArray[np.float64]
    contrast: NDArray[np.float64]
    features: Halves


def read_shots(store: Store, video: Video) -> StoredShots:
    """A video counts as one shot until its shots are found, or if none of them was seen."""
    rows: list[tuple[Any, ...]] = []
    with store.connect() as connection:
        if store.format_in(connection) > 1:
            rows = plain_rows(connection.execute(_OF_VIDEO, {"video": video.number}))
    if not any(row[3] or row[-1] for row in rows):
        rows = [(0, video.duration_seconds, 0, video.clip_count, None, None, None)]
    start, end, clip, clips, seconds, contrast = np.array([row[:-1] for row in rows], float).T
    features = np.frombuffer(b"".join(row[-1] for row in rows if row[-1]), HALF)
    return StoredShots(
        start,
        end.clip(max=video.duration_seconds),
        clip.astype(np.intp),
        clips.astype(np.intp),
        seconds,
        contrast,
        features.reshape(-1, FEATURE_SIZE),
    )
