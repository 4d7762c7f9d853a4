"""The contract of a vector index, and the ranking on top of it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from gtpsearch.gtp.backbone.fit import Probe
from gtpsearch.gtp.runtimes.on_numpy import unit, widened
from gtpsearch.indexer.store.clips import read_runs
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors import exact_search, open_vector_index
from gtpsearch.indexer.vectors.elasticsearch import index as elasticsearch_index
from gtpsearch.indexer.vectors.faiss.index import FaissIndex
from gtpsearch.query.embedder import RequestEmbedding
from gtpsearch.query.ranking import inquiry
from tests.helpers import add_features, made_up_sentence, ranked, unit_rows
from tests.integrations.elasticsearch.mocks import MockKnnServer, http_server

pytestmark = pytest.mark.usefixtures("no_adapter")

QUERY = unit_rows(1, 999)[0].astype(np.float32)
WANTED = RequestEmbedding(made_up_sentence(vector=QUERY))
VIDEOS = [unit_rows(clips, seed) for seed, clips in enumerate([3, 400, 1, 12, 7, 30])]


@pytest.fixture
def writer():
    with open_writer(None) as writer:
        for number, features in enumerate(VIDEOS, 1):
            add_features(writer, f"v{number}", features)
        yield writer


REAL_SERVER = pytest.param("server", marks=[pytest.mark.slow, pytest.mark.server])


@pytest.fixture(params=["faiss", REAL_SERVER, *MockKnnServer.KINDS])
def back_end(request):
    if request.param == "faiss":
        yield FaissIndex
    elif request.param == "server":
        yield partial(open_vector_index, place=request.getfixturevalue("server"))
    else:
        with http_server(MockKnnServer(request.param)) as url:
            yield partial(open_vector_index, place=url)


def synced(back_end, writer):
    vectors = back_end(writer.store)
    vectors.sync()
    return vectors


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2, 5, 50])
def test_search_gives_distinct_videos_by_their_best_clip(back_end, writer, count):
    cosines = {number: features @ QUERY for number, features in enumerate(VIDEOS, 1)}
    best = sorted(cosines, key=lambda number: -cosines[number].max())[:count]
    matches = synced(back_end, writer).search(QUERY, count)
    assert [(m.video, m.clip) for m in matches] == [(n, cosines[n].argmax()) for n in best]
    assert [m.cosine for m in matches] == pytest.approx([cosines[n].max() for n in best], abs=1e-4)


@pytest.mark.parametrize("among", [[], [3], [1, 3, 5]])
def test_search_among_some_videos_equals_exact_search(back_end, writer, among, monkeypatch):
    monkeypatch.setattr(elasticsearch_index, "_MAX_TERMS", 2)
    matches = synced(back_end, writer).search(QUERY, 2, among)
    exact = exact_search(writer.store, QUERY, 2, among)
    assert [(m.video, m.clip) for m in matches] == [(m.video, m.clip) for m in exact]
    best = sorted(among, key=lambda number: -(VIDEOS[number - 1] @ QUERY).max())
    assert [match.video for match in exact] == best[:2]


@pytest.mark.slow
def test_a_filter_too_wide_to_read_gives_the_same_ranking(back_end, writer, monkeypatch):
    wanted = replace(WANTED, unwanted=[Probe.of(made_up_sentence(vector=VIDEOS[3][0]))])
    among = writer.store.videos([1, 4, 5]).values()
    rank = partial(ranked, writer.store, synced(back_end, writer), wanted, among=among)
    read = rank()
    monkeypatch.setattr(inquiry, "_EXACT_SECONDS", 0)
    assert rank() == read
    assert [entry.video.number for entry in read][2:] == [4]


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
    add_features(writer, "long", unit(QUERY + unit_rows(300, 60)).astype(np.float16))
    assert len({match.video for match in synced(back_end, writer).search(QUERY, 3)}) == 3


def test_a_still_scene_is_found_at_its_start_in_every_video_that_has_it(back_end, writer):
    still = np.repeat(QUERY[None].astype(np.float16), 300, 0)
    for clips in (1, 2):
        add_features(writer, f"still{clips}", np.concatenate([unit_rows(clips, 61), still]))
    matches = synced(back_end, writer).search(QUERY, 3)
    assert {(match.video, match.clip) for match in matches[:2]} == {(7, 1), (8, 2)}
    assert len(matches) == 3


@pytest.mark.slow
@pytest.mark.parametrize("clips", [3, 12, 20])
@pytest.mark.parametrize("step", ["sync", "follow"])
def test_it_notices_new_features_of_a_video_that_it_has(back_end, writer, step, clips):
    vectors, features = synced(back_end, writer), unit_rows(clips, 77)
    features[2] = QUERY
    add_features(writer, "v4", features)
    getattr(vectors, step)()
    first = vectors.search(QUERY, 1)[0]
    assert (first.video, first.clip, first.cosine) == (4, 2, pytest.approx(1, abs=1e-3))
    assert vectors.search(widened(VIDEOS[3][11]), 1)[0].cosine < 0.5


@pytest.mark.slow
def test_a_short_shot_is_found_under_its_clip_and_can_go_again(back_end, writer):
    vectors, shots = synced(back_end, writer), [(0, 7.2, 0, 4), (7.2, 8, 3, 0, 7.6, 50)]
    add_features(writer, "v4", VIDEOS[3], shots, [QUERY])
    vectors.sync()
    first = vectors.search(QUERY, 1)[0]
    assert (first.video, first.clip, first.cosine) == (4, 3, pytest.approx(1, abs=1e-3))
    assert [len(read_runs(writer.store, {4: slice(2, stop)})[4]) for stop in (3, 4)] == [1, 3]
    add_features(
        writer, "v4", VIDEOS[3], [(0, 4.2, 0, 2), (4.2, 5, 2, 0, 4.6, 50)], unit_rows(1, 9)
    )
    vectors.sync()
    assert all(match.cosine < 0.99 for match in vectors.search(QUERY, 9) if match.video == 4)


@pytest.mark.slow
def test_a_short_scene_is_not_drowned_by_a_long_video(back_end, writer):
    def scene(cosine):
        return (cosine * QUERY + np.sqrt(1 - cosine**2) * unit_rows(1, 50)).astype(np.float16)

    hour = unit_rows(1800, 51)
    hour[900:904] = scene(0.2)
    add_features(writer, "hour", hour)
    add_features(writer, "weaker", np.repeat(scene(0.15), 4, 0))
    page = ranked(writer.store, synced(back_end, writer), WANTED)
    assert [entry.video.id for entry in page[:2]] == ["hour", "weaker"]
