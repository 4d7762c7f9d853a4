"""What a server adds to the contract in test_vectors.py."""

import shutil

import httpx
import pytest

from gtpsearch.gtp import InputError, StoreError
from gtpsearch.indexer import index
from gtpsearch.indexer.store.clips import read_features
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.vectors.elasticsearch import client
from gtpsearch.indexer.vectors.elasticsearch.dialects import Script
from gtpsearch.query import Searcher
from scripts.sample_store import STORES
from tests.helpers import SCENES, clock_video, run, ticks
from tests.integrations.elasticsearch.mocks import MockKnnServer, http_server


@pytest.fixture
def video(tmp_path, computed, monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE_SECONDS", 0)
    return clock_video(tmp_path / "a.mp4", ticks(6))


@pytest.mark.slow
def test_each_bulk_item_is_checked_and_a_partial_video_is_completed(video):
    index(video)
    with http_server(mock := MockKnnServer("dense_vector")) as url:
        mock.item_statuses = [201, 429, 400]
        with pytest.raises(StoreError, match="status 400"):
            index([], vectors=url)
        mock.refresh()
        assert len(mock.visible) == 1
        mock.item_statuses = [201, 429, 201, 429]
        index([])
        assert len(mock.visible) == 3


@pytest.mark.slow
def test_credentials_come_from_the_environment_and_are_not_kept(video, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Leave credentials out"):
        index(video, vectors="http://me:hunter2@127.0.0.1:1")
    monkeypatch.setenv("GTPSEARCH_ES_API_KEY", "hunter2")
    with http_server(mock := MockKnnServer("dense_vector")) as url:
        index(video, vectors=url)
    assert mock.authorization == "ApiKey hunter2"
    assert b"hunter2" not in (tmp_path / "default-store/gtpsearch.db").read_bytes()


def test_a_bad_url_is_not_kept(video):
    with pytest.raises(InputError, match=r"needs a URL.*--vectors faiss"):
        index(video, vectors="elastic")
    with (
        http_server(lambda _: (200, {}, b"<html>")) as url,
        pytest.raises(StoreError, match="html"),
    ):
        index(video, vectors=url)
    with pytest.raises(StoreError, match="does not answer"):
        index(video, vectors=url)
    assert index(video).indexed == 1


@pytest.mark.slow
def test_a_blocked_index_ends_the_retries(video, server):
    index([], vectors=server)
    with Store(None) as store:
        settings = f"{server}/gtpsearch-{store.setting('id')}/_settings"
    httpx.put(settings, json={"index.blocks.read_only_allow_delete": True}).raise_for_status()
    with pytest.raises(StoreError, match=r"status 429.*cluster_block_exception"):
        index(video)


@pytest.mark.slow
def test_it_answers_as_faiss_does_and_is_rebuilt_from_the_store(sample_store, server, tmp_path):
    folder = shutil.copytree(sample_store, tmp_path / "copy")
    run("index", "--vectors", server, "--store", folder)
    with Store(folder) as store:
        name = f"{server}/gtpsearch-{store.setting('id')}"
        clips = sum(len(features.rows) for _, features in read_features(store, store.numbers()))
    assert httpx.get(f"{name}/_count").json()["count"] == clips
    httpx.delete(name).raise_for_status()
    with Searcher(folder) as on_server, Searcher(sample_store) as on_faiss:
        for sentence in SCENES.values():
            assert on_server.search(sentence, all=True) == on_faiss.search(sentence, all=True)
    assert httpx.get(f"{name}/_count").json()["count"] == clips


@pytest.mark.slow
def test_documents_from_format_1_are_kept_as_they_are(server, tmp_path):
    folder = shutil.copytree(STORES / "v1", tmp_path / "store")
    with Store(folder) as store:
        name = f"{server}/gtpsearch-{store.setting('id')}"
        fields = {"video": {"type": "long"}, "vector": Script.mapping}
        httpx.put(name, json={"mappings": {"properties": fields}}, timeout=60).raise_for_status()
        for video, features in read_features(store, store.numbers()):
            for clip, feature in enumerate(features.rows):
                document = {"video": video, "vector": Script().value(feature)}
                httpx.put(f"{name}/_doc/{video}-{clip}?refresh", json=document, timeout=60)
    index([], store=folder, vectors=server)
    assert httpx.get(f"{name}/_doc/1-0").json()["_version"] == 1
    with Searcher(folder) as searcher:
        assert searcher.search("a green triangle")[0].path.name == "triangle.mp4"
    httpx.delete(f"{name}/_doc/1-0?refresh").raise_for_status()
    versions = []
    for _ in range(2):  # It is completed under the old mapping, and then left alone.
        index([], store=folder)
        versions.append(httpx.get(f"{name}/_doc/1-0").json()["_version"])
    assert versions[0] == versions[1]
