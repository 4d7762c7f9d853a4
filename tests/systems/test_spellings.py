"""Paths in another case, or with accents encoded as NFD where the store has NFC."""

import os
import shutil
import unicodedata
from pathlib import Path

import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.sources import spellings
from gtpsearch.indexer.store.paths import as_stored
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.elasticsearch.hits import Hit
from gtpsearch.integrations.elasticsearch.path_map import PathMap
from gtpsearch.integrations.elasticsearch.video_field import VideoField
from gtpsearch.query import Filters, Searcher
from tests.helpers import clock_video, held, srt, ticks

pytestmark = pytest.mark.usefixtures("computed")


def nfd(text):
    return unicodedata.normalize("NFD", text)


@pytest.fixture
def video(tmp_path):
    """Its root was typed, and the names below came from a Mac. It is indexed, beside another."""
    path = clock_video(tmp_path / "Vidéos" / nfd("Café 서울/Ёлка.mp4"), ticks(1))
    clock_video(tmp_path / "Vidéos/Cafe/other.mp4", ticks(1), shade=99)
    index(tmp_path / "Vidéos")
    return path


@pytest.fixture
def macos(monkeypatch):
    """`stat` ignores case and encoding, and listings keep them."""
    stat = os.stat

    def on_disk(path):
        if path == path.parent or os.access(path, os.F_OK):
            return path
        folder = on_disk(path.parent)
        names = os.listdir(folder) if os.access(folder, os.F_OK) else ()  # noqa: PTH208
        same = (name for name in names if nfd(name).casefold() == nfd(path.name).casefold())
        return folder / next(same, path.name)

    def lenient(path, **options):
        return stat(on_disk(Path(path)) if isinstance(path, str | Path) else path, **options)

    monkeypatch.setattr(os, "stat", lenient)
    monkeypatch.setattr(spellings, "IGNORES_CASE", True)


def found_by_the_hook(value, **folders):
    with Store(None) as store:
        hit = Hit({"_source": {"path": str(value)}}, None, False)
        (sought,) = VideoField("path", PathMap(folders)).seek([hit], store, None)
        return store.path_of(sought.found) if hasattr(sought.found, "number") else None


@pytest.mark.parametrize("typed", ["Vidéos/Café 서울", nfd("VIDÉOS/café 서울")])
def test_a_search_takes_any_spelling(any_store, video, tmp_path, made_up_backbone, typed):
    with Searcher() as searcher:
        results = searcher.search("a cat", all=True, filters=Filters(folder=tmp_path / typed))
        assert [result.path for result in results] == [video]
        (result,) = searcher.search("a cat", video=tmp_path / typed / "ёЛКА.MP4")
        assert (result.path, result.offline) == (video, False)


def test_accents_never_count_and_on_linux_case_does(video, tmp_path):
    typed = tmp_path / "Vidéos/Café 서울/Ёлка.mp4"
    assert found_by_the_hook(typed) == video
    assert found_by_the_hook("/é/Café 서울/Ёлка.mp4", **{nfd("/é"): tmp_path / "Vidéos"}) == video
    assert (
        found_by_the_hook("d:\\V\\Café 서울\\Ёлка.mp4", **{"D:\\v": tmp_path / "Vidéos"}) == video
    )
    assert found_by_the_hook(typed.with_name("ёлка.mp4")) is None
    with pytest.raises(InputError, match="no file under"):
        prune(typed.with_name("ёлка.mp4"))
    assert prune(typed.parent).files == [video]


def test_two_files_that_the_disk_tells_apart_stay_apart(video):
    twins = [video.with_name(name) for name in ("Ёлка.mp4", nfd("ёлка.mp4"))]
    for twin in twins:
        shutil.copy(video, twin)
    with Store(None) as store:
        assert as_stored(store, twins, any_case=True) == twins
    with pytest.raises(InputError, match="no file under"):
        prune(twins[0])


@pytest.mark.parametrize("is_offline", [False, True])
def test_on_macos_case_never_counts(video, tmp_path, macos, is_offline):
    if is_offline:
        (tmp_path / "Vidéos").rename(tmp_path / "away")
    assert found_by_the_hook(tmp_path / "vidéos/CAFÉ 서울/ёлка.MP4") == video
    assert prune(tmp_path / "vidéos/CAFÉ 서울").files == [video]


def test_on_macos_no_file_is_held_twice(video, tmp_path, macos):
    assert index(tmp_path / "vidéos").unchanged == 2
    renamed = video.rename(video.with_name(video.name.upper()))
    index()
    with Store(None) as store:
        assert list(store.remembered_folders()) == [tmp_path / "Vidéos"]
        paths = [source.path for source in store.source_files()]
    assert paths == [tmp_path / "Vidéos/Cafe/other.mp4", renamed]


@pytest.mark.parametrize(
    ("pattern", "ignores_case", "left"),
    [("Café*", False, 1), ("Café 서울", False, 1), ("CAFÉ*", False, 2), ("CAFÉ*", True, 1)],
)
def test_exclusions(tmp_path, monkeypatch, pattern, ignores_case, left):
    monkeypatch.setattr(spellings, "IGNORES_CASE", ignores_case)
    clock_video(tmp_path / nfd("in/Café 서울/a.mp4"), ticks(1))
    clock_video(tmp_path / "in/b.mp4", ticks(1), shade=99)
    index(tmp_path / "in", exclude=pattern)
    assert len(held()) == left


def test_a_side_file_in_another_spelling(video):
    video.with_name("ёлка.SRT").write_text(srt((0, 1, "hello")))
    assert index().subtitles == 1
