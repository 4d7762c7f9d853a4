"""What cannot be exported is named, and nothing is left behind."""

import math
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index
from gtpsearch.indexer.store.reader import Store
from gtpsearch.query.cut import Cut
from tests.indexer.web.conftest import serving
from tests.query.export.footage import cut, numbered, numbers_in, write

FILMS, TIMELINES = ["a.mp4", "a", "a.zip"], ["a.otio", "a.fcpxml", "a.edl"]


@pytest.fixture
def source(tmp_path):
    return numbered(tmp_path / "in/source.mp4", range(50))


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "out").mkdir()
    yield folder
    assert list(folder.iterdir()) == []


def test_bad_cuts_and_options(source, out):
    good = cut(source, 0, 1)
    for name in FILMS + TIMELINES:
        for start, end in [
            (-1, 1),
            (1, 1),
            (1, 0),
            (0, 3),
            (2, 2.05),
            (math.nan, 1),
            (0, math.inf),
        ]:
            with pytest.raises(InputError, match=r"source\.mp4 from .* between 0 and 2 s"):
                write([good, replace(good, start=start, end=end)], out / name)
        for handles in (-1, math.nan, math.inf):
            with pytest.raises(InputError, match="Handles must be 0 seconds or more"):
                write([good], out / name, handles_seconds=handles)
        with pytest.raises(InputError, match=r"gone\.mp4 is no longer in the store"):
            write([good, Cut("0" * 20, 0, 1, path=Path("gone.mp4"))], out / name)
        if name != "a.otio":
            with pytest.raises(InputError, match="no cuts"):
                write([], out / name)
    with pytest.raises(InputError, match=r"as 'aaf'\. The formats are mp4, "):
        write([good], out / "a.aaf")


def test_bad_targets(source, tmp_path):
    cuts, content = [cut(source, 0, 1)], source.read_bytes()
    (tmp_path / "folder.mp4").mkdir()
    (tmp_path / "file").touch()
    cut(other := numbered(source.with_name("other.mp4"), range(5)), 0, 0.1)
    for target, message in [
        (source, "is the source of a cut"),
        (other, "is an indexed video"),
        (tmp_path / "folder.mp4", "is a folder"),
        (tmp_path / "file", "is a file"),
        *((tmp_path / "file" / name, "Cannot write") for name in FILMS + TIMELINES),
    ]:
        with pytest.raises(InputError, match=message):
            write(cuts, target)
    assert source.read_bytes() == content


@pytest.mark.parametrize("name", FILMS)
def test_a_source_that_is_damaged_changed_or_offline(source, out, name):
    other = numbered(source.with_name("other.mp4"), range(5))
    cuts, before = [cut(other, 0, 0.1), cut(source, 0, 1)], source.stat()
    source.write_bytes(bytes(before.st_size))
    with pytest.raises(InputError, match=r"source\.mp4 has changed since .* `gtpsearch index`"):
        write(cuts, out / name)
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match=r"source\.mp4.* header is damaged"):
        write(cuts, out / name)
    source.unlink()
    with pytest.raises(InputError, match=r"source\.mp4 is offline"):
        write(cuts, out / name)


def test_a_copy_stands_in_for_an_offline_file(source, tmp_path):
    (copy := tmp_path / "copy.mp4").write_bytes(source.read_bytes())
    cuts = [replace(cut(file, 0, 0.08), path=file) for file in (source, copy)]
    source.unlink()
    write(cuts, tmp_path / "film.mp4")
    assert numbers_in(tmp_path / "film.mp4") == [0, 1, 0, 1]
    assert write(cuts, tmp_path / "a.edl") == []
    assert (tmp_path / "a.edl").read_text().count(copy.as_uri()) == 2


def test_a_video_on_the_web_is_cut_there_but_an_editor_needs_it_on_a_disk(source, tmp_path):
    with serving(source.parent) as site:
        index(url := f"{site.url}/source.mp4")
        with Store(None) as store:
            cuts = [Cut(store.find_video(url).id, 1, 1.08)]
        assert write(cuts, tmp_path / "film.mp4") == []
    assert numbers_in(tmp_path / "film.mp4") == [25, 26]
    (warning,) = write(cuts, tmp_path / "a.otio")
    assert warning.startswith(f"{url} is not on a disk: download it")


@pytest.mark.parametrize("name", FILMS)
@pytest.mark.parametrize("error", [KeyboardInterrupt(), InterruptedError()])
def test_progress_rises_to_one_and_can_cancel(source, tmp_path, out, name, error):
    cuts, shares = [cut(source, 0, 1), cut(source, 1, 2)], []
    write(cuts, tmp_path / name, progress=shares.append)
    assert shares == pytest.approx([frames / 50 for frames in range(51)])

    def cancel(share):
        if share > 0.7:
            raise error

    with pytest.raises(type(error)):
        write(cuts, out / name, progress=cancel)


@pytest.mark.slow
def test_opentimelineio_is_loaded_only_for_a_timeline():
    code = "import sys, gtpsearch.query.export; sys.exit('opentimelineio' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
