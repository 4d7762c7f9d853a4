"""The stores that releases wrote open whole and answer: as they are, and once migrated."""

import os
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from PIL import Image

from gtpsearch.gtp import StoreError
from gtpsearch.indexer import index
from gtpsearch.indexer.layout import DATABASE_NAME
from gtpsearch.indexer.status import status
from gtpsearch.indexer.store import database as databases
from gtpsearch.indexer.store import schema
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.schema import FORMAT_VERSION
from gtpsearch.integrations.elasticsearch import Hook
from gtpsearch.query import Filters, Line, Searcher
from scripts.sample_store import LIBRARY, SPOKEN, STORES
from scripts.servers import GTPSEARCH
from tests.helpers import run, srt

HOLDS = {
    "v1": (2, 6, 12, ["shapes.mp4", "triangle.mp4", "triángulo.mp4"]),
    "v1-full": (3, 8, 16, ["copy.mp4", "shapes.mp4", "talk.mp4", "triangle.mp4"]),
}
KEPT_TABLES = ("clips", "files", "failures", "lines", "terms", "tasks", "annotations")


def copy_of(name, tmp_path):
    return shutil.copytree(STORES / name, tmp_path / "store")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows(place):
    """But for the encodings, which follow the head."""
    with Store(place) as store, store.connect() as connection:
        tables = (schema.metadata.tables[name] for name in (*KEPT_TABLES, "videos"))
        kept = ([c for c in table.c if c.name not in ("encoding", "head")] for table in tables)
        return [set(connection.execute(sa.select(*columns))) for columns in kept]


def version(place):
    with Store(place) as store:
        return status(store).format_version


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def full(request, tmp_path):
    """The full store of format 1, with its source files back where it knows them to be."""
    folder = copy_of("v1-full", tmp_path)
    sources = shutil.copytree(STORES / "v1-full-sources", tmp_path / "sources")
    old = databases.Sqlite(folder)
    with old.engine.begin() as connection:
        connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
        for table, names in {
            "files": "path root",
            "failures": "path",
            "tracks": "file sidecar",
        }.items():
            for name in names.split():
                moved = f"CAST(replace({name}, ?, ?) AS BLOB)"
                statement = f"UPDATE {table} SET {name} = {moved}"
                connection.exec_driver_sql(statement, (str(LIBRARY), str(sources)))
        for path, time_ns in connection.exec_driver_sql(
            "SELECT path, modified_ns FROM files UNION SELECT path, modified_ns FROM failures "
            "UNION SELECT sidecar, modified_ns FROM tracks WHERE sidecar IS NOT NULL"
        ):
            os.utime(path, ns=(time_ns, time_ns))
    if request.param == "postgresql":
        return moved_to_postgresql(old, request.getfixturevalue("database"), tmp_path), sources
    return folder, sources


def moved_to_postgresql(old, url, tmp_path):
    new, tables = databases.Postgres(url), sa.MetaData()
    with new.locked(), new.engine.begin() as target, old.engine.connect() as source:
        databases.upgrade(target, "1")
        tables.reflect(source)
        for table in tables.sorted_tables:
            if table.name != "alembic_version":
                target.execute(table.insert(), source.execute(table.select()).mappings().all())
        for name in ("videos", "tracks", "tasks"):
            target.exec_driver_sql(f"SELECT setval('{name}_number_seq', max(number)) FROM {name}")
        target.execute(schema.settings.update().filter_by(name="blobs").values(value=str(tmp_path)))
    with Store(url) as store:
        shutil.copytree(old.folder / "proxies", store.blobs.root / "proxies")
    new.engine.dispose()
    return url


@pytest.mark.parametrize("migrated", [False, True])
@pytest.mark.parametrize("name", HOLDS)
def test_it_opens_whole(tmp_path, name, migrated):
    folder = copy_of(name, tmp_path)
    if migrated:
        index([], store=folder)
    with Store(folder) as store:
        found = status(store)
    offline = [path.name for path in found.offline]
    assert (found.videos, found.clips, found.duration, offline) == HOLDS[name]
    assert [failed.path.name for failed in found.failed] == ["broken.mp4"]
    assert found.videos_to_reencode == (0 if migrated else found.videos)  # The head is newer.
    assert found.format_version == (FORMAT_VERSION if migrated else 1)


def test_migrating_keeps_every_row_and_computes_only_the_shots(full, computed, monkeypatch):
    (place, sources), before = full, rows(full[0])
    monkeypatch.setattr("gtpsearch.indexer.jobs.options.speech_folder", Path)
    report = index(sources, store=place, transcribe=True)
    assert (report.unchanged, report.subtitles, report.transcribed, report.reencoded) == (
        4,
        0,
        0,
        3,
    )
    assert "as before" in report.skipped[0].reason
    assert (len(computed), report.upgraded, rows(place)) == (3, 3, before)
    with Store(place) as store, store.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


@pytest.mark.usefixtures("computed", "made_up_backbone")
def test_a_searcher_that_is_open_lives_through_the_migration_and_what_follows(full):
    def said(text):
        return [result.line.text for result in searcher.search(text, all=True) if result.line]

    place, sources = full
    with Searcher(place) as searcher:
        before = searcher.search("four corners", all=True)
        assert version(place) == 1
        index([], store=place)
        assert searcher.search("four corners", all=True) == before
        (sources / "shapes.en.srt").write_text(srt((1, 2, "A round shape")))
        assert index(sources, store=place, exact=True).indexed == 3
        assert (said("four corners"), said("round shape")) == ([], ["A round shape"])
        assert (said("old lighthouse"), said("pirate stories")) == ([SPOKEN], ["Pirate stories"])


