"""What is sent to a search server, and what the server must allow."""

import httpx
import numpy as np
import pytest

from gtpsearch.gtp import StoreError
from gtpsearch.gtp.runtimes.on_numpy import unit, widened
from gtpsearch.indexer.store.saves import clips_saved
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors import open_vector_index
from gtpsearch.indexer.vectors.elasticsearch import index as elasticsearch_index
from gtpsearch.indexer.vectors.elasticsearch.client import ServerClient
from tests.helpers import add_features, unit_rows
from tests.indexer.vectors.test_vectors import REAL_SERVER
from tests.integrations.elasticsearch.mocks import MockKnnServer, http_server

SCENES = unit_rows(3)
STILLS = SCENES[[0, 0, 0, 1, 1, 0, 2]]


@pytest.fixture
def writer():
    with open_writer(None) as writer:
        add_features(writer, "stills", STILLS)
        yield writer


@pytest.fixture
def mock():
    with http_server(mock := MockKnnServer("dense_vector")) as mock.url:
        yield mock


@pytest.fixture(params=["mock", REAL_SERVER])
def url(request):
    found = request.getfixturevalue(request.param)
    return getattr(found, "url", found)


@pytest.fixture
def sync(writer, monkeypatch):
    """As a new process would. It gives the ids that were sent."""
    sent, send = [], ServerClient.bulk_index
    monkeypatch.setattr(ServerClient, "bulk_index", lambda *a: sent.extend(a[2]) or send(*a))

    def sync(url):
        sent.clear()
        open_vector_index(writer.store, url).sync()
        return list(sent)

    return sync


def test_a_feature_is_sent_once_and_a_second_sync_reads_none(writer, url, sync, monkeypatch):
    add_features(writer, "rough", SCENES[[1, 1]], [(0, 4, 0, 0, 1, 50)], SCENES[[1]])
    assert sync(url) == ["1-0", "1-3", "1-6", "2-0"]
    add_features(writer, "stills", SCENES[[2, 1, 1, 1, 1, 1, 1]])
    assert sync(url) == ["1-0", "1-1"]
    monkeypatch.delattr(elasticsearch_index, "feature_counts")
    assert sync(url) == []


@pytest.mark.parametrize(("held", "sent"), [(7, []), (3, ["1-0", "1-3", "1-6"])])
def test_an_earlier_versions_video_is_kept_if_it_is_whole(writer, url, sync, held, sent):
    vectors = open_vector_index(writer.store, url)
    shared = {"video": 1, "saved_us": clips_saved(writer.store)[1]}
    documents = {
        f"1-{clip}": {**shared, "vector": vectors._dialect.value(row)}
        for clip, row in enumerate(widened(STILLS[:held]))
    }
    ServerClient(url).bulk_index(vectors._name, documents)
    httpx.post(f"{url}/{vectors._name}/_refresh", timeout=60).raise_for_status()
    assert [sync(url), sync(url)] == [sent, []]
    assert vectors.search(widened(SCENES[2]), 1)[0].clip == 6


def test_a_graph_gets_no_noisy_still_and_no_two_equal_vectors(writer, mock, sync):
    noisy = unit(SCENES[0] + 0.05 * unit_rows(20, 5))
    drifting = unit(SCENES[1] + np.linspace(0, 0.5, 20)[:, None] * SCENES[2])
    add_features(writer, "camera", np.concatenate([noisy, drifting]).astype(np.float16))
    add_features(writer, "same opening", STILLS[:2])
    assert sync(mock.url)[3:] == ["2-0", "2-20", "2-24", "2-28", "2-33", "2-38", "3-0"]
    first, second = (np.array(mock.visible[id_]["vector"]) for id_ in ("1-0", "3-0"))
    assert 0.001 < np.linalg.norm(first - second) < 0.002


@pytest.mark.parametrize(
    ("kind", "serverless", "settings"),
    [
        ("dense_vector", False, {"index.auto_expand_replicas": "0-1"}),
        ("dense_vector", True, {}),
        ("knn_vector", False, {"index.auto_expand_replicas": "0-1", "index.knn": True}),
    ],
)
def test_each_server_gets_the_index_that_it_allows(sync, kind, serverless, settings):
    with http_server(mock := MockKnnServer(kind, serverless=serverless)) as url:
        sync(url)
    assert (mock.settings, len(mock.visible)) == (settings, 3)


def test_another_refusal_does_not_lead_to_a_worse_index(mock, sync):
    reason = "unknown parameter [index_options] on mapper [vector] of type [dense_vector]"
    mock.create = lambda **_: (400, {}, {"error": {"reason": reason}})
    with pytest.raises(StoreError, match="unknown parameter"):
        sync(mock.url)
    assert mock.actions == ["mapping", "create"]


def test_an_index_that_another_process_has_just_made_is_used(mock, sync):
    def after_another(**definition):
        del mock.create
        mock.create(**definition)
        return mock.create(**definition)

    mock.create = after_another
    assert len(sync(mock.url)) == 3


@pytest.mark.parametrize("lacking", sorted(MockKnnServer.TO_INDEX))
def test_indexing_needs_each_documented_privilege(mock, sync, lacking):
    mock.privileges -= {lacking}
    with pytest.raises(StoreError, match=r"status 403.*lists the privileges"):
        sync(mock.url)


def test_a_searcher_that_may_only_read_searches_what_is_there(writer, mock, sync, caplog):
    def found():
        vectors.follow()
        return sorted(match.video for match in vectors.search(widened(SCENES[0]), 9))

    sync(mock.url)
    mock.privileges, vectors = mock.TO_QUERY, open_vector_index(writer.store, mock.url)
    assert (found(), caplog.messages) == ([1], [])
    for name in ("second", "third"):
        add_features(writer, name, SCENES)
        assert found() == [1]
    assert caplog.text.count("can miss new videos") == 1
    mock.privileges = mock.TO_INDEX
    sync(mock.url)
    mock.privileges = mock.TO_QUERY
    assert found() == [1, 2, 3]
