"""Read clips from a store: their features, their encodings and their contrasts."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from gtpsearch.gtp.errors import GoneError
from gtpsearch.indexer.outputs import ENCODINGS, HALF
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.records import done
from gtpsearch.indexer.store.schema import clips

_VIDEOS_PER_READ = 16


@dataclass(frozen=True)
class StoredClips:
    """`head` made these `encodings`."""

    head: str
    features: NDArray[np.float16]
    encodings: NDArray[np.float16]
    contrasts: NDArray[np.float32]


def read_features(
    store: Store, numbers: Sequence[int]
) -> Iterator[tuple[int, NDArray[np.float16]]]:
    """The features (T, 768) of each video that is still there, read a few at a time."""
    for first in range(0, len(numbers), _VIDEOS_PER_READ):
        query = (
            sa.select(clips.c.video, clips.c.feature)
            .where(clips.c.video.in_(numbers[first : first + _VIDEOS_PER_READ]))
            .order_by(clips.c.video, clips.c.clip)
        )
        with store.connect() as connection:
            rows = connection.execute(query).all()
        for video, its_rows in itertools.groupby(rows, lambda row: row[0]):
            yield video, _matrix([row[1] for row in its_rows])


def read_runs(store: Store, parts: Mapping[int, slice]) -> dict[int, NDArray[np.float16]]:
    """The features of one run of clips for each video that is still there, by its number."""
    if not parts:
        return {}
    # Spelt out, because compiling a thousand bound rows takes longer than reading them.
    values = ",".join(f"({video:d},{p.start:d},{p.stop:d})" for video, p in parts.items())
    query = (
        f"WITH parts (video, start, stop) AS (VALUES {values}) "
        "SELECT clips.video, clip, feature FROM parts CROSS JOIN clips "
        "WHERE clips.video = parts.video AND clip >= start AND clip < stop"
    )
    found: dict[int, list[bytes]] = {}
    with store.connect() as connection:
        for video, _, feature in sorted(_plain_rows(connection.exec_driver_sql(query))):
            found.setdefault(video, []).append(feature)
    return {video: _matrix(rows) for video, rows in found.items()}


def read_clips(store: Store, video: Video) -> StoredClips:
    """Raises GoneError if the video has just been pruned."""
    with store.connect() as connection:
        encoded = done(store, connection, ENCODINGS)
        head = sa.select(encoded.c.maker).where(encoded.c.video == video.number).scalar_subquery()
        query = sa.select(clips.c.feature, clips.c.encoding, clips.c.contrast, head)
        rows = _plain_rows(
            connection.execute(query.where(clips.c.video == video.number).order_by(clips.c.clip))
        )
    if not rows:
        raise GoneError
    features, encodings, contrasts, heads = zip(*rows, strict=True)
    return StoredClips(
        heads[0], _matrix(features), _matrix(encodings), np.array(contrasts, np.float32)
    )


def _plain_rows(result: sa.CursorResult[Any]) -> list[tuple[Any, ...]]:
    """Straight from the driver. A query reads thousands, and wrapping each would take longer."""
    with result:
        return list(result.cursor.fetchall())


def _matrix(rows: Sequence[bytes]) -> NDArray[np.float16]:
    return np.frombuffer(bytearray().join(rows), HALF).reshape(len(rows), -1)
