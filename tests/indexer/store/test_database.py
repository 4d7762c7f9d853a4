"""A damaged SQLite file, and PostgreSQL behind a pooler."""

import os
import sqlite3
from contextlib import closing

import psycopg
import pytest

from gtpsearch.gtp import StoreError
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.layout import DATABASE_NAME
from gtpsearch.indexer.store.clips import read_features
from gtpsearch.indexer.store.database import open_database
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from scripts.cluster import pgbouncer
from tests.helpers import add_features, held, proxy_video_ids, unit_rows

ADVICE = "which is damaged: .*Restore gtpsearch.db from a backup"


@pytest.fixture
def file():
    with open_writer(None) as writer:
        add_features(writer, "ab" * 10, unit_rows(100))
        assert writer.store.database.faults() == []
        return writer.store.folder / DATABASE_NAME


@pytest.mark.parametrize("lost_bytes", [1, 3000, 16384, 50_000, "all but 50", "all", "the file"])
def test_a_database_that_was_cut_short_is_refused_untouched(file, lost_bytes):
    size = file.stat().st_size
    size -= {"all but 50": size - 50, "all": size, "the file": 0}.get(lost_bytes, lost_bytes)
    os.truncate(file, size)
    if lost_bytes == "the file":
        file.unlink()
    for use in (lambda: Store(None), lambda: index([]), prune):
        with pytest.raises(StoreError, match=ADVICE):
            use()
    assert "which is damaged" in open_database(None).faults()[0]
    assert not file.exists() if lost_bytes == "the file" else file.stat().st_size == size
    assert len(list(file.parent.glob("proxies/*/*.mp4"))) == 1


def test_an_empty_file_beside_a_users_own_proxies_is_a_new_store(tmp_path):
    (tmp_path / "proxies/day 1").mkdir(parents=True)
    (tmp_path / "proxies/day 1/a.mp4").touch()
    (tmp_path / DATABASE_NAME).touch()
    with open_writer(tmp_path) as writer:
        assert writer.store.is_empty()


def test_a_bad_page_is_explained_however_it_is_read(file):
    content = bytearray(file.read_bytes())
    page = content.index(unit_rows(100)[50].tobytes()) // 16384 * 16384
    content[page : page + 16384] = bytes(16384)
    file.write_bytes(content)
    with Store(None) as store, store.connect() as connection:
        query, raw = "SELECT feature FROM clips", connection.connection.driver_connection
        for read in (
            lambda: list(read_features(store, [1])),
            lambda: connection.exec_driver_sql(query).all(),
            lambda: list(raw.execute(query)),
        ):
            with pytest.raises(StoreError, match=ADVICE):
                read()
        assert "which is damaged" in store.database.faults()[0]


def test_rows_without_their_video_are_a_fault(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("DELETE FROM videos")
    (fault,) = open_database(None).faults()
    assert "rows of clips refer to videos that are gone" in fault


@pytest.mark.slow
@pytest.mark.parametrize("pool_mode", ["session", "transaction"])
def test_behind_pgbouncer(program, database, bucket, library, computed, monkeypatch, pool_mode):
    with pgbouncer(program("pgbouncer"), database, pool_mode) as url:
        monkeypatch.setenv("GTPSEARCH_STORE", url)
        assert index(library, blobs=bucket).indexed == 2
        assert held() == {"a.mp4": 3, "b.MKV": 2}
        with open_writer(None) as writer, psycopg.connect(database) as direct:
            assert writer.store.database.is_locked()
            with pytest.raises(StoreError, match="Another process"):
                prune()
            idle = "SELECT backend_xmin FROM pg_stat_activity WHERE state = 'idle in transaction'"
            assert set(direct.execute(idle)) == {(None,)}  # The lock does not hold up vacuuming.
        assert prune(library / "deep").videos == 1
        assert len(proxy_video_ids()) == 1
        assert open_database(None).faults() == []
