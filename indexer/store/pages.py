"""Go through a whole store in bounded memory.

Each page is read in a transaction of its own, so no writer waits for long, and the caller may write
between pages.
"""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

import sqlalchemy as sa

from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.outputs import NAME
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location, to_bytes
from gtpsearch.indexer.store import names
from gtpsearch.indexer.store.reader import IS_HELD, Store, Video, folder_range, source_file
from gtpsearch.indexer.store.schema import analyses, files, videos

PAGE_ROWS = 1000

Item = TypeVar("Item")
Row: TypeAlias = "sa.Row[*tuple[Any, ...]]"
Query: TypeAlias = "sa.Select[*tuple[Any, ...]]"

_AT_PATHS = files.select().where(files.c.path.in_(sa.bindparam("paths", expanding=True)))


def in_pages(items: Iterable[Item]) -> Iterator[list[Item]]:
    return in_batches(items, PAGE_ROWS)


def rows_by_key(store: Store, query: Query, first: object) -> Iterator[Row]:
    """In order of the query's first column, which must be unique, from `first` on."""
    key = query.selected_columns[0]
    query, start = query.order_by(key).limit(PAGE_ROWS), key >= first
    while True:
        with store.connect() as connection:
            rows = connection.execute(query.where(start)).all()
        yield from rows
        if len(rows) < PAGE_ROWS:
            return
        start = key > rows[-1][0]


def number_ranges(store: Store) -> Iterator[range]:
    """Between them they hold every video's number."""
    with store.connect() as connection:
        last = connection.scalar(sa.select(sa.func.max(videos.c.number))) or 0
    return (range(first, first + PAGE_ROWS) for first in range(1, last + 1, PAGE_ROWS))


def all_videos(store: Store) -> Iterator[Video]:
    return (Video(*row) for row in rows_by_key(store, videos.select().where(IS_HELD), 0))


def file_rows(store: Store, under: "Location | None" = None) -> Iterator[Row]:
    """All of them, or those of one file or folder."""
    if under is None:
        yield from rows_by_key(store, files.select(), b"")
        return
    with store.connect() as connection:
        own = connection.execute(_AT_PATHS, {"paths": [to_bytes(under)]}).all()
    yield from own
    first, after = folder_range(under)
    yield from rows_by_key(store, files.select().where(files.c.path < after), first)


def file_sizes(store: Store) -> Iterator[int]:
    query = sa.select(files.c.path, files.c.size_bytes)
    return (size for _, size in rows_by_key(store, query, b""))


def files_at(store: Store, paths: Iterable[Location]) -> dict[SourceFile, int]:
    """What the store has at a page of paths, each with the number of its video."""
    with store.connect() as connection:
        rows = connection.execute(_AT_PATHS, {"paths": list(map(to_bytes, paths))}).all()
    return {source_file(row): row.video for row in rows}


def videos_with_unread_names(store: Store) -> Iterator[int]:
    """A video's number comes once for each such file."""
    is_read = sa.exists().where(
        analyses.c.kind == NAME,
        analyses.c.video == files.c.video,
        analyses.c.file == files.c.path,
        analyses.c.revision == names.REVISION,
    )
    for numbers in number_ranges(store):
        query = sa.select(files.c.video).where(files.c.video.between(numbers[0], numbers[-1]))
        with store.connect() as connection:
            unread = connection.scalars(query.where(~is_read)).all()
        yield from unread
