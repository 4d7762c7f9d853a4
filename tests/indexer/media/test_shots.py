"""Finding cuts in real footage, while it is decoded."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageFilter

from gtpsearch.indexer.media.decode import open_video
from gtpsearch.indexer.media.shots.splitter import Splitter
from scripts.edits import Take, flashed, moved, read_frames, write_edit, write_frames
from scripts.footage import zoom
from scripts.samples import sample_photo, sample_video

SIZE = (320, 180)


@cache
def footage(name):
    """100 frames of it."""
    if name.endswith(".mp4"):
        return read_frames(sample_video(name), SIZE, 4.1)[:100]
    return [np.asarray(picture.resize(SIZE)) for picture in zoom(sample_photo(name), 10)]


def takes(*lengths, transition="cut", overlap=0):
    names = ["bigbuckbunny.mp4", "coffee.png", "carphone_pristine.mp4", "chelsea.png"] * 3
    return [
        Take(name, footage(name)[:length], transition, overlap if place else 0)
        for place, (name, length) in enumerate(zip(names, lengths, strict=False))
    ]


def shots_of(path):
    shots = []
    with open_video(path) as reader:
        splitter = Splitter(reader.previews_per_clip, lambda *_: None, shots.append)
        for clip in reader.clips():
            for preview, change in zip(clip.previews, clip.changes, strict=True):
                splitter.add(preview, change)
        splitter.finish(clip.end_seconds)
    return shots


def times(shots):
    return np.array([(shot.start, shot.end) for shot in shots])


@pytest.mark.slow
@pytest.mark.parametrize("fps", [12, 25, Fraction(30000, 1001), 60])
def test_hard_cuts_are_placed_on_their_very_frame(tmp_path, fps):
    truth = write_edit(tmp_path / "a.mp4", takes(67, 31, 100, 42, 33, 98, 51, 75), fps)
    assert times(shots_of(tmp_path / "a.mp4")) == pytest.approx(times(truth), abs=0.002)


@pytest.mark.slow
def test_where_hd_frames_are_skipped_a_shot_never_reaches_into_the_next(tmp_path):
    large = [Take("", [f.repeat(4, 0).repeat(4, 1) for f in t.frames]) for t in takes(22, 19, 25)]
    truth = times(write_edit(tmp_path / "a.mp4", large, 30))
    inside = (times(shots_of(tmp_path / "a.mp4")) - truth) * (1, -1)
    assert inside.min() > -0.002
    assert inside.max() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("transition", ["dissolve", "fade"])
@pytest.mark.parametrize("overlap", [6, 15, 32])
def test_soft_transitions_belong_to_no_shot(tmp_path, transition, overlap):
    parts = takes(100, 25 + 2 * overlap, 100, 100, 100, transition=transition, overlap=overlap)
    truth = write_edit(tmp_path / "a.mp4", parts)
    shots = [shot for shot in shots_of(tmp_path / "a.mp4") if shot.end - shot.start > 0.3]
    assert times(shots) == pytest.approx(times(truth), abs=0.2)


def disturbed(frames, how):
    if how == "flashes":
        return flashed(flashed(frames, 20, [1]), 61, [0.9, 0.7, 0.4, 0.2])
    if how == "fast pan":
        return moved(frames, [(np.clip((tick - 40) / 6, 0, 1), 0.5) for tick in range(100)])
    if how == "shake":
        return moved(frames, np.random.default_rng(0).normal(0.5, 0.07, (100, 2)).clip(0, 1))
    return [frames[tick - tick % 5] for tick in range(100)]


@pytest.mark.parametrize("name", ["bigbuckbunny.mp4", "carphone_pristine.mp4"])
@pytest.mark.parametrize("how", ["flashes", "fast pan", "shake", "repeated frames"])
def test_what_is_not_a_cut(tmp_path, name, how):
    path = write_frames(tmp_path / "a.mp4", disturbed(footage(name), how), 25)
    assert times(shots_of(path)).tolist() == [[0, 4]]


def test_a_real_edit():
    starts = [shot.start for shot in shots_of(sample_video("bikes.mp4"))]
    assert starts == pytest.approx([0, 1.2, 3.04, 5.48, 7.48, 9.68], abs=0.03)


@pytest.mark.slow
def test_each_shot_of_half_a_second_is_seen_once(tmp_path):
    write_edit(tmp_path / "a.mp4", takes(30, 13, 14, 13, 30, 20, 100))
    shots = shots_of(tmp_path / "a.mp4")
    assert [list(shot.clips) for shot in shots] == [[0], [], [], [], [1], [], [2, 3, 4]]
    for shot in shots:
        assert (shot.picture is None) == bool(shot.clips)
        assert shot.picture is None or shot.start + 0.1 < shot.picture_seconds < shot.end - 0.1


@pytest.mark.slow
def test_a_sharp_frame_takes_the_place_of_a_blurred_one(tmp_path):
    first, second, third = takes(50, 50, 50)
    frames = [
        np.asarray(Image.fromarray(frame).filter(ImageFilter.GaussianBlur(3 * (tick > 18))))
        for tick, frame in enumerate(second.frames)
    ]
    write_edit(tmp_path / "a.mp4", [first, Take("", frames), third])
    _, shot, _ = shots_of(tmp_path / "a.mp4")
    assert not shot.clips
    assert 2.3 < shot.picture_seconds <= 2 + 18 / 25
