"""The rows of collections. Like annotations, they need no lock on the store."""

import json
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from gtpsearch.gtp.errors import InputError, StoreError
from gtpsearch.gtp.text import clean_name
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.schema import collections


@dataclass(frozen=True)
class Row:
    number: int
    name: str
    cuts: list[dict[str, Any]]
    revision: int


def all_rows(store: Store) -> list[Row]:
    """In order of name."""
    return sorted(_rows(store, sa.true()), key=lambda row: row.name.casefold())


def row_of(store: Store, which: int | str) -> Row | None:
    """By its number, or by its name in any case."""
    try:
        column, value = ("number", which) if isinstance(which, int) else ("key", _key(which))
    except InputError:  # None can have such a name.
        return None
    return next(iter(_rows(store, collections.c[column] == value)), None)


def save(store: Store, before: Row | None, name: str, cuts: list[dict[str, Any]]) -> Row | None:
    """None if the row is no longer as `before`, or another has the name. Then nothing changes."""
    name = clean_name(name, "the collection")
    values = {"name": name, "key": _key(name), "cuts": json.dumps(cuts), "revision": 1}
    statement: sa.Insert | sa.Update = collections.insert()
    if before:
        statement = collections.update().filter_by(number=before.number, revision=before.revision)
        values["revision"] = before.revision + 1
    with store.connect() as connection:
        if store.format_in(connection) == 1:
            raise StoreError(
                "This store has format 1, which cannot hold collections. Run `gtpsearch index` on "
                "it once, which upgrades it. Older versions of gtpsearch cannot open it then."
            )
    try:
        with store.database.engine.begin() as connection:
            saved = connection.execute(statement.values(values).returning(collections)).all()
    except sa.exc.IntegrityError:
        return None
    return _row(saved[0]) if saved else None


def delete(store: Store, row: Row) -> None:
    with store.database.engine.begin() as connection:
        connection.execute(collections.delete().filter_by(number=row.number))


def _key(name: str) -> str:
    return clean_name(name, "the collection").casefold()


def _rows(store: Store, condition: sa.ColumnElement[bool]) -> list[Row]:
    with store.connect() as connection:
        if store.format_in(connection) == 1:
            return []
        return list(map(_row, connection.execute(collections.select().where(condition))))


def _row(found: sa.Row[Any]) -> Row:
    return Row(found.number, found.name, json.loads(found.cuts), found.revision)
