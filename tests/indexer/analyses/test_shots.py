"""Shots in the store and in the proxy video, for new videos and for older ones."""

from fractions import Fraction

import av
import numpy as np
import pytest

from gtpsearch.gtp import InputError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer import index
from gtpsearch.indexer.status import status
from gtpsearch.indexer.store import schema
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.saves import clips_state
from gtpsearch.indexer.store.shots import read_with_shots
from gtpsearch.query import Clip, Result, Searcher
from scripts.edits import Take, write_edit
from tests.helpers import frames_of
from tests.indexer.media.test_shots import takes

pytestmark = pytest.mark.usefixtures("computed", "any_store")

STARTS = [0, 1.24, 2.2, 5.0]


@pytest.fixture
def film(tmp_path, computed, any_store):
    write_edit(path := tmp_path / "in/a.mp4", takes(31, 24, 70, 40))
    (tmp_path / "other").mkdir()
    index(path.parent)
    return path


def stored():
    """The only video's shots and features, and its proxy video's height and packets."""
    with Store(None) as store:
        (video,) = store.videos().values()
        with store.open_proxy_video(video.id) as proxy:
            packets = [packet for packet in proxy.demux() if packet.size]
            keys = [float(p.pts * p.time_base) for p in packets if p.is_keyframe]
            copy = {"height": proxy.streams.video[0].height, "keys": keys}
        clips, shots = read_with_shots(store, video)
        return shots, clips.features, copy, packets


def forget_shots():
    with Store(None) as store, store.database.engine.begin() as connection:
        connection.execute(schema.shots.delete())
        connection.execute(schema.analyses.delete().filter_by(kind="shots"))


def of_store(function):
    with Store(None) as store:
        return function(store)


@pytest.mark.slow
def test_one_pass_gives_shots_and_a_keyframe_at_each_cut(film, computed):
    shots, _, proxy, packets = stored()
    assert (computed, shots.start.tolist(), len(shots.features)) == (["a.mp4"], STARTS, 1)
    assert proxy["keys"] == pytest.approx([0, 1.28, 2, 2.24, 4, 5.04, 6])
    with Searcher() as searcher:
        video = of_store(lambda store: store.find_video(film))
        path = searcher.render(Result(video.id, film, 1, 6.6, (Clip(1.24, 2.2, 1),)))
    with av.open(path) as thumbnail:
        assert [bytes(p) for p in thumbnail.demux() if p.size] == list(map(bytes, packets[16:28]))
        assert thumbnail.duration == 960_000


@pytest.mark.embedded
@pytest.mark.parametrize("fps", [Fraction(24000, 1001), Fraction(30000, 1001), 50])
def test_no_way_of_rendering_a_shot_shows_its_neighbours(tmp_path, fps):
    """At 29.97 fps, frame 30 starts exactly one millisecond after a frame of the proxy video."""
    levels, lengths = [30, 220, 90, 170, 50, 250], [30, 29, 47, 74, 33, 31]
    flat = [[np.full((48, 64, 3), v, np.uint8)] * n for v, n in zip(levels, lengths, strict=True)]
    truth = write_edit(path := tmp_path / "a.mp4", [Take("", frames) for frames in flat], fps)
    index(path)
    shots = stored()[0]
    with Searcher() as searcher:
        for level, count, *times in zip(levels, lengths, shots.start, shots.end, strict=True):
            result = Result(fingerprint(path), path, 1, truth[-1].end, (Clip(*times, 1),))
            for how in ({}, {"height": 32}, {"from_source": True}):
                shown = [pixels.mean() for _, pixels in frames_of(searcher.render(result, **how))]
                assert shown == pytest.approx([level] * len(shown), abs=4)
            assert len(shown) == count


@pytest.mark.slow
@pytest.mark.parametrize("where", ["in", "other", "offline"])
def test_an_older_video_gains_shots_and_keeps_its_features(film, tmp_path, computed, where):
    _, features, proxy, _ = stored()
    forget_shots()
    before = of_store(clips_state)
    assert (index([]).upgraded, of_store(status).videos_without_shots) == (0, 1)
    if where == "offline":
        film.parent.rename(tmp_path / "away")
    folder = tmp_path / where.replace("offline", "in")
    assert (index(folder).upgraded, index(folder).upgraded) == (1, 0)
    shots, now, new_proxy, _ = stored()
    assert shots.start == pytest.approx(STARTS, abs=0.05 * (where == "offline"))
    assert (shots.end[:-1] <= STARTS[1:]).all()
    assert np.array_equal(now, features)
    assert (new_proxy, len(shots.features)) == (proxy, 1)
    assert of_store(clips_state) != before  # Vector indexes take in the short shot.
    assert (computed[-1] == "a.mp4") == (where != "offline")
    if where == "offline":
        (tmp_path / "away").rename(film.parent)
        assert index(folder).upgraded == 1
        assert stored()[0].start.tolist() == STARTS


@pytest.mark.slow
@pytest.mark.embedded
def test_a_proxy_video_that_cannot_be_read_is_reported_and_left_alone(film, tmp_path):
    forget_shots()
    film.unlink()
    (proxy := next(tmp_path.glob("default-store/proxies/*/*"))).write_text("damaged")
    (skipped,) = index(tmp_path / "other").skipped
    assert (skipped.path, proxy.read_text()) == (proxy, "damaged")
    assert "its shots were not found" in skipped.reason


@pytest.mark.slow
def test_the_proxy_height_is_remembered_and_thumbnails_follow(film, tmp_path):
    def thumbnail_height():
        result = Result(of_store(lambda s: s.find_video(film)).id, film, 1, 6.6, (Clip(0, 1, 1),))
        with Searcher() as searcher:
            return len(frames_of(searcher.render(result))[0][1])

    assert thumbnail_height() == 180  # Its own, which is less than 240.
    assert index(film, proxy_height=90).upgraded == 1
    assert (thumbnail_height(), index(film).upgraded) == (90, 0)
    assert stored()[0].start.tolist() == STARTS
    assert of_store(status).proxy_height == 90
    for height in (0, 91, 1082):
        with pytest.raises(InputError, match=f"proxy height is {height}"):
            index(film, proxy_height=height)
