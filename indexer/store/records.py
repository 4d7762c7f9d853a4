"""Read the table of analyses: what has been computed for each video, and what has failed."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa

from gtpsearch.gtp.backbone.spec import BACKBONE
from gtpsearch.gtp.errors import GoneError
from gtpsearch.indexer.outputs import CLIPS, ENCODINGS, SHOTS, Record
from gtpsearch.indexer.sources.locations import from_stored
from gtpsearch.indexer.store.reader import IS_HELD, Store, Video
from gtpsearch.indexer.store.schema import analyses, videos

_RECORD = analyses.c["kind", "maker", "revision", "file", "side_file", "state"]
LATEST_SAVE = sa.select(sa.func.max(analyses.c.saved_us)).where(
    analyses.c.kind == sa.bindparam("kind")
)


@dataclass(frozen=True)
class Tried:
    """A row of the table."""

    video: int
    record: Record
    failure: str | None


@cache
def done(kind: str, format: int) -> sa.Subquery:
    """The video, maker, revision and time of each success. Format 1 has CLIPS and ENCODINGS."""
    if format > 1:
        columns = analyses.c["video", "maker", "revision", "saved_us"]
        saved = analyses.c.saved_us.is_not(None)
        return sa.select(*columns).where(analyses.c.kind == kind, saved).subquery()
    maker = sa.column("head") if kind == ENCODINGS else sa.literal(BACKBONE)
    return (
        sa.select(
            videos.c.number.label("video"),
            maker.label("maker"),
            sa.literal(1).label("revision"),
            sa.literal(0).label("saved_us"),
        )
        .where(sa.literal(kind in (CLIPS, ENCODINGS)))
        .subquery()
    )


def lacking(
    store: Store,
    kind: str,
    makers: Collection[str] | None,
    revision: int,
    among: range | None = None,
) -> dict[int, Video]:
    """The videos for which none of these makers, or nobody, has computed at least this revision."""
    with store.connect() as connection:
        rows = done(kind, store.format_in(connection))
        good = sa.select(rows.c.video).where(rows.c.revision >= revision)
        good = good if makers is None else good.where(rows.c.maker.in_(makers))
        query = sa.select(videos).where(IS_HELD)
        if among is not None:
            good = good.where(rows.c.video.between(among[0], among[-1]))
            query = query.where(videos.c.number.between(among[0], among[-1]))
        query = query.where(videos.c.number.not_in(good))
        return {row.number: Video(*row) for row in connection.execute(query)}


def failed_analyses(store: Store) -> list[Tried]:
    return _tried(store, analyses.c.saved_us.is_(None))


def side_file_analyses(store: Store, kind: str, numbers: Collection[int]) -> list[Tried]:
    own = analyses.c.video.in_(numbers)
    return _tried(store, sa.and_(analyses.c.kind == kind, analyses.c.side_file.is_not(None), own))


def saved_state(store: Store, kind: str, video: int) -> str | None:
    """The `state` of a video's analysis, if that succeeded and left one."""
    own = sa.and_(analyses.c.kind == kind, analyses.c.video == video)
    return next((one.record.state for one in _tried(store, own) if one.failure is None), None)


def _tried(store: Store, condition: sa.ColumnElement[bool]) -> list[Tried]:
    query = sa.select(analyses.c.video, analyses.c.failure, *_RECORD).where(condition)
    with store.connect() as connection:
        rows = connection.execute(query).all() if store.format_in(connection) > 1 else []
    found = []
    for video, failure, kind, maker, revision, *names, state in rows:
        file, side_file = (None if name is None else from_stored(name) for name in names)
        found.append(Tried(video, Record(kind, maker, revision, file, side_file, state), failure))
    return found


def proxy_edition(store: Store, video_id: str) -> str:
    """For the names of files that are cut from a proxy video. It is empty for one of format 1."""
    with store.connect() as connection:
        query = _edition_query(store.format_in(connection))
        if (made := connection.execute(query, {"id": video_id}).first()) is None:
            raise GoneError
    return "" if made[0] is None else "-" + hashlib.sha256(b"%d" % made[0]).hexdigest()[:6]


@cache  # Building a query takes longer than running this one.
def _edition_query(format: int) -> "sa.Select[int]":
    rows = done(SHOTS, format)
    saved = sa.select(rows.c.saved_us).where(rows.c.video == videos.c.number).scalar_subquery()
    return sa.select(saved).select_from(videos).where(videos.c.id == sa.bindparam("id"))
