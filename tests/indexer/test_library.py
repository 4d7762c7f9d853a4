"""A library that changes: moves, unplugged drives, failures and pruning. There is no Ray here."""

import errno
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtpsearch.gtp import InputError, StoreError
from gtpsearch.gtp.files import fingerprint, thumbnails_folder
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.sources.files import Failure
from gtpsearch.indexer.status import status
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors import open_vector_index
from tests.helpers import InlinePool, clock_video, held, json_lines, proxy_video_ids, run, ticks

pytestmark = pytest.mark.usefixtures("computed", "any_store")


def state():
    with Store(None) as store:
        return status(store)


def test_a_moved_file_leaves_no_trace_of_its_old_path(library, computed):
    index(library)
    (library / "a.mp4").rename(library / "deep/z.mp4")
    assert index(library).missing == 0
    library.rename(library.with_name("moved"))
    index(library.with_name("moved"))
    assert (state().files, state().offline, state().missing) == (2, [], [])
    assert len(computed) == 2


@pytest.mark.parametrize("leaves_a_folder", [False, True])
def test_an_unplugged_drive_is_offline_and_is_not_pruned(library, computed, leaves_a_folder):
    index(library)
    away = library.rename(library.with_name("away"))
    if leaves_a_folder:
        library.mkdir()
    assert index(library).offline == 2
    assert (len(state().offline), state().missing) == (2, [])
    assert (prune().videos, prune().offline) == (0, 2)
    assert prune(offline=True, dry_run=True).videos == 2
    away.replace(library)
    assert index(library).unchanged == 2
    assert state().offline == []
    assert len(computed) == 2


def test_a_drive_that_was_mounted_inside_the_library(library, monkeypatch):
    ismount = os.path.ismount
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda p: Path(p) == library / "deep" or ismount(p))
        index(library)
    shutil.rmtree(library / "deep/er")
    assert state().offline == [library / "deep/er/b.MKV"]


def test_another_drive_in_the_same_place_and_a_mirror_cost_nothing(library, monkeypatch):
    mirror, ismount = shutil.copytree(library, library.with_name("mirror")), os.path.ismount
    monkeypatch.setattr(os.path, "ismount", lambda p: Path(p) in (library, mirror) or ismount(p))
    index(library)
    with open_writer(None) as writer:  # The drive was pulled while this file was read again.
        writer.fail_file(library / "a.mp4", Failure(None, None, "cannot be read"))
    shutil.rmtree(library)
    clock_video(library / "of another drive.mp4", ticks(1))
    assert (prune().files, prune().offline) == ([], 2)
    index(mirror)
    assert prune(mirror).videos == 0


@pytest.mark.slow
def test_prune_removes_the_missing_with_all_that_was_made_of_them(library):
    index(library)
    gone, kept = fingerprint(library / "a.mp4"), fingerprint(library / "deep/er/b.MKV")
    thumbnails_folder().mkdir(parents=True)
    for video_id in (gone, kept):
        (thumbnails_folder() / f"{video_id}-0_1.mp4").touch()
    (library / "a.mp4").unlink()
    assert index(library).missing == 1

    assert "Would remove 1 path and 1 video" in run("prune", "--dry-run").stdout
    assert len(held()) == 2
    assert run("prune").stdout.splitlines()[0] == str(library / "a.mp4")
    assert held() == {"b.MKV": 2}
    assert [path.name for path in thumbnails_folder().iterdir()] == [f"{kept}-0_1.mp4"]
    assert proxy_video_ids() == [kept]


def test_prune_under_a_path_never_touches_a_source(library):
    shutil.copy(library / "a.mp4", library / "deep/copy.mp4")
    shutil.copy(library / "a.mp4", library / "deeper.mp4")
    index(library)
    before = {path: path.stat() for path in library.rglob("*")}
    with pytest.raises(InputError, match=r"no file under .*dee\. Nothing was removed"):
        prune([library / "deep", library / "dee"])
    assert prune([]).files == []
    report = prune(library / "deep")
    assert ([path.name for path in report.files], report.videos) == (["copy.mp4", "b.MKV"], 1)
    assert state().files == 2
    assert {path: path.stat() for path in library.rglob("*")} == before


