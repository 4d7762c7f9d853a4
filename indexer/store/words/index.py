"""The full-text index: FTS5 in SQLite, and a tsvector with GIN in PostgreSQL.

Each line has a row of tokens: its words, the pairs of its neighbouring words and terms, and the
keys of the run that it starts. Pairs are far rarer than words, so a phrase of small words reads no
long list. A token is a hash, so no text ever reaches either database's parser or query syntax.
Hashes can collide, and what the index finds is always checked against the line itself.
"""

import itertools
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from gtpsearch.gtp.errors import StoreError
from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.schema import lines, tracks
from gtpsearch.indexer.store.words.terms import Reading, read

RUN_LINES = 3
MAX_LINES_SEEN = 5_000
LINES_PER_VIDEO = 3
MAX_LINES = 900

_PAUSE_SECONDS = 3  # A phrase can run on into the next line, but not over a longer pause.
_ROWS_PER_INSERT = 2_000
_MAX_PAIRS = 12  # Each nests the query deeper, and FTS5's parser has a small stack.
_FEW_VIDEOS = 100  # For more, it is quicker to read through a word's list than to seek in it.
_LINES_SEEN_IN_EACH = 200
_LINE_BITS = 36
_TABLE = "word_index"


class _Sql(NamedTuple):
    tables: tuple[str, ...]
    insert: str
    indexes: tuple[str, ...]
    operators: dict[int, str]


# FTS5 knows a row only by its id. That starts with the video, so that a filter needs no join.
_SQL = {
    "sqlite": _Sql(
        (
            "DROP TABLE IF EXISTS word_index",
            "DROP TABLE IF EXISTS word_index_fts",
            """CREATE TABLE word_index (
                id INTEGER PRIMARY KEY,
                line INTEGER NOT NULL REFERENCES lines (number) ON DELETE CASCADE,
                tokens TEXT NOT NULL)""",
        ),
        f"INSERT INTO word_index VALUES (:video << {_LINE_BITS} | :line, :line, :tokens)",
        (
            "CREATE INDEX word_index_by_line ON word_index (line)",
            """CREATE VIRTUAL TABLE word_index_fts USING fts5 (tokens, content = word_index,
                content_rowid = id, tokenize = ascii, detail = none, columnsize = 0)""",
            "INSERT INTO word_index_fts (word_index_fts) VALUES ('rebuild')",
            """CREATE TRIGGER word_index_forgets AFTER DELETE ON word_index BEGIN
                INSERT INTO word_index_fts (word_index_fts, rowid, tokens)
                VALUES ('delete', old.id, old.tokens); END""",
        ),
        str.maketrans({"&": "AND", "|": "OR"}),
    ),
    "postgresql": _Sql(
        (
            "DROP TABLE IF EXISTS word_index",
            "CREATE TABLE word_index (video INT NOT NULL, line BIGINT, tokens TSVECTOR NOT NULL)",
        ),
        """INSERT INTO word_index SELECT video, line, CAST(tokens AS TSVECTOR)
            FROM json_to_recordset(CAST(:rows AS JSON)) AS r (video INT, line BIGINT, tokens TEXT)
        """,
        (
            """ALTER TABLE word_index ADD PRIMARY KEY (line),
                ADD FOREIGN KEY (line) REFERENCES lines (number) ON DELETE CASCADE""",
            "CREATE INDEX word_index_by_video ON word_index (video, line)",
            "CREATE INDEX word_index_by_token ON word_index USING GIN (tokens)",
            "ANALYZE word_index",
        ),
        {},
    ),
}

_FTS_VIDEO, _FTS_LINE = f"fts.rowid >> {_LINE_BITS}", f"fts.rowid & {2**_LINE_BITS - 1}"
_HITS = {
    "sqlite": f"""SELECT {_FTS_VIDEO} AS video, {_FTS_LINE} AS line FROM word_index_fts AS fts
        WHERE word_index_fts MATCH :query {{}} ORDER BY fts.rowid LIMIT :most""",
    "postgresql": """SELECT video, line FROM word_index
        WHERE tokens @@ CAST(:query AS TSQUERY) {} ORDER BY video, line LIMIT :most""",
}
_AMONG = {
    "sqlite": f"AND {_FTS_VIDEO} IN (SELECT value FROM json_each(:videos))",
    "postgresql": "AND video = ANY(CAST(:videos AS INT[]))",
}
_HITS_IN_EACH = {
    # SQLite has no LATERAL, and would repeat the subquery of an IN for each of its rows.
    "sqlite": f"""SELECT one.value AS video, own.value AS line
        FROM json_each(:videos) AS one CROSS JOIN json_each((SELECT json_group_array(line) FROM (
            SELECT {_FTS_LINE} AS line FROM word_index_fts AS fts
            WHERE word_index_fts MATCH :query AND fts.rowid
            BETWEEN one.value << {_LINE_BITS} AND ((one.value + 1) << {_LINE_BITS}) - 1
            ORDER BY fts.rowid LIMIT :most))) AS own""",
    "postgresql": f"""SELECT own.* FROM unnest(CAST(:videos AS INT[])) AS value,
        LATERAL ({_HITS["postgresql"].format("AND video = value")}) AS own""",
}


