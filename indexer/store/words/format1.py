"""Look up lines in a store of format 1, by the table of terms that it has in place of the index."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from gtpsearch.indexer.store.schema import lines, terms, tracks
from gtpsearch.indexer.store.words.index import LINES_PER_VIDEO, MAX_LINES
from gtpsearch.indexer.store.words.sentence import MAX_TERMS, SHARE_NEEDED, Sentence
from gtpsearch.indexer.store.words.terms import SMALL_WORDS

_MAX_LINES_SEEN = 20_000
_MAX_CHARACTERS = 40
_APOSTROPHES_AND_ACCENTS = re.compile("['\u2019\u0300-\u036f]")
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+)")
_COUNT = sa.select(sa.func.count()).select_from(
    terms.select().where(terms.c.term == sa.bindparam("term")).limit(_MAX_LINES_SEEN).subquery()
)


def look_up(
    connection: sa.Connection, sentence: Sentence, videos: Sequence[int] | None
) -> Sequence[int]:
    """A few lines of each video that, with their neighbours, have enough of the terms.

    Of those with equally many, the shortest that has the words in order is the likeliest quote.
    """
    wanted = list(dict.fromkeys(_terms(sentence.text)))[:MAX_TERMS]
    words = (sentence.quotes[0] if sentence.quotes else wanted)[:MAX_TERMS]
    in_order = sa.func.lower(lines.c.text).like(f"%{'%'.join(words)}%")  # Words have no % or _.
    looseness = sa.case((in_order, sa.func.length(lines.c.text))).label("looseness")
    columns = lines.c.number, tracks.c.video, lines.c.start, looseness
    query: Any = sa.select(*columns).join(tracks)
    if wanted:
        needed = len(wanted) if sentence.quotes else math.ceil(SHARE_NEEDED * len(wanted))
        query = _with_terms(connection, query, wanted, needed)
    else:  # It kept no small words.
        query = query.add_columns(sa.literal(0).label("found")).where(in_order)
    if videos is not None:
        numbers: Any = sa.bindparam("videos", list(videos), expanding=True, literal_execute=True)
        query = query.where(tracks.c.video.in_(numbers))
    seen = query.limit(_MAX_LINES_SEEN).subquery()
    order = seen.c.found.desc(), seen.c.looseness.nulls_last(), seen.c.start.is_(None)
    place = sa.func.row_number().over(partition_by=seen.c.video, order_by=(*order, seen.c.number))
    placed = sa.select(seen, place.label("place")).subquery()
    return connection.scalars(
        sa.select(placed.c.number)
        .where(placed.c.place <= LINES_PER_VIDEO)
        .order_by(placed.c.found.desc(), placed.c.place, placed.c.number)
        .limit(MAX_LINES)
    ).all()


def _with_terms(
    connection: sa.Connection, query: "sa.Select[Any]", wanted: Sequence[str], needed: int
) -> "sa.Select[Any]":
    counts = {term: connection.scalar(_COUNT, {"term": term}) or 0 for term in wanted}
    # Any match has one of these, so the long lists of common words are never read.
    rarest = sorted(wanted, key=counts.__getitem__)[: len(wanted) - needed + 1]
    other = terms.alias()
    nearby = other.c.line.between(terms.c.line - 1, terms.c.line + 1)
    found = (
        sa.select(sa.func.count(other.c.term.distinct()))
        .where(other.c.term.in_(wanted), nearby)
        .scalar_subquery()
    )
    query = query.join(terms, terms.c.line == lines.c.number).add_columns(found.label("found"))
    return query.where(terms.c.term.in_(rarest), found >= needed).distinct()


def _terms(text: str) -> Iterator[str]:
    """As format 1 spelled them."""
    bare = _APOSTROPHES_AND_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    spaced = _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", bare))
    runs = itertools.groupby(spaced, lambda c: unicodedata.category(c)[0] in "LMN")
    for word in ("".join(run) for is_word, run in runs if is_word):
        if _UNSPACED.match(word):
            yield from list(map("".join, itertools.pairwise(word))) or [word]
        elif word not in SMALL_WORDS:
            yield (word.removesuffix("s") if len(word) > 3 else word)[:_MAX_CHARACTERS]