@pytest.mark.slow
def test_prune_makes_no_store_and_waits_for_no_indexer(library, tmp_path):
    with pytest.raises(StoreError, match="No videos are indexed"):
        prune(store=tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
    with open_writer(None), pytest.raises(StoreError, match="Another process is indexing"):
        prune()


@pytest.mark.slow
def test_a_failure_is_remembered_until_the_file_changes_or_a_retry(library, monkeypatch):
    opened, submit = [], InlinePool.submit
    monkeypatch.setattr(
        InlinePool, "submit", lambda pool, job: (opened.append(job.source.name), submit(pool, job))
    )
    (library / "bad.mp4").write_text("not a video")
    index(library)
    assert "as before" in index(library).skipped[0].reason
    assert opened.count("bad.mp4") == 1
    assert f"{library / 'bad.mp4'}: not a video file" in run("status").stdout
    assert json_lines(run("status", "--json").stdout)[0]["failed"][0]["path"].endswith("bad.mp4")
    index(library, retry_failed=True)
    assert opened.count("bad.mp4") == 2
    clock_video(library / "bad.mp4", ticks(1))
    assert index(library).indexed == 1
    assert state().failed == []


def test_what_could_not_be_read_is_tried_again_unasked(library, monkeypatch):
    def refusing(function, name):
        def call(path, *more, **options):
            if Path(path).name == name:
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
            return function(path, *more, **options)

        return call

    with monkeypatch.context() as patch:  # Permissions would not stop root.
        patch.setattr(Path, "open", refusing(Path.open, "a.mp4"))
        scandir = os.scandir
        patch.setattr(
            os, "scandir", lambda p: (scandir if isinstance(p, int) else refusing(scandir, "er"))(p)
        )
        skipped = {entry.path.name: entry.reason for entry in index(library).skipped}
    assert skipped == dict.fromkeys(["er", "a.mp4"], "cannot be read (Permission denied)")
    assert [failed.path.name for failed in state().failed] == ["a.mp4"]
    assert index(library).indexed == 2


@pytest.mark.parametrize(
    "pattern", ["deep", "deep/", "deep/*", "**/er/**", "*.MKV", "er/b.*", "{}/deep", "{}/*/er"]
)
@pytest.mark.embedded
def test_exclude(library, pattern):
    index(library.iterdir(), exclude=[pattern.format(library)])
    assert held() == {"a.mp4": 3}


@pytest.mark.embedded
def test_exclude_takes_a_name_with_brackets_as_it_is(library):
    (library / "deep").rename(library / "[2019] raw")
    index(library, exclude="[2019] raw")
    assert held() == {"a.mp4": 3}
    with pytest.raises(InputError, match="names nothing"):
        index(library, exclude="")


def test_a_change_that_keeps_size_and_time_is_still_noticed_while_reading(library, monkeypatch):
    submit = InlinePool.submit

    def submit_and_overwrite(self, job):
        submit(self, job)
        before = job.source.stat()
        job.source.write_bytes(bytes(before.st_size))
        os.utime(job.source, ns=(before.st_atime_ns, before.st_mtime_ns))

    monkeypatch.setattr(InlinePool, "submit", submit_and_overwrite)
    assert "changed while it was read" in index(library / "a.mp4").skipped[0].reason
    assert (held(), state().failed) == ({}, [])


def test_a_truncated_file_is_indexed_with_a_warning(tmp_path, caplog):
    path = clock_video(tmp_path / "truncated.mkv", ticks(20))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert index(path).indexed == 1
    assert "truncated.mkv is truncated or damaged" in caplog.text


@pytest.mark.slow
@pytest.mark.embedded
def test_a_database_that_cannot_grow_stays_whole(library, monkeypatch):
    index(library)
    long = clock_video(library / "long.mp4", ticks(200, 1), rate=1)
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # As many as it has.
        return connection

    with monkeypatch.context() as patch:
        patch.setattr("sqlite3.dbapi2.connect", cramped)
        with pytest.raises(StoreError, match="disk is full"):
            index(library)
    assert (len(held()), state().failed) == (2, [])
    assert fingerprint(long) not in proxy_video_ids()
    assert index(library).indexed == 1


NAMES = st.sampled_from(["a.mp4", "b.mp4", "in/c.mp4", "in/d.mp4"])
STEPS = st.one_of(
    st.tuples(st.just("write"), NAMES, st.integers(0, 3)),
    st.tuples(st.sampled_from(["move", "copy"]), NAMES, NAMES),
    st.tuples(st.just("delete"), NAMES),
    st.tuples(st.sampled_from(["index", "index", "prune", "prune in"])),
)


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    """Videos of one to four clips, and one that is not a video."""
    path = tmp_path_factory.mktemp("contents") / "a.mp4"
    return [
        b"junk",
        *(clock_video(path, ticks(2 * n, 1), rate=1).read_bytes() for n in (1, 2, 3, 4)),
    ]


@pytest.mark.slow
@given(steps=st.lists(STEPS, min_size=8, max_size=20))
@pytest.mark.embedded
def test_any_history_leaves_the_store_as_a_simple_model_says(contents, steps):
    """The model: a content is searchable from when it is indexed until it is replaced or pruned."""
    with tempfile.TemporaryDirectory() as temporary:
        library, folder = Path(temporary, "library"), Path(temporary, "store")
        (library / "in").mkdir(parents=True)
        disk, stored = {}, {}

        def do(action, name=None, other=None):
            if action == "write":
                (library / name).write_bytes(contents[other])
                disk[name] = other
            elif action in ("move", "copy") and name in disk and name != other:
                (shutil.move if action == "move" else shutil.copy)(library / name, library / other)
                disk[other] = disk.pop(name) if action == "move" else disk[name]
            elif action == "delete" and disk.pop(name, None) is not None:
                (library / name).unlink()
            elif action == "index":
                index(library, store=folder)
                new = {content for name, content in disk.items() if stored.get(name) != content}
                for path, content in list(stored.items()):
                    if path in disk or content in new:  # Replaced, or moved.
                        del stored[path]
                stored.update({path: content for path, content in disk.items() if content})
            elif action == "prune":
                prune(store=folder)
                for path in stored.keys() - disk.keys():
                    del stored[path]
            elif action == "prune in" and (inside := [p for p in stored if p.startswith("in/")]):
                prune(library / "in", store=folder)
                for path in inside:
                    del stored[path]

        do("write", "stays.mp4", 4)  # Without any, the drive might be another.
        do("write", "a.mp4", 1)
        do("write", "in/c.mp4", 2)
        for step in [("index",), *steps]:
            do(*step)
            with Store(folder) as store:
                videos, vectors = store.videos(), open_vector_index(store)
                assert sorted(v.clip_count for v in videos.values()) == sorted({*stored.values()})
                for name in stored.keys() & disk.keys():
                    assert store.video_at(library / name).clip_count == stored[name]
                vectors.sync()
                found = vectors.search(np.ones(768, np.float32) / 28, 10)
                assert sorted(match.video for match in found) == sorted(videos)
            proxies = {path.stem for path in folder.glob("proxies/*/*")}
            assert proxies == {video.id for video in videos.values()}