def runs_on(one: Line, following: Line) -> bool:
    """Whether a sentence may be spread over two neighbours in a track."""
    if one.end is None or following.start is None:
        return one.end is None and following.start is None
    return following.start - one.end <= _PAUSE_SECONDS


def add(connection: sa.Connection, video: int, first: int, track: Sequence[Line]) -> None:
    """For a new track, whose lines are numbered from `first`. Its rows go when its lines do."""
    _insert(connection, _rows(video, first, track))
    if connection.dialect.name == "sqlite":  # A trigger would write to FTS5's files for each row.
        copy = "SELECT id, tokens FROM word_index WHERE line >= ?"
        connection.exec_driver_sql(f"INSERT INTO word_index_fts (rowid, tokens) {copy}", (first,))


def rebuild(connection: sa.Connection) -> None:
    """Make the index anew from the lines, within the caller's transaction."""
    sql = _SQL[connection.dialect.name]
    for statement in sql.tables:
        connection.exec_driver_sql(statement)
    _insert(connection, _all_rows(connection))
    for statement in sql.indexes:
        connection.exec_driver_sql(statement)


def is_sound(connection: sa.Connection) -> bool:
    """Whether it holds what `rebuild` would write. This reads every line, and changes nothing."""
    is_sqlite = connection.dialect.name == "sqlite"
    stored = (
        "SELECT line, tokens FROM word_index ORDER BY id"
        if is_sqlite
        else """SELECT line, array_to_string(tsvector_to_array(tokens), ' ')
            FROM word_index ORDER BY video, line"""
    )
    query, count = sa.text(stored).execution_options(yield_per=_ROWS_PER_INSERT), 0
    try:
        with connection.execute(query) as rows:
            for row, due in itertools.zip_longest(rows, _all_rows(connection)):
                if row is None or due is None or tuple(row) != (due["line"], due["tokens"]):
                    return False
                count += len(due["tokens"].split())
        return not is_sqlite or _tokens_in_fts(connection) == count
    except StoreError:
        return False


def hide_from_alembic(engine: sa.Engine) -> None:
    """SQLAlchemy cannot describe these tables, so autogenerate would offer to drop them."""

    class Inspector(sa.Inspector):
        def get_table_names(self, *arguments: Any, **options: Any) -> list[str]:
            names = super().get_table_names(*arguments, **options)
            return [name for name in names if not name.startswith(_TABLE)]

    engine.dialect.inspector = Inspector  # type: ignore[attr-defined]


def with_words(words: Sequence[str]) -> str:
    """A query for the lines in which these start, word for word."""
    return _token(f"={words[0]}") if len(words) == 1 else _in_a_row("=", words)


def with_terms(terms: Sequence[str]) -> str:
    """A query for the lines in which two or more terms start in a row."""
    return _in_a_row("~", terms)


