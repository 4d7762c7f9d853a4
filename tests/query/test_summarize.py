"""Summaries of the sample reel, with the real backbone."""

import shutil
from pathlib import Path

import av
import numpy as np
import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index, prune
from gtpsearch.query import Searcher
from scripts.footage import FPS
from scripts.samples import REEL_SECONDS
from tests.helpers import SCENES, frames_of, json_lines, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def searcher(sample_store):
    with Searcher(sample_store) as searcher:
        yield searcher


@pytest.mark.parametrize(
    ("query", "scenario", "clips"),
    [
        ("cat, coffee", "apart", {"cat": 2, "rabbit": 1, "rocket": 1, "coffee": 2}),
        ("coffee, cup", "together", {"coffee": 4}),
        ("rocket, submarine", "some", {"rocket": 3}),
        (SCENES["cat"], "together", {"cat": 3}),
        ("submarine, volcano", "none", dict.fromkeys(REEL_SECONDS, 1)),
        (None, "none", dict.fromkeys(REEL_SECONDS, 1)),
    ],
)
def test_the_four_scenarios(searcher, corpus, query, scenario, clips):
    summary = searcher.summarize(corpus / "reel.mp4", query, length="12s")
    assert (summary.scenario, len(summary.clips)) == (scenario, 6)
    for scene, least in clips.items():
        assert sum(clip.start in range(*REEL_SECONDS[scene]) for clip in summary.clips) >= least


@pytest.mark.parametrize(
    ("browser", "more", "height"),
    [("firefox", [], 240), ("chromium", ["--from-source"], 270)],
    indirect=["browser"],
)
def test_the_command(sample_store, corpus, tmp_path, browser, more, height):
    done = run(
        *("summarize", corpus / "reel.mp4", "Rocket, <b>submarine", "--length", "30%", *more),
        *("--store", sample_store, "--json", "--out", tmp_path / "a #1"),
    )
    assert 'Found "rocket". Not found: "<b>submarine".' in done.stderr
    (found,) = json_lines(done.stdout)
    source, frames = frames_of(found["path"]), frames_of(found["summary"])
    assert (len(frames), len(frames[0][1])) == (8 * FPS, height)
    for time, pixels in frames:
        _, original = source[round((found["clips"][int(time // 2)]["start"] + time % 2) * FPS)]
        assert pixels.mean((0, 1)) == pytest.approx(original.mean((0, 1)), abs=3)
    with av.open(found["summary"]) as container:
        chapters = container.chapters()
    assert [c["start"] * c["time_base"] for c in chapters] == [c["at"] for c in found["chapters"]]
    assert np.any([c["metadata"]["title"].endswith(" rocket") for c in chapters])

    page = browser.new_page()
    page.goto(Path(found["storyboard"]).as_uri())
    assert '"<b>submarine"' in page.inner_text("p")
    assert page.locator("li img").count() == len(chapters)
    page.locator("li button").last.click()
    assert (
        page.evaluate("document.querySelector('video').currentTime") >= found["chapters"][-1]["at"]
    )
    page.wait_for_function("() => document.querySelector('video').ended")


def test_an_offline_video_is_summarised_from_its_proxy_only(sample_store, corpus, tmp_path):
    store = shutil.copytree(sample_store, tmp_path / "store")
    index(video := shutil.copy(corpus / "reel.mp4", tmp_path), store=store)
    prune(corpus / "reel.mp4", store=store)
    Path(video).write_text("something else")
    with Searcher(store) as searcher:
        summary = searcher.summarize(video)
        assert len(frames_of(searcher.render_summary(summary))) == 10 * FPS
        with pytest.raises(InputError, match="has changed since it was indexed"):
            searcher.render_summary(summary, from_source=True)
