"""Read a video's shots from a store."""

import itertools
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.indexer.outputs import HALF
from gtpsearch.indexer.store.clips import StoredClips, clips_in, plain_rows
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.schema import shots

_OF_VIDEO = sa.select().where(shots.c.video == sa.bindparam("video")).order_by(shots.c.start)
_TIMES = _OF_VIDEO.add_columns(*shots.c["start", "end", "clip", "clips"])
_OWN_FRAMES = _OF_VIDEO.add_columns(*shots.c["start", "seconds", "contrast", "feature"]).where(
    shots.c.clips == 0, shots.c.feature.is_not(None)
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


def read_with_shots(store: Store, video: Video) -> tuple[StoredClips, StoredShots]:
    """Raises GoneError if the video has just been pruned."""
    with store.connect() as connection:
        format = store.format_in(connection)
        found = _shots_in(connection, format, video)
        return clips_in(connection, format, video), found


def _shots_in(connection: sa.Connection, format: int, video: Video) -> StoredShots:
    """A video counts as one shot until its shots are found, or if none of them was seen."""
    which = {"video": video.number}
    rows = plain_rows(connection.execute(_TIMES, which)) if format > 1 else []
    own = [] if all(row[3] for row in rows) else plain_rows(connection.execute(_OWN_FRAMES, which))
    if not (own or any(row[3] for row in rows)):
        rows = [(0, video.duration_seconds, 0, video.clip_count)]
    start, end, clip, clips = (
        np.fromiter(itertools.chain.from_iterable(rows), float).reshape(-1, 4).T
    )
    # An indexer may have replaced the shots between the two reads.
    unseen = {row[0] for row in rows if not row[3]} if own else ()
    own = [row for row in own if row[0] in unseen]
    seconds, contrast = np.full((2, len(rows)), np.nan)
    places = start.searchsorted([row[0] for row in own])
    seconds[places], contrast[places] = ([row[column] for row in own] for column in (1, 2))
    features = np.frombuffer(b"".join(row[3] for row in own), HALF).reshape(-1, FEATURE_SIZE)
    end = end.clip(max=video.duration_seconds)
    return StoredShots(
        start, end, clip.astype(np.intp), clips.astype(np.intp), seconds, contrast, features
    )