def test_only_the_holder_of_the_lock_migrates_and_a_failure_undoes_it_all(full, monkeypatch):
    (place, _), before = full, rows(full[0])
    with (
        databases.open_database(place).locked(),
        pytest.raises(StoreError, match="Another process"),
    ):
        index([], store=place)
    with monkeypatch.context() as patch:
        patch.setattr("alembic.op.drop_column", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            index([], store=place)
    assert (version(place), rows(place)) == (1, before)
    index([], store=place)
    assert version(place) == FORMAT_VERSION


def test_a_migration_is_announced_once(tmp_path, caplog):
    for folder in (tmp_path / "new", old := copy_of("v1", tmp_path), old):
        index([], store=folder)
    assert caplog.text.count("Converting the store") == 1


def test_a_store_of_another_backbone_is_not_migrated(tmp_path):
    folder = copy_of("v1", tmp_path)
    with databases.Sqlite(folder).engine.begin() as connection:
        connection.execute(
            schema.settings.update().filter_by(name="backbone").values(value="other")
        )
    before = (folder / DATABASE_NAME).read_bytes()
    with pytest.raises(StoreError, match="backbone other"):
        index([], store=folder)
    assert (folder / DATABASE_NAME).read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("migrated", [False, True])
@pytest.mark.parametrize("name", HOLDS)
def test_it_answers_and_queries_change_nothing(tmp_path, name, migrated):
    folder = copy_of(name, tmp_path)
    if migrated:
        index([], store=folder)
    before = contents(folder)
    with Searcher(folder) as searcher:
        assert searcher.search("a green triangle")[0].path.name in ("triangle.mp4", "copy.mp4")
        assert searcher.search("four corners")[0].line == Line("subtitle", "Four corners", 4.5, 5.5)
        result = searcher.search("a blue square")[0]
        assert result.path.name == "shapes.mp4"
        red, _, blue = Image.open(searcher.render(result, format="poster")).getpixel((213, 120))
        assert blue > 230 > 25 > red
        if name == "v1-full":
            assert searcher.search("the old lighthouse")[0].line == Line("speech", SPOKEN, 0, 2.14)
            chosen = searcher.search("both shapes", video=result.id)[0]
            assert [clip.start for clip in chosen.clips] == [0, 6]
    assert contents(folder) == before


@pytest.mark.slow
def test_it_answers_where_nothing_may_be_written(tmp_path, program):
    folder = copy_of("v1-full", tmp_path)
    shutil.rmtree(next(folder.glob("vectors-*")))
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    command = [GTPSEARCH]
    if os.geteuid() == 0:  # Permissions stop root only once it has given up this right.
        command = [program("setpriv"), "--bounding-set=-dac_override", GTPSEARCH]

    def ask(*arguments, **options):
        return run(*command[1:], *arguments, "--store", folder, program=command[0], **options)

    before = contents(folder)
    assert "Cannot write a store" in ask("index", "--head", "shipped", status=1).stderr
    assert "talk.mp4" in ask("query", "the old lighthouse").stdout.splitlines()[1]
    assert contents(folder) == before


def test_migrating_corrects_dates_and_misread_subtitles(full, computed):
    place, sources = full
    with Store(place) as store, store.database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE videos SET recorded = 1546300800")
        connection.exec_driver_sql("UPDATE lines SET start = 3604.5 WHERE kind = 'subtitle'")
    report = index(sources, store=place)
    assert (report.subtitles, len(report.skipped)) == (1, 1)
    with Store(place) as store, store.connect() as connection:
        assert {video.recorded for video in store.videos().values()} == {None}
        starts = sa.select(schema.lines.c.start).filter_by(kind="subtitle")
        assert connection.scalars(starts).all() == [4.5]


@pytest.mark.parametrize("written_to", [False, True])
def test_format_2_opens_whole(tmp_path, written_to):
    folder = copy_of("v2", tmp_path)
    if written_to:
        index([], store=folder)
    with Store(folder) as store:
        found = status(store, check=True)
    assert (found.videos, found.files, found.clips, found.damaged) == (5, 6, 13, [])
    assert (found.videos_without_shots, found.folders) == (0, {str(LIBRARY): ["raw"]})
    assert [path.name for path in found.rough] == ["rough.mp4"]
    assert [failed.path.name for failed in found.failed] == ["broken.mp4"]
    with Searcher(folder) as searcher:
        cuts = [
            (cut.path.name, cut.start, cut.end, cut.note) for cut in searcher.collections["Best"]
        ]
        assert cuts == [("shapes.mp4", 4.5, 6, "the square"), ("talk.mp4", 0, 2, "")]
        (dated,) = searcher.videos(Filters(since="2019-07-04", until="2019-07-04"))
        assert dated.path.name == "2019-07-04 glimpse.mp4"
        assert [line.text for line in searcher.transcript(LIBRARY / "talk.mp4")] == [SPOKEN]


@pytest.mark.slow
def test_format_2_answers(tmp_path):
    folder = copy_of("v2", tmp_path)
    with Searcher(folder) as searcher:
        assert searcher.search("four corners")[0].line == Line("subtitle", "Four corners", 4.5, 5.5)
        (short_shot,) = searcher.search("a yellow pentagon on black")[0].spans
        assert (short_shot.start, short_shot.end) == pytest.approx((0, 0.72), abs=0.05)
        result = searcher.search("a blue square")[0]
        red, _, blue = Image.open(searcher.render(result, format="poster")).getpixel((213, 120))
        assert blue > 230 > 25 > red
        chosen = searcher.search("both shapes", video=result.id)[0]
        assert [clip.start for clip in chosen.clips] == [0, 6]
    with Hook("_id", store=folder, budget_seconds=60) as hook:
        hit = {"_id": "asset-7"}
        hook.enrich({"hits": {"hits": [hit]}}, sentence="a cyan shape")
        assert hit["gtp"]["clips"]
