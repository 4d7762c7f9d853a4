"""Search by example and with exclusions, with the real backbone."""

import opentimelineio as otio
import pytest

from gtpsearch.query import Searcher
from tests.helpers import SCENES, cropped_frame, frames_of, json_lines, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def searcher(sample_store):
    with Searcher(sample_store) as searcher:
        yield searcher


def starts(result):
    return {clip.start for clip in result.clips}


@pytest.mark.parametrize(
    ("seconds", "scene"), [(3, range(8)), (15, range(12, 20)), (23, range(20, 28))]
)
def test_a_cropped_frame_finds_its_video_and_scene(searcher, corpus, seconds, scene):
    result = searcher.search(image=cropped_frame(corpus / "reel.mp4", seconds))[0]
    assert result.path.name == "reel.mp4"
    assert seconds - 1 in starts(result)
    assert starts(result) <= set(scene)


@pytest.mark.parametrize("seconds", [1, 5, 9])
def test_a_cropped_frame_is_matched_to_its_very_clip(searcher, corpus, seconds):
    # Not in the reel: its scenes zoom, so a crop of one frame is also a crop of later ones.
    result = searcher.search(image=cropped_frame(corpus / "bikes.mp4", seconds))[0]
    assert result.path.name == "bikes.mp4"
    assert [clip.start for clip in result.clips if clip.score == 1] == [seconds - 1]


def test_a_sentence_and_a_picture_both_count(searcher, corpus):
    def score(sentence, seconds):
        image = cropped_frame(corpus / "reel.mp4", seconds)
        return searcher.search(sentence, image=image, video=corpus / "reel.mp4")[0].score

    assert score(SCENES["cat"], 3) > max(score(SCENES["cat"], 15), score("a submarine", 3))


def test_more_like_a_result_leaves_its_own_video_out(searcher):
    (astronaut,) = searcher.search("an astronaut", k=1)
    results = searcher.search(like=astronaut, all=True)
    assert {result.path.name for result in results} == {"reel.mp4", "bikes.mp4", "carphone.mp4"}
    (reel,) = (result for result in results if result.path.name == "reel.mp4")
    assert starts(reel) >= {12, 14, 16, 18}  # The rocket.


def test_not_pushes_down_videos_and_clips(searcher, corpus):
    reel = corpus / "reel.mp4"
    (plain,), (no_cat,) = (searcher.search("a pet", video=reel, not_=n) for n in ((), "a cat"))
    assert min(starts(plain)) < 8 <= min(starts(no_cat))
    assert searcher.search("a pet")[0].path == reel
    assert searcher.search("a pet", not_="a cat", all=True)[0].path != reel


def test_the_command(sample_store, corpus, tmp_path):
    (image := tmp_path / "frame.jpg").write_bytes(cropped_frame(corpus / "reel.mp4", 15))
    asking = ["--image", image, "--not", "a bicycle", "--min-duration", "20s", "--folder", corpus]
    writing = ["--timeline", tmp_path / "a.otio", "--from-source", "--explain", "--out", tmp_path]
    (answer,) = json_lines(
        run("query", *asking, *writing, "--json", "--store", sample_store).stdout
    )
    (result,) = answer["results"]
    assert (answer["query"], result["path"]) == (None, str(corpus / "reel.mp4"))
    assert frames_of(result["thumbnail"])[0][1].shape[0] == 270
    assert len(result["explanation"]["graph"]) == 14
    assert "data:image/svg+xml" in (tmp_path / "results.html").read_text()
    first = otio.adapters.read_from_file(str(tmp_path / "a.otio")).find_clips()[0]
    assert first.source_range.start_time.to_seconds() == result["clips"][0]["start"]
    like = run("query", "--like", result["id"], "--at", "0:15", "--all", "--store", sample_store)
    assert "astronaut.mp4" in like.stdout
    assert "reel.mp4" not in like.stdout
