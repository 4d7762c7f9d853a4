"""Find a path in the store that was given in another case, or with other codes for its accents."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from gtpsearch.indexer.sources import spellings
from gtpsearch.indexer.sources.locations import Location, Named, from_stored, is_address, locate
from gtpsearch.indexer.sources.spellings import are_one_file, composed, spellings_of
from gtpsearch.indexer.sources.web.spelling import is_web
from gtpsearch.indexer.store.schema import failures, files, roots

if TYPE_CHECKING:
    from gtpsearch.indexer.store.reader import Store

_AFTER_ANY_NAME = b"\xff" * 8


def searched_path(store: "Store", name: Named) -> Location:
    """The file or folder that a search means by this name."""
    return as_stored(store, [locate(name)], any_case=True)[0]


def as_stored(
    store: "Store", paths: Iterable[Location], *, any_case: bool = False
) -> list[Location]:
    """Each file or folder as the store spells it, or else as it is.

    One that exists is never taken for another. Where the system tells cases apart, another case
    counts only with `any_case`, which is for searches: they change nothing.
    """

    def respelt(path: Location, found: list[str]) -> Location:
        if isinstance(path, Path) and os.path.exists(path):
            found = [other for other in found if are_one_file(path, other)][:1]
        elif look_alike := [other for other in found if composed(other) == composed(path)]:
            found = look_alike
        elif not any_case:
            found = [one for one in found if spellings.IGNORES_CASE and not os.path.exists(one)]
        return from_stored(found[0]) if len(found) == 1 else path

    given = list(paths)
    others = other_spellings(store, map(str, given), any_case=True)
    return [respelt(path, others[str(path)]) if str(path) in others else path for path in given]


def other_spellings(
    store: "Store", paths: Iterable[str], *, any_case: bool
) -> dict[str, list[str]]:
    """For those that the store lacks as they are. No file is touched. Case counts in an address."""
    wanted = {path: any_case and not is_address(path) for path in paths if not is_web(path)}
    if not (wanted := {path: case for path, case in wanted.items() if case or not path.isascii()}):
        return {}
    with store.connect() as connection:
        query = _any_between(store.format_in(connection))

        @cache
        def has(text: str, *, as_prefix: bool) -> bool:
            first = os.fsencode(text)
            bounds = {"first": first, "last": first + _AFTER_ANY_NAME * as_prefix}
            return bool(connection.scalar(query, bounds))

        def knows(path: str) -> bool:
            folder = f"{path.rstrip('/')}/" if is_address(path) else os.path.join(path, "")  # noqa: PTH118
            return has(path, as_prefix=False) or has(folder, as_prefix=True)

        def find(path: str, case: bool) -> list[str]:
            """A letter at a time through the index, so that the store's size does not matter."""
            found = [""]
            for character in composed(path):
                choices = sorted(spellings_of(character, any_case=case))
                found = [start + choice for start in found for choice in choices]
                if len(choices) > 1:
                    found = [start for start in found if has(start, as_prefix=True)]
            return list(filter(knows, found))

        return {path: find(path, case) for path, case in wanted.items() if not knows(path)}


@cache
def _any_between(format: int) -> "sa.Select[bool]":
    first, last = (sa.bindparam(name, type_=sa.LargeBinary) for name in ("first", "last"))
    tables = (files, failures, roots) if format > 1 else (files, failures)
    return sa.select(sa.or_(*(sa.exists().where(t.c.path.between(first, last)) for t in tables)))
