"""Find the lines that hold a sentence's words."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.schema import lines, tracks
from gtpsearch.indexer.store.words import format1, index
from gtpsearch.indexer.store.words.index import RUN_LINES, all_of, any_of, with_keys, with_words
from gtpsearch.indexer.store.words.sentence import MAX_TERMS, LineMatch, Sentence
from gtpsearch.indexer.store.words.terms import keys_of, read

_MAX_QUOTES_LOOKED_UP = 4  # Any more are still checked in the lines that these find.
_LINES = sa.select(tracks.c.video, lines).join(tracks)


@dataclass
class Found:
    """By video number, its `best` match. Unless it `is_whole`, more videos may have one."""

    best: dict[int, LineMatch] = field(default_factory=dict)
    is_whole: bool = True

    def offer(self, video: int, match: LineMatch) -> None:
        self.best[video] = max(self.best.get(video, match), match, key=_quality)

    def reaches(self, video: int, quality: tuple[int, bool]) -> bool:
        return video in self.best and _quality(self.best[video]) >= (*quality, True)


def find_lines(store: Store, sentence: Sentence, videos: Sequence[int] | None = None) -> Found:
    """Each kind of match is looked up on its own, best first, so poor ones crowd out no better."""
    found = Found()
    if not sentence.wanted:
        return found
    with store.connect() as connection:
        if store.format_in(connection) == 1:
            anchors = set(format1.look_up(connection, sentence, videos))
            _check(connection, sentence, anchors, found, range(1 - RUN_LINES, RUN_LINES))
            return found
        # Words beside a quote may come before it.
        run = range(1 - RUN_LINES if sentence.quotes and sentence.terms else 0, RUN_LINES)
        checked: set[int] = set()
        for number, (query, quality) in enumerate(_queries(sentence)):
            hits, is_whole = index.look_up(connection, query, videos)
            found.is_whole &= is_whole
            # Most of the best matches lie within one line, and its neighbours cannot add to them.
            reaches = [range(1), run] if number == 0 else [run]
            for place, reach in itertools.product(range(1, index.LINES_PER_VIDEO + 1), reaches):
                anchors = {
                    line
                    for line, video, its_place, _ in hits
                    if its_place == place
                    and line not in checked
                    and not found.reaches(video, quality)
                }
                _check(connection, sentence, anchors, found, reach)
                checked.update(anchors if reach is run else ())
            if len(found.best) >= index.MAX_LINES:
                return Found(found.best, is_whole=False)
    return found


def all_lines(store: Store, sentence: Sentence, video: int) -> list[LineMatch]:
    """Every match in one video that has a time. Of those that share a line, only the best."""
    if not sentence.wanted:
        return []
    with store.connect() as connection:
        timed = _LINES.where(tracks.c.video == video, lines.c.start.is_not(None))
        rows = connection.execute(timed.order_by(lines.c.number)).all()
    best, taken = [], set[int]()
    matches = _matches(sentence, rows)
    for _, numbers, match in sorted(matches, key=lambda one: _quality(one[2]), reverse=True):
        if taken.isdisjoint(numbers):
            best.append(match)
            taken.update(numbers)
    return best


def _queries(sentence: Sentence) -> Iterator[tuple[str, tuple[int, bool]]]:
    """Each with the `found` and `phrase` of the matches that it is for."""
    terms, wanted = list(dict.fromkeys(sentence.terms)), sentence.wanted
    if quotes := sentence.quotes[:_MAX_QUOTES_LOOKED_UP]:
        starts = any_of(map(with_words, quotes))
        keys = sorted(keys_of(word for quote in quotes for word in quote))[:MAX_TERMS]
        if terms:
            yield all_of([starts, with_keys(keys + terms)]), (wanted, sentence.quoted > 1)
        query = all_of([starts, with_keys(keys)]) if keys and sentence.quoted > 1 else starts
        yield query, (sentence.quoted, sentence.quoted > 1)
        return
    every, is_phrase = with_keys(terms), len(sentence.terms) > 1
    yield all_of([with_words(sentence.words), every]), (wanted, is_phrase)
    if is_phrase:
        yield all_of([index.with_terms(sentence.terms), every]), (wanted, True)
    most = wanted - sentence.needed
    for missing in sorted({0, min(1, most), most}):
        yield with_keys(terms, missing), (wanted - missing, False)


def _check(
    connection: sa.Connection,
    sentence: Sentence,
    anchors: set[int],
    found: Found,
    reach: range,
) -> None:
    if near := {number + step for number in anchors for step in reach}:
        query = _LINES.where(lines.c.number.in_(near)).order_by(lines.c.number)
        rows = connection.execute(query).all()
        own = {track for _, number, track, *_ in rows if number in anchors}
        for video, _, match in _matches(sentence, [row for row in rows if row[2] in own]):
            found.offer(video, match)


def _matches(sentence: Sentence, rows: Sequence[Any]) -> Iterator[tuple[int, range, LineMatch]]:
    """Of the runs among rows that are in order, each with its video and its lines' numbers."""
    said = [Line(*row[3:]) for row in rows]
    readings = [read(line.text) for line in said]
    keys, words = set(sentence.terms), {word for quote in sentence.quotes for word in quote}
    helps = [
        not keys.isdisjoint(one.keys) or not words.isdisjoint(one.words + one.parts)
        for one in readings
    ]
    for first, (video, number, track, *_) in enumerate(rows):
        for last in range(first, min(first + RUN_LINES, len(rows))) if helps[first] else ():
            is_next = rows[last][1:3] == (number + last - first, track)
            if last > first and not (is_next and index.runs_on(said[last - 1], said[last])):
                break
            run = slice(first, last + 1)
            if helps[last] and (match := sentence.match(said[run], readings[run])):
                yield video, range(number, number + last - first + 1), match


def _quality(match: LineMatch) -> tuple[int, bool, bool, int]:
    return match.found, match.phrase, match.line.start is not None, -len(match.line.text)
