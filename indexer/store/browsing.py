"""Look through a store without a search: by date, by folder, and a video's words in order."""

import itertools
import os
import re
from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from gtpsearch.indexer.dates import local_time
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.sources.locations import (
    Location,
    folder_prefix,
    from_stored,
    locate,
    to_bytes,
)
from gtpsearch.indexer.store.filters import DATE, Filters, conditions_of
from gtpsearch.indexer.store.reader import Store, Video, in_folder
from gtpsearch.indexer.store.schema import files, lines, tracks, videos

_EARLIEST = sa.func.min(DATE).label("date")  # Copies of a video may differ.
_DATED = sa.select(videos.c.number, _EARLIEST).join(files).group_by(videos.c.number)
_COUNT = sa.func.count(files.c.video.distinct())
_LARGE_SHARE = 0.25
_ROWS_AT_ONCE = 250  # Many more at once would set off the garbage collector.


@dataclass(frozen=True)
class Track:
    """Lines with times, of one origin."""

    number: int
    name: str


def newest(store: Store, filters: Filters, offset: int, count: int | None) -> list[Video]:
    """The videos that pass, newest first."""
    with store.connect() as connection:
        query = _DATED.where(*_conditions(connection, filters))
        query = query.order_by(_EARLIEST.desc(), videos.c.number.desc())
        numbers = connection.scalars(query.offset(offset).limit(count)).all()
    found = store.videos(None if count is None else numbers)
    return [found[number] for number in numbers if number in found]


def dates_of(store: Store, ids: Collection[str], filters: Filters) -> dict[str, datetime]:
    """By id: the date by which each passes the filters, in this machine's time zone."""
    query = sa.select(videos.c.id, _EARLIEST).join(files).group_by(videos.c.id)
    with store.connect() as connection:
        rows = connection.execute(query.where(videos.c.id.in_(ids), *conditions_of(filters)))
        return {video_id: local_time(date) for video_id, date in rows}


def count_of(store: Store, filters: Filters) -> int:
    with store.connect() as connection:
        return connection.execute(_passing(connection, filters, _COUNT)).scalar_one()


def months(store: Store, filters: Filters) -> dict[str, int]:
    """How many videos that pass each month has, such as "2019-07". The newest come first.

    Only Python knows this machine's time zone, so the rows are sorted into months here.
    """
    with store.connect() as connection:
        query = sa.select(files.c.video, DATE).select_from(files.join(videos))
        query = query.where(*_conditions(connection, filters))
        rows = itertools.chain.from_iterable(connection.execute(query).partitions(_ROWS_AT_ONCE))
        numbers, dates = np.fromiter(itertools.chain.from_iterable(rows), float).reshape(-1, 2).T
    order = dates.argsort()
    numbers, dates, counts, end = numbers[order], dates[order].tolist(), {}, len(order)
    while end:
        start = bisect_left(dates, month := _month_of(dates[end - 1]), hi=end - 1, key=_month_of)
        counts[month], end = len(set(numbers[start:end].tolist())), start
    return counts


def subfolders(store: Store, filters: Filters) -> dict[str, int]:
    """How many videos that pass lie under each folder in the filters' own, in order of name.

    Without a folder, they are the outermost of those that were indexed.
    """
    folder: sa.ColumnElement[bytes]
    with store.connect() as connection:
        if filters.folder is None:
            tops = _outermost(set(connection.scalars(sa.select(files.c.root).distinct())))
            inner = {root: top for root, top in tops.items() if root != top}
            folder = (
                sa.case(inner, value=files.c.root, else_=files.c.root) if inner else files.c.root
            )
        else:
            folder = _next_folder(connection, locate(filters.folder))
        rows = _passing(connection, filters, folder.label("folder"), files.c.video).subquery()
        query = sa.select(rows.c.folder, sa.func.count(rows.c.video.distinct()))
        counts = dict(connection.execute(query.group_by(rows.c.folder)).all())
    counts.pop(None, None)
    return {os.fsdecode(one): counts[one] for one in sorted(counts, key=bytes.lower)}


