"""The contract of a vector index, and the ranking on top of it."""

from functools import partial

import numpy as np
import pytest
import torch

from gtpsearch.gtp.bank import load_bank
from gtpsearch.indexer.vectors import open_vector_index
from gtpsearch.indexer.vectors.faiss_index import FaissIndex
from gtpsearch.indexer.writer import open_writer
from gtpsearch.query import ranking
from gtpsearch.query.ranking_evaluation import margin_table
from tests.elasticsearch.mocks import MockKnnServer, http_server
from tests.helpers import add_features, made_up_sentence, unit_rows

QUERY = unit_rows(1, 999)[0].astype(np.float32)
VIDEOS = [unit_rows(clips, seed) for seed, clips in enumerate([3, 400, 1, 12, 7, 30])]


@pytest.fixture
def writer():
    with open_writer(None) as writer:
        for number, features in enumerate(VIDEOS, 1):
            add_features(writer, f"v{number}", features)
        yield writer


@pytest.fixture(
    params=["faiss", pytest.param("opensearch", marks=pytest.mark.slow), *MockKnnServer.KINDS]
)
def back_end(request):
    if request.param == "faiss":
        yield FaissIndex
    elif request.param == "opensearch":
        yield partial(open_vector_index, place=request.getfixturevalue("server"))
    else:
        with http_server(MockKnnServer(request.param)) as url:
            yield partial(open_vector_index, place=url)


def synced(back_end, writer):
    vectors = back_end(writer.store)
    vectors.sync()
    return vectors


@pytest.mark.parametrize("count", [1, 2, 5, 50])
def test_search_gives_distinct_videos_by_their_best_clip(back_end, writer, count):
    cosines = {number: features @ QUERY for number, features in enumerate(VIDEOS, 1)}
    best = sorted(cosines, key=lambda number: -cosines[number].max())[:count]
    matches = synced(back_end, writer).search(QUERY, count)
    assert [(m.video, m.clip) for m in matches] == [(n, cosines[n].argmax()) for n in best]
    assert [m.cosine for m in matches] == pytest.approx([cosines[n].max() for n in best], abs=1e-4)


def test_it_follows_the_store(back_end, writer):
    assert back_end(writer.store).search(QUERY, 3) == []
    synced(back_end, writer)
    writer.forget([writer.store.folder / "v6"])
    writer.drop_unlinked()
    add_features(writer, "new", QUERY[None].astype(np.float16))
    found = [match.video for match in synced(back_end, writer).search(QUERY, 50)]
    assert found[0] == 7
    assert sorted(found) == [1, 2, 3, 4, 5, 7]


def test_one_long_video_does_not_crowd_out_the_others(back_end, writer):
    add_features(writer, "long", np.repeat(QUERY[None].astype(np.float16), 300, 0))
    assert len({match.video for match in synced(back_end, writer).search(QUERY, 3)}) == 3


def test_eval_scores_videos_as_a_query_does(back_end, writer):
    ranked = ranking.rank(writer.store, synced(back_end, writer), torch.tensor(QUERY), 10)
    (margins,) = margin_table([made_up_sentence(vector=QUERY)], VIDEOS)
    assert [entry.video.number - 1 for entry in ranked] == np.argsort(-margins).tolist()
    expected = sorted(ranking.to_scores(margins), reverse=True)
    assert [entry.score for entry in ranked] == pytest.approx(expected, abs=1e-4)


def test_margin_against_a_plain_computation():
    passage = VIDEOS[4].astype(np.float64)
    pooled = sum(np.exp(clip @ QUERY / 0.05) * clip for clip in passage)
    pooled /= np.linalg.norm(pooled)
    background = np.mean(sorted(load_bank() @ pooled)[-16:])
    actual = ranking.margins([VIDEOS[0], VIDEOS[4]], torch.tensor(QUERY))[1]
    assert actual == pytest.approx(pooled @ QUERY - background / 2, abs=1e-5)


def test_a_short_scene_is_not_drowned_by_a_long_video(back_end, writer):
    def scene(cosine):
        return (cosine * QUERY + np.sqrt(1 - cosine**2) * unit_rows(1, 50)).astype(np.float16)

    hour = unit_rows(1800, 51)
    hour[900:904] = scene(0.2)
    add_features(writer, "hour", hour)
    add_features(writer, "weaker", np.repeat(scene(0.15), 4, 0))
    ranked = ranking.rank(writer.store, synced(back_end, writer), torch.tensor(QUERY), 10)
    assert [entry.video.id for entry in ranked[:2]] == ["hour", "weaker"]
