"""Collections from Python. The backbone is made up."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from gtpsearch.gtp import InputError, StoreError
from gtpsearch.indexer import index, prune
from gtpsearch.query import Cut, Searcher
from gtpsearch.query.collections import MAX_CUTS
from scripts.sample_store import STORES

pytestmark = pytest.mark.usefixtures("computed", "any_store", "made_up_backbone")


@pytest.fixture
def searcher(library, computed, any_store):
    index(library)
    with Searcher() as searcher:
        yield searcher


@pytest.fixture
def video(searcher):
    return next(video.id for video in searcher.videos() if video.path.name == "a.mp4")


def test_they_work_as_a_dictionary(searcher, video):
    kept, (result,) = searcher.collections, searcher.search("a dog", video=video, length=1)
    (span,) = result.spans
    found = Cut(video, span.start, span.end, "a dog")
    kept["Straße"] = [Cut(video, 1, 2, "\0 é")]
    assert kept.add("STRASSE", [result]) == (Cut(video, 1, 2, "\0 é"), found)
    kept["b"] = kept["strasse"][::-1]
    assert (list(kept), kept["B"][0]) == (["b", "Straße"], found)
    del kept["B"]
    assert [name in kept for name in ("b", "", "straße")] == [False, False, True]
    with pytest.raises(KeyError, match=r'^There is no collection "b"'):
        kept["b"]


def test_cuts_follow_a_moved_file_and_outlive_a_prune(searcher, video, library, tmp_path):
    def read():
        with Searcher() as restarted:
            return [(cut.path.name, cut.start) for cut in restarted.collections["A"]]

    searcher.collections["A"] = [Cut(video, 1, 2)]
    (library / "a.mp4").rename(library / "moved.mp4")
    index(library)
    assert read() == [("moved.mp4", 1)]
    searcher.collections.add("A", [Cut(video, 3, 4)])
    prune(library / "moved.mp4")
    searcher.collections["A"] = searcher.collections["A"][::-1]
    assert read() == [("moved.mp4", 3), ("moved.mp4", 1)]
    with pytest.raises(InputError, match=r"moved\.mp4 is no longer in the store"):
        searcher.export(searcher.collections["A"], tmp_path / "a.otio")
    index(library)
    assert searcher.export(searcher.collections["A"], tmp_path / "a.otio").is_file()


def test_no_addition_is_lost_among_threads(searcher, video):
    with ThreadPoolExecutor(4) as threads:
        cuts = [Cut(video, 0, 1, str(number)) for number in range(12)]
        list(threads.map(lambda cut: searcher.collections.add("A", [cut]), cuts))
    assert sorted(searcher.collections["A"], key=cuts.index) == cuts


@pytest.mark.embedded
def test_what_is_refused_changes_nothing(searcher, video):
    searcher.collections["A"] = before = (Cut(video, 0, 1),)
    for cuts, message in [
        (before * MAX_CUTS, "1,001 cuts; the limit is 1,000"),
        ([Cut(video, 0, 1, "x" * 2001)], "note is over the limit"),
        ([Cut(video, 1, float("nan"))], "end after it starts"),
        ([Cut(video, -1, 1)], "the video's 5 s"),
        ([video], "a Cut or a Result"),
    ]:
        with pytest.raises(InputError, match=message):
            searcher.collections.add("A", cuts)
    assert searcher.collections["A"] == before


@pytest.mark.embedded
def test_a_store_of_format_1_can_be_browsed_and_holds_them_once_upgraded(tmp_path):
    with Searcher(place := shutil.copytree(STORES / "v1-full", tmp_path / "old")) as searcher:
        videos = {video.path.stem: video for video in searcher.videos()}
        assert [line.text for line in searcher.transcript(videos["shapes"])] == ["Four corners"]
        assert searcher.transcript(videos["talk"])[0].kind == "speech"
        assert dict(searcher.collections) == {}
        cuts = (Cut(videos["talk"].id, 0, 1),)
        with pytest.raises(StoreError, match="Run `gtpsearch index`"):
            searcher.collections["A"] = cuts
        index([], store=place)
        assert searcher.collections.add("A", cuts) == cuts