def trail_to(store: Store, folder: Location) -> list[Location]:
    """The folders that lead to this one from the outermost that was indexed, and itself."""
    least = sa.func.min(sa.func.length(files.c.root))
    with store.connect() as connection:
        shortest = connection.scalar(_passing(connection, Filters(folder=folder), least)) or 0
    above = (from_stored(str(one)) for one in list(folder.parents)[::-1])
    return [*(one for one in above if len(to_bytes(one)) >= shortest), folder]


def tracks_of(store: Store, video: Video) -> list[Track]:
    """Subtitles come before recognised speech."""
    timed = sa.select(lines.c.kind).where(lines.c.track == tracks.c.number, lines.c.start >= 0)
    with store.connect() as connection:
        file = sa.column(
            "side_file" if store.format_in(connection) > 1 else "sidecar", sa.LargeBinary
        )
        query = sa.select(timed.limit(1).scalar_subquery(), tracks.c.number, file)
        rows = connection.execute(query.where(tracks.c.video == video.number)).all()
    names = {"subtitle": "Subtitles in the file", "speech": "Recognised speech"}
    return [
        Track(number, os.fsdecode(os.path.basename(file)) if file else names[kind])  # noqa: PTH119
        for kind, number, file in sorted(rows, key=lambda row: (row[0] == "speech", row[1]))
        if kind
    ]


def lines_of(store: Store, track: Track) -> list[Line]:
    query = sa.select(*lines.c["kind", "text", "start", "end"]).filter_by(track=track.number)
    query = query.where(lines.c.start >= 0).order_by(lines.c.start, lines.c.number)
    with store.connect() as connection:
        return [Line(*row) for row in connection.execute(query)]


def _passing(
    connection: sa.Connection, filters: Filters, *columns: sa.ColumnElement[Any]
) -> "sa.Select[Any]":
    """Of the files that pass. A folder alone needs no join, which would take most of the time."""
    only_folder = filters == Filters(folder=filters.folder)
    query = sa.select(*columns).select_from(files if only_folder else files.join(videos))
    return query.where(*_conditions(connection, filters))


def _conditions(connection: sa.Connection, filters: Filters) -> list[sa.ColumnElement[bool]]:
    """SQLite would jump about the table for a large folder, and reading all of it is quicker."""
    if filters.folder is None or connection.dialect.name != "sqlite":
        return conditions_of(filters)
    inside = in_folder(locate(filters.folder))
    count = sa.select(sa.func.count()).select_from(files)
    held, total = (connection.execute(one).scalar_one() for one in (count.where(inside), count))
    if held < _LARGE_SHARE * total:
        return conditions_of(filters)
    prefix = folder_prefix(locate(filters.folder))
    unindexed = sa.func.substr(files.c.path, 1, len(prefix)) == prefix
    return [*conditions_of(replace(filters, folder=None)), unindexed]


def _month_of(unix_time: float) -> str:
    return local_time(unix_time).date().isoformat()[:7]


def _next_folder(connection: sa.Connection, folder: Location) -> sa.ColumnElement[bytes]:
    """The folder in this one that leads to a file. Null for a file that lies right in it."""
    start = len(prefix := folder_prefix(folder))
    find = sa.func.instr if connection.dialect.name == "sqlite" else sa.func.pg_catalog.position
    found = sa.func.nullif(find(sa.func.substr(files.c.path, start + 1), prefix[-1:]), 0)
    return sa.func.substr(files.c.path, 1, found + (start - 1), type_=sa.LargeBinary)


def _outermost(folders: Collection[bytes]) -> dict[bytes, bytes]:
    """For each, the outermost of them that holds it."""

    def top(folder: bytes) -> bytes:
        above = (folder[: found.start()] for found in re.finditer(rb"[/\\]", folder))
        return next((one for one in above if one in folders), folder)

    return {folder: top(folder) for folder in folders}
