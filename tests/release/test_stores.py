"""The kept store of each format version opens whole, and answers."""

import shutil

import pytest
from PIL import Image

from gtpsearch.indexer.schema import FORMAT_VERSION
from gtpsearch.indexer.status import status
from gtpsearch.indexer.store import Store
from gtpsearch.query import Line, Searcher
from scripts.sample_store import STORES


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, tmp_path):
    return shutil.copytree(STORES / f"v{request.param}", tmp_path / "store")


def test_it_opens_whole(folder):
    with Store(folder) as store:
        found = status(store)
    assert (found.videos, found.files, found.clips, found.duration) == (2, 3, 6, 12)
    assert [path.name for path in found.offline] == ["shapes.mp4", "triangle.mp4", "triángulo.mp4"]
    assert [failed.path.name for failed in found.failed] == ["broken.mp4"]


@pytest.mark.slow
def test_it_answers(folder):
    with Searcher(folder) as searcher:
        assert searcher.search("a green triangle")[0].path.name == "triangle.mp4"
        assert searcher.search("four corners")[0].line == Line("subtitle", "Four corners", 4.5, 5.5)
        result = searcher.search("a blue square")[0]
        assert result.path.name == "shapes.mp4"
        red, _, blue = Image.open(searcher.render(result, format="poster")).getpixel((213, 120))
        assert blue > 230 > 25 > red
