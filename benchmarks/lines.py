"""The cost of a search by words at two sizes, on both databases: python -m benchmarks.lines

Words are drawn by Zipf's law: common English ones first, and then made-up ones. Half of the lines
are in films and half in short clips. Only the lookup is timed, with no model and no pictures.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psycopg

from gtpsearch.indexer.store import schema
from gtpsearch.indexer.store.database import open_database
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.words import index
from gtpsearch.indexer.store.words.search import Found, find_lines
from gtpsearch.indexer.store.words.sentence import Sentence
from scripts import cluster

COMMON = """the you i to a it and that of is in what we me this he for my on have your do was no not
be are know can with but all so just there here they like get she go if right out about up at him
now come well her how want got think see good let did why who as his will going from when back yes
time look take man where them would been some or tell us had were say could something really down
then little way our make too never by over more need mean very off sorry give has thank love said
people please sure any thing only because two should doing much maybe help anything these even
night call talk nothing into first find wait put great day work life before better home"""
VOCABULARY = 50_000
WORDS_PER_LINE = (3, 11)
VIDEO_LINES = (1000, *[40] * 25)
PLANTED = ("To be, or not to be.", "a quokka", "Tell her you never want my love.")
"""In the last three lines, where a search that gave up early would not look."""
REPEATS = 7

# The sentence, one video in how many its filter keeps, and whether it must find the last video.
SEARCHES = {
    "A common word": ("you", None, False),
    "A word of rank 1,000": ("w1000", None, False),
    "A rare word": ("quokka", None, True),
    "A sentence of common words": ("tell her you never want my love", None, True),
    "A sentence of the commonest": ("what do you know", None, False),
    "A quote of small words, rare": ('"to be or not to be"', None, True),
    "A quote of small words, common": ('"in the"', None, False),
    "A common word, in 26 videos": ("you", 0, False),
    "A common word, in every third video": ("you", 3, False),
}


def made_up_videos(count: int) -> Iterator[list[str]]:
    words = COMMON.split()
    words += [f"w{rank}".translate(_LETTERS) for rank in range(len(words), VOCABULARY)]
    chances, random = 1 / (np.arange(VOCABULARY) + 2.7), np.random.default_rng(0)
    lengths = random.integers(*WORDS_PER_LINE, count - len(PLANTED))
    drawn = iter(random.choice(VOCABULARY, lengths.sum(), p=chances / chances.sum()).tolist())
    texts = (" ".join(words[n] for n in itertools.islice(drawn, size)) for size in lengths.tolist())
    for size in itertools.cycle(VIDEO_LINES):
        if not (video := list(itertools.islice(texts, size))):
            break
        yield video
    yield list(PLANTED)


_LETTERS = str.maketrans("0123456789", "bcfhjkmpqx")


def build(place: str, count: int) -> tuple[float, float]:
    """The seconds that the index takes to build, as in a migration, and its megabytes."""
    with open_database(place).locked(), Store(place, migrate=True) as store:
        with store.database.engine.begin() as connection:
            facts = {"duration_seconds": 1, "width": 2, "height": 2, "fps": 1, "has_sound": True}
            line, raw = 0, connection.connection.cursor()
            for number, texts in enumerate(made_up_videos(count), 1):
                connection.execute(schema.videos.insert(), {"id": str(number), **facts})
                connection.execute(schema.tracks.insert(), {"video": number})
                rows = [
                    (line + n, number, "subtitle", text, 3 * n, 3 * n + 2)
                    for n, text in enumerate(texts, 1)
                ]
                line += len(rows)
                if isinstance(raw, psycopg.Cursor):
                    with raw.copy("COPY lines FROM STDIN") as copy:
                        for row in rows:
                            copy.write_row(row)
                else:
                    raw.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?)", rows)
            connection.exec_driver_sql("ANALYZE" if isinstance(raw, psycopg.Cursor) else "SELECT 1")
        before, started = store.database.size_bytes(), time.perf_counter()
        with store.database.engine.begin() as connection:
            index.rebuild(connection)
        return time.perf_counter() - started, (store.database.size_bytes() - before) / 1e6


def compare(stores: Sequence[Store], name: str) -> list[Found]:
    """The stores take turns, so that a busy moment costs each the same."""
    text, every, is_planted = SEARCHES[name]
    sentence = Sentence.of(text.translate(_LETTERS))
    numbers = [store.numbers() for store in stores]
    kept = [None if every is None else own[::every] if every else own[-27:-1] for own in numbers]
    times: list[list[float]] = [[] for _ in stores]
    for _ in range(REPEATS):
        found = []
        for store, videos, own in zip(stores, kept, times, strict=True):
            started = time.perf_counter()
            found.append(find_lines(store, sentence, videos))
            own.append(1000 * (time.perf_counter() - started))
    for one, videos in zip(found, numbers, strict=True):
        assert not is_planted or one.best[videos[-1]].line.text in PLANTED
    small, large = map(statistics.median, times)
    counts = ", ".join(f"{len(one.best)}{'' if one.is_whole else '+'}" for one in found)
    print(f"| {name} | {small:.1f} | {large:.1f} | {large / small:.1f} | {counts} |", flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=100_000, help="the smaller size")
    sizes = [parser.parse_args().lines * times for times in (1, 10)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(cluster.storage()).database_url
        with psycopg.connect(url, autocommit=True) as server:
            for size in sizes:
                server.execute(f"CREATE DATABASE postgres{size}")
        places = {
            "SQLite": [str(folder / str(size)) for size in sizes],
            "PostgreSQL": [f"{url}{size}" for size in sizes],
        }
        with ProcessPoolExecutor(2) as pool:
            built = {
                place: pool.submit(build, place, sizes[n])
                for n in (1, 0)
                for place in (own[n] for own in places.values())
            }
        answers = []
        for database, own in places.items():
            print(f"\n{database}")
            for size, place in zip(sizes, own, strict=True):
                seconds, megabytes = built[place].result()
                print(f"{size:,} lines: the index is {megabytes:.0f} MB, built in {seconds:.0f} s")
            print(f"| Search | ms, {sizes[0]:,} | ms, {sizes[1]:,} | Ratio | Videos found |")
            stores = [stack.enter_context(Store(place)) for place in own]
            answers.append([compare(stores, name) for name in SEARCHES])
        assert answers[0] == answers[1]
        print("\nBoth databases gave the same answers. With a +, there may be more videos.")


if __name__ == "__main__":
    main()
