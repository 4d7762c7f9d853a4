"""Write the outputs of analyses into one video's rows, within a transaction."""

import itertools
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.dates import Period, best_date
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.outputs import (
    CLIPS,
    CONTRASTS_FILE,
    DATING,
    ENCODINGS_FILE,
    FEATURES_FILE,
    HALF,
    SHOT_FEATURES_FILE,
    SHOTS_FILE,
    Output,
    Record,
)
from gtpsearch.indexer.sources.locations import to_bytes
from gtpsearch.indexer.store import schema
from gtpsearch.indexer.store.records import LATEST_SAVE
from gtpsearch.indexer.store.schema import analyses, clips, shots, tracks, videos
from gtpsearch.indexer.store.words import index as word_index

_ROWS_PER_INSERT = 512

Outputs = Mapping[Record, Output]


def write_outputs(connection: sa.Connection, video_id: str, outputs: Outputs, folder: Path) -> int:
    """Adds the video if it is new. Returns its number."""
    facts = {name: value for output in outputs.values() for name, value in output.facts.items()}
    number = connection.scalar(sa.select(videos.c.number).where(videos.c.id == video_id))
    if number is None:
        insert = videos.insert().values(id=video_id, **facts).returning(videos.c.number)
        number = connection.execute(insert).scalar_one()
    elif facts:
        connection.execute(videos.update().where(videos.c.number == number).values(facts))
    written = {name for output in outputs.values() for name in output.files}
    if FEATURES_FILE in written:
        _write_clips(connection, number, folder)
    elif ENCODINGS_FILE in written:
        _write_encodings(connection, number, folder)
    if SHOTS_FILE in written and _write_shots(connection, number, folder):
        # Vector indexes hold the shots' features too.
        own = analyses.update().filter_by(video=number, kind=CLIPS, failure=None)
        connection.execute(own.values(saved_us=_next_time(connection, CLIPS)))
    for record, output in outputs.items():
        write_record(connection, number, record, output)
    return int(number)


def write_record(connection: sa.Connection, video: int, record: Record, output: Output) -> None:
    """With the output's lines and its date. Lines that are the same as before stay in place."""
    if _stored_tracks(connection, video, record) == [list(one) for one in output.tracks if one]:
        connection.execute(analyses.delete().filter_by(video=video, **_origin(record)))
    else:
        _delete_record(connection, video, record)
        for lines in output.tracks:
            add_track(connection, video, lines, **_origin(record))
    date = output.recorded
    dated = {"recorded": date.start, "recorded_seconds": date.seconds} if date else {}
    record = replace(record, state=output.state or record.state)
    _add_record(connection, video, record, saved_us=_next_time(connection, record.kind), **dated)
    if record.kind in DATING:
        _settle_date(connection, video)


def write_failure(connection: sa.Connection, video: int, record: Record, reason: str) -> None:
    connection.execute(analyses.delete().filter_by(video=video, saved_us=None, **_origin(record)))
    _add_record(connection, video, record, failure=reason)


def forget_analysis(connection: sa.Connection, video: int, record: Record) -> None:
    _delete_record(connection, video, record)
    _settle_date(connection, video)


def add_track(
    connection: sa.Connection, video: int, lines: Sequence[Line], **origin: object
) -> None:
    """Its lines get numbers in a row, by which a search finds their neighbours."""
    insert = tracks.insert().values(video=video, **origin).returning(tracks.c.number)
    track = connection.execute(insert).scalar_one()
    first = (connection.scalar(sa.select(sa.func.max(schema.lines.c.number))) or 0) + 1
    if rows := [{"number": n, "track": track, **vars(line)} for n, line in enumerate(lines, first)]:
        connection.execute(schema.lines.insert(), rows)
        word_index.add(connection, video, first, lines)


