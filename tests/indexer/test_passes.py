"""The quick pass, then the full one. A projection stands in for the backbone."""

import itertools
import shutil
import sys

import numpy as np
import pytest

from gtpsearch.gtp import InputError
from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer import index
from gtpsearch.indexer.analyses.clips import Clips
from gtpsearch.indexer.analyses.passes import Pass, passes
from gtpsearch.indexer.jobs import tally
from gtpsearch.indexer.jobs.tally import Footage, Tally
from gtpsearch.indexer.scheduling import schedule
from gtpsearch.indexer.sources import files
from gtpsearch.indexer.store import writer
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store
from gtpsearch.query import Searcher
from tests.helpers import (
    InlinePool,
    ProjectionModels,
    clock_video,
    frames_of,
    json_lines,
    run,
    srt,
    ticks,
    time_shown,
)

pytestmark = pytest.mark.usefixtures("computed", "any_store", "made_up_backbone")


@pytest.fixture
def video(tmp_path):
    return clock_video(tmp_path / "in/a.mp4", ticks(23))


@pytest.fixture
def embedded(monkeypatch):
    """The time that each picture shows which went to the backbone."""
    times, embed = [], ProjectionModels.embed

    def noting(models, pictures):
        times.extend(round(time_shown(picture)) for picture in pictures)
        return embed(models, pictures)

    monkeypatch.setattr(ProjectionModels, "embed", noting)
    return times


def rough_names():
    with Searcher() as searcher:
        return {r.path.name for r in searcher.search("a clock", all=True, k=99) if r.rough}


def features_of(video, store=None):
    with Store(store) as opened:
        return read_clips(opened, opened.find_video(video)).features


@pytest.mark.slow
def test_a_rough_thumbnail_is_the_stills_that_were_seen_and_later_moves(video, embedded):
    assert index(video, quick=True).rough == 1
    assert embedded == [3, 9, 15, 21]
    with Searcher() as searcher:
        (result,) = searcher.search("a clock", all=True, moments=True)
        assert (result.rough, result.duration, result.id) == (True, 23, fingerprint(video))
        shown = [round(time_shown(pixels)) for _, pixels in frames_of(searcher.render(result))]
        assert list(dict.fromkeys(shown)) == [clip.start + 1 for clip in result.clips]
        assert set(shown) <= set(embedded)
        assert frames_of(searcher.render_summary(searcher.summarize(video)))
        report = index(video)
        assert (report.indexed, report.rough, rough_names()) == (1, 0, set())
        assert len(frames_of(searcher.render(result))) == 10 * len(shown)


@pytest.mark.slow
@pytest.mark.embedded
def test_two_passes_embed_each_clip_once_and_equal_one(video, embedded, monkeypatch, tmp_path):
    index(video)
    assert sorted(embedded) == [*range(1, 23, 2), 22]

    def one_pass(*arguments):
        quick, full, *_ = passes(*arguments)
        return [Pass("indexing", [*full.analyses, quick.analyses[-1]])]

    monkeypatch.setattr(schedule, "passes", one_pass)
    index(video, store=tmp_path / "other")
    assert np.array_equal(features_of(video), features_of(video, tmp_path / "other"))


@pytest.mark.parametrize(("exact_before", "again"), [(False, 12), (True, 8)])
def test_exact_reuses_only_exact_stills(video, embedded, exact_before, again):
    index(video, quick=True, exact=exact_before)
    index(video, exact=True)
    assert len(embedded) == 4 + again


def test_quick_leaves_a_refined_video_alone(video, embedded):
    index(video)
    embedded.clear()
    report = index(video, quick=True)
    assert (report.unchanged, report.rough, embedded) == (1, 0, [])
    with pytest.raises(InputError, match="--quick stops before --transcribe"):
        index(video, quick=True, transcribe=True)


def test_each_video_is_searchable_with_its_words_before_the_next_is_done(library, caplog):
    (library / "a.srt").write_text(srt((1, 2, "purple submarine")))
    seen = []

    def look(progress):
        if progress.quick and progress.done == 1:
            with Searcher() as searcher:
                seen.extend((r.line.text, r.rough) for r in searcher.search("purple submarine"))
        elif not progress.quick:
            assert "searchable now" in caplog.text

    with caplog.at_level("INFO"):
        assert index(library, on_progress=look).subtitles == 1
    assert set(seen) == {("purple submarine", True)}


