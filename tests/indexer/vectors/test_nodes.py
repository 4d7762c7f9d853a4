"""Query nodes get the FAISS index from the blobs. Each has a cache of its own."""

import pytest

from gtpsearch.gtp.errors import StoreError
from gtpsearch.indexer.sources.locations import locate_place
from gtpsearch.indexer.store.blobs import Blobs
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors.faiss import index as faiss_index
from gtpsearch.indexer.vectors.faiss.index import FaissIndex
from gtpsearch.indexer.vectors.faiss.segment import Coded
from tests.helpers import wait_for
from tests.indexer.vectors.footage import add_videos, best, files, remove_videos

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("small_scale")]


@pytest.fixture
def node(database, tmp_path, monkeypatch):
    def opened(name):
        with monkeypatch.context() as patch:
            patch.setenv("GTPSEARCH_CACHE", str(tmp_path / name))
            stores.append(Store(database))
        return FaissIndex(stores[-1]), stores[-1]

    stores = []
    yield opened
    for store in stores:
        store.close()


@pytest.mark.parametrize("place", ["s3", "", "file://"])
def test_nodes_fetch_the_index_and_build_nothing(
    place, database, bucket, node, tmp_path, monkeypatch
):
    def has_caught_up():
        return best(vectors, 5) == 5 and files(store).keys() == files(writer.store).keys()

    blobs = locate_place(bucket if place == "s3" else f"{place}{tmp_path}/blobs")
    with open_writer(database, blobs) as writer, FaissIndex(writer.store) as indexer:
        add_videos(writer, range(1, 13))
        indexer.sync()
        monkeypatch.setattr(faiss_index, "_SECONDS_BETWEEN_FETCHES", 0)
        vectors, store = node("new")
        with vectors, monkeypatch.context() as patch:
            encode = Coded.of
            patch.delattr(Coded, "of")
            assert has_caught_up()
            for path in files(store).values():
                path.unlink()
            wait_for(has_caught_up)
            patch.setattr(Coded, "of", encode, raising=False)
            add_videos(writer, [13, 14])  # It need not wait for the indexer.
            assert best(vectors, 14) == 14
            remove_videos(writer, [1, 2])
            indexer.sync()
            wait_for(has_caught_up)
        folder = f"vectors-{store.setting('id')}"
        (store.blobs.root / folder / next(iter(files(store)))).write_bytes(b"cut short")
        FaissIndex(writer.store).sync()
        sizes = {name: path.stat().st_size for name, path in files(writer.store).items()}
        assert store.blobs.sizes_in(folder) == sizes


def test_a_node_that_cannot_fetch_builds_its_own(database, bucket, node, monkeypatch, caplog):
    def refuse(*_):
        raise StoreError("It is down.")

    with open_writer(database, locate_place(bucket)) as writer:
        add_videos(writer, [1, 2, 3])
        FaissIndex(writer.store).sync()
    monkeypatch.setattr(Blobs, "get", refuse)
    assert best(node("new")[0], 2) == 2
    assert "not fetched: It is down." in caplog.text
