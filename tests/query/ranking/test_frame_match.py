"""Finding a frame by its pixels. The features are made up, and know nothing of it."""

import io

import numpy as np
import pytest
from PIL import Image

from gtpsearch.indexer import index
from gtpsearch.query import Searcher
from tests.encoding import encode

pytestmark = pytest.mark.usefixtures("computed", "made_up_backbone")


def blotches(seed):
    small = np.random.default_rng(seed).integers(256, size=(9, 12, 3), dtype=np.uint8)
    return Image.fromarray(small).resize((320, 240), Image.Resampling.BICUBIC)


def jpeg(picture):
    picture.save(content := io.BytesIO(), "jpeg", quality=40)
    return content.getvalue()


@pytest.fixture
def searcher(tmp_path, computed, made_up_backbone):
    """Three videos of 20 s, with a new shot every half second."""
    for number in range(3):
        shots = [np.array(blotches(100 * number + shot)) for shot in range(40)]
        encode(tmp_path / f"{number}.mp4", [shots[n // 2] for n in range(80)], rate=4)
    index(tmp_path / f"{number}.mp4" for number in range(3))
    with Searcher() as searcher:
        yield searcher


def sure(result):
    return [clip.start for clip in result.clips if clip.score == 1]


@pytest.mark.slow
def test_a_crop_of_a_shot_that_was_never_embedded_finds_its_clip(searcher):
    for number, shot in ((0, 4), (1, 23), (2, 36)):
        image = jpeg(blotches(100 * number + shot).crop((50, 10, 300, 200)))
        first, *others = searcher.search(image=image, all=True)
        assert (first.path.name, sure(first)) == (f"{number}.mp4", [2 * (shot // 4)])
        assert first.score >= others[0].score >= others[1].score
        for narrowed in ({"k": 1}, {"video": first.path}):
            (alone,) = searcher.search(image=image, **narrowed)
            assert (alone.id, sure(alone)) == (first.id, sure(first))


@pytest.mark.slow
@pytest.mark.parametrize("picture", [blotches(999), Image.new("RGB", (64, 64), "grey")])
def test_another_picture_is_no_frame(searcher, picture):
    assert [sure(result) for result in searcher.search(image=jpeg(picture), all=True)] == [[]] * 3
