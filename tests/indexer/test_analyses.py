"""`index` computes what is missing, and nothing else. There is no Ray here."""

import numpy as np
import pytest
import sqlalchemy as sa

from gtpsearch.gtp.backbone.spec import BACKBONE
from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.indexer import index
from gtpsearch.indexer import run as run_module
from gtpsearch.indexer.analyses.base import Analysis
from gtpsearch.indexer.analyses.clips import Clips
from gtpsearch.indexer.analyses.details import Details
from gtpsearch.indexer.analyses.passes import Pass, passes
from gtpsearch.indexer.analyses.stills import Stills
from gtpsearch.indexer.outputs import Output
from gtpsearch.indexer.scheduling import schedule
from gtpsearch.indexer.status import status
from gtpsearch.indexer.store import schema
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.vectors.faiss import recent
from gtpsearch.query import Line, Searcher
from tests.helpers import ProjectionModels, held, srt

pytestmark = pytest.mark.usefixtures("computed", "any_store", "made_up_backbone")


def records():
    with Store(None) as store, store.connect() as connection:
        columns = schema.analyses.c["kind", "maker", "revision", "failure"]
        return {tuple(row) for row in connection.execute(sa.select(*columns))}


def failed():
    with Store(None) as store:
        return {one.path.name: one.reason for one in status(store).failed}


def raising(error):
    def compute(*_):
        raise error

    return compute


@pytest.mark.slow
def test_exact_computes_indexed_files_again_and_once(library, computed, monkeypatch):
    (library / "a.srt").write_text(srt((1, 2, "purple submarine")))
    index(library)
    with Searcher() as searcher:
        before = searcher.search("purple submarine")[0]
        old_thumbnail = searcher.render(before)
        embed = ProjectionModels.embed
        monkeypatch.setattr(ProjectionModels, "embed", lambda m, p: embed(m, 255 - p))
        report = index(library, exact=True)
        assert (report.indexed, report.unchanged, report.reencoded) == (2, 0, 0)
        after = searcher.search("purple submarine")[0]
        assert (after.id, after.line) == (before.id, before.line)
        assert after.evidence[0].logit != before.evidence[0].logit
        assert searcher.render(before) != old_thumbnail
    with Store(None) as store:
        clips = read_clips(store, store.find_video(library / "a.mp4"))
    head = open_head(SHIPPED_HEAD, "cpu")
    assert np.array_equal(clips.encodings, head.encode_video(clips.features))
    assert (index(library, exact=True).unchanged, index(library).unchanged) == (2, 2)
    assert sorted(computed) == ["a.mp4", "a.mp4", "b.MKV", "b.MKV"]


def test_exact_reaches_only_the_files_that_it_is_given(library, computed):
    index(library)
    assert index(library / "a.mp4", exact=True).indexed == 1
    assert {maker for kind, maker, *_ in records() if kind == "clips"} == {
        BACKBONE,
        f"{BACKBONE}, exact",
    }


def test_a_new_revision_is_computed_alone(library, monkeypatch):
    index(library)
    monkeypatch.setattr(Details, "revision", revision := Details.revision + 1)
    monkeypatch.setattr(Clips, "compute", raising(AssertionError()))
    assert index(library).skipped == []
    assert {kind: number for kind, _, number, _ in records()} == {
        "clips": 1,
        "shots": 1,
        "encodings": 1,
        "details": revision,
        "name": 1,
    }


class Weather(Analysis):
    kind = "weather"

    def compute(self, work):
        yield 1.0
        return Output(tracks=[[Line("title", f"sunny for {work.duration_seconds:g} seconds")]])


def test_a_new_kind_needs_only_its_class_and_a_pass(library, computed, monkeypatch):
    index(library)
    more = Pass("indexing", [Weather()])
    monkeypatch.setattr(schedule, "passes", lambda *a, **k: [*passes(*a, **k), more])
    index(library)
    index(library)
    assert len(computed) == 4
    with Searcher() as searcher:
        assert searcher.search("sunny for 3 seconds")[0].path.name == "b.MKV"


@pytest.mark.slow
def test_a_failure_is_remembered_and_the_earlier_output_stays(library, computed, monkeypatch):
    index(video := library / "a.mp4")
    with monkeypatch.context() as patch:
        patch.setattr(Clips, "compute", raising(VideoError("too odd")))
        assert index(video, exact=True).skipped[0].reason == "kept as it was: too odd"
    assert "as before" in index(video, exact=True).skipped[0].reason
    assert (held(), failed(), len(computed)) == (
        {"a.mp4": 3},
        {"a.mp4": "kept as it was: too odd"},
        2,
    )
    assert index(video).skipped == []
    assert index(video, exact=True, retry_failed=True).indexed == 1
    assert failed() == {}


def test_a_bad_subtitle_file_is_listed_until_it_is_mended_or_gone(library):
    (subtitles := library / "a.srt").write_bytes(bad := srt((1, 2, "Café")).encode("cp1252"))
    index(library)
    assert "UTF-8" in failed()["a.srt"]
    subtitles.write_text(srt((1, 2, "Coffee")))
    assert (index(library).subtitles, failed()) == (1, {})
    subtitles.write_bytes(bad)
    index(library)
    subtitles.unlink()
    index(library)
    assert failed() == {}
    assert "subtitles" not in {kind for kind, *_ in records()}


@pytest.mark.parametrize("stored", [False, True])
def test_a_bug_of_ours_is_logged_as_one_and_not_held_against_the_file(
    library, monkeypatch, caplog, stored
):
    if stored:
        index(library)
    with monkeypatch.context() as patch:
        patch.setattr(Clips if stored else Stills, "compute", raising(KeyError("oops")))
        report = index(library, exact=True)
    assert ["a bug in gtpsearch" in one.reason for one in report.skipped] == [True, True]
    errors = [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]
    assert "Traceback" in errors[0]
    assert "KeyError: 'oops'" in errors[0]
    assert (failed(), len(held())) == ({}, 2 * stored)
    assert index(library, exact=True).indexed == 2


def test_the_vector_index_keeps_up_with_a_long_run(library, monkeypatch):
    def note(_):
        with Store(None) as store:
            seen.add((len(list(store.folder.glob("vectors-*/*"))), len(store.numbers())))

    seen = set()
    monkeypatch.setattr(run_module, "_SECONDS_BETWEEN_SYNCS", 0)
    monkeypatch.setattr(recent, "MOST_ROWS", 0)
    index(library, on_progress=note)
    assert (1, 1) in seen
