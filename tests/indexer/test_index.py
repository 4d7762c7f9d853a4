"""Scanning and the store. A projection stands in for the backbone, and there is no Ray."""

import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gtpsearch.gtp import InputError, ModelError, StoreError
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.head.torch_head import save_head
from gtpsearch.indexer import index
from gtpsearch.indexer.layout import DATABASE_NAME
from gtpsearch.indexer.store import schema, video_writer
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from tests.helpers import InlinePool, clock_video, held, proxy_video_ids, random_head, ticks

pytestmark = pytest.mark.usefixtures("computed", "any_store")


def execute(statement):
    with Store(None) as store:
        path = store.folder / DATABASE_NAME
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)
    return path


def test_folders_are_walked_and_unchanged_files_are_not_computed_again(library, computed):
    progress = []
    assert index(library, on_progress=progress.append).indexed == 2
    assert held() == {"a.mp4": 3, "b.MKV": 2}
    assert (progress[-1].done, progress[-1].total) == (2, 2)
    again = index([library, library / "a.mp4"])
    assert (again.indexed, again.unchanged) == (0, 2)
    assert computed == ["a.mp4", "b.MKV"]


def test_a_bad_file_is_named_and_the_run_goes_on(library, caplog):
    (library / "0.mp4").write_text("not a video")
    (library / "1.mp4").touch()
    (library / "2.mp4").symlink_to("nowhere")
    os.mkfifo(library / "3.mp4")
    for ignored in ("notes.txt", "._a.mp4"):
        (library / ignored).write_text("not a video")
    report = index(library)
    assert {skipped.path.name: skipped.reason for skipped in report.skipped} == {
        "0.mp4": "not a video file, or its header is damaged",
        "1.mp4": "the file is empty",
        "2.mp4": "cannot be read (No such file or directory)",
        "3.mp4": "cannot be read (not a regular file)",
    }
    assert f"Skipped {library / '0.mp4'}: not a video file" in caplog.text
    assert len(held()) == 2


@pytest.mark.embedded
def test_awkward_names(library, tmp_path):
    names = ["-x 100% [a]:b?.mp4", "犬.mp4", os.fsdecode(b"\xff.mp4")]
    for shade, name in enumerate(names):
        clock_video(tmp_path / "made.mp4", ticks(1), shade=50 * shade).rename(library / name)
    index(library, store=tmp_path / "a 50% st?re #1")
    with Store(tmp_path / "a 50% st?re #1") as store:
        assert [store.path_of(store.find_video(library / name)).name for name in names] == names


@pytest.mark.embedded
def test_link_loops_and_a_store_inside_the_library(library):
    (library / "deep/back").symlink_to(library)
    (library / "alias").symlink_to(library / "deep/er")
    index(library, store=library)
    again = index(library, store=library)
    assert (again.indexed, again.unchanged) == (0, 2)


def test_copies_and_renamed_files_are_computed_once(library, computed):
    shutil.copy(library / "a.mp4", library / "a copy.mp4")
    assert index(library).indexed == 3
    (library / "deep/er/b.MKV").rename(library / "z.mkv")
    index(library)
    assert computed == ["a copy.mp4", "b.MKV"]
    assert held() == {"a copy.mp4": 3, "z.mkv": 2}


def test_an_edited_file_replaces_its_video(library):
    index(library)
    clock_video(library / "a.mp4", ticks(9))
    (library / "deep/er/b.MKV").write_text("ruined")
    index(library)
    assert held() == {"a.mp4": 5}
    assert len(proxy_video_ids()) == 1


def test_a_file_that_changes_while_it_is_read_is_left(library, monkeypatch):
    submit = InlinePool.submit

    def submit_and_append(self, job):
        submit(self, job)
        with job.source.open("ab") as file:
            file.write(b"more")

    monkeypatch.setattr(InlinePool, "submit", submit_and_append)
    assert "changed while it was read" in index(library / "a.mp4").skipped[0].reason
    assert held() == {}


def test_a_video_is_stored_whole_or_not_at_all(library, monkeypatch):
    rows = video_writer._rows

    def interrupted(*arguments):
        yield next(rows(*arguments))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(video_writer, "_ROWS_PER_INSERT", 1)
        patch.setattr(video_writer, "_rows", interrupted)
        with pytest.raises(KeyboardInterrupt):
            index(library)
    with Store(None) as store, store.connect() as connection:
        for table in (schema.videos, schema.files, schema.clips, schema.analyses):
            assert connection.execute(table.select()).all() == []
    assert index(library).indexed == 2


@pytest.mark.slow
def test_a_long_video_is_encoded_in_windows(tmp_path):
    index(clock_video(tmp_path / "long.mp4", ticks(600, 1), rate=1))
    with Store(None) as store:
        clips = read_clips(store, store.find_video(tmp_path / "long.mp4"))
    assert len(clips.features) == 300
    assert np.array_equal(
        clips.encodings, open_head(SHIPPED_HEAD, "cpu").encode_video(clips.features)
    )


def test_a_new_head_reencodes_without_decoding(library, tmp_path, computed):
    index(library)
    save_head(random_head(), tmp_path / "mine")
    head = open_head(tmp_path / "mine", "cpu")
    shutil.rmtree(library)
    assert index([], head=tmp_path / "mine").reencoded == 2
    (tmp_path / "mine").unlink()  # The store has its own copy.
    assert index([]).reencoded == 0
    with Store(None) as store:
        clips = read_clips(store, store.find_video(library / "a.mp4"))
    assert np.array_equal(clips.encodings, head.encode_video(clips.features))
    assert index([], head="shipped").reencoded == 2
    assert len(computed) == 2


@pytest.mark.embedded
def test_bad_arguments_make_no_store(library, tmp_path):
    with pytest.raises(InputError, match="absent does not exist"):
        index([library, tmp_path / "absent"])
    with pytest.raises(ModelError, match="is not a head"):
        index(library, head=library / "a.mp4")
    assert not (tmp_path / "default-store").exists()


@pytest.mark.slow
def test_one_writer_at_a_time(library):
    with open_writer(None), pytest.raises(StoreError, match="Another process is indexing"):
        index(library)


def test_the_migrations_make_the_schema():
    index([])
    with Store(None) as store, store.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        assert store.database.format_version() == schema.FORMAT_VERSION


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE alembic_version SET version_num = '99'", "format version 99.*Upgrade"),
        ("UPDATE settings SET value = 'other/clip' WHERE name = 'backbone'", "backbone other/clip"),
    ],
)
@pytest.mark.embedded
def test_a_foreign_store_is_refused_untouched(library, change, message):
    index([])
    path = execute(change)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        index(library)
    assert path.read_bytes() == before


@pytest.mark.embedded
def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / DATABASE_NAME).write_text("garbage" * 100)
    with pytest.raises(StoreError, match="file is not a database"):
        Store(tmp_path)
