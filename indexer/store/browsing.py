"""Look through a store without a search: by date, by folder, and a video's words in order."""

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from gtpsearch.indexer.dates import local_time
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.sources.locations import Location, locate, to_bytes
from gtpsearch.indexer.store.filters import DATE, Filters, conditions_of
from gtpsearch.indexer.store.reader import Store, Video, in_folder
from gtpsearch.indexer.store.schema import files, lines, tracks, videos

_EARLIEST = sa.func.min(DATE).label("date")  # Copies of a video may differ.
_DATED = sa.select(videos.c.number, _EARLIEST).join(files).group_by(videos.c.number)


@dataclass(frozen=True)
class Track:
    """Lines with times, of one origin."""

    number: int
    name: str


def newest(store: Store, filters: Filters, offset: int, count: int | None) -> list[Video]:
    """The videos that pass, newest first."""
    query = _DATED.where(*conditions_of(filters)).order_by(_EARLIEST.desc(), videos.c.number.desc())
    with store.connect() as connection:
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
    query = sa.select(sa.func.count(files.c.video.distinct())).select_from(videos.join(files))
    with store.connect() as connection:
        return connection.execute(query.where(*conditions_of(filters))).scalar_one()


def months(store: Store, filters: Filters) -> dict[str, int]:
    """How many videos that pass each month has, such as "2019-07". The newest come first."""

    def month_of(row: Sequence[float]) -> str:
        return local_time(row[1]).date().isoformat()[:7]

    query = sa.select(videos.c.number, DATE).join(files).where(*conditions_of(filters))
    with store.connect() as connection:
        rows = connection.execute(query.order_by(DATE)).all()
    counts, end = {}, len(rows)
    while end:
        start = bisect_left(rows, month := month_of(rows[end - 1]), hi=end - 1, key=month_of)
        counts[month], end = len({number for number, _ in rows[start:end]}), start
    return counts


def subfolders(store: Store, filters: Filters) -> dict[str, int]:
    """How many videos that pass lie under each folder in the filters' own, in order of name.

    Without a folder, they are the outermost of those that were indexed.
    """
    query = sa.select(files.c.video, files.c.path, files.c.root).join(videos)
    with store.connect() as connection:
        rows = connection.execute(query.where(*conditions_of(filters))).all()
    if filters.folder is None:
        tops = _outermost({root for _, _, root in rows})
        inside = {(tops[root], video) for video, _, root in rows}
    else:
        start = len(prefix := to_bytes(locate(filters.folder) / "x")[:-1])
        ends = ((video, path, path.find(prefix[-1:], start)) for video, path, _ in rows)
        inside = {(path[:end], video) for video, path, end in ends if end >= 0}
    counts = Counter(folder for folder, _ in inside)
    return {os.fsdecode(folder): counts[folder] for folder in sorted(counts, key=bytes.lower)}


def trail_to(store: Store, folder: Location) -> list[Location]:
    """The folders that lead to this one from the outermost that was indexed, and itself."""
    query = sa.select(sa.func.min(sa.func.length(files.c.root))).where(in_folder(folder))
    with store.connect() as connection:
        shortest = connection.scalar(query) or 0
    return [*(one for one in list(folder.parents)[::-1] if len(to_bytes(one)) >= shortest), folder]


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


def _outermost(folders: Collection[bytes]) -> dict[bytes, bytes]:
    """For each, the outermost of them that holds it."""

    def top(folder: bytes) -> bytes:
        above = (folder[: found.start()] for found in re.finditer(rb"[/\\]", folder))
        return next((one for one in above if one in folders), folder)

    return {folder: top(folder) for folder in folders}
