"""The FAISS index as it grows, shrinks and is damaged."""

import errno
import os
import shutil
import threading

import numpy as np
import pytest

from gtpsearch.gtp.runtimes.on_numpy import unit
from gtpsearch.indexer.layout import DATABASE_NAME
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors import exact_search
from gtpsearch.indexer.vectors.faiss import recent, upkeep
from gtpsearch.indexer.vectors.faiss.index import FaissIndex
from gtpsearch.indexer.vectors.faiss.quantiser import Quantiser
from tests.helpers import add_features, wait_for
from tests.indexer.vectors.footage import (
    add_videos,
    best,
    differences,
    files,
    footage,
    query,
    remove_videos,
)


@pytest.fixture
def writer(small_scale):
    with open_writer(None) as writer:
        add_videos(writer, range(1, 21))
        yield writer


def synced(writer):
    (vectors := FaissIndex(writer.store)).sync()
    return vectors


def quantisers(vectors):
    return {part.segment.quantiser for part in vectors._parts} - {None}


def codes(vectors):
    return sum(len(part.segment.clusters) for part in vectors._parts)


@pytest.mark.slow
def test_a_small_store_has_no_files(writer, monkeypatch):
    monkeypatch.setattr(recent, "MOST_ROWS", 2000)
    assert best(synced(writer), 3) == 3
    assert files(writer.store) == {}


@pytest.mark.slow
def test_a_change_leaves_the_other_files_alone(writer):
    vectors = synced(writer)
    before = files(writer.store)
    assert len(vectors._parts) > len(quantisers(vectors)) == 1
    add_features(writer, "short", footage(50, 10))
    vectors.sync()
    add_features(writer, "short", footage(51, 10))
    add_features(writer, "v3", footage(52))
    vectors.follow()
    assert [best(vectors, subject) for subject in (51, 52, 4)] == [21, 3, 4]
    assert all(vectors.search(query(old), 1)[0].cosine < 0.99 for old in (3, 50))
    remove_videos(writer, [4])
    assert best(vectors, 4) != 4
    assert files(writer.store) == before


@pytest.mark.slow
def test_small_segments_are_joined_and_dead_codes_go(writer):
    vectors = synced(writer)
    for number in range(21, 37):
        add_videos(writer, [number])
        vectors.sync()
        assert best(vectors, number) == number
    assert len(files(writer.store)) <= 1 + 5
    remove_videos(writer, range(2, 37, 2))
    vectors.sync()
    assert codes(vectors) == 1800
    assert [best(vectors, number) for number in range(1, 37, 2)] == list(range(1, 37, 2))
    remove_videos(writer, range(1, 37, 2))
    vectors.sync()
    assert [name for name in files(writer.store) if name.endswith("segment")] == []


@pytest.mark.slow
def test_a_still_shot_gets_one_code(writer):
    still = unit(footage(60, 1) + 0.05 * differences(300, 0)).astype(np.float16)
    add_features(writer, "still", np.concatenate([footage(61, 2), still, footage(62, 3)]))
    vectors = synced(writer)
    assert codes(vectors) == 2000 + 2 + 1 + 3
    [match] = vectors.search(still[200].astype(np.float32), 1)
    assert (match.video, match.clip) == (21, 2)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["segment", "quantiser"])
def test_a_missing_or_damaged_file_is_rebuilt(writer, kind):
    before = synced(writer).search(query(3), 3)
    for damage in (None, lambda _: b"", lambda d: d[:-100], lambda d: d[:60] + b"!" + d[61:]):
        path = next(path for path in files(writer.store).values() if path.suffix == f".{kind}")
        data = path.read_bytes()
        path.unlink()
        if damage:
            path.write_bytes(damage(data))
        vectors = synced(writer)
        assert vectors.search(query(3), 3) == before
        assert (codes(vectors), len(quantisers(vectors))) == (2000, 1)
        assert not path.exists() or path.read_bytes() == data


@pytest.mark.slow
def test_damaged_codes_and_labels_give_no_wrong_match(writer):
    synced(writer)
    for path in files(writer.store).values():
        if path.suffix == ".segment":
            data = np.fromfile(path, np.uint8)
            data[-50_000::7] ^= 0x55
            path.unlink()
            data.tofile(path)
    remove_videos(writer, range(1, 21, 3))  # So that they are rewritten too.
    matches = synced(writer).search(query(3), 20)
    assert len(matches) > 5
    for match in matches:
        assert footage(match.video)[match.clip] @ query(3) == pytest.approx(match.cosine, abs=1e-4)


