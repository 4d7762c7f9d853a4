"""Sentences in other languages, with the real backbone. The translations are model-labelled."""

import pytest

from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.query import Searcher
from tests.helpers import SCENES

pytestmark = pytest.mark.slow

ROCKET = [
    "eine Rakete steht auf ihrer Startrampe",
    "un cohete en su plataforma de lanzamiento",
    "一枚火箭停在发射台上",
]


def test_other_languages_move_towards_english_and_english_stays():
    sentences = embed_cached([*SCENES.values(), "dog", "狗", "red sports car", *ROCKET])
    english = sentences[SCENES["rocket"]].vector
    for text, sentence in sentences.items():
        if text in ROCKET:
            assert as_english(sentence).vector @ english > sentence.vector @ english, text
        else:
            assert as_english(sentence) is sentence, text


def test_they_find_the_same_moment(sample_store):
    with Searcher(sample_store) as searcher:
        for text in ROCKET:
            result = searcher.search(text)[0]
            assert result.path.name == "reel.mp4"
            assert [clip.start for clip in result.clips] == [12, 14, 16, 18]
