"""Find the lines that hold a sentence's words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.filters import Filters, kept_by
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.schema import lines, terms, tracks
from gtpsearch.indexer.store.terms import line_terms, query_terms

_SHARE_NEEDED = 0.75  # People misremember, and Whisper mishears.
_MAX_TERMS = 32
_MAX_LINES_SEEN = 20_000
_LINES_PER_VIDEO = 3
_MAX_LINES = 900
_PAUSE_SECONDS = 3  # A phrase can run on into the next line, but not over a longer pause.


@dataclass(frozen=True)
class LineMatch:
    """`line` has `found` of the sentence's `wanted` terms. As a `phrase`, it has them in a row."""

    line: Line
    found: int
    wanted: int
    phrase: bool


def find_lines(
    store: Store, text: str | None, among: Filters | Sequence[int]
) -> dict[int, LineMatch]:
    """By video number, its best match. `among` is filters, or the numbers of videos."""
    if not (wanted := _wanted_terms(text)):
        return {}
    scope = kept_by(among) if isinstance(among, Filters) else among
    distinct = sorted(set(wanted))
    needed = _terms_needed(wanted)
    with store.connect() as connection:
        counts = {term: connection.scalar(_COUNT, {"term": term}) or 0 for term in distinct}
        # Any match has one of these, so the long lists of common words are never read.
        rarest = sorted(distinct, key=counts.__getitem__)[: len(distinct) - needed + 1]
        if not any(counts[term] for term in rarest):
            return {}
        anchors = connection.scalars(_anchors(rarest, wanted, needed, scope)).all()
        near = {number + step for number in anchors for step in (-1, 0, 1)}
        query = sa.select(lines, tracks.c.video).join(tracks).where(lines.c.number.in_(near))
        rows = {row.number: row for row in connection.execute(query)}
    best: dict[int, LineMatch] = {}
    for run in (run for anchor in anchors if anchor in rows for run in _runs(rows, anchor)):
        match = _match(run, wanted)
        if match.found >= needed:
            best[run[0].video] = max(best.get(run[0].video, match), match, key=_quality)
    return best


def all_lines(store: Store, text: str | None, video: int) -> list[LineMatch]:
    """Every match in one video that has a time. Of those that share a line, only the best."""
    if not (wanted := _wanted_terms(text)):
        return []
    needed = _terms_needed(wanted)
    timed = sa.select(lines).join(tracks).where(tracks.c.video == video, lines.c.start.is_not(None))
    has_term = sa.exists().where(terms.c.line == lines.c.number, terms.c.term.in_(wanted))
    with store.connect() as connection:
        found = connection.execute(timed.add_columns(has_term.label("has_term"))).all()
    rows = {row.number: row for row in found}
    runs = (run for row in found if row.has_term for run in _runs(rows, row.number))
    matches = [(_match(run, wanted), {row.number for row in run}) for run in runs]
    best, taken = [], set[int]()
    for match, numbers in sorted(matches, key=lambda pair: _quality(pair[0]), reverse=True):
        if match.found >= needed and not numbers & taken:
            best.append(match)
            taken |= numbers
    return best


def _wanted_terms(text: str | None) -> Sequence[str]:
    return query_terms(text or "")[:_MAX_TERMS]


def _terms_needed(wanted: Sequence[str]) -> int:
    return math.ceil(_SHARE_NEEDED * len(set(wanted)))


_COUNT = sa.select(sa.func.count()).select_from(
    terms.select().where(terms.c.term == sa.bindparam("term")).limit(_MAX_LINES_SEEN).subquery()
)


def _anchors(
    rarest: Sequence[str],
    wanted: Sequence[str],
    needed: int,
    scope: "sa.Select[Any] | Sequence[int] | None",
) -> "sa.Select[Any]":
    """A few lines of each video that, with their neighbours, have enough of the terms.

    Of those with equally many, the shortest that has them in order is the likeliest quote.
    """
    in_order = sa.func.lower(lines.c.text).like(f"%{'%'.join(wanted)}%")  # Terms have no % or _.
    looseness = sa.case((in_order, sa.func.length(lines.c.text))).label("looseness")
    other = terms.alias()
    nearby = other.c.line.between(terms.c.line - 1, terms.c.line + 1)
    found = (
        sa.select(sa.func.count(other.c.term.distinct()))
        .where(other.c.term.in_(wanted), nearby)
        .scalar_subquery()
    )
    seen = (
        sa.select(terms.c.line, tracks.c.video, lines.c.start, found.label("found"), looseness)
        .select_from(terms.join(lines).join(tracks))
        .where(terms.c.term.in_(rarest), found >= needed)
        .where(sa.true() if scope is None else tracks.c.video.in_(scope))
        .distinct()
        .limit(_MAX_LINES_SEEN)
        .subquery()
    )
    order = (
        seen.c.found.desc(),
        seen.c.looseness.nulls_last(),
        seen.c.start.is_(None),
        seen.c.line,
    )
    place = sa.func.row_number().over(partition_by=seen.c.video, order_by=order)
    placed = sa.select(seen, place.label("place")).subquery()
    return (
        sa.select(placed.c.line)
        .where(placed.c.place <= _LINES_PER_VIDEO)
        .order_by(placed.c.found.desc(), placed.c.place, placed.c.line)
        .limit(_MAX_LINES)
    )


def _runs(rows: dict[int, Any], anchor: int) -> Iterator[list[Any]]:
    def runs_on(first: int) -> bool:
        one, following = rows.get(first), rows.get(first + 1)
        if one is None or following is None or one.track != following.track:
            return False
        return bool(following.start - one.end <= _PAUSE_SECONDS)

    for first in range(anchor - runs_on(anchor - 1), anchor + 1):
        for last in range(anchor, anchor + runs_on(anchor) + 1):
            yield [rows[number] for number in range(first, last + 1)]


def _match(run: Sequence[Any], wanted: Sequence[str]) -> LineMatch:
    line = Line(run[0].kind, " ".join(row.text for row in run), run[0].start, run[-1].end)
    found = len(line_terms(line.text).intersection(wanted))
    phrase = f" {' '.join(wanted)} " in f" {' '.join(query_terms(line.text))} "
    return LineMatch(line, found, len(set(wanted)), phrase and len(wanted) > 1)


def _quality(match: LineMatch) -> tuple[object, ...]:
    return match.found, match.phrase, match.line.start is not None, -len(match.line.text)
