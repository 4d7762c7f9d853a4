"""The full-text index, on both databases."""

import random
import shutil

import pytest

from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store import schema
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.video_writer import add_track
from gtpsearch.indexer.store.words import index
from gtpsearch.indexer.store.words.search import all_lines, find_lines
from gtpsearch.indexer.store.words.sentence import Sentence
from gtpsearch.indexer.store.writer import open_writer
from scripts.sample_store import SPOKEN, STORES
from tests.indexer.store.test_terms import FINDS


@pytest.fixture
def store(any_store):
    with open_writer(None) as writer:
        yield writer.store


def add_video(store, texts, timed=True):
    """Its lines follow one another with no pause."""
    lines = [
        Line("subtitle", text, n, n + 1) if timed else Line("title", text)
        for n, text in enumerate(texts)
    ]
    facts = {"duration_seconds": 1, "width": 2, "height": 2, "fps": 1, "has_sound": False}
    insert = schema.videos.insert().values(id=str(len(store.numbers())), **facts)
    with store.database.engine.begin() as connection:
        video = connection.scalar(insert.returning(schema.videos.c.number))
        add_track(connection, video, lines)
    return video


def said(store, text, videos=None):
    found = find_lines(store, Sentence.of(text), videos)
    return {video: match.line.text for video, match in found.best.items()}


def is_sound(store):
    with store.connect() as connection:
        return index.is_sound(connection)


def test_every_script_is_found(store):
    videos = {typed: add_video(store, [text]) for typed, text in FINDS.items()}
    assert [typed for typed, video in videos.items() if video not in said(store, typed)] == []
    assert is_sound(store)


def test_it_finds_as_good_a_match_as_reading_every_line(store):
    def some(least, most):
        return " ".join(dice.choices(words, k=dice.randint(least, most)))

    dice = random.Random(0)
    words = ["the", "of", "dog", "dogs", "cat", "runs", "red", "old", "sea", "sky", "fox", "猫"]
    videos = [add_video(store, [some(1, 3) for _ in range(6)]) for _ in range(8)]
    texts = [text for _ in range(20) for text in (some(1, 14), f'"{some(1, 3)}"')]
    matches = 0
    for sentence in map(Sentence.of, texts):
        read = {v: lines[0] for v in videos if (lines := all_lines(store, sentence, v))}
        looked_up = find_lines(store, sentence).best
        assert {v: (match.found, match.phrase) for v, match in looked_up.items()} == {
            v: (match.found, match.phrase) for v, match in read.items()
        }, sentence
        matches += len(read)
    assert 50 < matches < 250


def test_a_quote_runs_on_through_three_lines_and_may_be_long(store):
    video = add_video(store, ["So: to", "be or not", "to be!", "That is it"])
    assert said(store, '"to be or not to be"') == {video: "So: to be or not to be!"}
    assert said(store, '"to be or not to be that"') == {}
    long = " ".join(map(str, range(100)))
    video = add_video(store, [long])
    assert said(store, f'"{long}"') == said(store, f"{long[10:80]} x y z") == {video: long}


def test_words_but_not_quotes_are_spread_over_lines_without_times(store):
    video = add_video(store, ["2019", "Italy", "wedding day"], timed=False)
    assert said(store, "wedding in Italy 2019") == {video: "2019 Italy wedding day"}
    assert (said(store, '"Italy wedding"'), list(said(store, '"wedding day"'))) == ({}, [video])


def test_poor_matches_crowd_out_no_better_one(store, monkeypatch):
    monkeypatch.setattr(index, "MAX_LINES_SEEN", 10)
    add_video(store, ["love you, I know", "you love me"] * 20)
    last = add_video(store, ["I love you", *"...", "the dogs loved me", *"...", "I know love now"])
    for text in ("I love you", '"I love you"', "dog loves me", "now love know I", '"loved"'):
        assert last in said(store, text), text
    found = find_lines(store, Sentence.of("love"))
    assert (last in found.best, found.is_whole) == (False, False)
    assert said(store, "love", [last]) == {last: "I love you"}


def test_filters_of_any_size(store):
    videos = [add_video(store, ["a dog"]) for _ in range(3)]
    assert said(store, "dog", []) == {}
    assert list(said(store, "dog", videos[1:2])) == videos[1:2]
    assert list(said(store, "dog", range(videos[1], 70_000))) == videos[1:]


def test_words_go_with_their_video_though_its_lines_numbers_come_again(store):
    add_video(store, ["a dog", "a cat"])
    with store.database.engine.begin() as connection:
        connection.execute(schema.videos.delete())
    video = add_video(store, ["a bird"])
    assert (said(store, "dog"), said(store, "bird"), is_sound(store)) == ({}, {video: "a bird"}, 1)


def test_damage_is_noticed_and_rebuilding_mends_it(store):
    video = add_video(store, ["a dog", "a cat"])
    damage = [
        "DELETE FROM word_index",
        "UPDATE word_index SET tokens = 'a'",
        "DROP TABLE word_index",
    ]
    if store.database.engine.name == "sqlite":
        damage += [
            "INSERT INTO word_index_fts (word_index_fts) VALUES ('delete-all')",
            "DELETE FROM word_index_fts_data WHERE id > 10",
            "DROP TABLE word_index_fts",
        ]
    for statement in damage:
        with store.database.engine.begin() as connection:
            connection.exec_driver_sql(statement)
        assert not is_sound(store), statement
        with store.database.engine.begin() as connection:
            index.rebuild(connection)
        assert (is_sound(store), said(store, "cats")) == (True, {video: "a cat"})


def test_format_1_finds_its_words_as_it_is_and_their_stems_once_migrated(tmp_path):
    def texts(text):
        return list(said(store, text).values())

    folder = shutil.copytree(STORES / "v1-full", tmp_path / "store")
    quote = " ".join(SPOKEN.split()[-3:])
    with Store(folder) as store:
        assert texts("old lighthouses") == texts(f'"{quote}"') == texts('"the"') == [SPOKEN]
        assert texts('"lighthouse old"') == texts("pirate story") == []
        assert said(store, "old lighthouse", []) == {}
        with open_writer(folder):
            assert (texts("pirate story"), is_sound(store)) == (["Pirate stories"], True)