def _stored_tracks(connection: sa.Connection, video: int, record: Record) -> list[list[Line]]:
    own = sa.select(tracks.c.number).filter_by(video=video, **_origin(record))
    query = schema.lines.select().where(schema.lines.c.track.in_(own)).order_by("number")
    return [
        [Line(row.kind, row.text, row.start, row.end) for row in rows]
        for _, rows in itertools.groupby(connection.execute(query).all(), lambda row: row.track)
    ]


def _delete_record(connection: sa.Connection, video: int, record: Record) -> None:
    for table in (analyses, tracks):
        connection.execute(table.delete().filter_by(video=video, **_origin(record)))


def _settle_date(connection: sa.Connection, video: int) -> None:
    """A video's date is the best of those that its analyses have found."""
    query = sa.select(analyses.c.kind, analyses.c.recorded, analyses.c.recorded_seconds)
    rows = connection.execute(
        query.where(analyses.c.video == video, analyses.c.recorded.is_not(None))
    )
    ordered = sorted(rows, key=lambda row: (DATING.index(row.kind), row.recorded))
    best = best_date(Period(row.recorded, row.recorded_seconds) for row in ordered)
    connection.execute(
        videos.update().filter_by(number=video).values(recorded=best and best.instant)
    )


def _next_time(connection: sa.Connection, kind: str) -> int:
    """Vector indexes go by this time, so it must rise even if the clock is set back."""
    return max(time.time_ns() // 1000, (connection.scalar(LATEST_SAVE, {"kind": kind}) or 0) + 1)


def _origin(record: Record) -> dict[str, object]:
    """What tells one of a video's analyses from the others."""
    paths = {"file": record.file, "side_file": record.side_file}
    return {"kind": record.kind} | {key: path and to_bytes(path) for key, path in paths.items()}


def _add_record(connection: sa.Connection, video: int, record: Record, **outcome: object) -> None:
    row = vars(record) | _origin(record) | outcome
    connection.execute(analyses.insert().values(video=video, **row))


def _write_clips(connection: sa.Connection, video: int, folder: Path) -> None:
    connection.execute(clips.delete().where(clips.c.video == video))
    contrasts = (folder / CONTRASTS_FILE).read_text().split()
    columns = (_rows(folder / name, len(contrasts)) for name in (FEATURES_FILE, ENCODINGS_FILE))
    rows = (
        {"video": video, "clip": clip, "contrast": float(contrast), "feature": f, "encoding": e}
        for clip, (contrast, f, e) in enumerate(zip(contrasts, *columns, strict=True))
    )
    _insert(connection, clips, rows)


def _write_shots(connection: sa.Connection, video: int, folder: Path) -> bool:
    """Whether any feature came or went."""
    own = shots.delete().where(shots.c.video == video)
    gone = connection.execute(own.where(shots.c.feature.is_not(None))).rowcount
    connection.execute(own)
    with (folder / SHOTS_FILE).open() as lines, (folder / SHOT_FEATURES_FILE).open("rb") as file:
        read = partial(file.read, FEATURE_SIZE * HALF.itemsize)
        rows = (
            row | {"video": video, "feature": None if row["seconds"] is None else read()}
            for row in map(json.loads, lines)
        )
        _insert(connection, shots, rows)
        return bool(gone or file.tell())


def _insert(connection: sa.Connection, table: sa.Table, rows: Iterator[dict[str, Any]]) -> None:
    for some in in_batches(rows, _ROWS_PER_INSERT):
        connection.execute(table.insert(), some)


def _write_encodings(connection: sa.Connection, video: int, folder: Path) -> None:
    own = clips.c.video == video
    count = connection.execute(sa.select(sa.func.count()).where(own)).scalar_one()
    rows = enumerate(_rows(folder / ENCODINGS_FILE, count))
    connection.execute(
        clips.update().where(own, clips.c.clip == sa.bindparam("place")),
        [{"place": clip, "encoding": encoding} for clip, encoding in rows],
    )


def _rows(path: Path, count: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, path.stat().st_size // count), b"")
