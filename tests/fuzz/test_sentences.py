"""Any sentence gives matches or nothing, and any line can be stored and found again."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gtpsearch.indexer.lines import Line, tidy
from gtpsearch.indexer.store.words.search import all_lines, find_lines
from gtpsearch.indexer.store.words.sentence import Sentence
from gtpsearch.indexer.store.words.terms import read
from gtpsearch.indexer.store.writer import open_writer
from tests.indexer.store.test_terms import FINDS
from tests.indexer.store.test_word_index import add_video

SYNTAX = [*"\"'()*:^+-&|!\\%_{},;\0 ", "AND", "OR", "NOT", "NEAR(", "<->", ":*", "tokens:", "--"]
MARKS = [*"“”„«»「」\u2018\u2019\u200c\u0301\u0640\u0e33\u30fc\ufdfa"]
PIECES = st.text(max_size=5) | st.sampled_from(SYNTAX + MARKS) | st.sampled_from([*FINDS.values()])
TEXTS = st.lists(PIECES | st.just(" "), max_size=20).map("".join)


@pytest.fixture
def store(any_store):
    with open_writer(None) as writer:
        yield writer.store


@settings(max_examples=max(25, settings().max_examples // 10))  # Each adds to the store.
@given(text=TEXTS)
@example(text='"a" ' * 500)
@example(text=" ".join(f'"a {n}" {n}' for n in range(180)))
@example(text="x" * 2000)
@example(text='"' + "\ufdfa" * 100 + '"')
def test_any_text_is_searched_for_and_finds_itself(store, text):
    lines = [line.text for line in tidy([Line("subtitle", text)])]
    video, sentence = add_video(store, lines), Sentence.of(text)
    for videos in (None, [video]):
        for match in find_lines(store, sentence, videos).best.values():
            assert 0 < sentence.needed <= match.found <= match.wanted
    for line in lines:
        reading = read(line)
        for own in (Sentence(line, (reading.words,), (), ()), Sentence.of(line)):
            if own.wanted and own.quotes in ((), (reading.words,)) and reading.words:
                assert video in find_lines(store, own, [video]).best
                assert all_lines(store, own, video)
