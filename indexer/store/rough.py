"""Rough videos: those that have had only the quick pass."""

import time
from collections.abc import Collection

import sqlalchemy as sa

from gtpsearch.indexer.outputs import CLIPS, QUICK
from gtpsearch.indexer.store.reader import IS_HELD, Store
from gtpsearch.indexer.store.schema import analyses, videos

_IS_ROUGH = sa.and_(
    analyses.c.kind == CLIPS, analyses.c.saved_us.is_not(None), analyses.c.maker.endswith(QUICK)
)
_ALL = sa.select(analyses.c.video, analyses.c.maker).where(_IS_ROUGH)
_AMONG = _ALL.where(analyses.c.video.in_(sa.bindparam("numbers", expanding=True)))
_COUNT = sa.select(sa.func.count()).select_from(videos.join(analyses)).where(_IS_ROUGH, IS_HELD)
_SEARCHED = (
    sa.select(analyses.c.video)
    .where(analyses.c.searched_us.is_not(None))
    .order_by(analyses.c.searched_us.desc())
)


def rough_videos(store: Store, among: Collection[int] | None = None) -> dict[int, str]:
    """By number, each with the model that embedded its stills."""
    with store.connect() as connection:
        if store.format_in(connection) == 1:
            return {}
        rows = connection.execute(_ALL if among is None else _AMONG, {"numbers": list(among or ())})
        return {number: maker.removesuffix(QUICK) for number, maker in rows}


def rough_count(store: Store) -> int:
    with store.connect() as connection:
        return 0 if store.format_in(connection) == 1 else connection.execute(_COUNT).scalar_one()


def note_searched(store: Store, numbers: list[int]) -> None:
    """A search has returned these, best first. Like an annotation, this needs no lock."""
    now = time.time_ns() // 1000
    update = analyses.update().where(_IS_ROUGH, analyses.c.video == sa.bindparam("which"))
    with store.database.engine.begin() as connection:
        rows = [{"which": number, "searched_us": now - n} for n, number in enumerate(numbers)]
        connection.execute(update, rows)


def searched_videos(store: Store) -> list[int]:
    """Those of the latest search come first."""
    with store.connect() as connection:
        return list(connection.scalars(_SEARCHED))
