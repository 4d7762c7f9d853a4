"""Read clips from a store: their features, their encodings and their contrasts."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.errors import GoneError
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, across_cores, widened
from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.outputs import ENCODINGS, HALF
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.records import done
from gtpsearch.indexer.store.schema import clips, shots

_VIDEOS_PER_READ = 16
_RUNS_PER_READ = 150
_JOINED_FEATURES = {
    "sqlite": "CAST(group_concat(feature, '') AS BLOB)",
    "postgresql": "string_agg(feature, '')",
}

_Run = tuple[int, int, int]
"""A video's number, its first clip, and the clip after the last."""


@dataclass(frozen=True)
class StoredClips:
    """`head` made these `encodings`."""

    head: str
    features: NDArray[np.float16]
    encodings: NDArray[np.float16]
    contrasts: NDArray[np.float32]


class Features(NamedTuple):
    """One row for each of a video's clips, then those of its short shots, with their `clips`."""

    rows: Halves
    clips: NDArray[np.intp]


def read_features(
    store: Store, numbers: Sequence[int] | NDArray[np.int64]
) -> Iterator[tuple[int, Features]]:
    """Of each video that is still there, read a few at a time."""
    for some in in_batches(map(int, numbers), _VIDEOS_PER_READ):
        found: dict[int, list[Any]] = {}
        with store.connect() as connection:
            for table in _tables(store, connection):
                query = sa.select(*table.c["video", "clip", "feature"]).where(
                    table.c.video.in_(some), table.c.feature.is_not(None)
                )
                for row in plain_rows(connection.execute(query.order_by(*table.primary_key))):
                    if table is clips or row[0] in found:
                        found.setdefault(row[0], []).append(row)
        for video, rows in found.items():
            yield video, Features(_matrix([r[2] for r in rows]), np.array([r[1] for r in rows]))


def feature_counts(store: Store) -> dict[int, int]:
    """How many rows `read_features` gives for each video."""
    counts = {number: video.clip_count for number, video in store.videos().items()}
    query = sa.select(shots.c.video, sa.func.count(shots.c.seconds)).group_by(shots.c.video)
    with store.connect() as connection:
        own = dict(connection.execute(query).all()) if shots in _tables(store, connection) else {}
    return {number: count + own.get(number, 0) for number, count in counts.items()}


def _tables(store: Store, connection: sa.Connection) -> list[sa.Table]:
    return [clips, shots] if store.format_in(connection) > 1 else [clips]


def read_runs(store: Store, runs: Mapping[int, slice]) -> dict[int, Halves]:
    """For each video that is still there, the features in one run of clips, in any order."""
    wanted = sorted((video, run.start, run.stop) for video, run in runs.items())
    parts = across_cores(partial(_read_runs, store), _in_parts(wanted))
    return {
        video: _halves(features)
        for (video, *_), features in zip(wanted, itertools.chain(*parts), strict=True)
        if features
    }


def read_cosines(
    store: Store, videos: NDArray[np.int64], places: NDArray[np.int64], vector: Floats
) -> Floats:
    """Of some clips, or of a short shot in one if that is nearer. -inf for one that is gone."""

    def read(runs: Sequence[_Run]) -> Floats:
        features = _read_runs(store, runs)
        counts = [len(one) // (FEATURE_SIZE * HALF.itemsize) for one in features]
        best = np.full(len(runs), -np.inf, np.float32)
        owners = np.repeat(np.arange(len(runs)), counts)
        np.maximum.at(best, owners, widened(_halves(b"".join(features))) @ vector)
        return best

    wanted = list(zip(videos.tolist(), places.tolist(), (places + 1).tolist(), strict=True))
    return np.concatenate([np.zeros(0, np.float32), *across_cores(read, _in_parts(wanted))])


def _in_parts(runs: Sequence[_Run]) -> list[Sequence[_Run]]:
    return list(in_batches(runs, _RUNS_PER_READ))


def _read_runs(store: Store, runs: Sequence[_Run]) -> list[bytes]:
    """The features of each, joined."""
    # Spelt out, because compiling a thousand bound rows takes longer than reading them.
    values = ",".join(f"({n},{v:d},{start:d},{stop:d})" for n, (v, start, stop) in enumerate(runs))
    with store.connect() as connection:
        columns = ", ".join(
            f"(SELECT {_JOINED_FEATURES[connection.dialect.name]} FROM {table.name} AS t "
            "WHERE t.video = runs.video AND clip >= runs.start AND clip < runs.stop"
            f"{' AND t.clips = 0' if table is shots else ''})"
            for table in _tables(store, connection)
        )
        query = (
            f"WITH runs (place, video, start, stop) AS (VALUES {values}) SELECT place, {columns}"
        )
        rows = plain_rows(connection.exec_driver_sql(f"{query} FROM runs"))
    return [
        b"".join(filter(None, features)) if features[0] else b"" for _, *features in sorted(rows)
    ]


def _halves(features: bytes) -> Halves:
    return np.frombuffer(features, HALF).reshape(-1, FEATURE_SIZE)


def read_clips(store: Store, video: Video) -> StoredClips:
    """Raises GoneError if the video has just been pruned."""
    with store.connect() as connection:
        return clips_in(connection, store.format_in(connection), video)


def clips_in(connection: sa.Connection, format: int, video: Video) -> StoredClips:
    rows = plain_rows(connection.execute(_clips_query(format), {"video": video.number}))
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


def plain_rows(result: sa.CursorResult[Any]) -> list[tuple[Any, ...]]:
    """Straight from the driver. A query reads thousands, and wrapping each would take longer."""
    with result:
        return list(result.cursor.fetchall())


def _matrix(rows: Sequence[bytes]) -> NDArray[np.float16]:
    return np.frombuffer(bytearray().join(rows), HALF).reshape(len(rows), -1)