@pytest.mark.slow
def test_a_store_that_cannot_be_written_is_searched_from_memory(writer):
    (writer.store.folder / f"vectors-{writer.store.setting('id')}").touch()
    assert best(synced(writer), 3) == 3


@pytest.mark.slow
def test_a_full_disk_loses_no_file(writer, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left")

    with FaissIndex(writer.store) as vectors:
        vectors.follow()
        before = files(writer.store)
        monkeypatch.setattr("os.fsync", full)
        vectors.sync()
        assert best(vectors, 3) == 3
    assert files(writer.store) == before
    assert "No space left" in caplog.text


@pytest.mark.slow
def test_what_a_killed_process_was_writing_is_deleted_later(writer):
    synced(writer)
    old, new = (next(iter(files(writer.store).values())).with_name(f".{n}.partial") for n in "ab")
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    synced(writer)
    assert (old.exists(), new.exists()) == (False, True)


@pytest.mark.slow
def test_a_database_restored_from_a_backup(writer, tmp_path):
    shutil.copy(writer.store.folder / DATABASE_NAME, tmp_path / "backup")
    add_videos(writer, [21, 22])
    vectors = synced(writer)
    writer.store.close()
    shutil.copy(tmp_path / "backup", writer.store.folder / DATABASE_NAME)
    assert best(vectors, 22) <= 20
    add_videos(writer, [47])
    assert best(vectors, 47) == best(synced(writer), 47) == 21


@pytest.mark.slow
def test_a_search_never_clusters_and_the_next_indexer_does(writer):
    old = writer.store.folder / f"vectors-{writer.store.setting('id')}" / "1-20-20.faiss"
    old.parent.mkdir()
    old.touch()
    with FaissIndex(writer.store) as vectors:
        assert best(vectors, 15) == 15
        assert (codes(vectors), quantisers(vectors), old.exists()) == (2000, set(), True)
        synced(writer)
        assert best(vectors, 15) == 15
        assert (codes(vectors), len(quantisers(vectors)), old.exists()) == (2000, 1, False)


@pytest.mark.slow
def test_a_hundredfold_growth_retrains_while_indexing_and_searches_go_on(small_scale, monkeypatch):
    entered, steps, clusters_of = (
        threading.Semaphore(0),
        threading.Semaphore(0),
        Quantiser.clusters_of,
    )

    def held_back(*arguments):
        entered.release()
        assert steps.acquire(timeout=60)
        return clusters_of(*arguments)

    monkeypatch.setattr(upkeep, "CLUSTERED_FROM", 100)
    monkeypatch.setattr(recent, "MOST_ROWS", 50)
    with open_writer(None) as writer, FaissIndex(writer.store) as searcher:
        add_videos(writer, [1])
        [first] = quantisers(indexer := synced(writer))
        for number in range(2, 12):
            add_features(writer, f"v{number}", footage(number, 1000))
        monkeypatch.setattr(Quantiser, "clusters_of", held_back)
        indexer.sync(wait=False)
        for number in range(12, 16):  # At each of its first steps.
            assert entered.acquire(timeout=60)
            add_features(writer, f"v{number}", footage(number, 10))
            indexer.sync(wait=False)
            assert [best(searcher, n) for n in range(1, number + 1)] == list(range(1, number + 1))
            steps.release()
        steps.release(100)
        indexer.sync()
        assert best(searcher, 5) == 5
        [last] = quantisers(searcher)
    assert (len(first.centres), len(last.centres)) == (10, 100)
    assert first.name not in files(writer.store)


@pytest.mark.slow
def test_closing_stops_the_training_and_the_next_indexer_goes_on(writer, monkeypatch):
    def endless(_self, _codes, _flat, pause):
        entered.set()
        wait_for(pause)

    entered = threading.Event()
    with monkeypatch.context() as patch, FaissIndex(writer.store) as vectors:
        patch.setattr(Quantiser, "clusters_of", endless)
        vectors.sync(wait=False)
        assert entered.wait(60)
    assert not quantisers(vectors)
    monkeypatch.delattr(Quantiser, "train")
    vectors = synced(writer)
    assert len(quantisers(vectors)) == 1
    assert vectors.search(query(3), 1)[0].clip == exact_search(writer.store, query(3), 1)[0].clip
