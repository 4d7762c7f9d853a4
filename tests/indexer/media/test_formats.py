"""The same footage in each container and codec, with the real backbone."""

import itertools
import shutil

import numpy as np
import pytest
from PIL import Image

from gtpsearch.indexer import index
from gtpsearch.query import Searcher
from scripts.footage import zoom
from scripts.samples import sample_photo
from tests.encoding import BT601, encode
from tests.helpers import SCENES, frames_of

pytestmark = pytest.mark.slow

FORMATS = {
    "h264.mp4": {},
    "h264.mkv": {},
    "h264.ts": {},
    "h264.avi": {},
    "hevc.mov": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8"}},
    "av1.mp4": {"codec": "libsvtav1"},
    "mpeg2.mpg": {"codec": "mpeg2video"},
    "mpeg4.avi": {"codec": "mpeg4", "matrix": BT601},
    "prores.mov": {"codec": "prores", "pixels": "yuv422p10le"},
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A cat, two blank clips, a rocket and coffee, 4 s each."""
    folder = tmp_path_factory.mktemp("formats")
    cat, rocket, coffee = (
        zoom(sample_photo(n), 10) for n in ("chelsea.png", "rocket.jpg", "coffee.png")
    )
    scenes = itertools.chain(cat, [Image.new("RGB", (320, 180))] * 100, rocket, coffee)
    pictures = [np.asarray(picture.resize((320, 180))) for picture in scenes]
    (folder / "in").mkdir()
    for name, options in FORMATS.items():
        encode(folder / "in" / name, pictures, **options)
    assert index(folder / "in", store=folder / "store").indexed == len(FORMATS)
    shutil.rmtree(folder / "in")
    with Searcher(folder / "store") as searcher:
        yield searcher


@pytest.mark.parametrize(("scene", "starts"), [("cat", [0, 2]), ("rocket", [8, 10])])
def test_the_same_moment_shape_and_colours_from_the_proxies_alone(library, scene, starts):
    results = {result.path.name: result for result in library.search(SCENES[scene])}
    assert {n: [c.start for c in r.clips] for n, r in results.items()} == dict.fromkeys(
        FORMATS, starts
    )
    assert all(result.offline for result in results.values())
    thumbnails = {
        name: np.array([pixels for _, pixels in frames_of(library.render(result))], float)
        for name, result in results.items()
    }
    expected = thumbnails["h264.mp4"]
    for name, pixels in thumbnails.items():
        assert pixels.shape == expected.shape, name
        assert pixels.mean((1, 2)) == pytest.approx(expected.mean((1, 2)), abs=2.5), name
        assert np.abs(pixels - expected).mean() < 4, name


def test_blank_clips_are_not_picked(library):
    for result in library.search("a dark night", all=True):
        assert not {clip.start for clip in result.clips} & {4, 6}
