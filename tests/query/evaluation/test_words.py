"""The word benchmark."""

import json
import zlib

import numpy as np
import pytest
from typer.testing import CliRunner

from gtpsearch.gtp import InputError
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.integrations.cli import app
from gtpsearch.query import Searcher
from gtpsearch.query.evaluation.labelled import Labelled
from gtpsearch.query.evaluation.searches import Evaluator
from gtpsearch.query.evaluation.words import evaluate_words, list_scores, word_scores
from tests.helpers import add_features, clock_video, made_up_sentence, showing, ticks


def means(scores):
    return [estimate and round(estimate.mean, 3) for estimate in vars(scores).values()]


def test_figures_worked_out_by_hand():
    scores = np.array([[0.99, 0.98, 0.97, 0.6, 0.55], [0.6, 0.1, 0.1, 0.1, 0.1]])
    mentions = np.array([[3, 2, 0, 9, 0], [0, 0, 0, 0, 1]])
    figures = word_scores(scores, mentions)
    assert means(figures.lists[5]["sure"]) == [0.5, 0.5, 0.5]
    assert means(figures.lists[5]["all"]) == [0.5, 1, 0]
    assert figures.mean_average_precision.mean == pytest.approx((1 + 2 / 3) / 2)


def test_a_far_better_result_takes_sure_from_the_rest():
    assert means(list_scores(np.array([[0.999, 0.92]]), np.array([[3, 0]]), 0.9, 2)) == [1, 1, 0]


def test_only_twelve_results_count_and_ties_are_no_help():
    scores, mentions = np.linspace([0.99], [0.98], 40).T, np.array([[3] * 20 + [0] * 20])
    assert means(list_scores(scores, mentions, 0.5, 40)) == [1, 1, 0]
    assert means(list_scores(scores, mentions, 1, 40)) == [None, 0, 1]
    assert word_scores(0 * scores, mentions).mean_average_precision.mean < 0.4


def test_one_wrong_video_spoils_only_the_libraries_that_hold_it():
    scores, mentions = np.zeros((1, 400)), np.zeros((1, 400), int)
    scores[0, :2], mentions[0, 0] = 0.99, 3
    lists = word_scores(scores, mentions).lists
    assert (lists[100]["sure"].no_result.mean, lists[400]["sure"].no_result.mean) == (0.75, 0)
    assert lists[400]["sure"].precision.mean == 0.5 < lists[100]["sure"].precision.mean


@pytest.mark.slow
@pytest.mark.usefixtures("made_up_backbone")
def test_it_searches_and_takes_plurals_but_no_longer_words():
    with open_writer(None) as writer:
        for name, features in {
            "a": showing("cat"),
            "b": showing("cat"),
            "c": showing("cat", -1),
        }.items():
            add_features(writer, name, features)
        videos = list(writer.store.videos().values())
    texts = (["two cats", "a cat", "the cat's toy"], ["cattle", "a bobcat", "a scatter"], ["cat"])
    captions = dict(zip(videos, texts, strict=True))
    with Searcher() as searcher:
        evaluator = Evaluator(searcher, Labelled())
        assert means(evaluate_words(evaluator, ["cat"], captions).lists[3]["sure"]) == [0.5, 1, 0]
        with pytest.raises(InputError, match="None of the words is named by 3 captions"):
            evaluate_words(evaluator, ["dog"], captions)


@pytest.mark.slow
@pytest.mark.usefixtures("computed")
def test_the_command_reads_every_caption_of_every_split_and_words_as_typed(tmp_path, monkeypatch):
    def embed(texts, **_):
        return {text: made_up_sentence(seed=zlib.crc32(text.encode())) for text in texts}

    monkeypatch.setattr("gtpsearch.query.evaluation.searches.embed_cached", embed)
    lines = [
        {"video": "0.mp4", "split": "train", "captions": ["A Cat", "a cat", "a cat"]},
        {"video": "1.mp4", "captions": ["a dog"]},
    ]
    for number in range(2):
        clock_video(tmp_path / f"{number}.mp4", ticks(2), shade=100 * number)
    (labels := tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (words := tmp_path / "words.txt").write_bytes("Cat \r\n\r\ncat\r\nc++\r\n".encode("utf-16"))
    command = ["eval", str(labels), "--words", str(words)]
    figures = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert (figures["sentences"], list(figures["lists"])) == (2, ["2"])
    assert figures["mean_average_precision"]["mean"] in (0.5, 1)
    assert "Mean average precision" in CliRunner().invoke(app, command).stdout
    labels.write_text(json.dumps({"video": "0.mp4", "query": "a cat"}))
    assert 'needs labels with "captions"' in str(CliRunner().invoke(app, command).exception)
