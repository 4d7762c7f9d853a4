"""Into an editor, and explanations: from Python, and over HTTP."""

import io
from fractions import Fraction
from urllib.parse import unquote
from xml.etree import ElementTree

import av
import numpy as np
import opentimelineio as otio
import pytest
from PIL import Image

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index
from gtpsearch.query import Searcher
from tests.encoding import encode, quadrants, silence
from tests.helpers import clock_video, srt, ticks
from tests.integrations.http.test_api import client_of

pytestmark = pytest.mark.usefixtures("computed", "made_up_backbone")

PICTURE = quadrants((255, 0, 0), (0, 0, 255), (0, 0, 0), (0, 99, 0), size=(640, 360))
PHRASE = "purple submarine"


@pytest.fixture
def film(tmp_path, computed):
    clock_video(tmp_path / "in/silent.mp4", ticks(20))
    film = tmp_path / "in/é #1%.mp4"
    encode(film, [PICTURE] * 240, rate=Fraction(30000, 1001), before=silence(8))
    film.with_suffix(".srt").write_text(srt((2.5, 5, PHRASE)))
    index(film.parent)
    return film


def cuts(track):
    """A cut is whole frames, so each end may move by up to one."""
    return [
        (
            unquote(clip.media_reference.target_url),
            pytest.approx(clip.source_range.start_time.to_seconds(), abs=1 / 29.97),
            pytest.approx(clip.source_range.end_time_exclusive().to_seconds(), abs=1 / 29.97),
        )
        for clip in track.find_clips()
    ]


@pytest.mark.slow
def test_a_timeline_reads_back_with_its_files_and_times(film, tmp_path):
    with Searcher() as searcher:
        results = searcher.search(PHRASE, all=True)
        read = otio.adapters.read_from_file(
            str(searcher.write_timeline(results, tmp_path / "a.otio"))
        )
    expected = [(f"file://{r.path}", s.start, s.end) for r in results for s in r.spans]
    assert expected[0] == (f"file://{film}", 2, 6)
    (pictures,), (sounds,) = read.video_tracks(), read.audio_tracks()
    assert (cuts(pictures), cuts(sounds)) == (expected, expected[:1])
    assert pictures.duration() == sounds.duration()
    assert pictures[0].source_range.duration.rate == pytest.approx(29.97, abs=0.001)
    served = client_of().get("timeline.otio", params={"query": PHRASE, "all": True})
    assert cuts(otio.adapters.read_from_string(served.text).video_tracks()[0]) == expected


@pytest.mark.slow
def test_a_cut_from_the_source_has_its_size_and_sound(film):
    with Searcher() as searcher:
        result = searcher.search(PHRASE)[0]
        served = client_of().get(f"videos/{result.id}/cut?at=4&at=2")
        for file in (str(searcher.render(result, from_source=True)), io.BytesIO(served.content)):
            with av.open(file) as cut:
                assert (cut.streams.video[0].height, len(cut.streams.audio)) == (360, 1)
                assert cut.duration / av.time_base == pytest.approx(4, abs=0.1)
        film.unlink()
        with pytest.raises(InputError, match="is offline"):
            searcher.render(result, from_source=True, out=film.parent)


@pytest.mark.slow
def test_an_explanation_tells_how_the_thumbnail_was_picked(film):
    with Searcher() as searcher:
        (result,) = searcher.search("<b> & dog", video=film.with_name("silent.mp4"), explain=True)
        drawing = ElementTree.parse(searcher.render_explanation(result))
    why = result.explanation
    assert np.sum(why.attention, 0) == pytest.approx([1] * 10, abs=1e-3)
    assert np.sum(why.graph, 1) == pytest.approx([1] * 10, abs=1e-3)
    taken = [(*why.starts, "stop")[np.argmax(step)] for step in why.pointer]
    assert len({clip.start for clip in result.clips} - set(taken)) <= 1  # The best frame's clip.
    assert "stop" not in taken[:-1]
    assert len(taken) == 5 or taken[-1] == "stop"
    assert {"<b>", "&", "dog", "0:18"} <= {text.text for text in drawing.findall("{*}text")}
    assert len(drawing.findall("{*}image")) == 3 + 4 * 10


@pytest.mark.slow
def test_the_api_takes_examples_exclusions_and_filters(film):
    client = client_of()

    def names(**parameters):
        answer = client.get("search", params={"all": True, **parameters})
        return [found["name"] for found in answer.json()["results"]]

    Image.fromarray(PICTURE).save(content := io.BytesIO(), "bmp")  # Over the usual body limit.
    image = client.post("images", content=content.getvalue()).json()["image"]
    assert names(image=image) == [film.name, "silent.mp4"]
    assert names(image=image, min_duration="10s", **{"not": ["a", "b"]}) == ["silent.mp4"]
    found = client.get("search", params={"query": PHRASE}).json()["results"][0]
    assert found["line"] == {"kind": "subtitle", "text": PHRASE, "start": 2.5, "end": 5}
    assert names(like=found["id"], at=[2, "0:04"]) == ["silent.mp4"]
    assert client.get("folders").json() == [str(film.parent)]
    for bad in (
        {},
        {"image": image[:-8]},
        {"query": "a", "sinse": "2019"},
        {"query": "a", "at": 3},
    ):
        assert client.get("search", params=bad).status_code == 422
    assert client.post("images", content=b"no picture").status_code == 422
