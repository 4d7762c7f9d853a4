"""`why` names what really chose the clips. The backbone is made up."""

import base64
import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from gtpsearch.indexer import index
from gtpsearch.indexer.store.annotations import Annotations
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.query import Clip, Explanation, Searcher
from gtpsearch.query.ranking.inquiry import Inquiry
from tests.encoding import encode
from tests.helpers import add_features, clock_video, showing, srt, ticks, unit_rows

pytestmark = pytest.mark.usefixtures("computed", "made_up_backbone")


@pytest.fixture
def film(tmp_path, computed):
    film = clock_video(tmp_path / "in/lighthouse.mp4", ticks(6))
    film.with_suffix(".srt").write_text(srt((4.2, 5, "A purple boat")))
    index(film.parent)
    return film


def drawn(searcher, result):
    """The picture's words, and its heat maps."""
    root = ElementTree.parse(searcher.render_explanation(result)).getroot()
    urls = (one.get("href", "").partition("image/png;base64,")[2] for one in root)
    maps = [Image.open(io.BytesIO(base64.b64decode(url))).convert("L") for url in urls if url]
    return " ".join(root.itertext()), [np.array(one, int) for one in maps]


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (6, "These clips look like “a dog”."),
        (1, "These clips look somewhat like “a dog”"),
        (-3, "nothing in the video clearly looks like it."),
    ],
)
def test_pictures_are_called_only_as_alike_as_they_are(fit, words):
    with open_writer(None) as writer:
        add_features(writer, "v", showing("a dog", fit), [(0, 2, 0, 1)])
    with Searcher() as searcher:
        (result,) = searcher.search("a dog", all=True)
    assert result.picked_by == ("pictures",)
    assert words in result.why
    assert result.why.endswith("The closest frame is at 0:01.")


def test_what_was_ruled_out_is_named():
    features = np.concatenate([unit_rows(4, 1), showing("a dog", 8), unit_rows(1, 2)])
    with open_writer(None) as writer:
        add_features(writer, "v", features, [(2 * n, 2 * n + 2, n, 1) for n in range(6)])
    with Searcher() as searcher:
        (result,) = searcher.search("a dog", not_="a dog", all=True)
    assert result.why.endswith("what you ruled out, so it was moved down.")


def test_a_line_a_name_and_a_person(film):
    with Store(None) as store, Searcher() as searcher:
        (said,) = searcher.search("purple boat", explain=True)
        assert said.why == "A subtitle at 0:04 matches your words: “A purple boat”."
        assert said.picked_by == ("words",)
        assert "The network did not choose these clips" in drawn(searcher, said)[0]

        (named,) = searcher.search("lighthouse", explain=True)
        assert named.why.startswith("The file's name matches your words: “lighthouse”. These clips")
        assert named.picked_by == ("pictures",)
        assert "did not choose" not in drawn(searcher, named)[0]

        Annotations(store).annotate(store.find_video(film), "purple boat", "Ann", [0])
        (chosen,) = searcher.search("purple boat", explain=True)
        assert chosen.why == "Ann chose these clips for this search."
        assert "people" in [evidence.kind for evidence in chosen.evidence]
        assert chosen.why in drawn(searcher, chosen)[0]
    assert replace(chosen, spans=(Clip(3, 4, 1),)).why == ""


def test_pictures_that_were_never_ranked_are_not_called_unlike(film, monkeypatch):
    monkeypatch.setattr(Inquiry, "candidates", {})
    with Searcher() as searcher:
        assert "come nearest to “lighthouse”. The closest" in searcher.search("lighthouse")[0].why


def test_an_example_that_is_a_frame(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 255, (3, 6, 8, 3), np.uint8)
    pictures = pictures.repeat(16, 1).repeat(16, 2)
    index(encode(tmp_path / "a.mp4", list(pictures.repeat(20, 0)), rate=10))
    Image.fromarray(pictures[1]).save(tmp_path / "a.png")
    with Searcher() as searcher:
        (result,) = searcher.search(image=tmp_path / "a.png")
    assert result.why.startswith("Your picture is a frame of this video.")
    assert result.picked_by[0] == "frames"


def test_nearly_equal_shares_get_nearly_equal_colours(film):
    even = ((0.326, 0.342, 0.332),) * 3
    explanation = Explanation((0, 2, 4), ("a", "b", "c"), even, even, ((0, 1, 0, 0),))
    with Searcher() as searcher:
        result = replace(searcher.search("a dog", video=film)[0], explanation=explanation)
        _, (attention, graph, pointer) = drawn(searcher, result)
    assert max(np.ptp(attention), np.ptp(graph)) < np.ptp(pointer) / 20
