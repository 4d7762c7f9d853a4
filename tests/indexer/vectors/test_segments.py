"""The FAISS index as it grows, shrinks and is damaged. Segments fill at 2,000 clips here."""

import re
import shutil
import threading
from contextlib import closing

import numpy as np
import pytest

from gtpsearch.indexer.layout import DATABASE_NAME
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors.faiss import index as faiss_index
from gtpsearch.indexer.vectors.faiss import segment
from gtpsearch.indexer.vectors.faiss.index import FaissIndex
from tests.helpers import add_features, unit_rows, wait_for

TOPICS = unit_rows(30, 1)


def footage(number, clips=100):
    rows = (TOPICS[number % 30] + 0.7 * unit_rows(clips, 100 + number)).astype(np.float32)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float16)


def query(number):
    return footage(number)[7].astype(np.float32)


@pytest.fixture
def writer(monkeypatch):
    monkeypatch.setattr(segment, "FULL_CLIPS", 2000)
    monkeypatch.setattr(faiss_index, "_MIN_CLUSTERS_SEARCHED", 6)
    with open_writer(None) as writer:
        for number in range(1, 46):
            add_features(writer, f"v{number}", footage(number))
        yield writer


def synced(writer):
    vectors = FaissIndex(writer.store)
    vectors.sync()
    return vectors


def files(writer):
    """By their names, less the times."""
    return {
        re.sub(r"-\d{9,}", "", path.stem): path for path in writer.store.folder.glob("vectors-*/*")
    }


def test_it_finds_the_nearest_and_can_still_list_every_video(writer):
    vectors = synced(writer)
    assert set(files(writer)) == {"1-20-20", "21-40-20", "41-45-5"}
    for number in (3, 25, 44):
        matches = vectors.search(query(number), 1000)
        assert (matches[0].video, matches[0].clip) == (number, 7)
        assert matches[0].cosine == pytest.approx(1, abs=0.01)
        assert sorted(match.video for match in matches) == list(range(1, 46))
        assert matches[-1].cosine == -1  # Most clusters were never read.


def test_adding_leaves_full_segments_alone_and_small_ones_are_joined(writer):
    vectors = synced(writer)
    full = {name: files(writer)[name].stat().st_ino for name in ("1-20-20", "21-40-20")}
    for number in range(46, 62):
        add_features(writer, f"v{number}", footage(number))
        vectors.sync()
        assert vectors.search(query(number), 1)[0].video == number
        assert len(files(writer)) <= 2 + 8
    assert set(files(writer)) == {*full, "41-60-20", "61-61-1"}
    assert {name: files(writer)[name].stat().st_ino for name in full} == full


def test_removed_videos_leave_the_files(writer):
    synced(writer)
    writer.forget([writer.store.folder / f"v{number}" for number in (3, 20, *range(21, 41))])
    writer.drop_unlinked()
    found = {match.video for match in synced(writer).search(query(3), 1000)}
    assert found == set(writer.store.numbers())
    assert set(files(writer)) == {"1-19-18", "41-45-5"}


@pytest.mark.parametrize("kept_bytes", [None, 0, 5000, -100])
def test_a_missing_or_damaged_segment_is_rebuilt(writer, kept_bytes):
    before = synced(writer).search(query(3), 5)
    data = files(writer)["1-20-20"].read_bytes()
    (path := files(writer)["1-20-20"]).unlink()
    if kept_bytes is not None:
        path.write_bytes(data[:kept_bytes])
    assert synced(writer).search(query(3), 5) == before
    assert path.stat().st_size == len(data)


def test_a_store_that_cannot_be_written_is_searched_from_memory(writer):
    (writer.store.folder / f"vectors-{writer.store.setting('id')}").touch()
    assert synced(writer).search(query(3), 1)[0].video == 3


def test_a_database_restored_from_a_backup(writer, tmp_path):
    shutil.copy(writer.store.folder / DATABASE_NAME, tmp_path / "backup")
    add_features(writer, "lost", footage(46))
    synced(writer)
    writer.store.close()
    shutil.copy(tmp_path / "backup", writer.store.folder / DATABASE_NAME)
    synced(writer)
    add_features(writer, "new", footage(47))
    assert synced(writer).search(query(47), 1)[0].video == 46


def test_new_features_join_the_clusters_that_there_are(writer, monkeypatch):
    vectors = synced(writer)
    untouched = files(writer)["21-40-20"]
    add_features(writer, "v3", footage(59))
    monkeypatch.delattr(segment.Segment, "build")
    vectors.follow()
    assert [vectors.search(query(n), 1)[0].video for n in (59, 4)] == [3, 4]
    assert vectors.search(query(3), 1)[0].video != 3
    assert files(writer)["21-40-20"] == untouched


def test_a_search_never_clusters_and_the_next_indexer_does(writer):
    with closing(FaissIndex(writer.store)) as vectors:
        vectors.follow()
        assert not any(part.clustered for part in vectors._segments)
        assert set(files(writer)) == {"1-20-20-flat", "21-40-20-flat", "41-45-5"}
        assert vectors.search(query(25), 1)[0].video == 25
        synced(writer)
        assert set(files(writer)) == {"1-20-20", "21-40-20", "41-45-5"}
        add_features(writer, "v46", footage(46))
        vectors.follow()
        assert [part.clustered for part in vectors._segments] == [True, True, False, False]


def test_a_searcher_that_stays_open_clusters_in_the_background(writer, monkeypatch):
    entered, release, build = threading.Event(), threading.Event(), segment.Segment.build

    def held_back(*arguments):
        if threading.current_thread() is not threading.main_thread():
            entered.set()
            assert release.wait(60)
        return build(*arguments)

    def best():
        vectors.follow()
        return vectors.search(query(3), 1)[0].video

    monkeypatch.setattr(segment.Segment, "build", held_back)
    monkeypatch.setattr(faiss_index, "_SECONDS_BEFORE_CLUSTERING", 0)
    with closing(FaissIndex(writer.store)) as vectors:
        assert best() == 3
        assert entered.wait(60)
        add_features(writer, "v46", footage(46))
        assert best() == 3
        release.set()
        wait_for(lambda: best() == 3 and sum(p.clustered for p in vectors._segments) == 2)
    assert set(files(writer)) == {"1-20-20", "21-40-20", "41-45-5", "46-46-1"}
