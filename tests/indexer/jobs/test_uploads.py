"""Workers put their files in a shared blob store, and the writer only commits them."""

import itertools
import threading

import pytest

from gtpsearch.gtp import StoreError
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.damage import damage
from gtpsearch.indexer.jobs.dispatcher import Dispatcher
from gtpsearch.indexer.jobs.messages import Advanced, Analysed, AnalysisJob
from gtpsearch.indexer.jobs.work import uploading
from gtpsearch.indexer.layout import UPLOADS_FOLDER
from gtpsearch.indexer.outputs import PROXY_VIDEO_FILE, Output
from gtpsearch.indexer.sources.locations import locate
from gtpsearch.indexer.store import writer
from gtpsearch.indexer.store.blobs import Blobs
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import failed_analyses
from gtpsearch.indexer.store.rough import rough_count
from tests.helpers import InlinePool, held, proxy_video_ids, uploads


class UploadingPool(InlinePool):
    """Its jobs have folders of their own, as on another node."""

    def __init__(self, dispatcher, disk):
        super().__init__(dispatcher._head, [])
        self._blobs, self._disk = dispatcher._blobs, disk

    def _run(self, job):
        own = AnalysisJob(**vars(job) | {"folder": self._disk / job.folder.name})
        return uploading(super()._run(own), own.folder, self._blobs)


@pytest.fixture
def workers(monkeypatch, tmp_path):
    monkeypatch.setattr(Dispatcher, "_start_pool", lambda d: UploadingPool(d, tmp_path / "node"))


@pytest.fixture(params=["file", pytest.param("s3", marks=pytest.mark.slow)])
def blobs(request, tmp_path, workers):
    return request.getfixturevalue("bucket") if request.param == "s3" else f"file://{tmp_path}/b"


def assert_sound(rough):
    with Store(None) as store:
        assert (rough_count(store), damage(store, thorough=True)) == (rough, [])
        assert (store.failures(), failed_analyses(store)) == ({}, [])


def test_the_writer_fetches_no_proxy_video_and_no_upload_is_left(blobs, library, monkeypatch):
    fetched, left, local = [], [], Blobs.local
    monkeypatch.setattr(Blobs, "local", lambda *a: fetched.append(a[1]) or local(*a))
    index(library, blobs=blobs, on_progress=lambda p: left.append((p.done, len(uploads()))))
    assert held() == {"a.mp4": 3, "b.MKV": 2}
    assert [name.rpartition(".")[2] for name in fetched] == ["rows"] * 4
    assert left[-1] == (2, 0)  # They do not pile up until the run ends.
    assert_sound(rough=0)


@pytest.mark.parametrize("failing", [(writer, "write_outputs"), (Blobs, "move"), (Blobs, "local")])
def test_a_save_that_fails_leaves_the_video_as_it_was(workers, library, tmp_path, failing):
    def fail(*_):
        raise StoreError("It is down.")

    index(library / "a.mp4", blobs=f"file://{tmp_path}/b", quick=True)
    for path in (library / "a.mp4", library / "deep"):  # A stored video, and a new one.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(*failing, fail)
            with pytest.raises(StoreError, match="It is down"):
                index(path)
        assert (len(held()), len(proxy_video_ids())) == (1, 1)
        assert_sound(rough=1)
    assert uploads()
    prune()
    assert uploads() == []


def test_a_worker_that_cannot_write_stops_the_run_and_blames_no_video(workers, library, tmp_path):
    index([], blobs=f"file://{tmp_path}/b")
    with Store(None) as store:
        store.blobs.root.mkdir(parents=True)
        (store.blobs.root / UPLOADS_FOLDER).touch()
    with pytest.raises(StoreError, match=r"Cannot write .*/uploads/.* That was the worker on"):
        index(library)
    assert held() == {}
    assert_sound(rough=0)


@pytest.mark.slow
def test_a_slow_upload_does_not_look_like_a_stalled_decoder(tmp_path, monkeypatch):
    go = threading.Event()
    monkeypatch.setattr(Blobs, "put", lambda *_: go.wait(60))
    (tmp_path / PROXY_VIDEO_FILE).write_bytes(b"video")
    done = Analysed([Output(files=[PROXY_VIDEO_FILE])])
    events = uploading(iter([done]), tmp_path, Blobs(locate(f"file://{tmp_path}")))
    assert list(itertools.islice(events, 2)) == [Advanced(1)] * 2
    go.set()
    assert list(events)[-1].upload.proxy_state.split()[0] == "5"


def test_a_plain_path_may_be_on_this_machine_alone(library, tmp_path, computed, monkeypatch):
    given, start = [], Dispatcher._start_pool
    monkeypatch.setattr(Dispatcher, "_start_pool", lambda d: given.append(d._blobs) or start(d))
    index(library, blobs=tmp_path / "b")
    assert given == [None]
    assert_sound(rough=0)
