"""An edit with cuts off the grid, through the real backbone and the command."""

import av
import numpy as np
import opentimelineio as otio
import pytest
from PIL import Image

from gtpsearch.indexer import index
from gtpsearch.query import Searcher
from scripts.edits import Take, write_edit
from tests.helpers import frames_of, json_lines, run, srt
from tests.indexer.media.test_shots import footage

pytestmark = pytest.mark.slow

FILES = {
    "a cat": "chelsea.png",
    "coffee": "coffee.png",
    "a rabbit": "bigbuckbunny.mp4",
    "a rocket": "rocket.jpg",
    "a man in a car": "carphone_pristine.mp4",
}
OTHERS = ["a rabbit", "a cat", "a man in a car"] * 2


@pytest.fixture(scope="module")
def edit(tmp_path_factory):
    """Seven shots of coffee, and one of the rocket that no clip's middle falls in."""
    folder, subjects = tmp_path_factory.mktemp("edit"), ["a cat", "a rocket"]
    subjects += [*(s for other in OTHERS for s in ("coffee", other)), "coffee"]
    lengths = [83, 25, 61, 47, 33, 70, 92, 39, 55, 81, 29, 66, 44, 58, 73]
    takes = [Take(s, footage(FILES[s])[:n]) for s, n in zip(subjects, lengths, strict=True)]
    shots = write_edit(folder / "a.mp4", takes)
    (folder / "a.srt").write_text(srt((6.9, 9.7, "Nobody expects that invoice")))
    index(folder, store=folder / ".store")
    return folder / "a.mp4", folder / ".store", shots


def subjects_in(pictures):
    def small(pixels):
        return np.asarray(Image.fromarray(np.asarray(pixels)).resize((16, 9)), float)

    known = [(s, small(frame)) for s, file in FILES.items() for frame in footage(file)[::10]]
    return {min(known, key=lambda k: np.abs(k[1] - p).mean())[0] for p in map(small, pictures)}


def subjects_of(movie):
    return subjects_in(pixels for _, pixels in frames_of(movie))


@pytest.mark.parametrize("subject", ["coffee", "a rocket", "a cat"])
def test_no_frame_is_foreign_and_every_shot_is_a_moment(edit, subject):
    _, store, shots = edit
    with Searcher(store) as searcher:
        (result,), (whole,) = (searcher.search(subject, moments=m) for m in (False, True))
        for how in ({}, {"height": 120}, {"from_source": True}):
            assert subjects_of(searcher.render(result, **how)) == {subject}
        assert subjects_in([Image.open(searcher.render(result, format="poster"))]) == {subject}
    assert [(m.start, m.end) for m in whole.moments] == [s[1:] for s in shots if s[0] == subject]


def test_the_command_exports_the_moments(edit, tmp_path):
    _, store, shots = edit
    done = run(
        *("query", "coffee", "--moments", "--length", "3", "--json", "--store", store),
        *("--from-source", "--height", "90", "--out", tmp_path, "--timeline", tmp_path / "a.otio"),
    )
    (result,), own = json_lines(done.stdout)[0]["results"], [s for s in shots if s[0] == "coffee"]
    assert [set(moment) for moment in result["moments"]] == [{"start", "end", "score"}] * 7
    assert 2 <= sum(span["end"] - span["start"] for span in result["spans"]) <= 3.001
    cuts = otio.adapters.read_from_file(str(tmp_path / "a.otio")).find_clips()
    frames = [(c.source_range.start_time.value, c.source_range.duration.value) for c in cuts]
    assert frames == [(round(25 * s.start), round(25 * (s.end - s.start))) for s in own]
    assert subjects_of(result["thumbnail"]) == {"coffee"}
    with av.open(result["thumbnail"]) as cut:
        stream = cut.streams.video[0]
        assert (stream.height, stream.frames) == (90, sum(count for _, count in frames))
    assert "0:04.3-0:06.8, " in run("query", "coffee", "--moments", "--store", store).stdout


def test_speech_runs_over_cuts_and_its_moment_grows_to_them(edit):
    with Searcher(edit[1]) as searcher:
        (result,) = searcher.search("nobody expects that invoice", moments=True)
    assert [(span.start, span.end) for span in result.spans] == [(6.76, 9.96)]
    assert [(moment.start, moment.end) for moment in result.moments] == [(6.76, 9.96)]


def test_a_summary_plays_only_the_shots_that_it_names(edit):
    path, store, _ = edit
    with Searcher(store) as searcher:
        summary = searcher.summarize(path, "rocket, coffee", length=8)
        frames = frames_of(searcher.render_summary(summary))
    named = [chapter for chapter in summary.chapters if chapter.concepts]
    assert {chapter.concepts for chapter in named} == {("rocket",), ("coffee",)}
    for c in named:
        own = [
            pixels
            for time, pixels in frames
            if c.at - 0.002 <= time < c.at + c.end - c.start - 0.08
        ]
        assert subjects_in(own) == {c.concepts[0].replace("rocket", "a rocket")}
