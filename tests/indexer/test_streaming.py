"""A library is compared with its store a page at a time. Here a page holds two rows."""

import os
import random
import shutil
from pathlib import Path

import pytest

from gtpsearch.indexer import index
from gtpsearch.indexer.layout import proxy_video_name
from gtpsearch.indexer.sources import objects
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import locate
from gtpsearch.indexer.sources.scan import scan
from gtpsearch.indexer.sources.web.address import WebAddress
from gtpsearch.indexer.sources.web.reach import Reach
from gtpsearch.indexer.store import pages
from gtpsearch.indexer.store.found import Found
from gtpsearch.indexer.store.reader import Store
from tests.helpers import clock_video, srt, ticks

# A walk comes to them in another order than their bytes have.
NAMES = ["a/b.mp4", "a.mp4", "a b/c.mp4", "a-b.mp4", "a/b/c.mp4", "a0/é.mp4", "a/z.mp4", "A.mp4"]
NAMES += [os.fsdecode(b"a/\xff.mp4")]


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(pages, "PAGE_ROWS", 2)
    monkeypatch.setattr(objects, "_KEYS_PER_REQUEST", 2)


def test_nothing_is_lost_or_doubled_between_pages(tmp_path, any_store, computed):
    library = tmp_path / "library"
    videos = [clock_video(tmp_path / f"{n}.mp4", ticks(1), shade=80 * n) for n in range(3)]
    for number, name in enumerate(NAMES):
        (library / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(videos[number % 3], library / name)
    assert index([library, library / "a"]).indexed == len(NAMES)

    for name in ("a.mp4", "a b/c.mp4", "a/b/c.mp4", "a0/é.mp4"):
        (library / name).unlink()
    os.utime(library / "a-b.mp4", (1, 1))
    (library / "a/z.srt").write_text(srt((0, 1, "purple submarine")))
    report = index([library / "a", library / "a/b"])
    assert (report.indexed, report.unchanged, report.missing, report.subtitles) == (0, 3, 1, 1)

    with Store(None) as store:
        last = store.videos()[3]
        store.blobs.delete(proxy_video_name(last.id))
    report = index()
    assert (report.indexed, report.unchanged, report.missing, report.upgraded) == (1, 4, 4, 1)
    assert (report.subtitles, report.skipped) == (0, [])


@pytest.mark.parametrize("seed", range(20))
def test_each_folder_is_walked_once_wherever_links_lead(tmp_path, seed):
    choose, folders = random.Random(seed), [tmp_path / "library", tmp_path / "outside"]
    for number in range(8):
        folders.append(choose.choice(folders) / choose.choice(["raw", f".{number}", *"abc"]))
    for number, folder in enumerate(folders := list(dict.fromkeys(folders))):
        folder.mkdir()
        (folder / f"{number}.mp4").touch()
    for number in range(8):
        (choose.choice(folders) / f"link{number}").symlink_to(choose.choice([tmp_path, *folders]))

    reached = [folders[0]]
    for folder in reached:
        shown = (path for path in folder.iterdir() if path.name[0] != "." and path.name != "raw")
        reached += {path.resolve() for path in shown if path.is_dir()} - {*reached}
    found = [source.path.resolve() for source in scan(folders[:1], print, ["raw"])]
    assert sorted(found) == sorted(file for folder in reached for file in folder.glob("*.mp4"))


def test_found_files_come_back_as_they_were_given():
    reach = Reach(origins=("*",))
    plain, signed = (WebAddress(f"https://host/{name}", reach) for name in ("a", "b?sig=secret"))
    paths = [Path("/z/a.mp4"), signed, Path("/a/b.mp4"), plain]
    sources = [SourceFile(path, 1, 2**70, "root", "mount") for path in paths]
    found = Found([*sources, sources[0]], reach)
    assert found.in_order(found) == sources
    assert [source.path.is_as_spelt(reach) for source in found if source.is_on_the_web] == [1, 0]
    assert any(source.path is signed for source in found)


@pytest.mark.slow
def test_s3_is_listed_a_page_at_a_time(bucket):
    root = locate(bucket)
    for ending in (*(f"/{name}" for name in NAMES[:5]), "-beside.mp4"):
        root.fs.pipe(root.path + ending, b"video")
    assert sorted(str(source.path) for source in scan([root], print)) == sorted(
        f"{bucket}/{name}" for name in NAMES[:5]
    )
    (alone,) = scan([root / "a.mp4"], print)
    assert alone == SourceFile.at(root / "a.mp4", "")
    assert alone in scan([root], print)