def with_keys(keys: Sequence[str], missing: int = 0) -> str:
    """A query for the lines whose run lacks at most so many, which must be fewer than all."""
    if not missing:
        return all_of(map(_token, keys))
    if missing > 2:  # The exact query would be huge. Some share of the keys lacks at most two.
        shares = missing // 3 + 1
        return any_of(with_keys(keys[n::shares], missing // shares) for n in range(shares))
    halves = keys[::2], keys[1::2]
    return any_of(
        all_of(
            with_keys(half, n)
            for half, n in zip(halves, (some, missing - some), strict=True)
            if n < len(half)
        )
        for some in range(missing + 1)
        if some <= len(halves[0]) and missing - some <= len(halves[1])
    )


def all_of(queries: Iterable[str]) -> str:
    return f"({' & '.join(queries)})"


def any_of(queries: Iterable[str]) -> str:
    return f"({' | '.join(queries)})"


def look_up(
    connection: sa.Connection, query: str, videos: Sequence[int] | None
) -> tuple[Sequence[Any], bool]:
    """Rows that start with `line`, `video` and `place` in that video, and whether they are of
    every video that has any.

    Only the first lines in order of video are seen, or among a few videos the first of each. Of a
    video's, the shortest that has a time is the likeliest quote, and comes first.
    """
    dialect = connection.dialect.name
    are_few = videos is not None and len(videos) <= _FEW_VIDEOS
    if are_few:
        hits = _HITS_IN_EACH[dialect]
    else:
        hits = _HITS[dialect].format("" if videos is None else _AMONG[dialect])
    # Given a join, PostgreSQL would read through all lines.
    length = "SELECT length(text) FROM lines WHERE number = line AND start IS NOT NULL"
    statement = f"""
        SELECT line, video, place, seen FROM (
            SELECT line, video, count(*) OVER () AS seen, row_number() OVER (
                PARTITION BY video ORDER BY ({length}) NULLS LAST, line) AS place
            FROM ({hits}) AS hits
        ) AS placed
        WHERE place <= {LINES_PER_VIDEO} ORDER BY place, video LIMIT {MAX_LINES}"""
    numbers = ",".join(map(str, set(videos or ())))
    values = {
        "query": query.translate(_SQL[dialect].operators),
        "videos": f"[{numbers}]" if dialect == "sqlite" else f"{{{numbers}}}",
        "most": _LINES_SEEN_IN_EACH if are_few else MAX_LINES_SEEN,
    }
    rows = connection.execute(sa.text(statement), values).all()
    if are_few or not rows:
        return rows, True
    return rows, rows[0].seen < MAX_LINES_SEEN and (len(rows) < MAX_LINES or rows[-1].place > 1)


def _token(text: str) -> str:
    return f"{zlib.crc32(text.encode()):x}"


def _in_a_row(kind: str, words: Sequence[str]) -> str:
    """Each pair lies in the line, until one crosses into the next."""
    query = ""
    for one, following in reversed(list(itertools.pairwise(words[: _MAX_PAIRS + 1]))):
        inside, across = (_token(f"{kind}{one}{gap}{following}") for gap in " /")
        query = f"({across} | {inside} & {query})" if query else f"({across} | {inside})"
    return query


def _tokens(run: Sequence[Reading]) -> str:
    own = run[0]
    texts = {f"={word}" for word in own.words + own.parts}.union(*(one.keys for one in run))
    for kind, row in (
        ("=", [one.words for one in run]),
        ("=", [one.parts for one in run]),
        ("~", [one.terms for one in run]),
    ):
        texts.update([f"{kind}{one} {following}" for one, following in itertools.pairwise(row[0])])
        if row[0] and (rest := next(filter(None, row[1:]), None)):
            texts.add(f"{kind}{row[0][-1]}/{rest[0]}")
    return " ".join(sorted(set(map(_token, texts))))


def _rows(video: int, first: int, track: Sequence[Line]) -> Iterator[dict[str, Any]]:
    readings = [read(line.text) for line in track]
    goes_on = [*itertools.starmap(runs_on, itertools.pairwise(track)), False]
    for start in range(len(track)):
        stop = start + 1
        while stop - start < RUN_LINES and goes_on[stop - 1]:
            stop += 1
        yield {"video": video, "line": first + start, "tokens": _tokens(readings[start:stop])}


def _all_rows(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    """In order of video and line."""
    query = sa.select(tracks.c.video, lines).join(tracks).order_by(tracks.c.video, lines.c.number)
    with connection.execute(query.execution_options(yield_per=_ROWS_PER_INSERT)) as stored:
        # A gap in the numbers ends a run, as the end of a track does.
        numbered = enumerate(stored)
        for _, pairs in itertools.groupby(numbered, lambda p: (p[1].track, p[1].number - p[0])):
            rows = [row for _, row in pairs]
            yield from _rows(rows[0].video, rows[0].number, [Line(*row[3:]) for row in rows])


def _insert(connection: sa.Connection, rows: Iterator[dict[str, Any]]) -> None:
    dialect = connection.dialect.name
    for some in in_batches(rows, _ROWS_PER_INSERT):
        values = some if dialect == "sqlite" else {"rows": json.dumps(some)}
        connection.execute(sa.text(_SQL[dialect].insert), values)


def _tokens_in_fts(connection: sa.Connection) -> int:
    """This walks all of its lists. Its own "integrity-check" would need write access."""
    connection.exec_driver_sql(
        "CREATE VIRTUAL TABLE IF NOT EXISTS temp.tokens USING fts5vocab (main, word_index_fts, row)"
    )
    return int(connection.exec_driver_sql("SELECT total(doc) FROM temp.tokens").scalar_one())