@pytest.mark.slow
def test_searched_videos_are_refined_first_also_while_it_runs(tmp_path, computed, monkeypatch):
    names = ["anvil", "bell", "cork", "drum", "easel"]
    for number, name in enumerate(names):
        clock_video(tmp_path / f"in/{name}.mp4", ticks(1), shade=40 * number)
    index(tmp_path / "in", quick=True)

    def search(name):
        with Searcher() as searcher:
            assert searcher.search(name, k=1)[0].path.stem == name

    search("drum")
    monkeypatch.setattr(InlinePool, "slots", 1)
    index(on_progress=lambda now: now.done == 2 and search("easel"))
    assert [name[:-4] for name in computed] == ["drum", "anvil", "easel", "bell", "cork"]


@pytest.mark.slow
def test_a_stop_in_the_full_pass_keeps_the_rough_video(video, monkeypatch):
    index(video, quick=True)
    before = features_of(video)
    with monkeypatch.context() as patch:  # The new proxy video is in place by then.
        patch.setattr(writer, "write_outputs", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            index(video)
    assert np.array_equal(features_of(video), before)
    with Searcher() as searcher:
        (result,) = searcher.search("a clock", all=True)
        assert (result.rough, bool(frames_of(searcher.render(result)))) == (True, True)
    assert index().rough == 0


@pytest.mark.slow
def test_a_video_whose_full_pass_fails_stays_rough(video, monkeypatch):
    def fail(*_):
        raise VideoError("too odd")

    monkeypatch.setattr(Clips, "compute", fail)
    assert [one.reason for one in index(video).skipped] == ["kept as it was: too odd"]
    assert (index(video, proxy_height=32).upgraded, rough_names()) == (0, {"a.mp4"})


@pytest.mark.slow
def test_status_and_results_say_what_is_rough(library):
    index(library / "a.mp4")
    index(library, quick=True)
    assert json_lines(run("status", "--json").stdout)[0]["rough"] == [f"{library}/deep/er/b.MKV"]
    assert "1 file searchable, but rough" in run("status").stdout
    assert rough_names() == {"b.MKV"}


@pytest.mark.embedded
def test_work_starts_before_the_file_has_been_read_for_its_name(tmp_path, monkeypatch):
    video, events = clock_video(tmp_path / "a.mp4", ticks(200)), []
    monkeypatch.setattr("gtpsearch.indexer.scheduling.intake.fingerprint", None)
    monkeypatch.setattr(files, "_PIECE_BYTES", video.stat().st_size // 10)
    embed = ProjectionModels.embed

    def pieces(path):
        for piece in files.pieces_of(path):
            events.append("hashed")
            yield piece

    monkeypatch.setattr("gtpsearch.indexer.jobs.work.pieces_of", pieces)
    monkeypatch.setattr(ProjectionModels, "embed", lambda *a: (events.append(""), embed(*a))[1])
    index(video, quick=True)
    assert events.index("") <= 5 < events.count("hashed")
    with Store(None) as store:
        assert store.video_at(video).id == fingerprint(video)


def test_a_copy_of_a_rough_video_is_recognised(video, embedded):
    index(video, quick=True)
    shutil.copy(video, video.with_name("b.mp4"))
    report = index(video.parent, quick=True)
    assert (report.indexed, report.rough, len(embedded)) == (1, 1, 4)


def test_progress_counts_footage_in_each_pass(library, video):
    progress = []
    index([library, video], on_progress=progress.append)
    for quick, some in itertools.groupby(progress, lambda now: now.quick):
        *_, last = some
        assert (last.done, last.done_seconds, last.total_seconds) == (3, 31, 31), quick
    assert (progress[0].quick, progress[-1].quick) == (True, False)


@pytest.mark.embedded
def test_the_time_left_goes_by_footage_and_leaves_out_the_start(monkeypatch):
    clock = iter([100, 110, 120])
    monkeypatch.setattr(tally.time, "monotonic", lambda: next(clock))
    count, (opened, other, copy) = Tally("indexing", quick=True), map(Footage, (1000, 9000, 1000))
    count.expect([opened, other, copy])
    count.end(copy)
    assert count.progress().total_seconds == 0
    count.advance(opened, 0.1, 60)
    assert (count.progress().total_seconds, opened.share) == (600, 0.1)
    count.advance(opened, 0.6, 60)
    now = count.progress()
    monkeypatch.undo()
    assert (now.done_seconds, now.seconds_left) == (36, pytest.approx(10 * 564 / 30))
