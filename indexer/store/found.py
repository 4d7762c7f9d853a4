"""The files that a run has found. There may be millions, so the list is kept on disk."""

import os
import pickle
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gtpsearch.gtp.errors import StoreError
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location, folder_prefix, from_stored, to_bytes
from gtpsearch.indexer.sources.web.address import WebAddress
from gtpsearch.indexer.sources.web.reach import Reach
from gtpsearch.indexer.store.pages import file_rows, in_pages
from gtpsearch.indexer.store.reader import Store, source_file

_TABLE = """CREATE TABLE found (
    folder BLOB, name BLOB, position INTEGER, facts BLOB, PRIMARY KEY (folder, name)
) WITHOUT ROWID"""
_ADD = "INSERT INTO found VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET facts = excluded.facts"
_AT = "SELECT position, facts FROM found WHERE folder = ? AND name = ?"
_SEPARATOR = os.fsencode(os.sep)


class Found:
    """Each path once, as it was last seen. Those of one folder come together.

    SQLite holds the first 2 MB in memory, and the rest in a temporary file that never outlives the
    process. A web address stays in memory unless its spelling and `reach` say all about it, so no
    signature is written.
    """

    def __init__(self, sources: Iterable[SourceFile] = (), reach: Reach = Reach()) -> None:  # noqa: B008
        self._database = sqlite3.connect("", check_same_thread=False)  # Any thread may collect it.
        weakref.finalize(self, self._database.close)
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute(_TABLE)
        self._reach, self._added = reach, 0
        self._addresses: dict[bytes, WebAddress] = {}
        self.add(sources)

    def add(self, sources: Iterable[SourceFile]) -> None:
        for page in in_pages(sources):
            rows = []
            for source in page:
                path, name = source.path, to_bytes(source.path)
                if isinstance(path, WebAddress) and not path.is_as_spelt(self._reach):
                    self._addresses[name] = path
                facts = source.size_bytes, source.modified_ns, source.root, source.mount
                self._added += 1
                rows.append((*_split(name), self._added, pickle.dumps(facts)))
            with _explained():
                self._database.executemany(_ADD, rows)

    def __iter__(self) -> Iterator[SourceFile]:
        with _explained():
            query = "SELECT folder, name, facts FROM found ORDER BY folder, name"
            for folder, name, facts in self._database.execute(query):
                yield self._source(folder + name, facts)

    def __contains__(self, path: Location) -> bool:
        return self._row(to_bytes(path)) is not None

    def in_order(self, sources: Iterable[SourceFile]) -> list[SourceFile]:
        """Those that were found with this size and time, in the order in which they were."""
        same = {}
        for source in sources:
            row = self._row(name := to_bytes(source.path))
            if row and (found := self._source(name, row[1])) == source:
                same[row[0]] = found
        return [same[position] for position in sorted(same)]

    def names_in(self, folder: Location) -> list[str]:
        with _explained():
            key = folder_prefix(folder)
            rows = self._database.execute("SELECT name FROM found WHERE folder = ?", [key])
            return [os.fsdecode(name) for (name,) in rows]

    def unseen(self, store: Store, under: "Location | None" = None) -> Iterator[SourceFile]:
        """The store's files at whose paths nothing was found."""
        return (source_file(row) for row in file_rows(store, under) if not self._row(row.path))

    def _row(self, name: bytes) -> tuple[int, bytes] | None:
        with _explained():
            return next(self._database.execute(_AT, _split(name)), None)

    def _source(self, name: bytes, facts: bytes) -> SourceFile:
        if isinstance(path := from_stored(name), WebAddress):
            path = self._addresses.get(name) or path.reaching(self._reach)
        return SourceFile(path, *pickle.loads(facts))


def _split(path: bytes) -> tuple[bytes, bytes]:
    end = max(path.rfind(b"/"), path.rfind(_SEPARATOR)) + 1
    return path[:end], path[end:]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StoreError(
            f"Cannot keep the list of files in the temporary folder: {error}."
        ) from error
