"""Read clips from a store: their features, their encodings and their contrasts."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.errors import GoneError
from gtpsearch.gtp.runtimes.on_numpy import Halves, across_cores
from gtpsearch.indexer.outputs import ENCODINGS, HALF
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.records import done
from gtpsearch.indexer.store.schema import clips

_VIDEOS_PER_READ = 16
_RUNS_PER_READ = 150
_JOINED_FEATURES = {
    "sqlite": "CAST(group_concat(feature, '') AS BLOB)",
    "postgresql": "string_agg(feature, '')",
}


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


def read_runs(store: Store, runs: Mapping[int, slice]) -> dict[int, Halves]:
    """The features of one run of clips, in any order, for each video that is still there."""

    def read(some: Sequence[tuple[int, slice]]) -> list[tuple[Any, ...]]:
        # Spelt out, because compiling a thousand bound rows takes longer than reading them.
        values = ",".join(f"({video:d},{run.start:d},{run.stop:d})" for video, run in some)
        with store.connect() as connection:
            query = (
                f"WITH runs (video, start, stop) AS (VALUES {values}) "
                f"SELECT video, (SELECT {_JOINED_FEATURES[connection.dialect.name]} FROM clips "
                "WHERE clips.video = runs.video AND clip >= start AND clip < stop) FROM runs"
            )
            return _plain_rows(connection.exec_driver_sql(query))

    wanted = sorted(runs.items())
    parts = (wanted[n : n + _RUNS_PER_READ] for n in range(0, len(wanted), _RUNS_PER_READ))
    return {
        video: np.frombuffer(features, HALF).reshape(-1, FEATURE_SIZE)
        for rows in across_cores(read, parts)
        for video, features in rows
        if features
    }


def read_clips(store: Store, video: Video) -> StoredClips:
    """Raises GoneError if the video has just been pruned."""
    with store.connect() as connection:
        query = _clips_query(store.format_in(connection))
        rows = _plain_rows(connection.execute(query, {"video": video.number}))
    if not rows:
        raise GoneError
    # Not zip(*rows), whose thousands of iterators would wake the garbage collector.
    features, encodings, contrasts = ([row[column] for row in rows] for column in range(3))
    return StoredClips(
        rows[0][3], _matrix(features), _matrix(encodings), np.array(contrasts, np.float32)
    )


@cache  # Building a query takes longer than reading a short video.
def _clips_query(format: int) -> "sa.Select[bytes, bytes, float, str]":
    """One statement, so that the head is that of these encodings. The first row has it."""
    encoded, video = done(ENCODINGS, format), sa.bindparam("video", type_=sa.Integer)
    head = sa.select(encoded.c.maker).where(encoded.c.video == video).scalar_subquery()
    columns = (*clips.c["feature", "encoding", "contrast"], sa.case((clips.c.clip == 0, head)))
    return sa.select(*columns).where(clips.c.video == video).order_by(clips.c.clip)


def _plain_rows(result: sa.CursorResult[Any]) -> list[tuple[Any, ...]]:
    """Straight from the driver. A query reads thousands, and wrapping each would take longer."""
    with result:
        return list(result.cursor.fetchall())


def _matrix(rows: Sequence[bytes]) -> NDArray[np.float16]:
    return np.frombuffer(bytearray().join(rows), HALF).reshape(len(rows), -1)
